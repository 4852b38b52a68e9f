import { type Changes, rowsOf } from "../goal/spec.js";
import type { Vector } from "../linalg/vectors.js";
import type { Optimum } from "../solver/optimum.js";
import { newLabel } from "../solver/problem.js";

/**
 * Under balanced weights, changing a row also reweighs whole classes. Removing weight w from a class whose total is T
 * makes its rows heavier by w / T, and all rows lighter by w over the grand total. `byRow` has what each row would do
 * for the goal by losing all its weight, and this adds the reweighing to `influences`.
 */
export function addReweighing(
  optimum: Optimum,
  changes: Changes,
  units: readonly number[],
  byRow: Vector,
  influences: Vector,
): void {
  const { labels, weights, classTotals = [] } = optimum;
  const sums = new Float64Array(classTotals.length);
  for (let row = 0; row < labels.length; row++) sums[labels[row]] += byRow.values[row];
  for (const row of changes.action === "relabel" ? rowsOf(changes.grouping, units) : []) {
    sums[labels[row]] -= byRow.values[row];
    sums[newLabel(optimum, changes, row)] += byRow.values[row];
  }
  const means = sums.map((sum, label) => sum / classTotals[label]);
  const overall = sums.reduce((all, sum) => all + sum) / classTotals.reduce((all, total) => all + total);
  for (let row = 0; row < labels.length; row++) {
    const gaining = changes.action === "relabel" ? means[newLabel(optimum, changes, row)] : overall;
    influences.values[row] += weights[row] * (gaining - means[labels[row]]);
  }
}
