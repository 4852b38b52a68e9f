import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Operators } from "./operators.js";
import { precondition } from "./preconditioner.js";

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
  const plain = vectors.dot(residual, residual);
  vectors.copy(search, precondition(operators, residual, product));
  let [squared, energy, steps] = [vectors.dot(residual, search), 0, 0];
  // Lengths are taken in the preconditioner's norm, and must fall by the same factor as they would without it.
  const enough = Math.max(goal * operators.strictness, Math.min(goal, 1e-12)) ** 2 * (squared / plain || 1);
  try {
    while (squared > enough && steps < mostSteps) {
      steps++;
      yield* operators.loss.hessianProduct(operators, curvatures, search, product, searchLogits);
      yield* operators.addPenalty(search, product);
      const length = squared / vectors.dot(search, product);
      if (!(length > 0 && length < 1e30)) break;
      energy += length * squared;
      vectors.addScaled(solution.parameters, solution.parameters, length, search);
      vectors.addScaled(solution.logits, solution.logits, length, searchLogits);
      const previous = squared;
      squared = vectors.addScaledSquares(residual, -length, product);
      const evened = precondition(operators, residual, product);
      if (evened !== residual) squared = vectors.dot(residual, evened);
      vectors.addScaled(search, evened, squared / previous, search);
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
