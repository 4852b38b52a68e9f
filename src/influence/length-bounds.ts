// A row's length is xᵀH⁻¹x, where H = Σ Dᵢxᵢxᵢᵀ + the penalty and x has a trailing 1. A matrix above H gives a lower
// bound on it, and one below H an upper bound. Those here take a few passes over the features, for all rows at once.
import { type Floats, forEachInRow, type Matrix } from "../linalg/matrix.js";

/**
 * Merging all rows into one at their mean can only lower H, by Jensen's inequality.
 * Under that matrix, the length of a point x is ‖x − mean‖² / penalty + 1 / curvature.
 */
export interface HessianFloor {
  /** Of the rows, weighted by D. */
  readonly mean: Float64Array;
  /** Σ Dᵢ */
  readonly curvature: number;
  readonly penalty: number;
}

/** Bounds are widened by this share, so that rounding cannot make them false. */
export const SLACK = 1e-9;

/** Σᵢ weightsᵢ · term(xᵢⱼ) for each column j, the intercept's included. */
function columnSums(features: Matrix, weights: Float64Array, term: (value: number) => number): Float64Array {
  const [rows, columns] = features.shape;
  const sums = new Float64Array(columns + 1);
  for (let row = 0; row < rows; row++) {
    forEachInRow(features, row, (column, value) => {
      sums[column] += weights[row] * term(value);
    });
    sums[columns] += weights[row];
  }
  return sums;
}

/** Σⱼ term(j, xᵢⱼ) over the stored values of each row i. */
export function rowSums(features: Matrix, term: (column: number, value: number) => number): Float64Array {
  return new Float64Array(features.shape[0]).map((_, row) => {
    let sum = 0;
    forEachInRow(features, row, (column, value) => {
      sum += term(column, value);
    });
    return sum;
  });
}

export function hessianFloor(features: Matrix, curvatures: Float64Array, penalty: number): HessianFloor {
  const sums = columnSums(features, curvatures, (value) => value);
  const curvature = sums[sums.length - 1];
  return { mean: sums.subarray(0, -1).map((sum) => sum / curvature || 0), curvature, penalty };
}

/** An upper bound on vᵀH⁻¹v, for any vector whose last entry is the intercept's. */
export function mostLength({ mean, curvature, penalty }: HessianFloor, vector: Floats): number {
  const last = vector[mean.length];
  let squares = 0;
  for (let column = 0; column < mean.length; column++) squares += (vector[column] - last * mean[column]) ** 2;
  return squares / penalty + (last && last ** 2 / curvature);
}

/** Bounds each row's length v under the other rows' H. Its own is then v / (1 + Dv), so its leverage stays under 1. */
export function upperLengths(features: Matrix, curvatures: Float64Array, floor: HessianFloor): Float64Array {
  const { mean, curvature, penalty } = floor;
  const meanSquares = mean.reduce((sum, value) => sum + value ** 2, 0) * (1 + SLACK);
  return rowSums(features, (column, value) => value * (value - 2 * mean[column])).map((sum, row) => {
    const others = Math.max(curvature * (1 - SLACK) - curvatures[row], 0);
    const without = ((curvature / others) ** 2 * (sum + meanSquares)) / penalty + 1 / others;
    return (1 + SLACK) / ((1 / without || 0) + curvatures[row]);
  });
}

/** For any positive t, (x·u)² ≤ (Σ |xⱼ|tⱼ)(Σ |xⱼ|uⱼ² / tⱼ) by Cauchy–Schwarz, which puts a diagonal matrix above H. */
export function lowerLengths(features: Matrix, curvatures: Float64Array, penalties: Float64Array): Float64Array {
  const last = features.shape[1];
  const t = columnSums(features, curvatures, (value) => value ** 2).map(
    (squares, column) => 1 / Math.sqrt(squares + penalties[column]),
  );
  const loads = rowSums(features, (column, value) => Math.abs(value) * t[column]).map(
    (sum, row) => (sum + t[last]) * curvatures[row],
  );
  const ceiling = columnSums(features, loads, Math.abs).map((sum, column) => sum / t[column] + penalties[column]);
  return rowSums(features, (column, value) => value ** 2 / ceiling[column]).map(
    (sum) => (sum + 1 / ceiling[last]) * (1 - SLACK) || 0,
  );
}
