// Σ weights[i] · (logsumexp(zᵢ) − zᵢ at its label) + ½ Σ penalties[j] · θⱼ². With two classes the first logit is
// fixed at 0, so a row has one free logit. With more, it has one for each class. A regression has one too, and
// its rows cost weights[i] · (zᵢ − labels[i])² / 2.

import { addProducts, type PlainMatrix } from "./plain-matrix.js";

export interface Objective {
  readonly matrix: PlainMatrix;
  /** Free logits a row. */
  readonly runs: number;
  readonly isSquared?: boolean;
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

// The loops below go a class at a time, since that is how the values lie in memory.

/** For each row, where its highest value is. */
function leadersOf(values: Float64Array, rows: number): Int32Array {
  const leaders = new Int32Array(rows).map((_, row) => row);
  for (let start = rows; start < values.length; start += rows) {
    for (let row = 0; row < rows; row++) if (values[start + row] > values[leaders[row]]) leaders[row] = start + row;
  }
  return leaders;
}

const leadersByPoint = new WeakMap<Hessian, Int32Array>();

/** Each row's odds against its leading class, and their sum over its other classes. */
function oddsOf(logits: Float64Array, rows: number) {
  const leaders = leadersOf(logits, rows);
  const highest = new Float64Array(rows).map((_, row) => logits[leaders[row]]);
  const [odds, others] = [new Float64Array(logits.length), new Float64Array(rows)];
  for (let start = 0; start < logits.length; start += rows) {
    for (let row = 0, at = start; row < rows; row++, at++) {
      odds[at] = Math.exp(logits[at] - highest[row]);
      if (at !== leaders[row]) others[row] += odds[at];
    }
  }
  return { leaders, highest, odds, others };
}

export function valueAt(objective: Objective, logits: Float64Array, coefficients: Float64Array): number {
  const { matrix, runs, labels, weights, penalties } = objective;
  const { rows } = matrix;
  const many = runs > 1 ? oddsOf(logits, rows) : undefined;
  let value = 0;
  for (let row = 0; row < rows; row++) {
    if (weights[row] === 0) continue;
    if (many) {
      value += weights[row] * (many.highest[row] - logits[labels[row] * rows + row] + Math.log1p(many.others[row]));
    } else if (objective.isSquared) {
      value += (weights[row] * (logits[row] - labels[row]) ** 2) / 2;
    } else {
      const against = labels[row] ? -logits[row] : logits[row];
      value += weights[row] * (Math.max(against, 0) + Math.log1p(Math.exp(-Math.abs(against))));
    }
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
  if (objective.isSquared) {
    curvatures.set(weights);
    for (let row = 0; row < rows; row++) slopes[row] = weights[row] * (logits[row] - labels[row]);
  } else if (runs === 1) {
    for (let row = 0; row < rows; row++) {
      const odds = Math.exp(-Math.abs(logits[row]));
      const high = 1 / (1 + odds);
      if (logits[row] > 0) put(row, weights[row], labels[row] === 1, high, odds * high);
      else put(row, weights[row], labels[row] === 1, odds * high, high);
    }
  } else {
    const { leaders, odds, others } = oddsOf(logits, rows);
    for (let run = 0; run < runs; run++) {
      for (let row = 0, at = run * rows; row < rows; row++, at++) {
        const own = odds[at] / (1 + others[row]);
        const rest = at === leaders[row] ? others[row] / (1 + others[row]) : 1 - own;
        put(at, weights[row], run === labels[row], own, rest);
      }
    }
  }
  const gradient = addProducts(matrix.transposeTimes(slopes), penalties, coefficients);
  return { objective, coefficients, logits, probabilities, slopes, curvatures, gradient };
}

/** Multiplies each row's shifts by its block of second derivatives. */
export function curve(hessian: Hessian, shifts: Float64Array, out = shifts): Float64Array {
  const { objective, probabilities, curvatures } = hessian;
  const { weights, matrix } = objective;
  const { rows } = matrix;
  if (objective.runs === 1) {
    for (let row = 0; row < rows; row++) out[row] = shifts[row] * curvatures[row];
    return out;
  }
  // Shifts are measured from the leading class's, or a well-separated row would lose every digit.
  const leaders = leadersByPoint.get(hessian) ?? leadersOf(probabilities, rows);
  leadersByPoint.set(hessian, leaders);
  const [origins, means] = [new Float64Array(rows), new Float64Array(rows)];
  for (let row = 0; row < rows; row++) origins[row] = shifts[leaders[row]];
  for (let start = 0; start < shifts.length; start += rows) {
    for (let row = 0, at = start; row < rows; row++, at++)
      means[row] += probabilities[at] * (shifts[at] - origins[row]);
  }
  for (let start = 0; start < shifts.length; start += rows) {
    for (let row = 0, at = start; row < rows; row++, at++)
      out[at] = weights[row] * probabilities[at] * (shifts[at] - origins[row] - means[row]);
  }
  return out;
}
