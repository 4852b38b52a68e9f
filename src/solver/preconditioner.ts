// What the solver's coordinates leave to be evened out in each solve. Any positive definite choice gives the same
// answer.

import type { Task } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import type { Vector } from "../linalg/vectors.js";
import type { Dominant, Operators } from "./operators.js";

/** About H⁻¹ · residual, in `out` or where that is the residual itself, there. */
export function* precondition(operators: Operators, residual: Vector, out: Vector): Task<Vector> {
  const { loss, vectors, preconditioner: { inverse, dominant, inverseDiagonal } = {} } = operators;
  if (inverse) {
    yield* inverse(residual, out);
    return out;
  }
  const shrink = (from: Vector, power: number): Vector => {
    if (!dominant) return from;
    const { direction, eigenvalue } = dominant;
    const outs = vectors.partsOf(out, loss.width);
    vectors.partsOf(from, loss.width).forEach((part, at) => {
      vectors.addScaled(outs[at], part, (eigenvalue ** -power - 1) * vectors.dot(direction, part), direction);
    });
    return out;
  };
  if (!inverseDiagonal) return shrink(residual, 1);
  vectors.centre(loss.width, out, inverseDiagonal, shrink(residual, 0.5));
  return shrink(out, 0.5);
}

const POWER_STEPS = 4;
/** Shrinking by more would leave float32 too little of a length along the direction. */
const MOST_SHRINKING = 1e3;

/** The top eigenvector of one logit's Hessian, roughly, from `direction` or if that is zero from the intercept's. */
export function* findDominant(
  operators: Operators,
  curvatures: Floats,
  direction: Vector,
  steps = POWER_STEPS,
): Task<Dominant | undefined> {
  const { vectors, rows, columns } = operators;
  const [product, image, weights] = [vectors.take(columns), vectors.take(rows), vectors.from(curvatures)];
  if (vectors.maxAbs(direction) === 0) direction.values[columns - 1] = 1;
  let eigenvalue = 1;
  for (let step = 0; step < steps; step++) {
    yield* operators.roundTrip(direction, product, { weights, image });
    yield* operators.addPenalty(direction, product);
    eigenvalue = vectors.norm(product);
    vectors.scale(direction, 1 / eigenvalue, product);
  }
  vectors.release(product, image, weights);
  if (!(eigenvalue > 0 && eigenvalue < Number.POSITIVE_INFINITY)) return undefined;
  return { direction, eigenvalue: Math.min(Math.max(eigenvalue, 1), MOST_SHRINKING) };
}
