import type { Floats, Matrix } from "../linalg/matrix.js";

/**
 * Plain float64 loops over a matrix with a trailing column of ones. The search's kernels are not used, on purpose.
 * A vector for several logits a row holds one whole run for each.
 */
export class PlainMatrix {
  readonly rows: number;
  /** The features and the intercept. */
  readonly width: number;
  readonly stored: number;
  readonly isDense: boolean;
  /** The most terms in one row's logit. */
  readonly fullest: number;
  readonly #matrix: Matrix;
  readonly #data: Floats;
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
    this.isDense = !this.#indptr;
    let most = 0;
    for (let row = 0; row < this.rows; row++) most = Math.max(most, this.#start(row + 1) - this.#start(row));
    this.fullest = most + 1;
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

  /** A copy of these rows alone. */
  only(rows: readonly number[]): PlainMatrix {
    const indptr = new Int32Array(rows.length + 1);
    for (const [at, row] of rows.entries()) indptr[at + 1] = indptr[at] + this.#start(row + 1) - this.#start(row);
    const pick = <Values extends Floats | Int32Array>(values: Values): Values => {
      const picked = values.slice(0, indptr[rows.length]) as Values;
      for (const [at, row] of rows.entries())
        picked.set(values.subarray(this.#start(row), this.#start(row + 1)), indptr[at]);
      return picked;
    };
    const layout = this.#indices && { indices: pick(this.#indices), indptr };
    return new PlainMatrix({ shape: [rows.length, this.width - 1], data: pick(this.#data), ...layout });
  }

  /** X · vector */
  times(vector: Float64Array, out = new Float64Array((vector.length / this.width) * this.rows)): Float64Array {
    let run = 0;
    for (; this.#indices && this.#indptr && (run + 4) * this.width <= vector.length; run += 4) {
      const [from, into] = [runOf(vector, run / 4, 4 * this.width), runOf(out, run / 4, 4 * this.rows)];
      sparseTimesFour(this.#data, this.#indices, this.#indptr, from, into);
    }
    for (; run * this.width < vector.length; run++) {
      const [from, into] = [runOf(vector, run, this.width), runOf(out, run, this.rows)];
      if (this.#indices && this.#indptr) sparseTimes(this.#data, this.#indices, this.#indptr, from, into);
      else denseTimes(this.#data, from, into);
    }
    return out;
  }

  /** Xᵀ · terms */
  transposeTimes(terms: Float64Array, out = new Float64Array((terms.length / this.rows) * this.width)): Float64Array {
    out.fill(0);
    let run = 0;
    for (; this.#indices && this.#indptr && (run + 4) * this.rows <= terms.length; run += 4) {
      const [from, into] = [runOf(terms, run / 4, 4 * this.rows), runOf(out, run / 4, 4 * this.width)];
      addSparseRowsFour(this.#data, this.#indices, this.#indptr, from, into);
    }
    for (; run * this.rows < terms.length; run++) {
      const [from, into] = [runOf(terms, run, this.rows), runOf(out, run, this.width)];
      if (this.#indices && this.#indptr) addSparseRows(this.#data, this.#indices, this.#indptr, from, into);
      else addDenseRows(this.#data, from, into);
    }
    for (let end = 1; end * this.width <= out.length; end++)
      out[end * this.width - 1] = sum(runOf(terms, end - 1, this.rows));
    return out;
  }

  #start(row: number): number {
    return this.#indptr ? this.#indptr[row] : row * (this.width - 1);
  }
}

// Terms go four at a time, so that one addition need not wait for the last.

function denseTimes(data: Floats, vector: Float64Array, out: Float64Array): void {
  const columns = vector.length - 1;
  let row = 0;
  for (; row + 4 <= out.length; row += 4) {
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
    out[row] = a + vector[columns];
    out[row + 1] = b + vector[columns];
    out[row + 2] = c + vector[columns];
    out[row + 3] = d + vector[columns];
  }
  for (; row < out.length; row++) {
    let total = 0;
    for (let column = 0; column < columns; column++) total += data[row * columns + column] * vector[column];
    out[row] = total + vector[columns];
  }
}

function addDenseRows(data: Floats, terms: Float64Array, out: Float64Array): void {
  const columns = out.length - 1;
  let row = 0;
  for (; row + 4 <= terms.length; row += 4) {
    const a = terms[row];
    const b = terms[row + 1];
    const c = terms[row + 2];
    const d = terms[row + 3];
    for (let column = 0, at = row * columns; column < columns; column++, at++)
      out[column] += a * data[at] + b * data[at + columns] + (c * data[at + 2 * columns] + d * data[at + 3 * columns]);
  }
  for (; row < terms.length; row++)
    for (let column = 0; column < columns; column++) out[column] += terms[row] * data[row * columns + column];
}

function sparseTimes(data: Floats, indices: Int32Array, indptr: Int32Array, vector: Float64Array, out: Float64Array) {
  for (let row = 0, at = indptr[0]; row < out.length; row++) {
    const end = indptr[row + 1];
    let total = 0;
    for (; at + 4 <= end; at += 4) {
      const pair = data[at] * vector[indices[at]] + data[at + 1] * vector[indices[at + 1]];
      total += pair + (data[at + 2] * vector[indices[at + 2]] + data[at + 3] * vector[indices[at + 3]]);
    }
    for (; at < end; at++) total += data[at] * vector[indices[at]];
    out[row] = total + vector[vector.length - 1];
  }
}

function addSparseRows(data: Floats, indices: Int32Array, indptr: Int32Array, terms: Float64Array, out: Float64Array) {
  for (let row = 0, at = indptr[0]; row < terms.length; row++) {
    const end = indptr[row + 1];
    const term = terms[row];
    for (; at + 4 <= end; at += 4) {
      out[indices[at]] += term * data[at];
      out[indices[at + 1]] += term * data[at + 1];
      out[indices[at + 2]] += term * data[at + 2];
      out[indices[at + 3]] += term * data[at + 3];
    }
    for (; at < end; at++) out[indices[at]] += term * data[at];
  }
}

// A short row costs more to find than to multiply, so with many classes, four of them share each reading of it.

function sparseTimesFour(data: Floats, indices: Int32Array, indptr: Int32Array, four: Float64Array, out: Float64Array) {
  const [width, rows] = [four.length >> 2, out.length >> 2];
  for (let row = 0, at = indptr[0]; row < rows; row++) {
    let a = four[width - 1];
    let b = four[2 * width - 1];
    let c = four[3 * width - 1];
    let d = four[4 * width - 1];
    for (const end = indptr[row + 1]; at < end; at++) {
      const value = data[at];
      const column = indices[at];
      a += value * four[column];
      b += value * four[column + width];
      c += value * four[column + 2 * width];
      d += value * four[column + 3 * width];
    }
    out[row] = a;
    out[row + rows] = b;
    out[row + 2 * rows] = c;
    out[row + 3 * rows] = d;
  }
}

function addSparseRowsFour(
  data: Floats,
  indices: Int32Array,
  indptr: Int32Array,
  four: Float64Array,
  out: Float64Array,
) {
  const [rows, width] = [four.length >> 2, out.length >> 2];
  for (let row = 0, at = indptr[0]; row < rows; row++) {
    const a = four[row];
    const b = four[row + rows];
    const c = four[row + 2 * rows];
    const d = four[row + 3 * rows];
    for (const end = indptr[row + 1]; at < end; at++) {
      const value = data[at];
      const column = indices[at];
      out[column] += a * value;
      out[column + width] += b * value;
      out[column + 2 * width] += c * value;
      out[column + 3 * width] += d * value;
    }
  }
}

export const runOf = (vector: Float64Array, run: number, length: number): Float64Array =>
  vector.subarray(run * length, (run + 1) * length);

/** Over the first `count` entries. */
export function dot(a: Float64Array, b: Float64Array, count = a.length): number {
  let total = 0;
  let at = 0;
  for (; at + 4 <= count; at += 4)
    total += a[at] * b[at] + a[at + 1] * b[at + 1] + (a[at + 2] * b[at + 2] + a[at + 3] * b[at + 3]);
  for (; at < count; at++) total += a[at] * b[at];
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
