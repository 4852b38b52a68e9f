import { forEachInRow, type Matrix } from "../linalg/matrix.js";

export function sigmoid(logit: number): number {
  // exp overflows just past 709, so it only ever sees a non-positive argument.
  const small = Math.exp(-Math.abs(logit));
  return (logit >= 0 ? 1 : small) / (1 + small);
}

export function logitOf(probability: number): number {
  return Math.log(probability) - Math.log1p(-probability);
}

/** The one place that decides. A probability equal to the threshold is negative. */
export function isPositive(probability: number, threshold: number): boolean {
  return probability > threshold;
}

export function rowLogit(features: Matrix, row: number, coefficients: Float64Array): number {
  let logit = 0;
  forEachInRow(features, row, (column, value) => {
    logit += value * coefficients[column];
  });
  return logit + coefficients[features.shape[1]];
}

/** Each row's probability of the positive class. */
export function probabilities(features: Matrix, coefficients: Float64Array): Float64Array {
  return Float64Array.from({ length: features.shape[0] }, (_, row) => sigmoid(rowLogit(features, row, coefficients)));
}
