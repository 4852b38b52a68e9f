// With no penalty, collinear columns leave the Hessian singular. The solver then penalises only the dependent columns,
// which holds them at 0 and costs nothing in fit. docs/proof.md says why that changes no determined prediction.

import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { integer } from "../base/wording.js";
import type { Floats, Matrix } from "../linalg/matrix.js";
import { dot, type Factorisation, factorise, projectOut } from "../linalg/pseudo-inverse.js";
import { centredRows, MOST_UNKNOWNS, nearlyCollinear } from "./least-norm.js";

/** The directions of w that move no row, once the intercept makes up for the rows' `means`. It is plain data. */
export interface NullSpace extends Omit<Factorisation, "solve"> {
  readonly means: Float64Array;
  /** For each coefficient, at the scale of weights whose mean is 1. */
  readonly penalties: Float64Array;
}

/** A case lies outside the rows' span if it leans this far toward the null space, with every column at unit length. */
const MOST_COSINE = 1e-8;

/** Beyond this the rows could not be whitened. With so many columns, hardly any prediction is determined. */
function checkWidth(rows: number, columns: number): void {
  const most = Math.min(MOST_UNKNOWNS, Math.max(2 * rows - 1, 511));
  if (columns <= most) return;
  throw new InputError(
    "too-large",
    `With ${option("l2", "0")}, a model of ${integer(rows)} rows can be retrained on at most ${integer(most)} features, and ` +
      `this one has ${integer(columns)}. Fit it with a positive ${option("l2")}.`,
  );
}

export function nullSpaceOf(features: Matrix, allWeights: Float64Array): NullSpace {
  const [total, columns] = features.shape;
  checkWidth(total, columns);
  const rows = [...allWeights.keys()].filter((row) => allWeights[row] > 0);
  const mean = allWeights.reduce((sum, weight) => sum + weight) / total;
  const weights = Float64Array.from(rows, (row) => allWeights[row] / mean);
  const { means, gram, forward, backward } = centredRows(features, rows, weights);
  const found = factorise(columns, forward, backward, gram());
  if (!found) throw nearlyCollinear();
  const { squares, dependent, basis } = found;
  const penalties = new Float64Array(columns + 1);
  for (const { column } of dependent) penalties[column] = squares[column] + total * means[column] ** 2 || 1;
  return { squares, dependent, basis, means, penalties };
}

/** Changes w in place, and then the intercept so that every row's fit stays as it was. */
function keepingFit({ means }: NullSpace, coefficients: Floats, change: (slopes: Float64Array) => void): void {
  const slopes = Float64Array.from(coefficients.subarray(0, -1));
  const first = dot(means, slopes);
  change(slopes);
  coefficients.set(slopes);
  coefficients[slopes.length] += first - dot(means, slopes);
}

/** To the same fit with every dependent column's coefficient at 0. */
export function dropDependent(nullSpace: NullSpace, coefficients: Floats): void {
  keepingFit(nullSpace, coefficients, (slopes) => {
    for (const { column, direction } of nullSpace.dependent) {
      const amount = slopes[column];
      for (let at = 0; at < slopes.length; at++) slopes[at] -= amount * direction[at];
    }
  });
}

/** To the same fit with the shortest w. */
export function shorten(nullSpace: NullSpace, coefficients: Floats): void {
  keepingFit(nullSpace, coefficients, (slopes) => projectOut(nullSpace.basis, slopes));
}

/** Whether every best fit gives this case the same logit. The case has its last 1, or 0 for a contrast. */
export function determines({ means, squares, dependent }: NullSpace, point: Floats): boolean {
  const centred = means.map((mean, column) => point[column] - point[means.length] * mean);
  const scaled = centred.reduce((sum, value, at) => sum + (squares[at] > 0 ? value ** 2 / squares[at] : 0), 0);
  return dependent.every(({ direction }) => {
    const reach = direction.reduce((sum, entry, at) => sum + entry ** 2 * squares[at], 0);
    return Math.abs(dot(direction, centred)) <= MOST_COSINE * Math.sqrt(scaled * reach);
  });
}
