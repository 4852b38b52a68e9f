import type { Matrix } from "../linalg/matrix.js";

/** Plain float64 loops over a matrix with a trailing column of ones. The search's kernels are not used, on purpose. */
export class PlainMatrix {
  readonly rows: number;
  /** The features and the intercept. */
  readonly width: number;
  readonly stored: number;
  readonly #data: ArrayLike<number>;
  readonly #indices: Int32Array | undefined;
  readonly #indptr: Int32Array | undefined;

  constructor(matrix: Matrix) {
    this.rows = matrix.shape[0];
    this.width = matrix.shape[1] + 1;
    this.stored = matrix.data.length;
    this.#data = matrix.data;
    this.#indices = "indices" in matrix ? matrix.indices : undefined;
    this.#indptr = "indptr" in matrix ? matrix.indptr : undefined;
  }

  /** xᵢ · vector */
  dot(row: number, vector: Float64Array): number {
    const data = this.#data;
    const indices = this.#indices;
    const start = this.#start(row);
    const end = this.#start(row + 1);
    let sum = 0;
    if (indices) for (let at = start; at < end; at++) sum += data[at] * vector[indices[at]];
    else for (let at = start; at < end; at++) sum += data[at] * vector[at - start];
    return sum + vector[this.width - 1];
  }

  /** target += factor · xᵢ */
  addRow(row: number, factor: number, target: Float64Array): void {
    const data = this.#data;
    const indices = this.#indices;
    const start = this.#start(row);
    const end = this.#start(row + 1);
    if (indices) for (let at = start; at < end; at++) target[indices[at]] += factor * data[at];
    else for (let at = start; at < end; at++) target[at - start] += factor * data[at];
    target[this.width - 1] += factor;
  }

  /** Visits the row's stored values in column order, then the intercept's 1. */
  forEach(row: number, visit: (column: number, value: number) => void): void {
    const start = this.#start(row);
    const end = this.#start(row + 1);
    for (let at = start; at < end; at++) visit(this.#indices ? this.#indices[at] : at - start, this.#data[at]);
    visit(this.width - 1, 1);
  }

  times(vector: Float64Array): Float64Array {
    return new Float64Array(this.rows).map((_, row) => this.dot(row, vector));
  }

  /** Σ weights[i] · ‖xᵢ‖² */
  sumOfSquares(weights: Float64Array): number {
    let sum = 0;
    for (let row = 0; row < this.rows; row++) {
      this.forEach(row, (_, value) => {
        sum += weights[row] * value * value;
      });
    }
    return sum;
  }

  #start(row: number): number {
    return this.#indptr ? this.#indptr[row] : row * (this.width - 1);
  }
}

export function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += a[at] * b[at];
  return sum;
}

/** target += factor · vector */
export function addScaled(target: Float64Array, factor: number, vector: Float64Array): void {
  for (let at = 0; at < target.length; at++) target[at] += factor * vector[at];
}

export function logistic(logit: number): number {
  // An overflow to Infinity gives 0, which is the right limit.
  return 1 / (1 + Math.exp(-logit));
}
