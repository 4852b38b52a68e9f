import { InputError } from "../base/errors.js";
import { counted } from "../base/wording.js";
import { type DenseMatrix, type Floats, isSparse, type Matrix, type SparseMatrix } from "../linalg/matrix.js";
import { quoted, quotedList } from "../table/cells.js";
import { LIMITS, sizeText, tooLarge } from "./limits.js";
import { decodeNpy, isNpy, type NpyArray, type NpyNumbers, splitNpy } from "./npy.js";
import { nameOf, readInput, startsWith } from "./read-file.js";
import { unzipSome } from "./zip.js";

/** Reads ready-made features from NumPy's .npy or SciPy's sparse .npz. "-" is standard input. */
export async function readMatrix(path: string): Promise<Matrix> {
  const { bytes } = await readInput(path, LIMITS.matrixBytes);
  const matrix = await decodeMatrix(bytes, nameOf(path));
  checkFinite(matrix, nameOf(path));
  return matrix;
}

/** An array of one dimension is one row, as a single query's features are usually saved. */
function toDense({ shape, data }: NpyArray, name: string): DenseMatrix {
  return { shape: checkMatrixShape(shape.length === 1 ? [1, shape[0]] : shape, name), data: toFloats(data, name) };
}

async function decodeMatrix(bytes: Buffer, name: string): Promise<Matrix> {
  if (isNpy(bytes)) return toDense(decodeNpy(bytes, name), name);
  if (startsWith(bytes, "PK")) {
    const content = await readNpz(bytes, name);
    return "indptr" in content ? content : toDense(content, name);
  }
  throw new InputError(
    "bad-matrix",
    `${name} is not a .npy or .npz file. Save the features with numpy.save or scipy.sparse.save_npz.`,
  );
}

function checkMatrixShape(shape: readonly number[], name: string): [number, number] {
  const [rows, columns] = shape;
  if (shape.length !== 2 || !shape.every((size) => Number.isInteger(size) && size > 0)) {
    throw new InputError(
      "bad-matrix",
      `${name} has the shape (${shape.join(", ")}). Save it with one row for each example and one column for each feature.`,
    );
  }
  if (rows > LIMITS.rows) throw tooLarge(name, `has more than ${counted(LIMITS.rows, "row")}`);
  if (columns > LIMITS.matrixColumns) {
    throw tooLarge(name, `has more than ${counted(LIMITS.matrixColumns, "column")}`, "Use fewer features.");
  }
  return [rows, columns];
}

/** The narrowest floats that hold every value exactly. */
function toFloats(data: NpyNumbers, name: string): Floats {
  if (data instanceof Float32Array || data instanceof Float64Array) return data;
  const Type = data.BYTES_PER_ELEMENT <= 2 ? Float32Array : Float64Array;
  if (data.length * Type.BYTES_PER_ELEMENT > LIMITS.matrixBytes) {
    throw tooLarge(name, `needs, as floats, more than ${sizeText(LIMITS.matrixBytes)}`);
  }
  return new Type(data);
}

function checkFinite(matrix: Matrix, name: string): void {
  const { data, shape } = matrix;
  let at = 0;
  while (at < data.length && Number.isFinite(data[at])) at++;
  if (at === data.length) return;
  const [row, column] = isSparse(matrix)
    ? [matrix.indptr.findIndex((start) => start > at) - 1, matrix.indices[at]]
    : [Math.floor(at / shape[1]), at % shape[1]];
  throw new InputError(
    "bad-matrix",
    `${name} has ${data[at]} at row ${row}, column ${column} (counted from 0). Replace it with a finite number.`,
  );
}

type Shape = readonly [number, number];

function inconsistent(name: string, reason: string): InputError {
  return new InputError("bad-matrix", `${name} is damaged: ${reason}. Save it again with scipy.sparse.save_npz.`);
}

function checkedIndices(indices: NpyNumbers, size: number, name: string): Int32Array {
  const bad = indices.find((index) => !Number.isInteger(index) || index < 0 || index >= size);
  if (bad !== undefined) throw inconsistent(name, `the index ${bad} lies outside its shape`);
  return indices instanceof Int32Array ? indices : new Int32Array(indices);
}

function checkedPointers(pointers: NpyNumbers, size: number, count: number, name: string): Int32Array {
  const ascends = pointers.every(
    (pointer, at) => Number.isInteger(pointer) && (at === 0 || pointer >= pointers[at - 1]),
  );
  if (pointers.length !== size + 1 || pointers[0] !== 0 || pointers[size] !== count || !ascends) {
    throw inconsistent(name, "indptr does not match its shape and values");
  }
  return new Int32Array(pointers);
}

