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
  const total = weights.reduce((sum, weight) => sum + weight);
  const [shares, firsts, offsets, means] = [0, 1, 2, 3].map(() => new Float64Array(columns));
  for (const [at, row] of rows.entries())
    forEachInRow(features, row, (column, value) => (shares[column] += value && weights[at] / total));
  // A column that most rows have may lie far from 0, so its mean is taken off before anything is squared. That mean is
  // summed from the first value, which leaves a constant column exactly 0. The other columns stay sparse.
  const common = [...shares.keys()].filter((column) => shares[column] > 0.5);
  const values = new Float64Array(columns);
  const spread = (row: number): void => {
    for (const column of common) values[column] = 0;
    forEachInRow(features, row, (column, value) => (values[column] = value));
  };
  spread(rows[0]);
  firsts.set(values);
  rows.forEach((row, at) => {
    spread(row);
    for (const column of common) offsets[column] += (weights[at] / total) * (values[column] - firsts[column]);
  });
  for (const column of common) offsets[column] += firsts[column];
  // Its rows are only multiplied here, so their columns need not be in order.
  const builder = new SparseBuilder();
  rows.forEach((row, at) => {
    const add = (column: number, value: number): void => {
      builder.add(column, value);
      means[column] += (weights[at] / total) * value;
    };
    for (const column of common) values[column] = 0;
    forEachInRow(features, row, (column, value) => {
      if (shares[column] > 0.5) values[column] = value;
      else if (value !== 0) add(column, value);
    });
    for (const column of common) add(column, values[column] - offsets[column]);
    builder.endRow();
  });
  const { data, indices, indptr } = builder.finish(columns);
  const roots = weights.map(Math.sqrt);
  return {
    roots,
    means: means.map((mean, column) => mean + offsets[column]),
    /** AᵀA, by rows. */
    gram(): Float64Array[] {
      const gram = Array.from(means, (mean) => means.map((other) => -total * mean * other));
      for (let row = 0; row < rows.length; row++) {
        for (let at = indptr[row], end = indptr[row + 1]; at < end; at++) {
          const [line, factor] = [gram[indices[at]], weights[row] * data[at]];
          for (let other = indptr[row]; other < end; other++) line[indices[other]] += factor * data[other];
        }
      }
      return gram;
    },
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
  const { roots, means, gram, forward, backward } = centredRows(features, rows, weights);
  const mean = rows.reduce((sum, row, at) => sum + weights[at] * targets[row], 0) / dot(roots, roots);
  const wanted = roots.map((root, at) => root * (targets[rows[at]] - mean));

  // A⁺ is both (AᵀA)⁺Aᵀ and Aᵀ(AAᵀ)⁺, so the smaller square will do.
  const isTall = columns <= rows.length || (columns <= MOST_UNKNOWNS && columns <= 2 * rows.length);
  const inverse = (isTall ? factorise(columns, forward, backward, gram()) : factorise(rows.length, backward, forward))
    ?.solve;
  if (!inverse) throw nearlyCollinear();
  const slopes = new Float64Array(columns);
  for (let count = 0; count < REFINEMENTS; count++) {
    const residuals = forward(slopes).map((fitted, at) => wanted[at] - fitted);
    const step = isTall ? inverse(backward(residuals)) : backward(inverse(residuals));
    for (let column = 0; column < columns; column++) slopes[column] += step[column];
  }
  return Float64Array.from([...slopes, mean - dot(means, slopes)]);
}
