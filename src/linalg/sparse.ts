import { type Arena, bytesOf, type Precision } from "./arena.js";
import type { SparseMatrix } from "./matrix.js";

/** A batch's weights and images for this many rows fit in the cache. */
export const BLOCK_ROWS = 256;

/**
 * Sparse rows in an arena. Within each block they are stored shortest first: runs of equal length let the processor
 * predict where each ends. Plain data, so threads can share it.
 */
export interface StoredSparse {
  readonly kind: "sparse";
  readonly precision: Precision;
  readonly rows: number;
  readonly columns: number;
  readonly nonZeros: number;
  /** Addresses: of (row, count of non-zeros) in stored order, of the column indices, and of the values. */
  readonly order: number;
  readonly indices: number;
  readonly values: number;
  /** The address of each block's first position among the non-zeros, and then their count. */
  readonly blockStarts: number;
}

/**
 * A place for each column, and a last for the intercept, that keeps the common ones together in the cache.
 * Equally rare ones go in the order that the rows first use them.
 */
export function commonestFirst({ shape: [, columns], indices }: SparseMatrix): Uint32Array {
  const [counts, firstUse] = [new Uint32Array(columns), new Uint32Array(columns)];
  for (let at = 0; at < indices.length; at++) if (counts[indices[at]]++ === 0) firstUse[indices[at]] = at;
  const order = [...counts.keys()].sort((a, b) => counts[b] - counts[a] || firstUse[a] - firstUse[b]);
  const places = new Uint32Array(columns + 1).fill(columns);
  order.forEach((column, place) => {
    places[column] = place;
  });
  return places;
}

/** Adds a last column of ones. */
export function storeSparse(
  arena: Arena,
  features: SparseMatrix,
  precision: Precision,
  places?: Uint32Array,
): StoredSparse {
  const { data, indices, indptr } = features;
  const [rows, columns] = features.shape;
  const [nonZeros, blocks] = [indptr[rows] - indptr[0] + rows, Math.ceil(rows / BLOCK_ROWS)];
  const matrix: StoredSparse = {
    kind: "sparse",
    precision,
    rows,
    columns: columns + 1,
    nonZeros,
    order: arena.allocate(8 * rows),
    indices: arena.allocate(4 * nonZeros),
    values: arena.allocate(bytesOf(precision) * nonZeros),
    blockStarts: arena.allocate(4 * (blocks + 1)),
  };
  const [entries, blockStarts] = [
    arena.integers(matrix.order, 2 * rows),
    arena.integers(matrix.blockStarts, blocks + 1),
  ];
  const { indices: storedIndices, values: storedValues } = nonZerosOf(arena, matrix);
  const lengthOf = (row: number): number => indptr[row + 1] - indptr[row] + 1;
  for (let block = 0, entry = 0, place = 0; block < blocks; block++) {
    blockStarts[block] = place;
    const first = block * BLOCK_ROWS;
    const keys = new Float64Array(Math.min(BLOCK_ROWS, rows - first));
    for (let offset = 0; offset < keys.length; offset++) keys[offset] = lengthOf(first + offset) * BLOCK_ROWS + offset;
    for (const key of keys.sort()) {
      const row = first + (key % BLOCK_ROWS);
      entries[entry++] = row;
      entries[entry++] = lengthOf(row);
      for (let at = indptr[row], end = indptr[row + 1]; at < end; at++) {
        storedIndices[place] = places ? places[indices[at]] : indices[at];
        storedValues[place++] = data[at];
      }
      storedIndices[place] = columns;
      storedValues[place++] = 1;
    }
  }
  blockStarts[blocks] = nonZeros;
  return matrix;
}

/** Visits each row with the span of its non-zeros. */
export function forEachStoredRow(
  arena: Arena,
  matrix: StoredSparse,
  visit: (row: number, start: number, end: number) => void,
): void {
  const entries = arena.integers(matrix.order, 2 * matrix.rows);
  for (let place = 0, start = 0; place < matrix.rows; place++) {
    const end = start + entries[2 * place + 1];
    visit(entries[2 * place], start, end);
    start = end;
  }
}

export function nonZerosOf(
  arena: Arena,
  matrix: StoredSparse,
): { indices: Uint32Array; values: Float32Array | Float64Array } {
  return {
    indices: arena.integers(matrix.indices, matrix.nonZeros),
    values: arena.floats(matrix.precision, matrix.values, matrix.nonZeros),
  };
}
