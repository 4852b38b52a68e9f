// Changing row i moves the parameters by about H⁻¹xᵢ times the slope that the change takes away, its pull. H is symmetric,
// so one solve v = H⁻¹x against the query scores every row: the query moves by about the pull times xᵢ·v, the row's shift.

import { type Changes, forEachRowOf } from "../goal/spec.js";
import type { BorrowedVectors, Vector, Vectors } from "../linalg/vectors.js";
import type { Fit } from "../solver/newton.js";
import type { Optimum, Trained } from "../solver/optimum.js";
import { addReweighing } from "./balance.js";

/** Room for a score for each row, and for each unit. Without groups the two are the same vector. */
export interface Influences {
  readonly ofRows: Vector;
  readonly ofUnits: Vector;
}

export function borrowInfluences(
  { grouping }: Changes,
  { operators: { vectors }, variances }: Trained,
  borrowed: BorrowedVectors,
): Influences {
  const ofRows = borrowed.take(vectors, variances.values.length);
  return { ofRows, ofUnits: grouping ? borrowed.take(vectors, grouping.starts.length - 1) : ofRows };
}

/** Each row's pulls times its shifts, summed over its logits. */
export function rowInfluences(vectors: Vectors, out: Vector, pulls: Vector, shifts: Vector): void {
  const width = pulls.bytes / out.bytes;
  const moves = vectors.partsOf(shifts, width);
  vectors.partsOf(pulls, width).forEach((pull, at) => {
    if (at === 0) vectors.multiply(out, pull, moves[at]);
    else vectors.addProduct(out, pull, moves[at]);
  });
}

/** Sums the rows' scores into the units'. */
export function sumByUnit({ grouping }: Changes, { ofRows, ofUnits }: Influences): void {
  if (!grouping) return;
  for (let unit = 0; unit < ofUnits.values.length; unit++) {
    let sum = 0;
    for (let at = grouping.starts[unit]; at < grouping.starts[unit + 1]; at++) sum += ofRows.values[grouping.rows[at]];
    ofUnits.values[unit] = sum;
  }
}

/** Each row's pull under the action, where the rows have these logits. */
export function pullsAt(optimum: Optimum, { action, to }: Changes, logits: Vector, out: Vector): void {
  const { operators, examples, relabelledExamples } = optimum.trainedLike(logits);
  const { loss, vectors, rows } = operators;
  const [slopes, curvatures, chosen] = [0, 1, 2].map(() => vectors.takeUncleared(rows));
  loss.differentiate(vectors, { slopes: out, curvatures }, logits, examples);
  if (action === "relabel") {
    if (to) vectors.clear(chosen);
    for (let row = 0; to && row < optimum.labels.length; row++) optimum.relabel(chosen, row, to[row]);
    loss.differentiate(vectors, { slopes, curvatures }, logits, to ? chosen : relabelledExamples);
    vectors.addScaled(out, out, -1, slopes);
  }
  vectors.release(slopes, curvatures, chosen);
}

/** Each unit's gain at a float32 fit with `units` changed, corrected for leverage. `shifts` point toward the goal. */
export function influencesAt(
  optimum: Optimum,
  changes: Changes,
  fit: Fit,
  shifts: Vector,
  units: readonly number[],
  influences: Influences,
): void {
  const { loss, vectors, rows } = fit.operators;
  const { variances, examples } = optimum.rough;
  const { ofRows } = influences;
  const [pulls, hidden] = [vectors.takeUncleared(rows), vectors.takeUncleared(rows)];
  pullsAt(optimum, changes, fit.logits, pulls);
  if (changes.action === "remove") {
    // A kept row has already pulled the model toward itself, which hides a share h of its effect.
    loss.timesCurvature(vectors, hidden, fit.curvatures, pulls);
    const parts = vectors.partsOf(hidden, loss.width);
    for (const [at, pull] of vectors.partsOf(pulls, loss.width).entries())
      vectors.addProduct(pull, parts[at], variances);
  }
  rowInfluences(vectors, ofRows, pulls, shifts);
  vectors.release(pulls, hidden);
  const discount = (row: number): void => {
    ofRows.values[row] *= loss.shareKeptOnReturn(fit.logits.values, examples.values, row, variances.values[row]);
  };
  for (const unit of changes.action === "remove" ? units : []) forEachRowOf(changes.grouping, unit, discount);
  if (optimum.classTotals) {
    const byRow = vectors.takeUncleared(ofRows.values.length);
    rowInfluences(vectors, byRow, fit.slopes, shifts);
    addReweighing(optimum, changes, units, byRow, ofRows);
    vectors.release(byRow);
  }
  sumByUnit(changes, influences);
}
