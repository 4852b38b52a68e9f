import { Arena } from "../linalg/arena.js";
import { storeDesign } from "../linalg/design.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import { Loan, Vectors } from "../linalg/vectors.js";
import { adaptBasis, allocateBasis, toBasis, transformOf } from "./basis.js";
import { converge, FULL_PRECISION, sizeOf } from "./converge.js";
import { objectiveOf } from "./loss.js";
import { Fit, type Step } from "./newton.js";
import type { Problem } from "./problem.js";
import { exactSpace } from "./space.js";

/** Whitening again costs about as much as this many solver steps save. */
const STALE_BASIS_STEPS = 12;

/** The optimal coefficients, to float64 precision. Throws `ConvergenceError` rather than return anything less. */
export function train(problem: Problem): Float64Array {
  const arena = new Arena();
  const vectors = new Vectors(arena, "f64");
  const design = storeDesign(arena, problem.features);
  const basis = allocateBasis(arena, design);
  const { weights, penalties } = objectiveOf(problem);
  const transform = transformOf(basis, vectors);
  const coefficients = vectors.take(design.columns);
  const fit = new Fit(exactSpace(design, basis, vectors), new Loan());
  fit.weights.values.set(weights);
  fit.refresh();
  adaptBasis(arena, basis, design, fit.curvatures.values, penalties);

  function* between(step: Step): Task<void> {
    const stale = basis.kind === "scaling" || step.solve.steps > STALE_BASIS_STEPS;
    if (!stale || step.reach < 0.05) return;
    yield* transform.forward(fit.parameters, coefficients);
    adaptBasis(arena, basis, design, fit.curvatures.values, penalties);
    fit.parameters.values.set(toBasis(arena, basis, Float64Array.from(coefficients.values)));
    yield* fit.startFrom(fit.parameters);
  }

  // The last step is taken after it is measured, and gains at least another digit.
  const goal = 10 * FULL_PRECISION;
  runAlone(converge(fit, { goal, isEnough: (step) => sizeOf(step) < goal, between }));
  runAlone(transform.forward(fit.parameters, coefficients));
  return Float64Array.from(coefficients.values);
}
