// Scaled columns leave the Hessian one eigenvalue far above the rest, since common words all rise and fall with the
// intercept. Conjugate gradients would spend a step of every solve on it, and more as rounding brings it back.
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Dominant, Space } from "./space.js";

const POWER_STEPS = 4;
/** Shrinking by more would leave float32 too little of a length along the direction. */
const MOST_SHRINKING = 1e3;

/**
 * The Hessian's top eigenvector, roughly, from `direction` or if that is zero from the intercept's. Any direction
 * gives a valid preconditioner, so it need not be close.
 */
export function* findDominant(
  space: Space,
  curvatures: Vector,
  direction: Vector,
  steps = POWER_STEPS,
): Task<Dominant | undefined> {
  const { vectors, rows, columns } = space;
  const [product, image] = [vectors.take(columns), vectors.take(rows)];
  if (vectors.maxAbs(direction) === 0) direction.values[columns - 1] = 1;
  let eigenvalue = 1;
  for (let step = 0; step < steps; step++) {
    yield* space.roundTrip(direction, product, { weights: curvatures, image });
    yield* space.addPenalty(direction, product);
    eigenvalue = vectors.norm(product);
    vectors.scale(direction, 1 / eigenvalue, product);
  }
  vectors.release(product, image);
  if (!(eigenvalue > 0 && eigenvalue < Number.POSITIVE_INFINITY)) return undefined;
  return { direction, shrink: 1 - 1 / Math.min(Math.max(eigenvalue, 1), MOST_SHRINKING) };
}
