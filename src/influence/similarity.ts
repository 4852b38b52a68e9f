// Scores that need the features alone. Here no row has a trailing 1.
import { forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import { rowSums } from "./length-bounds.js";

export function denseRow(matrix: Matrix, row: number): Float64Array {
  const values = new Float64Array(matrix.shape[1]);
  forEachInRow(matrix, row, (column, value) => {
    values[column] = value;
  });
  return values;
}

export const squaredNorms = (features: Matrix): Float64Array => rowSums(features, (_, value) => value * value);

export const dotProducts = (features: Matrix, query: Float64Array): Float64Array =>
  rowSums(features, (column, value) => value * query[column]);

/** Summed from the differences: ‖a‖² − 2a·b + ‖b‖² would lose a small distance between large numbers. */
export function squaredDistances(features: Matrix, query: Float64Array): Float64Array {
  const stored = rowSums(features, (column, value) => (value - query[column]) ** 2);
  if (!isSparse(features)) return stored;
  const { indices, indptr } = features;
  const used = Array.from(query.keys()).filter((column) => query[column] !== 0);
  return stored.map((distance, row) => {
    let [sum, at] = [distance, indptr[row]];
    for (const column of used) {
      while (at < indptr[row + 1] && indices[at] < column) at++;
      if (at === indptr[row + 1] || indices[at] !== column) sum += query[column] ** 2;
    }
    return sum;
  });
}

/** From an inner product and both squared lengths. A zero vector is like nothing: its cosine is 0. */
export function cosine(product: number, first: number, second: number): number {
  return Math.max(-1, Math.min(1, product / (Math.sqrt(first) * Math.sqrt(second)))) || 0;
}
