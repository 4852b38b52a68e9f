import { InputError } from "../base/errors.js";
import { integer } from "../base/wording.js";
import { type DenseMatrix, forEachInRow, isSparse, type Matrix, type SparseMatrix } from "./matrix.js";

const MOST_VALUES = 2 ** 28;

/** Collects a sparse matrix row by row. Each row's columns must come in ascending order. */
export class SparseBuilder {
  #data = new Float64Array(256);
  #indices = new Int32Array(256);
  #size = 0;
  readonly #indptr = [0];

  add(column: number, value: number): void {
    if (value === 0) return;
    if (this.#size === this.#data.length) {
      this.#data = grown(this.#data, (length) => new Float64Array(length));
      this.#indices = grown(this.#indices, (length) => new Int32Array(length));
    }
    this.#indices[this.#size] = column;
    this.#data[this.#size++] = value;
  }

  endRow(): void {
    this.#indptr.push(this.#size);
  }

  finish(columns: number): SparseMatrix {
    return {
      shape: [this.#indptr.length - 1, columns],
      data: this.#data.slice(0, this.#size),
      indices: this.#indices.slice(0, this.#size),
      indptr: Int32Array.from(this.#indptr),
    };
  }
}

/** A copy of twice the length. */
export function grown<T extends Uint16Array | Int32Array | Float64Array>(
  values: T,
  allocate: (length: number) => T,
): T {
  if (values.length >= MOST_VALUES) {
    throw new InputError(
      "too-large",
      `The features would have over ${integer(MOST_VALUES)} values. Use fewer rows, columns or n-grams.`,
    );
  }
  const larger = allocate(values.length * 2);
  larger.set(values);
  return larger;
}

export function selectRows(matrix: Matrix, rows: readonly number[]): Matrix {
  const columns = matrix.shape[1];
  if (isSparse(matrix)) return sparseRows(matrix, rows);
  const data = new (matrix.data instanceof Float32Array ? Float32Array : Float64Array)(rows.length * columns);
  rows.forEach((row, at) => {
    data.set(matrix.data.subarray(row * columns, (row + 1) * columns), at * columns);
  });
  return { shape: [rows.length, columns], data };
}

/** The same values, dense or sparse as `like` is. */
export function inLayoutOf(like: Matrix, matrix: Matrix): Matrix {
  if (isSparse(like) === isSparse(matrix)) return matrix;
  return isSparse(matrix) ? toDense(matrix) : sparseRows(matrix, Array(matrix.shape[0]).keys());
}

function sparseRows(matrix: Matrix, rows: Iterable<number>): SparseMatrix {
  const builder = new SparseBuilder();
  for (const row of rows) {
    forEachInRow(matrix, row, (column, value) => builder.add(column, value));
    builder.endRow();
  }
  return builder.finish(matrix.shape[1]);
}

function toDense(matrix: SparseMatrix): DenseMatrix {
  const [rows, columns] = matrix.shape;
  const data = new Float64Array(rows * columns);
  for (let row = 0; row < rows; row++) {
    forEachInRow(matrix, row, (column, value) => {
      data[row * columns + column] = value;
    });
  }
  return { shape: matrix.shape, data };
}
