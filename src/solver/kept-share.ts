import { padded } from "../linalg/arena.js";
import { cholesky, gram } from "../linalg/cholesky.js";
import { allocateDense, elementsOf } from "../linalg/dense.js";
import { spareArena } from "./afresh.js";
import type { Optimum } from "./optimum.js";
import type { Edit } from "./problem.js";

/** Float32 rows cannot vouch for much less. */
const LEAST_SHARE = 1e-3;

/**
 * For least squares: in every direction, the Hessian keeps at least this share of itself after the edit. It is 0 where
 * the edit may lower the rank, as by emptying a category.
 */
export function keptShare({ stored, exact, rescaling }: Optimum, { remove = [], times }: Edit): number {
  const { roughDesign } = stored;
  if (rescaling || times || !stored.whitened || roughDesign.kind !== "dense") return 0;
  const [{ columns }, pitch] = [roughDesign, padded(roughDesign.columns)];
  const [whitened, arena] = [elementsOf(exact.operators.vectors.arena, roughDesign), spareArena()];
  const removed = allocateDense(arena, "f32", remove.length, columns);
  const [hessian, factor] = [0, 1].map(() => allocateDense(arena, "f64", columns, columns));
  for (const [at, row] of remove.entries())
    elementsOf(arena, removed).set(whitened.subarray(row * pitch, (row + 1) * pitch), at * pitch);
  // The whitened Hessian is the identity. Less the removed rows and twice the share, it must still be positive definite.
  gram(
    arena,
    hessian,
    removed,
    Float64Array.from(remove, (row) => -exact.sampleWeights.values[row]),
  );
  const elements = elementsOf(arena, hessian);
  for (let column = 0; column < columns; column++) elements[column * (pitch + 1)] += 1 - 2 * LEAST_SHARE;
  return cholesky(arena, factor, hessian, 0) ? LEAST_SHARE : 0;
}
