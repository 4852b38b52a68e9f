import { type Arena, bytesOf, type Precision, padded } from "./arena.js";
import type { Operator } from "./lockstep.js";

/** A row-ordered matrix in an arena, padded with zeros both ways. Plain data, so threads can share it. */
export interface StoredDense {
  readonly kind: "dense";
  readonly precision: Precision;
  readonly at: number;
  readonly rows: number;
  readonly columns: number;
}

interface Addresses {
  readonly input: { readonly at: number };
  readonly output: { readonly at: number };
}

export const BATCH_WIDTH = 64;
/** Rows for one kernel call: a strip this tall stays in the first cache while the whole batch uses it. */
const STRIP_ROWS = 128;

/** A small batch waits on memory, and short strips read it more nearly in order. */
export const stripHeight = (batch: number): number => (batch > 4 ? STRIP_ROWS : 16);

export const strideOf = (matrix: StoredDense): number => padded(matrix.columns) * bytesOf(matrix.precision);
export const rowAddress = (matrix: StoredDense, row: number): number => matrix.at + row * strideOf(matrix);

export function allocateDense(arena: Arena, precision: Precision, rows: number, columns: number): StoredDense {
  const at = arena.allocate(padded(rows) * padded(columns) * bytesOf(precision));
  return { kind: "dense", precision, at, rows, columns };
}

/** Every element, padding included: a row starts each `padded(columns)`. */
export function elementsOf(arena: Arena, matrix: StoredDense): Float32Array | Float64Array {
  return arena.floats(matrix.precision, matrix.at, padded(matrix.rows) * padded(matrix.columns));
}

/** The table of (input, output) addresses that the kernels read. */
export class BatchTable {
  readonly at: number;
  private readonly entries: Uint32Array;

  constructor(arena: Arena, name = "batch") {
    this.at = arena.scratch(name, 8 * BATCH_WIDTH);
    this.entries = arena.integers(this.at, 2 * BATCH_WIDTH);
  }

  /** Returns the table's end. Entries past the batch, up to `width`, repeat its last. */
  fill(batch: readonly Addresses[], width = batch.length): number {
    for (let member = 0; member < width; member++) {
      const { input, output } = batch[Math.min(member, batch.length - 1)];
      this.entries[2 * member] = input.at;
      this.entries[2 * member + 1] = output.at;
    }
    return this.at + 8 * width;
  }
}

/** output = matrix · input */
export function denseProduct(arena: Arena, matrix: StoredDense, precision: Precision): Operator {
  const kernel = arena.kernel(`rowProducts_${matrix.precision}_${precision}`);
  const [table, stride, rows] = [new BatchTable(arena), strideOf(matrix), padded(matrix.rows)];
  return {
    width: BATCH_WIDTH,
    run(batch) {
      const end = table.fill(batch);
      // Short calls let the engine swap in optimised code early.
      for (let first = 0; first < rows; first += STRIP_ROWS) {
        kernel(matrix.at, stride, first, Math.min(first + STRIP_ROWS, rows), table.at, end);
      }
    },
  };
}

export interface RowAdder extends Operator {
  /** Only the columns that `span` gives for each strip of rows are touched: the rest are known to be unneeded. */
  run(batch: readonly Addresses[], span?: (firstRow: number) => readonly [number, number]): void;
}

/** output += matrixᵀ · input */
export function denseRowAdder(arena: Arena, matrix: StoredDense, precision: Precision): RowAdder {
  const kernel = arena.kernel(`addRows_${matrix.precision}_${precision}`);
  const [table, stride, rows] = [new BatchTable(arena), strideOf(matrix), padded(matrix.rows)];
  const everyColumn = [0, padded(matrix.columns)] as const;
  return {
    width: BATCH_WIDTH,
    run(batch, span) {
      const end = table.fill(batch);
      const height = stripHeight(batch.length);
      for (let first = 0; first < rows; first += height) {
        const columns = span?.(first) ?? everyColumn;
        kernel(matrix.at, stride, first, Math.min(first + height, rows), table.at, end, columns[0], columns[1]);
      }
    },
  };
}
