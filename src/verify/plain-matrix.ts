import type { Matrix } from "../linalg/matrix.js";

/**
 * Plain float64 loops over a matrix with a trailing column of ones. The search's kernels are not used, on purpose.
 * A vector for several logits a row holds one whole run for each.
 */
export class PlainMatrix {
  readonly rows: number;
  /** The features and the intercept. */
  readonly width: number;
  readonly stored: number;
  readonly #matrix: Matrix;
  readonly #data: ArrayLike<number>;
  readonly #indices: Int32Array | undefined;
  readonly #indptr: Int32Array | undefined;
  #magnitudes: PlainMatrix | undefined;
  #lengths: Float64Array | undefined;

  constructor(matrix: Matrix) {
    this.rows = matrix.shape[0];
    this.width = matrix.shape[1] + 1;
    this.stored = matrix.data.length;
    this.#matrix = matrix;
    this.#data = matrix.data;
    this.#indices = "indices" in matrix ? matrix.indices : undefined;
    this.#indptr = "indptr" in matrix ? matrix.indptr : undefined;
  }

  /** The same with every sign dropped. */
  get magnitudes(): PlainMatrix {
    this.#magnitudes ??= new PlainMatrix({ ...this.#matrix, data: this.#matrix.data.map(Math.abs) });
    return this.#magnitudes;
  }

  /** Of each row, with its 1. */
  get lengths(): Float64Array {
    this.#lengths ??= new Float64Array(this.rows).map((_, row) => {
      let squares = 1;
      for (let at = this.#start(row), end = this.#start(row + 1); at < end; at++) squares += this.#data[at] ** 2;
      return Math.sqrt(squares);
    });
    return this.#lengths;
  }

  /** Visits the row's stored values in column order, then the intercept's 1. */
  forEach(row: number, visit: (column: number, value: number) => void): void {
    const start = this.#start(row);
    const end = this.#start(row + 1);
    for (let at = start; at < end; at++) visit(this.#indices ? this.#indices[at] : at - start, this.#data[at]);
    visit(this.width - 1, 1);
  }

  /** X · vector */
  times(vector: Float64Array, out = new Float64Array((vector.length / this.width) * this.rows)): Float64Array {
    for (let run = 0; run * this.width < vector.length; run++)
      this.#times(runOf(vector, run, this.width), runOf(out, run, this.rows));
    return out;
  }

  /** Xᵀ · terms */
  transposeTimes(terms: Float64Array, out = new Float64Array((terms.length / this.rows) * this.width)): Float64Array {
    out.fill(0);
    for (let run = 0; run * this.rows < terms.length; run++)
      this.#addRows(runOf(terms, run, this.rows), runOf(out, run, this.width));
    return out;
  }

  // Dense rows go four at a time, so that one addition need not wait for the last.

  #times(vector: Float64Array, out: Float64Array): void {
    const [data, indices, indptr, columns] = [this.#data, this.#indices, this.#indptr, this.width - 1];
    let row = 0;
    for (; !indices && row + 4 <= this.rows; row += 4) {
      let a = 0;
      let b = 0;
      let c = 0;
      let d = 0;
      for (let column = 0, at = row * columns; column < columns; column++, at++) {
        const entry = vector[column];
        a += data[at] * entry;
        b += data[at + columns] * entry;
        c += data[at + 2 * columns] * entry;
        d += data[at + 3 * columns] * entry;
      }
      out.set([a, b, c, d], row);
    }
    for (; row < this.rows; row++) {
      let sum = 0;
      if (indices && indptr)
        for (let at = indptr[row], end = indptr[row + 1]; at < end; at++) sum += data[at] * vector[indices[at]];
      else for (let column = 0; column < columns; column++) sum += data[row * columns + column] * vector[column];
      out[row] = sum;
    }
    for (row = 0; row < this.rows; row++) out[row] += vector[columns];
  }

  #addRows(terms: Float64Array, out: Float64Array): void {
    const [data, indices, indptr, columns] = [this.#data, this.#indices, this.#indptr, this.width - 1];
    let row = 0;
    for (; !indices && row + 4 <= this.rows; row += 4) {
      const [a, b, c, d] = terms.subarray(row, row + 4);
      for (let column = 0, at = row * columns; column < columns; column++, at++)
        out[column] +=
          a * data[at] + b * data[at + columns] + (c * data[at + 2 * columns] + d * data[at + 3 * columns]);
    }
    for (; row < this.rows; row++) {
      const term = terms[row];
      if (indices && indptr)
        for (let at = indptr[row], end = indptr[row + 1]; at < end; at++) out[indices[at]] += term * data[at];
      else for (let column = 0; column < columns; column++) out[column] += term * data[row * columns + column];
    }
    out[columns] = sum(terms);
  }

  #start(row: number): number {
    return this.#indptr ? this.#indptr[row] : row * (this.width - 1);
  }
}

export const runOf = (vector: Float64Array, run: number, length: number): Float64Array =>
  vector.subarray(run * length, (run + 1) * length);

export function dot(a: Float64Array, b: Float64Array): number {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += a[at] * b[at];
  return total;
}

export function sum(vector: Float64Array): number {
  let total = 0;
  for (let at = 0; at < vector.length; at++) total += vector[at];
  return total;
}

export function largest(vector: Float64Array): number {
  let most = 0;
  for (let at = 0; at < vector.length; at++) most = Math.max(most, Math.abs(vector[at]));
  return most;
}

/** target += factor · vector */
export function addScaled(target: Float64Array, factor: number, vector: Float64Array): Float64Array {
  for (let at = 0; at < target.length; at++) target[at] += factor * vector[at];
  return target;
}

/** target += a · b, entry by entry */
export function addProducts(target: Float64Array, a: Float64Array, b: Float64Array): Float64Array {
  for (let at = 0; at < target.length; at++) target[at] += a[at] * b[at];
  return target;
}

/**
 * A column such as a timestamp is all but a copy of the intercept. Where every value is within a factor of two of
 * the first, that can be taken from them all without rounding, and a free intercept absorbs it.
 */
export function offsetsOf(matrix: PlainMatrix): Map<number, number> {
  const first = new Map<number, number>();
  matrix.forEach(0, (column, value) => Math.abs(value) > 16 && first.set(column, value));
  const near = new Uint32Array(matrix.width);
  for (let row = 0; row < matrix.rows && first.size > 0; row++) {
    matrix.forEach(row, (column, value) => {
      const ratio = value / (first.get(column) ?? 0);
      if (ratio >= 0.5 && ratio <= 2) near[column]++;
    });
    for (const column of first.keys()) if (near[column] <= row) first.delete(column);
  }
  return first;
}

/** For a matrix that stores every column with an offset. */
export function shifted(matrix: Matrix, offsets: ReadonlyMap<number, number>): Matrix {
  if (offsets.size === 0) return matrix;
  const columnAt = (at: number): number => ("indices" in matrix ? matrix.indices[at] : at % matrix.shape[1]);
  return { ...matrix, data: matrix.data.map((value, at) => value - (offsets.get(columnAt(at)) ?? 0)) };
}
