export type Floats = Float32Array | Float64Array;

/** Values in row order. */
export interface DenseMatrix {
  readonly shape: readonly [number, number];
  readonly data: Floats;
}

/** SciPy's compressed sparse rows, with each row's columns ascending and distinct. */
export interface SparseMatrix {
  readonly shape: readonly [number, number];
  readonly data: Floats;
  readonly indices: Int32Array;
  readonly indptr: Int32Array;
}

export type Matrix = DenseMatrix | SparseMatrix;

export function isSparse(matrix: Matrix): matrix is SparseMatrix {
  return "indptr" in matrix;
}

/** Visits a row's stored values in column order. */
export function forEachInRow(matrix: Matrix, row: number, visit: (column: number, value: number) => void): void {
  if (isSparse(matrix)) {
    for (let at = matrix.indptr[row]; at < matrix.indptr[row + 1]; at++) visit(matrix.indices[at], matrix.data[at]);
    return;
  }
  const columns = matrix.shape[1];
  for (let column = 0; column < columns; column++) visit(column, matrix.data[row * columns + column]);
}

/** A copy of the rows from `start` up to `end`, small enough to send to another thread. */
export function sliceRows(matrix: Matrix, start: number, end: number): Matrix {
  const shape = [end - start, matrix.shape[1]] as const;
  if (!isSparse(matrix)) return { shape, data: matrix.data.slice(start * shape[1], end * shape[1]) };
  const [first, last] = [matrix.indptr[start], matrix.indptr[end]];
  return {
    shape,
    data: matrix.data.slice(first, last),
    indices: matrix.indices.slice(first, last),
    indptr: matrix.indptr.slice(start, end + 1).map((at) => at - first),
  };
}
