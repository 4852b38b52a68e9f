// Σ weights[i] · (logsumexp(zᵢ) − zᵢ at its label) + ½ Σ penalties[j] · θⱼ². With two classes the first logit is
// fixed at 0, so a row has one free logit. With more, it has one for each class.

import { addProducts, type PlainMatrix } from "./plain-matrix.js";

export interface Objective {
  readonly matrix: PlainMatrix;
  /** Free logits a row. */
  readonly runs: number;
  readonly labels: ArrayLike<number>;
  readonly weights: Float64Array;
  /** One for each coefficient. */
  readonly penalties: Float64Array;
}

/** The objective's derivatives at some coefficients. What is by row holds a run for each free logit. */
export interface Point {
  readonly objective: Objective;
  readonly coefficients: Float64Array;
  readonly logits: Float64Array;
  readonly probabilities: Float64Array;
  readonly slopes: Float64Array;
  /** The diagonal of each row's block of second derivatives. */
  readonly curvatures: Float64Array;
  readonly gradient: Float64Array;
}

/** As much of a point as its Hessian is made from. */
export interface Hessian extends Pick<Point, "probabilities" | "curvatures"> {
  readonly objective: Omit<Objective, "labels">;
}

/** Every class's logit, from the free ones. */
export const classLogits = (free: ArrayLike<number>): number[] => (free.length === 1 ? [0, free[0]] : Array.from(free));

export function softmax(logits: readonly number[]): number[] {
  const highest = Math.max(...logits);
  const odds = logits.map((logit) => Math.exp(logit - highest));
  const total = odds.reduce((sum, each) => sum + each);
  return odds.map((each) => each / total);
}

function leaderOf(values: Float64Array, row: number, rows: number): number {
  let leader = row;
  for (let at = row + rows; at < values.length; at += rows) if (values[at] > values[leader]) leader = at;
  return leader;
}

export function valueAt(objective: Objective, logits: Float64Array, coefficients: Float64Array): number {
  const { matrix, runs, labels, weights, penalties } = objective;
  const { rows } = matrix;
  let value = 0;
  for (let row = 0; row < rows; row++) {
    if (weights[row] === 0) continue;
    if (runs === 1) {
      const against = labels[row] ? -logits[row] : logits[row];
      value += weights[row] * (Math.max(against, 0) + Math.log1p(Math.exp(-Math.abs(against))));
      continue;
    }
    const leader = leaderOf(logits, row, rows);
    let others = 0;
    for (let at = row; at < logits.length; at += rows)
      if (at !== leader) others += Math.exp(logits[at] - logits[leader]);
    value += weights[row] * (logits[leader] - logits[labels[row] * rows + row] + Math.log1p(others));
  }
  for (let at = 0; at < coefficients.length; at++) value += (penalties[at] * coefficients[at] ** 2) / 2;
  return value;
}

/** 1 − p is always summed from the other classes, since subtracting loses every digit on a well-separated row. */
export function pointAt(objective: Objective, coefficients: Float64Array, known?: Float64Array): Point {
  const { matrix, runs, labels, weights, penalties } = objective;
  const { rows } = matrix;
  const logits = known ?? matrix.times(coefficients);
  const [probabilities, slopes, curvatures] = [0, 1, 2].map(() => new Float64Array(logits.length));
  const put = (at: number, weight: number, isLabel: boolean, own: number, rest: number): void => {
    probabilities[at] = own;
    slopes[at] = weight * (isLabel ? -rest : own);
    curvatures[at] = weight * own * rest;
  };
  for (let row = 0; row < rows; row++) {
    if (runs === 1) {
      const odds = Math.exp(-Math.abs(logits[row]));
      const high = 1 / (1 + odds);
      if (logits[row] > 0) put(row, weights[row], labels[row] === 1, high, odds * high);
      else put(row, weights[row], labels[row] === 1, odds * high, high);
      continue;
    }
    const leader = leaderOf(logits, row, rows);
    let others = 0;
    for (let at = row; at < logits.length; at += rows) {
      probabilities[at] = Math.exp(logits[at] - logits[leader]);
      if (at !== leader) others += probabilities[at];
    }
    for (let at = row; at < logits.length; at += rows) {
      const own = probabilities[at] / (1 + others);
      put(at, weights[row], at === labels[row] * rows + row, own, at === leader ? others / (1 + others) : 1 - own);
    }
  }
  const gradient = addProducts(matrix.transposeTimes(slopes), penalties, coefficients);
  return { objective, coefficients, logits, probabilities, slopes, curvatures, gradient };
}

/** Multiplies each row's shifts by its block of second derivatives, in place. */
export function curve({ objective, probabilities, curvatures }: Hessian, shifts: Float64Array): Float64Array {
  const { rows } = objective.matrix;
  if (objective.runs === 1) for (let row = 0; row < rows; row++) shifts[row] *= curvatures[row];
  else {
    for (let row = 0; row < rows; row++) {
      const origin = shifts[leaderOf(probabilities, row, rows)];
      let mean = 0;
      for (let at = row; at < shifts.length; at += rows) mean += probabilities[at] * (shifts[at] - origin);
      for (let at = row; at < shifts.length; at += rows)
        shifts[at] = objective.weights[row] * probabilities[at] * (shifts[at] - origin - mean);
    }
  }
  return shifts;
}
