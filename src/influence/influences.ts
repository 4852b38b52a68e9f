// A row's residual is the slope of its loss that a change takes away. Changing row i moves the parameters by about
// H⁻¹xᵢ times its residual. H is symmetric, so one solve v = H⁻¹g against the goal's gradient scores every row: its
// influence on the goal is about its residual times its shift xᵢ·v.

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

/** Each row's residuals times its shifts, summed over its logits. */
export function rowInfluences(vectors: Vectors, out: Vector, residuals: Vector, shifts: Vector): void {
  const width = residuals.bytes / out.bytes;
  const moves = vectors.partsOf(shifts, width);
  vectors.partsOf(residuals, width).forEach((residual, at) => {
    if (at === 0) vectors.multiply(out, residual, moves[at]);
    else vectors.addProduct(out, residual, moves[at]);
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

/** Each row's residual under the action, where the rows have these logits. */
export function residualsAt(optimum: Optimum, { action, to }: Changes, logits: Vector, out: Vector): void {
  const { operators, sampleWeights, relabelledWeights } = optimum.trainedLike(logits);
  const { loss, vectors, rows } = operators;
  const [slopes, curvatures, chosen] = [0, 1, 2].map(() => vectors.takeUncleared(rows));
  loss.differentiate(vectors, { slopes: out, curvatures }, logits, sampleWeights);
  if (action === "relabel") {
    if (to) vectors.clear(chosen);
    for (let row = 0; to && row < optimum.labels.length; row++) optimum.relabel(chosen, row, to[row]);
    loss.differentiate(vectors, { slopes, curvatures }, logits, to ? chosen : relabelledWeights);
    vectors.addScaled(out, out, -1, slopes);
  }
  vectors.release(slopes, curvatures, chosen);
}

/**
 * Each unit's influence at a float32 fit with `units` changed, corrected for leverage. `shifts` point toward the goal.
 */
export function influencesAt(
  optimum: Optimum,
  changes: Changes,
  fit: Fit,
  shifts: Vector,
  units: readonly number[],
  influences: Influences,
): void {
  const { loss, vectors, rows } = fit.operators;
  const { variances, sampleWeights } = optimum.rough;
  const { ofRows } = influences;
  const [residuals, hidden] = [vectors.takeUncleared(rows), vectors.takeUncleared(rows)];
  residualsAt(optimum, changes, fit.logits, residuals);
  if (changes.action === "remove") {
    // A kept row has already fitted the model to itself, which hides a share h of its effect.
    loss.timesCurvature(vectors, hidden, fit.curvatures, residuals);
    const parts = vectors.partsOf(hidden, loss.width);
    for (const [at, residual] of vectors.partsOf(residuals, loss.width).entries())
      vectors.addProduct(residual, parts[at], variances);
  }
  rowInfluences(vectors, ofRows, residuals, shifts);
  vectors.release(residuals, hidden);
  const discount = (row: number): void => {
    ofRows.values[row] *= loss.shareKeptOnReturn(fit.logits.values, sampleWeights.values, row, variances.values[row]);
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
