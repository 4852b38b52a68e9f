import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Dominant, Operators } from "./operators.js";

/** A vector of parameters v with its image Xv, which the solver keeps up to date at no extra product. */
export interface Direction {
  readonly parameters: Vector;
  readonly logits: Vector;
}

export interface Solve {
  readonly steps: number;
  /** residualᵀ H⁻¹ residual, as far as the solve got. */
  readonly energy: number;
  readonly converged: boolean;
}

/** Adds H⁻¹·residual to `solution`, where H = XᵀDX + the penalty, until the residual's length is under `goal`. */
export function* solveHessian(
  operators: Operators,
  curvatures: Vector,
  residual: Vector,
  solution: Direction,
  goal: number,
  mostSteps: number,
): Task<Solve> {
  const { vectors, rows, columns } = operators;
  const [search, product] = [vectors.takeUncleared(columns), vectors.takeUncleared(columns)];
  const searchLogits = vectors.takeUncleared(rows);
  const { direction, shrink = 0 } = operators.dominant ?? {};
  const alongDominant = (): number => (direction ? vectors.dot(direction, residual) : 0);
  let along = alongDominant();
  const plain = vectors.dot(residual, residual);
  let [squared, energy, steps] = [plain - shrink * along ** 2, 0, 0];
  // Lengths are taken in the preconditioner's norm, and must fall by the same factor as they would without it.
  const enough = Math.max(goal * operators.strictness, Math.min(goal, 1e-12)) ** 2 * (squared / plain || 1);
  try {
    vectors.copy(search, residual);
    while (squared > enough && steps < mostSteps) {
      steps++;
      if (direction) vectors.addScaled(search, search, -shrink * along, direction);
      yield* operators.loss.hessianProduct(operators, curvatures, search, product, searchLogits);
      yield* operators.addPenalty(search, product);
      const length = squared / vectors.dot(search, product);
      if (!(length > 0 && length < 1e30)) break;
      energy += length * squared;
      vectors.addScaled(solution.parameters, solution.parameters, length, search);
      vectors.addScaled(solution.logits, solution.logits, length, searchLogits);
      const previous = squared;
      squared = vectors.addScaledSquares(residual, -length, product);
      along = alongDominant();
      squared -= shrink * along ** 2;
      vectors.addScaled(search, residual, squared / previous, search);
    }
    return { steps, energy, converged: squared <= enough };
  } finally {
    vectors.release(search, product, searchLogits);
  }
}

/** Improves `solution` toward H⁻¹·target, to within `tolerance` of the target's length. */
export function* refineSolution(
  operators: Operators,
  curvatures: Vector,
  target: Vector,
  solution: Direction,
  tolerance: number,
  mostSteps: number,
): Task<Solve> {
  const { vectors } = operators;
  const [residual, weighted] = [vectors.take(operators.columns), vectors.takeUncleared(operators.rows)];
  try {
    if (vectors.maxAbs(solution.parameters) > 0) {
      operators.loss.timesCurvature(vectors, weighted, curvatures, solution.logits);
      yield* operators.backward(weighted, residual);
      yield* operators.addPenalty(solution.parameters, residual);
      // The best multiple of an old solution is a better start than the solution itself.
      const factor = vectors.dot(target, solution.parameters) / vectors.dot(residual, solution.parameters);
      if (Number.isFinite(factor))
        for (const part of [solution.parameters, solution.logits, residual]) vectors.scale(part, factor, part);
    }
    vectors.addScaled(residual, target, -1, residual);
    return yield* solveHessian(operators, curvatures, residual, solution, tolerance * vectors.norm(target), mostSteps);
  } finally {
    vectors.release(residual, weighted);
  }
}

// Scaled columns leave the Hessian one eigenvalue far above the rest, since common words all rise and fall with the
// intercept. Conjugate gradients would spend a step of every solve on it, and more as rounding brings it back.

const POWER_STEPS = 4;
/** Shrinking by more would leave float32 too little of a length along the direction. */
const MOST_SHRINKING = 1e3;

/**
 * The Hessian's top eigenvector, roughly, from `direction` or if that is zero from the intercept's. Any direction
 * gives a valid preconditioner, so it need not be close.
 */
export function* findDominant(
  operators: Operators,
  curvatures: Vector,
  direction: Vector,
  steps = POWER_STEPS,
): Task<Dominant | undefined> {
  const { vectors, rows, columns } = operators;
  const [product, image] = [vectors.take(columns), vectors.take(rows)];
  if (vectors.maxAbs(direction) === 0) direction.values[columns - 1] = 1;
  let eigenvalue = 1;
  for (let step = 0; step < steps; step++) {
    yield* operators.loss.hessianProduct(operators, curvatures, direction, product, image);
    yield* operators.addPenalty(direction, product);
    eigenvalue = vectors.norm(product);
    vectors.scale(direction, 1 / eigenvalue, product);
  }
  vectors.release(product, image);
  if (!(eigenvalue > 0 && eigenvalue < Number.POSITIVE_INFINITY)) return undefined;
  return { direction, shrink: 1 - 1 / Math.min(Math.max(eigenvalue, 1), MOST_SHRINKING) };
}
