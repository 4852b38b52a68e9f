import { type Arena, bytesOf, type Precision, padded } from "./arena.js";
import { BatchTable } from "./dense.js";
import type { Operator } from "./lockstep.js";

/**
 * Sparse rows in an arena, stored shortest first: runs of equal length let the processor predict where each ends.
 * Plain data, so threads can share it.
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
}

/** Makes room for rows of the given lengths. `starts` says where each row's non-zeros go. */
export function allocateSparse(
  arena: Arena,
  precision: Precision,
  lengths: Uint32Array,
  columns: number,
): { matrix: StoredSparse; starts: Uint32Array } {
  const rows = lengths.length;
  const firstOfLength = new Uint32Array(columns + 2);
  for (const length of lengths) firstOfLength[length + 1]++;
  for (let length = 0; length <= columns; length++) firstOfLength[length + 1] += firstOfLength[length];
  const order = arena.allocate(8 * rows);
  const entries = arena.integers(order, 2 * rows);
  for (let row = 0; row < rows; row++) {
    const place = firstOfLength[lengths[row]]++;
    entries[2 * place] = row;
    entries[2 * place + 1] = lengths[row];
  }
  const starts = new Uint32Array(rows);
  let nonZeros = 0;
  for (let place = 0; place < rows; place++) {
    starts[entries[2 * place]] = nonZeros;
    nonZeros += entries[2 * place + 1];
  }
  const [indices, values] = [arena.allocate(4 * nonZeros), arena.allocate(bytesOf(precision) * nonZeros)];
  return { matrix: { kind: "sparse", precision, rows, columns, nonZeros, order, indices, values }, starts };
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

const PANEL_BYTES = [16, 32, 64];

/** output = matrix · input */
export function sparseProduct(arena: Arena, matrix: StoredSparse, precision: Precision): Operator {
  const table = new BatchTable(arena);
  const bytes = bytesOf(precision);
  const [inputs, outputs] = [padded(matrix.columns), padded(matrix.rows)];
  const kernelFor = (width: number) => arena.kernel(`sparseProduct_${matrix.precision}_${precision}_${width}`);
  const lone = kernelFor(1);
  const clear = arena.kernel("clear");
  const panels = PANEL_BYTES.map((pitch) => ({
    pitch,
    width: pitch / bytes,
    product: kernelFor(pitch / bytes),
    interleave: arena.kernel(`interleave_${precision}_${pitch / bytes}`),
    separate: arena.kernel(`separate_${precision}_${pitch / bytes}`),
  }));
  const widest = panels[panels.length - 1];
  const orderEnd = matrix.order + 8 * matrix.rows;
  return {
    width: widest.width,
    run(batch) {
      if (batch.length === 1) {
        lone(matrix.order, orderEnd, matrix.indices, matrix.values, batch[0].input.at, batch[0].output.at);
        return;
      }
      const { pitch, width, product, interleave, separate } =
        panels.find((panel) => panel.width >= batch.length) ?? widest;
      const input = arena.scratch("panels", (inputs + outputs) * widest.pitch);
      const output = input + inputs * pitch;
      table.fill(batch, width);
      interleave(inputs * bytes, table.at, input);
      product(matrix.order, orderEnd, matrix.indices, matrix.values, input, output);
      clear((outputs - matrix.rows) * pitch, output + matrix.rows * pitch);
      separate(outputs * bytes, table.at, output);
    },
  };
}

/**
 * output = byRowᵀ · input. A lone vector is scattered row by row, since there are usually far fewer columns to keep in
 * the cache than rows. `byColumn` must list rows in `byRow`'s stored order, so that both ways add in the same order.
 */
export function transposedProduct(
  arena: Arena,
  byRow: StoredSparse,
  byColumn: StoredSparse,
  precision: Precision,
): Operator {
  const batched = sparseProduct(arena, byColumn, precision);
  const [scatter, clear] = [arena.kernel(`sparseScatter_${byRow.precision}_${precision}`), arena.kernel("clear")];
  return {
    width: batched.width,
    run(batch) {
      if (batch.length > 1) return batched.run(batch);
      const [{ input, output }] = batch;
      clear(output.bytes, output.at);
      scatter(byRow.order, byRow.order + 8 * byRow.rows, byRow.indices, byRow.values, input.at, output.at);
    },
  };
}
