// Least squares with no penalty. Collinear columns, as one-hot ones are, leave many best fits, and this finds the one
// with the shortest w. It is the limit of ridge regression as l2 falls to 0.

import { ConvergenceError, InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { integer } from "../base/wording.js";
import { SparseBuilder } from "../linalg/build-matrix.js";
import { forEachInRow, type Matrix } from "../linalg/matrix.js";
import { dot, factorise } from "../linalg/pseudo-inverse.js";

/** The solve takes the square of this in memory, and its cube in time. */
export const MOST_UNKNOWNS = 3000;
/** Each solves again for what the last left, which wins back the digits that the normal equations lose. */
const REFINEMENTS = 4;

export const nearlyCollinear = (): ConvergenceError =>
  new ConvergenceError(
    `Some features are so nearly collinear that rounding would decide the fit. Leave one out, or give ${option("l2")} a positive value.`,
  );

/** Products with A, the rows less their weighted mean and times the root of their weight. */
export function centredRows(features: Matrix, rows: readonly number[], weights: Float64Array) {
  const columns = features.shape[1];
  // A column that every row has may lie far from 0, so its first value is taken off before anything is summed.
  const [counts, offsets] = [new Int32Array(columns), new Float64Array(columns)];
  for (const row of rows) forEachInRow(features, row, (column) => counts[column]++);
  forEachInRow(features, rows[0], (column, value) => (offsets[column] = counts[column] === rows.length ? value : 0));
  const builder = new SparseBuilder();
  const [total, means] = [weights.reduce((sum, weight) => sum + weight), new Float64Array(columns)];
  rows.forEach((row, at) => {
    forEachInRow(features, row, (column, value) => {
      if (value !== offsets[column]) builder.add(column, value - offsets[column]);
      means[column] += (weights[at] / total) * (value - offsets[column]);
    });
    builder.endRow();
  });
  const { data, indices, indptr } = builder.finish(columns);
  const roots = weights.map(Math.sqrt);
  return {
    roots,
    means: means.map((mean, column) => mean + offsets[column]),
    forward(input: Float64Array): Float64Array {
      const [output, shift] = [new Float64Array(rows.length), dot(means, input)];
      for (let row = 0; row < rows.length; row++) {
        let sum = -shift;
        for (let at = indptr[row]; at < indptr[row + 1]; at++) sum += data[at] * input[indices[at]];
        output[row] = roots[row] * sum;
      }
      return output;
    },
    backward(input: Float64Array): Float64Array {
      const shift = dot(roots, input);
      const output = means.map((mean) => -shift * mean);
      for (let row = 0; row < rows.length; row++) {
        const factor = roots[row] * input[row];
        for (let at = indptr[row]; at < indptr[row + 1]; at++) output[indices[at]] += factor * data[at];
      }
      return output;
    },
  };
}

/** The coefficients (w, b) that minimise Σ weightsᵢ (xᵢ·w + b − targetsᵢ)², and of those the one with the least ‖w‖. */
export function leastNorm(features: Matrix, targets: Float64Array, allWeights: Float64Array): Float64Array {
  const rows = [...targets.keys()].filter((row) => allWeights[row] > 0);
  const columns = features.shape[1];
  if (Math.min(rows.length, columns) > MOST_UNKNOWNS) {
    throw new InputError(
      "too-large",
      `With ${option("l2", "0")}, the rows or the features must number at most ${integer(MOST_UNKNOWNS)}, and there are ` +
        `${integer(rows.length)} and ${integer(columns)}. Give ${option("l2")} a positive value.`,
    );
  }
  const weights = Float64Array.from(rows, (row) => allWeights[row]);
  const { roots, means, forward, backward } = centredRows(features, rows, weights);
  const mean = rows.reduce((sum, row, at) => sum + weights[at] * targets[row], 0) / dot(roots, roots);
  const wanted = roots.map((root, at) => root * (targets[rows[at]] - mean));

  // A⁺ is both (AᵀA)⁺Aᵀ and Aᵀ(AAᵀ)⁺, so the smaller square will do.
  const isTall = columns <= rows.length || (columns <= MOST_UNKNOWNS && columns <= 2 * rows.length);
  const inverse = (isTall ? factorise(columns, forward, backward) : factorise(rows.length, backward, forward))?.solve;
  if (!inverse) throw nearlyCollinear();
  const slopes = new Float64Array(columns);
  for (let count = 0; count < REFINEMENTS; count++) {
    const residuals = forward(slopes).map((fitted, at) => wanted[at] - fitted);
    const step = isTall ? inverse(backward(residuals)) : backward(inverse(residuals));
    for (let column = 0; column < columns; column++) slopes[column] += step[column];
  }
  return Float64Array.from([...slopes, mean - dot(means, slopes)]);
}
