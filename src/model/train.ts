import { Arena } from "../linalg/arena.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import { Loan, Vectors } from "../linalg/vectors.js";
import { adaptBasis, allocateBasis, type Conditioning, toBasis, transformOf } from "./basis.js";
import { converge, FULL_PRECISION, sizeOf } from "./converge.js";
import { givenCoefficients, storeProblem } from "./frame.js";
import { objectiveOf } from "./loss.js";
import { Fit, type Step } from "./newton.js";
import type { Problem } from "./problem.js";
import { roughCopyOf } from "./rough-copy.js";
import { exactSpace } from "./space.js";

/** Whitening again costs about as much as this many solver steps save. */
const STALE_BASIS_STEPS = 12;
/** A step that moves no logit this far leaves the curvatures much as they were. */
const SHORT_REACH = 0.05;
/** After a step this short, one more is usually enough. */
const NEAR = 1e-5;

/** The optimal coefficients, to float64 precision. Throws `ConvergenceError` rather than return anything less. */
export function train(problem: Problem): Float64Array {
  const arena = new Arena();
  const vectors = new Vectors(arena, "f64");
  const { design, frame } = storeProblem(arena, problem);
  const basis = allocateBasis(arena, design);
  const { weights, penalties } = objectiveOf(problem);
  const transform = transformOf(basis, vectors);
  const coefficients = vectors.take(design.columns);
  const space = { ...exactSpace(design, basis, vectors, 1) };
  const fit = new Fit(space, new Loan());
  fit.weights.values.set(weights);
  fit.refresh();
  let basisIsFresh = false;
  let rough = roughCopyOf(design, basis, vectors);

  function* rebase(): Task<Conditioning> {
    yield* transform.forward(fit.parameters, coefficients);
    const conditioning = adaptBasis(arena, basis, design, fit.curvatures.values, penalties);
    space.strictness = conditioning.strictness;
    fit.parameters.values.set(toBasis(arena, basis, Float64Array.from(coefficients.values)));
    yield* fit.startFrom(fit.parameters);
    rough?.update(fit);
    basisIsFresh = true;
    return conditioning;
  }

  function* between(step: Step): Task<void> {
    if (step.reach < SHORT_REACH) return;
    basisIsFresh = false;
    if (basis.kind === "scaling" || step.solve.steps > STALE_BASIS_STEPS) yield* rebase();
  }

  // The last step is taken after it is measured, and gains at least another digit.
  const goal = 10 * FULL_PRECISION;
  if (rough) {
    if (!runAlone(rebase()).delicate)
      runAlone(converge(fit, { goal, isEnough: (step) => sizeOf(step) < NEAR, between, helper: rough.space }));
    [rough, basisIsFresh] = [undefined, false];
  }
  // An old basis can hide a direction that has since gone flat, so only convergence in a fresh one counts.
  while (!basisIsFresh) {
    runAlone(rebase());
    runAlone(converge(fit, { goal, isEnough: (step) => sizeOf(step) < goal, between }));
  }
  runAlone(transform.forward(fit.parameters, coefficients));
  return givenCoefficients(frame, coefficients.values);
}
