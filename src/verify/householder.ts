// Least squares with no penalty, by Householder QR with column pivoting. The search squares the rows into a Hessian,
// and this never does.

import type { Estimate } from "./error-bounds.js";
import type { Objective } from "./objective.js";
import { addScaled, dot, sum } from "./plain-matrix.js";

/** Of a column of length 1, what the others must leave for it to count. Likewise of a query outside the rows' span. */
const INDEPENDENT = 1e-8;

const lengthOf = (vector: Float64Array): number => Math.sqrt(dot(vector, vector));

export class Householder {
  /** Of the rows times the roots of their weights, each scaled to length 1. Their first `rank` entries end up as R's. */
  readonly #columns: { readonly place: number; readonly scale: number; readonly values: Float64Array }[];
  readonly #rank: number;
  /** Qᵀ times the labels. */
  readonly #rotated: Float64Array;
  /** For the first `rank` scaled columns. The rest get 0. */
  readonly #solution: Float64Array;

  constructor({ matrix, weights, labels }: Objective) {
    const rows = [...weights.keys()].filter((row) => weights[row] > 0);
    const raw = Array.from({ length: matrix.width }, () => new Float64Array(rows.length));
    for (const [at, row] of rows.entries())
      matrix.forEach(row, (column, value) => (raw[column][at] = Math.sqrt(weights[row]) * value));
    this.#columns = raw.map((values, place) => {
      const scale = lengthOf(values) || 1;
      return { place, scale, values: values.map((value) => value / scale) };
    });
    this.#rotated = Float64Array.from(rows, (row) => Math.sqrt(weights[row]) * labels[row]);
    let rank = 0;
    while (rank < matrix.width && this.#reflect(rank)) rank++;
    this.#rank = rank;
    this.#solution = this.#backSolve(this.#rotated);
  }

  /** One of the best fits. */
  get coefficients(): Float64Array {
    const coefficients = new Float64Array(this.#columns.length);
    for (const [at, value] of this.#solution.entries())
      coefficients[this.#columns[at].place] = value / this.#columns[at].scale;
    return coefficients;
  }

  /** Undefined if the best fits disagree on this query. */
  estimate(query: Float64Array): Estimate | undefined {
    const [columns, rank, solution] = [this.#columns, this.#rank, this.#solution];
    const scaled = Float64Array.from(columns, ({ place, scale }) => query[place] / scale);
    // Rᵀ times this is the query, in the dependent columns too if the query is in the rows' span.
    const mix = new Float64Array(rank);
    for (let at = 0; at < rank; at++)
      mix[at] = (scaled[at] - dot(columns[at].values, mix, at)) / columns[at].values[at];
    const isOutside = (at: number): boolean =>
      at >= rank && Math.abs(scaled[at] - dot(columns[at].values, mix, rank)) > INDEPENDENT * lengthOf(mix);
    if (columns.some((_, at) => isOutside(at))) return undefined;
    // The factors are exact for columns and labels that are each off by this share. Twice its first-order effect is allowed.
    const rounding = 8 * Math.sqrt(rank * this.#rotated.length) * Number.EPSILON;
    const magnitude = (vector: Float64Array): number => sum(vector.map(Math.abs));
    const effect =
      lengthOf(mix) * (lengthOf(this.#rotated) + magnitude(solution)) +
      magnitude(this.#backSolve(mix)) * lengthOf(this.#rotated.subarray(rank));
    return { logits: Float64Array.of(dot(scaled, solution, rank)), error: 2 * rounding * effect };
  }

  /** Brings the longest remaining column to this place, and clears it below. False if none is independent. */
  #reflect(at: number): boolean {
    const columns = this.#columns;
    const lengths = columns.slice(at).map(({ values }) => lengthOf(values.subarray(at)));
    const length = Math.max(...lengths);
    if (!(length > INDEPENDENT)) return false;
    const pivot = at + lengths.indexOf(length);
    [columns[at], columns[pivot]] = [columns[pivot], columns[at]];
    const normal = columns[at].values.slice(at);
    normal[0] += normal[0] < 0 ? -length : length;
    const half = dot(normal, normal) / 2;
    for (const values of [...columns.slice(at).map((column) => column.values), this.#rotated]) {
      const rest = values.subarray(at);
      addScaled(rest, -dot(normal, rest) / half, normal);
    }
    return true;
  }

  #backSolve(target: Float64Array): Float64Array {
    const solution = target.slice(0, this.#rank);
    for (let at = this.#rank - 1; at >= 0; at--) {
      const { values } = this.#columns[at];
      solution[at] /= values[at];
      addScaled(solution.subarray(0, at), -solution[at], values.subarray(0, at));
    }
    return solution;
  }
}