/** Each value's row (or column), from where each one starts. */
function expand(pointers: Int32Array): Int32Array {
  const owners = new Int32Array(pointers[pointers.length - 1]);
  for (let owner = 0; owner + 1 < pointers.length; owner++) owners.fill(owner, pointers[owner], pointers[owner + 1]);
  return owners;
}

/** A stable counting sort of the positions in `order` by their key. */
function sortBy(order: Int32Array, keys: Int32Array, size: number): Int32Array {
  const next = new Int32Array(size + 1);
  for (const key of keys) next[key + 1]++;
  for (let key = 0; key < size; key++) next[key + 1] += next[key];
  const sorted = new Int32Array(order.length);
  for (const at of order) sorted[next[keys[at]]++] = at;
  return sorted;
}

/** Values given twice for one place are added, as SciPy does. */
function fromCoordinates(
  shape: Shape,
  rows: Int32Array,
  columns: Int32Array,
  values: SparseMatrix["data"],
): SparseMatrix {
  const positions = rows.map((_, at) => at);
  const order = sortBy(sortBy(positions, columns, shape[1]), rows, shape[0]);
  const [data, indices, indptr] = [values.slice(), new Int32Array(order.length), new Int32Array(shape[0] + 1)];
  let [count, previousRow] = [0, -1];
  for (const at of order) {
    if (rows[at] === previousRow && columns[at] === indices[count - 1]) {
      data[count - 1] += values[at];
      continue;
    }
    previousRow = rows[at];
    indptr[previousRow + 1]++;
    indices[count] = columns[at];
    data[count++] = values[at];
  }
  for (let row = 0; row < shape[0]; row++) indptr[row + 1] += indptr[row];
  return { shape, data: data.subarray(0, count), indices: indices.subarray(0, count), indptr };
}

function columnsAscend(indices: Int32Array, indptr: Int32Array): boolean {
  for (let row = 0; row + 1 < indptr.length; row++) {
    for (let at = indptr[row] + 1; at < indptr[row + 1]; at++) if (indices[at] <= indices[at - 1]) return false;
  }
  return true;
}

function readSparse(entries: Map<string, Uint8Array>, format: string, name: string): SparseMatrix {
  const array = (key: string) => {
    const bytes = entries.get(`${key}.npy`);
    if (!bytes) throw inconsistent(name, `it lacks the array "${key}"`);
    return decodeNpy(bytes, `${name} (${key})`).data;
  };
  const shape = checkMatrixShape([...array("shape").subarray(0, 8)], name);
  const data = toFloats(array("data"), name);
  const indicesOf = (indices: NpyNumbers, size: number) => {
    if (indices.length !== data.length) throw inconsistent(name, "it has not one index for each value");
    return checkedIndices(indices, size, name);
  };
  if (format === "coo") {
    const coords = entries.has("coords.npy") ? array("coords") : undefined;
    const rows = indicesOf(coords?.subarray(0, data.length) ?? array("row"), shape[0]);
    return fromCoordinates(shape, rows, indicesOf(coords?.subarray(data.length) ?? array("col"), shape[1]), data);
  }
  const [outer, inner] = format === "csr" ? shape : shape.toReversed();
  const indices = indicesOf(array("indices"), inner);
  const indptr = checkedPointers(array("indptr"), outer, data.length, name);
  if (format === "csc") return fromCoordinates(shape, indices, expand(indptr), data);
  if (columnsAscend(indices, indptr)) return { shape, data, indices, indptr };
  return fromCoordinates(shape, expand(indptr), indices, data);
}

/** SciPy's sparse matrix, or the only array that numpy.savez was given. */
async function readNpz(bytes: Buffer, name: string): Promise<SparseMatrix | NpyArray> {
  const entries = await unzipSome(bytes, name, LIMITS.matrixBytes, (entry) => entry.endsWith(".npy"));
  const formatEntry = entries.get("format.npy");
  if (!formatEntry) {
    if (entries.size === 1) return decodeNpy([...entries.values()][0], name);
    const found = entries.size === 0 ? "no arrays" : `several arrays (${quotedList([...entries.keys()])})`;
    throw new InputError("bad-matrix", `${name} holds ${found}. Save the features alone, with numpy.save.`);
  }
  // The name is bytes or UTF-32, by SciPy's version.
  const format = String.fromCharCode(...splitNpy(formatEntry, name).body.subarray(0, 32).filter(Boolean));
  if (["csr", "csc", "coo"].includes(format)) return readSparse(entries, format, name);
  throw new InputError(
    "bad-matrix",
    `${name} is in the sparse format ${quoted(format)}. Save it with scipy.sparse.save_npz(path, matrix.tocsr()).`,
  );
}
