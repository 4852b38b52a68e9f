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
  /** About the share of the residual that is left. */
  readonly left: number;
}

/** In whitened coordinates, a step leaves about this share of the residual, or a multiple of its length's distance from 1. */
const CONTRACTION = { least: 0.15, perStretch: 1.5 };
/** A solve to a closer tolerance always measures its last residual. */
const LOOSE = 5e-4;

/** Adds H⁻¹·residual to `solution`, where H = XᵀDX + the penalty, until the residual's length is under `goal`. */
export function* solveHessian(
  operators: Operators,
  curvatures: Vector,
  residual: Vector,
  solution: Direction,
  goal: number,
  mostSteps: number,
): Task<Solve> {
  const { loss, vectors, rows, columns } = operators;
  const [search, product] = [vectors.takeUncleared(columns), vectors.takeUncleared(columns)];
  const searchLogits = vectors.takeUncleared(rows);
  const advance = (length: number): void => {
    vectors.addScaled(solution.parameters, solution.parameters, length, search);
    vectors.addScaled(solution.logits, solution.logits, length, searchLogits);
  };
  try {
    const plain = vectors.dot(residual, residual);
    vectors.copy(search, yield* precondition(operators, residual, product));
    const first = vectors.dot(residual, search);
    let [squared, energy, steps] = [first, 0, 0];
    // Lengths are taken in the preconditioner's norm, and must fall by the same factor as they would without it.
    const enough = Math.max(goal * operators.strictness, Math.min(goal, 1e-12)) ** 2 * (first / plain || 1);
    const mayGuess = operators.isWhitened && enough > LOOSE ** 2 * first;
    let contraction = CONTRACTION.least;
    while (squared > enough && steps < mostSteps) {
      steps++;
      if (mayGuess && contraction ** 2 * squared < enough) {
        // A step's length needs only the way forward. The way back gives the next residual, which a last step can spare.
        yield* operators.forward(search, searchLogits);
        vectors.clear(product);
        yield* operators.addPenalty(search, product);
        const length =
          squared / (loss.curvatureAlong(vectors, curvatures, searchLogits) + vectors.dot(search, product));
        const expected = squared * Math.max(contraction, CONTRACTION.perStretch * Math.abs(length - 1)) ** 2;
        if (expected < enough) {
          advance(length);
          return { steps, energy: energy + length * squared, converged: true, left: Math.sqrt(expected / first) };
        }
        yield* curveBack(operators, curvatures, searchLogits, product);
      } else yield* loss.hessianProduct(operators, curvatures, search, product, searchLogits);
      yield* operators.addPenalty(search, product);
      const length = squared / vectors.dot(search, product);
      if (!(length > 0 && length < 1e30)) break;
      energy += length * squared;
      advance(length);
      const previous = squared;
      squared = vectors.addScaledSquares(residual, -length, product);
      const evened = yield* precondition(operators, residual, product);
      if (evened !== residual) squared = vectors.dot(residual, evened);
      vectors.addScaled(search, evened, squared / previous, search);
      contraction = Math.sqrt(squared / previous);
    }
    return { steps, energy, converged: squared <= enough, left: Math.sqrt(squared / first) };
  } finally {
    vectors.release(search, product, searchLogits);
  }
}

/** out = XᵀD · shifts */
function* curveBack(operators: Operators, curvatures: Vector, shifts: Vector, out: Vector): Task<void> {
  const { loss, vectors } = operators;
  const weighted = vectors.takeUncleared(operators.rows);
  try {
    loss.timesCurvature(vectors, weighted, curvatures, shifts);
    yield* operators.backward(weighted, out);
  } finally {
    vectors.release(weighted);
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
  const residual = vectors.take(operators.columns);
  try {
    if (vectors.maxAbs(solution.parameters) > 0) {
      yield* curveBack(operators, curvatures, solution.logits, residual);
      yield* operators.addPenalty(solution.parameters, residual);
      // The best multiple of an old solution is a better start than the solution itself.
      const factor = vectors.dot(target, solution.parameters) / vectors.dot(residual, solution.parameters);
      if (Number.isFinite(factor))
        for (const part of [solution.parameters, solution.logits, residual]) vectors.scale(part, factor, part);
    }
    vectors.addScaled(residual, target, -1, residual);
    return yield* solveHessian(operators, curvatures, residual, solution, tolerance * vectors.norm(target), mostSteps);
  } finally {
    vectors.release(residual);
  }
}
