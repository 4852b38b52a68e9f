import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { SparseBuilder } from "../linalg/build-matrix.js";
import { type Floats, isSparse, type Matrix, type SparseMatrix } from "../linalg/matrix.js";
import type { RecordQuery } from "../record/record.js";

/** `{ shape, data }` in row order, or SciPy's compressed sparse rows. */
export interface MatrixInput {
  readonly shape: readonly number[];
  readonly data: ArrayLike<number>;
  readonly indices?: ArrayLike<number>;
  readonly indptr?: ArrayLike<number>;
}

const MOST_COLUMNS = 2 ** 26;
// The search explores in float32, where the square of anything larger overflows.
const LARGEST_VALUE = 1e18;

const handedOver = new WeakSet<object>();

/** Promises that nobody will change this matrix's values again, so that a model need not copy them. */
export function handOver<T extends MatrixInput>(matrix: T): T {
  handedOver.add(matrix);
  return matrix;
}

export function isArrayLike(value: unknown): value is ArrayLike<number> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
}

/** A checked copy in canonical form: float32 if that loses nothing, and sparse rows ascending, without zeros. */
export function toMatrix(input: MatrixInput): Matrix {
  const [rows, columns] = shapeOf(input);
  if (!isArrayLike(input.data)) throw bad(`The matrix's data is ${shown(input.data)}. Give an array of numbers.`);
  if (input.indices !== undefined || input.indptr !== undefined) return toSparse(input, [rows, columns]);
  if (input.data.length !== rows * columns) {
    throw bad(`A ${rows} × ${columns} matrix has ${rows * columns} values, but its data has ${input.data.length}.`);
  }
  checkValues(input.data, (at) => `row ${Math.floor(at / columns)}, column ${at % columns}`);
  return { shape: [rows, columns], data: narrowest(input.data, handedOver.has(input)) };
}

export function checkRowForRow(matrix: Matrix, rows: number, table: string): void {
  if (matrix.shape[0] === rows) return;
  const hint = matrix.shape[1] === rows ? " It may need transposing." : "";
  throw bad(`The matrix has ${matrix.shape[0]} rows, but ${table} has ${rows}. They must go row for row.${hint}`);
}

function bad(message: string): InputError {
  return new InputError("bad-matrix", message);
}

function shapeOf(input: MatrixInput): [number, number] {
  const shape = isArrayLike(input?.shape) ? Array.from(input.shape) : undefined;
  if (!shape) {
    throw bad(`A matrix is { shape, data } in row order, or { shape, data, indices, indptr }, not ${shown(input)}.`);
  }
  if (shape.length !== 2 || !shape.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw bad(`The matrix's shape is ${shown(shape)}. It must be [rows, columns].`);
  }
  if (shape[1] === 0) throw new InputError("no-features", "The matrix has no columns. Give it one or more.");
  if (shape[1] > MOST_COLUMNS) {
    throw new InputError("too-large", `The matrix has ${shape[1]} columns. Reduce them to ${MOST_COLUMNS} or fewer.`);
  }
  return [shape[0], shape[1]];
}

function checkValues(data: ArrayLike<unknown>, placeOf: (at: number) => string): void {
  for (let at = 0; at < data.length; at++) {
    const value = data[at];
    if (typeof value === "number" ? Math.abs(value) <= LARGEST_VALUE : typeof value === "bigint") continue;
    const wayOut = Number.isFinite(value)
      ? `Scale it to within ±${LARGEST_VALUE.toExponential()}`
      : "Give a finite number";
    throw bad(`The matrix has ${shown(value)} at ${placeOf(at)} (from 0). ${wayOut}.`);
  }
}

function narrowest(data: ArrayLike<number>, mayKeep: boolean): Floats {
  if (data instanceof Float32Array) return mayKeep ? data : data.slice();
  let fits = 0;
  while (fits < data.length && Math.fround(Number(data[fits])) === Number(data[fits])) fits++;
  if (fits < data.length && data instanceof Float64Array) return mayKeep ? data : data.slice();
  const copy = new (fits === data.length ? Float32Array : Float64Array)(data.length);
  for (let at = 0; at < data.length; at++) copy[at] = Number(data[at]);
  return copy;
}

function toSparse(input: MatrixInput, shape: [number, number]): SparseMatrix {
  const indices = positions(input.indices, "indices", shape[1] - 1);
  const indptr = positions(input.indptr, "indptr", indices.length);
  if (indices.length !== input.data.length) {
    throw bad(`The matrix has ${input.data.length} values but ${indices.length} indices. Give one index a value.`);
  }
  const ascends = indptr.every((start, row) => (row === 0 ? start === 0 : start >= indptr[row - 1]));
  if (indptr.length !== shape[0] + 1 || !ascends || indptr.at(-1) !== indices.length) {
    throw bad(
      `The matrix's indptr must have ${shape[0] + 1} entries that rise from 0 to ${indices.length} (CSR form).`,
    );
  }
  checkValues(input.data, (at) => `row ${indptr.findIndex((start) => start > at) - 1}, column ${indices[at]}`);
  const matrix = { shape, data: narrowest(input.data, handedOver.has(input)), indices, indptr };
  return rowsAscend(matrix) && !matrix.data.includes(0) ? matrix : sortedAndSummed(matrix);
}

function positions(values: unknown, name: string, largest: number): Int32Array {
  if (!isArrayLike(values)) throw bad(`A sparse matrix's ${name} must be an array, but it is ${shown(values)}.`);
  const copy = new Int32Array(values.length);
  for (let at = 0; at < values.length; at++) {
    const value = typeof values[at] === "bigint" ? Number(values[at]) : values[at];
    if (!Number.isInteger(value) || value < 0 || value > largest) {
      throw bad(`The matrix's ${name}[${at}] is ${shown(value)}. It must be a whole number from 0 to ${largest}.`);
    }
    copy[at] = value;
  }
  return copy;
}

function rowsAscend({ indices, indptr }: SparseMatrix): boolean {
  for (let row = 0; row + 1 < indptr.length; row++) {
    for (let at = indptr[row] + 1; at < indptr[row + 1]; at++) if (indices[at] <= indices[at - 1]) return false;
  }
  return true;
}

/** SciPy allows a row's columns in any order, and adds up repeats. */
function sortedAndSummed({ shape, data, indices, indptr }: SparseMatrix): SparseMatrix {
  const builder = new SparseBuilder();
  const sums = new Float64Array(shape[1]);
  for (let row = 0; row < shape[0]; row++) {
    for (let at = indptr[row]; at < indptr[row + 1]; at++) sums[indices[at]] += data[at];
    for (const column of indices.subarray(indptr[row], indptr[row + 1]).sort()) {
      builder.add(column, sums[column]);
      sums[column] = 0;
    }
    builder.endRow();
  }
  const matrix = builder.finish(shape[1]);
  return { ...matrix, data: narrowest(matrix.data, true) };
}

/** A row as a record holds it. */
export function recordedFeatures(matrix: Matrix, row: number): NonNullable<RecordQuery["features"]> {
  if (!isSparse(matrix)) {
    return { data: Array.from(matrix.data.subarray(row * matrix.shape[1], (row + 1) * matrix.shape[1])) };
  }
  const [start, end] = [matrix.indptr[row], matrix.indptr[row + 1]];
  return {
    data: Array.from(matrix.data.subarray(start, end)),
    indices: Array.from(matrix.indices.subarray(start, end)),
  };
}
