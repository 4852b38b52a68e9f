// Shifts where there are too many columns to whiten. A solve need not be exact, since the bound pays for its residual.

import { mostLength } from "../influence/length-bounds.js";
import { highest } from "../influence/ranking.js";
import { type Job, lockstep, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import { type Optimum, trainedFit } from "../solver/optimum.js";
import { type Linearisation, rowMeasures, type Solved, type SolvedPoint } from "./linearisation.js";

const TOLERANCE = 5e-5;
const MOST_STEPS = 400;

/** Solves in float32, and measures what came of it in float64. `x` is at the scale of the rows. */
export function* solvePoint(
  optimum: Optimum,
  { floor }: Solved,
  x: Vector,
  borrowed: BorrowedVectors,
): Task<SolvedPoint> {
  const { rough, exact, transform, raw, stored, memo } = optimum;
  const [singles, { vectors, rows, columns }] = [rough.operators.vectors, exact.operators];
  const [roughCurvatures, curvatures] = memo.of(solvePoint, () =>
    [rough, exact].map((trained) => trainedFit(trained, new BorrowedVectors()).curvatures),
  );
  const [scaled, v, image] = [0, 1, 2].map(() => borrowed.take(vectors, columns));
  const [target, parameters] = [0, 1].map(() => borrowed.take(singles, columns));
  const [shifts, exactShifts] = [borrowed.take(singles, rows), borrowed.take(vectors, rows)];

  yield* transform.backward(x, scaled);
  const scale = vectors.norm(scaled);
  vectors.scale(scaled, 1 / scale, scaled);
  vectors.copy(target, scaled);
  yield* refineSolution(
    rough.operators,
    roughCurvatures,
    target,
    { parameters, logits: shifts },
    TOLERANCE,
    MOST_STEPS,
  );
  vectors.copy(scaled, parameters);
  vectors.scale(scaled, scale, scaled);
  yield* transform.forward(scaled, v);

  yield* raw.forward(v, exactShifts);
  vectors.copy(shifts, exactShifts);
  vectors.multiply(exactShifts, curvatures, exactShifts);
  yield* raw.backward(exactShifts, image);
  const intercept = image.values[columns - 1] + stored.penalty.intercept * v.values[columns - 1];
  vectors.addScaled(image, image, stored.penalty.weights, v);
  image.values[columns - 1] = intercept;
  const energy = vectors.dot(v, image);
  vectors.addScaled(image, x, -1, image);
  const solveError = Math.sqrt(mostLength(floor, image.values));
  return { shifts, sign: 1, length: Math.sqrt(energy) + solveError, solveError, truncation: 0 };
}

function listOf({ exact }: Optimum, { count, neighbours, shifts }: Solved, row: number) {
  const { arena } = exact.operators.vectors;
  const offset = 4 * count * row;
  return { rows: arena.integers(neighbours + offset, count), shifts: arena.floats("f32", shifts + offset, count) };
}

/** Writes a row's largest shifts, its own among them, and 0 for the rest. */
export function spreadNeighbours(optimum: Optimum, basis: Solved, row: number, out: Vector): void {
  const { rows, shifts } = listOf(optimum, basis, row);
  out.values.fill(0);
  for (let at = 0; at < rows.length; at++) out.values[rows[at]] = shifts[at];
}

/** Solves for each of these rows that has not been solved for, and keeps the result where every thread can read it. */
export function findNeighbours(
  optimum: Optimum,
  linearisation: Linearisation & { basis: Solved },
  claimed: Iterable<number>,
  report: (row: number, nothing: Float64Array) => void,
  lanes: number,
): Task<void> {
  const { vectors, rows, columns } = optimum.exact.operators;
  const { lengths, solveErrors, truncations } = rowMeasures(optimum, linearisation);
  const [sizes, every] = [new Float32Array(rows), new Uint8Array(rows).fill(1)];

  function* solve(row: number, borrowed: BorrowedVectors): Task<void> {
    const [marker, x] = [borrowed.take(vectors, rows), borrowed.take(vectors, columns)];
    marker.values[row] = 1;
    yield* optimum.raw.backward(marker, x);
    const { shifts, length, solveError } = yield* solvePoint(optimum, linearisation.basis, x, borrowed);
    for (let at = 0; at < rows; at++) sizes[at] = Math.abs(shifts.values[at]);
    sizes[row] = Number.POSITIVE_INFINITY;
    const list = listOf(optimum, linearisation.basis, row);
    const largest = highest(sizes, every, list.rows.length + 1, -1);
    list.rows.set(largest.slice(0, list.rows.length));
    for (const [at, neighbour] of list.rows.entries()) list.shifts[at] = shifts.values[neighbour];
    [solveErrors[row], truncations[row]] = [solveError, sizes[largest[list.rows.length]] ?? 0];
    lengths[row] = length || Number.POSITIVE_INFINITY;
  }

  function* task(row: number): Task<void> {
    const borrowed = new BorrowedVectors();
    try {
      if (lengths[row] === 0) yield* solve(row, borrowed);
      report(row, new Float64Array());
    } finally {
      borrowed.release();
    }
  }
  function* jobs(): Generator<Job> {
    for (const row of claimed) yield { task: task(row) };
  }
  return lockstep(jobs(), lanes);
}
