// Changing row i moves the parameters by about H⁻¹xᵢ times the slope that the change takes away, its pull. H is symmetric,
// so one solve v = H⁻¹x against the query scores every row: the query's logit moves by about the pull times xᵢ·v.

import type { Goal } from "../goal/goal.js";
import { type Changes, forEachRowOf, type Question } from "../goal/question.js";
import type { BorrowedVectors, Vector, Vectors } from "../linalg/vectors.js";
import type { Fit } from "../solver/newton.js";
import type { Operators } from "../solver/operators.js";
import type { Optimum, Trained } from "../solver/optimum.js";

/** Room for a score for each row, and for each unit. Without groups the two are the same vector. */
export interface Gains {
  readonly ofRows: Vector;
  readonly ofUnits: Vector;
}

export function borrowGains(
  { grouping, allowed }: Question,
  { vectors, rows }: Operators,
  borrowed: BorrowedVectors,
): Gains {
  const ofRows = borrowed.take(vectors, rows);
  return { ofRows, ofUnits: grouping ? borrowed.take(vectors, allowed.length) : ofRows };
}

/** How far each row moves the query toward the goal, from its pull and its xᵢ·v. */
export function rowGains(
  vectors: Vectors,
  out: Vector,
  pulls: Vector,
  shifts: Vector,
  goal: Pick<Goal, "toward">,
): void {
  vectors.multiply(out, pulls, shifts);
  vectors.scale(out, goal.toward, out);
}

/** Sums the rows' scores into the units'. */
export function sumByUnit({ grouping }: Changes, { ofRows, ofUnits }: Gains): void {
  if (!grouping) return;
  for (let unit = 0; unit < ofUnits.values.length; unit++) {
    let sum = 0;
    for (let at = grouping.starts[unit]; at < grouping.starts[unit + 1]; at++) sum += ofRows.values[grouping.rows[at]];
    ofUnits.values[unit] = sum;
  }
}

/** Each row's pull under the action, where the rows have these logits. */
export function pullsAt(trained: Trained, { action }: Changes, logits: Vector, out: Vector): void {
  const { loss, vectors, rows } = trained.operators;
  const other = { slopes: vectors.takeUncleared(rows), curvatures: vectors.takeUncleared(rows) };
  loss.differentiate(vectors, { slopes: out, curvatures: other.curvatures }, logits, trained.examples);
  if (action === "relabel") {
    loss.differentiate(vectors, other, logits, trained.relabelledExamples);
    vectors.addScaled(out, out, -1, other.slopes);
  }
  vectors.release(other.slopes, other.curvatures);
}

/** Each unit's gain at a float32 fit with `units` changed, corrected for leverage. `shifts` holds each xᵢ·v there. */
export function gainsAt(
  { optimum, question, goal }: { optimum: Optimum; question: Changes; goal: Pick<Goal, "toward"> },
  fit: Fit,
  shifts: Vector,
  units: readonly number[],
  gains: Gains,
): void {
  const { loss, vectors, rows } = fit.operators;
  const { variances, examples } = optimum.rough;
  const { ofRows } = gains;
  pullsAt(optimum.rough, question, fit.logits, ofRows);
  rowGains(vectors, ofRows, ofRows, shifts, goal);
  if (question.action === "remove") {
    // A kept row has already pulled the model toward itself, which hides a share h of its effect.
    const hidden = vectors.takeUncleared(rows);
    loss.timesCurvature(vectors, hidden, fit.curvatures, variances);
    vectors.addProduct(ofRows, ofRows, hidden);
    vectors.release(hidden);
    const discount = (row: number): void => {
      ofRows.values[row] *= loss.shareKeptOnReturn(fit.logits.values[row], examples.values[row], variances.values[row]);
    };
    for (const unit of units) forEachRowOf(question.grouping, unit, discount);
  }
  sumByUnit(question, gains);
}
