import { Arena } from "../linalg/arena.js";
import type { Design } from "../linalg/design.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import { Loan, Vectors } from "../linalg/vectors.js";
import { givenCoefficients, storeProblem } from "./columns.js";
import { findDominant } from "./conjugate-gradients.js";
import {
  adaptBasis,
  allocateBasis,
  type Basis,
  type Conditioning,
  type StoredDiagonal,
  toBasis,
  transformOf,
} from "./coordinates.js";
import { converge, Fit, FULL_PRECISION, type Step, sizeOf } from "./newton.js";
import { exactSpace, type Space } from "./operators.js";
import { objectiveOf, type Problem } from "./problem.js";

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

// A large sparse model waits on memory, so float32 solves, which need half as much of it, bring it most of the way.

const LARGE_NON_ZEROS = 1e5;

export interface RoughCopy {
  readonly space: Space;
  /** Call after the basis has changed. */
  update(fit: Fit): void;
}

/** The same rows in float32, where that pays. */
export function roughCopyOf(design: Design, basis: Basis, doubles: Vectors): RoughCopy | undefined {
  const suits = design.kind === "sparse" && design.precision === "f32" && design.nonZeros >= LARGE_NON_ZEROS;
  if (!suits || basis.kind !== "scaling") return undefined;
  const { columns, rows } = design;
  const singles = new Vectors(doubles.arena, "f32");
  const [transform, penalty, direction] = [singles.take(columns), singles.take(columns), singles.take(columns)];
  const diagonal = (at: number): StoredDiagonal => ({ kind: "diagonal", at, columns });
  const rough = { ...basis, transform: diagonal(transform.at), penalty: diagonal(penalty.at) };
  const space = { ...exactSpace(design, rough, singles, 1) };
  const curvatures = singles.take(rows);
  return {
    space,
    update(fit) {
      singles.copy(transform, doubles.view(basis.transform.at, columns));
      singles.copy(penalty, doubles.view(basis.penalty.at, columns));
      singles.copy(curvatures, fit.curvatures);
      space.strictness = fit.space.strictness;
      // The last direction is close, since the curvatures change slowly.
      space.dominant = runAlone(findDominant(space, curvatures, direction, space.dominant ? 1 : undefined));
    },
  };
}
