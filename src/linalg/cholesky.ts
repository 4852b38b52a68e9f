// Gram matrices and their Cholesky factors, in float64, built from the two dense kernels.
import { type Arena, padded } from "./arena.js";
import {
  allocateDense,
  BATCH_WIDTH,
  denseRowAdder,
  elementsOf,
  rowAddress,
  type StoredDense,
  strideOf,
} from "./dense.js";
import type { Floats } from "./matrix.js";

const CHUNK_ROWS = 256;

function clearDense(arena: Arena, matrix: StoredDense): void {
  arena.kernel("clear")(padded(matrix.rows) * strideOf(matrix), matrix.at);
}

/** out = Σᵢ weightsᵢ · xᵢxᵢᵀ over the rows of `matrix`. */
export function gram(arena: Arena, out: StoredDense, matrix: StoredDense, weights: Floats): void {
  clearDense(arena, out);
  sumGram(arena, { out, matrix, weights }, 0, matrix.columns);
}

export interface Gram {
  /** All zeros at first. */
  readonly out: StoredDense;
  readonly matrix: StoredDense;
  readonly weights: Floats;
}

/** The lower triangle's rows from `start` up to `end`, and their mirror image. Spans are whole batches. */
export function sumGram(arena: Arena, { out, matrix, weights }: Gram, start: number, end: number): void {
  const [elements, pitch] = [elementsOf(arena, matrix), padded(matrix.columns)];
  const scratch = arena.scratch("gram", 8 * BATCH_WIDTH * CHUNK_ROWS);
  const weighted = arena.floats("f64", scratch, BATCH_WIDTH * CHUNK_ROWS);
  for (let first = 0; first < matrix.rows; first += CHUNK_ROWS) {
    const rows = Math.min(CHUNK_ROWS, matrix.rows - first);
    const addRows = denseRowAdder(arena, { ...matrix, at: rowAddress(matrix, first), rows }, "f64");
    for (let column = start; column < end; column += BATCH_WIDTH) {
      const width = Math.min(BATCH_WIDTH, matrix.columns - column);
      weighColumns(weighted, elements, first * pitch + column, pitch, weights.subarray(first, first + rows), width);
      const batch = Array.from({ length: width }, (_, member) => ({
        input: { at: scratch + 8 * member * CHUNK_ROWS },
        output: { at: rowAddress(out, column + member) },
      }));
      const lowerTriangle = [0, padded(column + width)] as const;
      addRows.run(batch, () => lowerTriangle);
    }
  }
  const sums = elementsOf(arena, out);
  for (let row = start; row < end; row++) {
    for (let column = 0; column < row; column++) sums[column * pitch + row] = sums[row * pitch + column];
  }
}

function weighColumns(
  out: Floats,
  elements: Floats,
  start: number,
  pitch: number,
  weights: Floats,
  width: number,
): void {
  for (let row = 0; row < padded(weights.length); row++) {
    const weight = row < weights.length ? weights[row] : 0;
    for (let member = 0; member < width; member++) {
      out[member * CHUNK_ROWS + row] = weight * elements[start + row * pitch + member];
    }
  }
}

/**
 * Writes the lower triangular L with LLᵀ = `symmetric` + `jitter` · its diagonal.
 * False if rounding leaves too little of some pivot to trust.
 */
export function cholesky(arena: Arena, factor: StoredDense, symmetric: StoredDense, jitter: number): boolean {
  const [lower, source, pitch] = [elementsOf(arena, factor), elementsOf(arena, symmetric), padded(factor.columns)];
  const dot = arena.kernel("dot_f64");
  clearDense(arena, factor);
  for (let row = 0; row < factor.rows; row++) {
    const address = rowAddress(factor, row);
    for (let column = 0; column <= row; column++) {
      // The unwritten end of this row is still zero, so a padded product is exact.
      const rest = source[row * pitch + column] - dot(8 * padded(column), address, rowAddress(factor, column));
      if (column < row) lower[row * pitch + column] = rest / lower[column * pitch + column];
      else {
        const diagonal = source[row * pitch + row];
        if (!(rest + jitter * diagonal > 1e-13 * diagonal)) return false;
        lower[row * pitch + row] = Math.sqrt(rest + jitter * diagonal);
      }
    }
  }
  return true;
}

/** out = L⁻ᵀ, which is upper triangular. */
export function invertTransposed(arena: Arena, out: StoredDense, factor: StoredDense): void {
  const [upper, lower, pitch] = [elementsOf(arena, out), elementsOf(arena, factor), padded(factor.columns)];
  const dot = arena.kernel("dot_f64");
  clearDense(arena, out);
  for (let row = 0; row < out.rows; row++) {
    const skipped = 8 * (row - (row % 16));
    for (let column = row; column < out.rows; column++) {
      const known = dot(
        8 * padded(column) - skipped,
        rowAddress(out, row) + skipped,
        rowAddress(factor, column) + skipped,
      );
      upper[row * pitch + column] = ((column === row ? 1 : 0) - known) / lower[column * pitch + column];
    }
  }
}

/** `matrix` · `upper`, computed in float64 and kept in float32, with each row's squared length. */
export interface TriangleProduct {
  readonly matrix: StoredDense;
  readonly upper: StoredDense;
  readonly product: StoredDense;
  readonly squaredLengths: Float64Array;
}

export function allocateTriangleProduct(arena: Arena, matrix: StoredDense, upper: StoredDense): TriangleProduct {
  const product = allocateDense(arena, "f32", matrix.rows, matrix.columns);
  const squaredLengths = arena.floats("f64", arena.allocate(8 * matrix.rows), matrix.rows) as Float64Array;
  return { matrix, upper, product, squaredLengths };
}

export function timesUpperTriangle(arena: Arena, matrix: StoredDense, upper: StoredDense): TriangleProduct {
  const result = allocateTriangleProduct(arena, matrix, upper);
  multiplyRows(arena, result, 0, matrix.rows);
  return result;
}

/** Its rows from `start` up to `end`. Spans are whole batches. */
export function multiplyRows(arena: Arena, job: TriangleProduct, start: number, end: number): void {
  const { matrix, upper, product, squaredLengths } = job;
  const [pitch, bytes] = [padded(matrix.columns), strideOf(upper)];
  const [clear, dot, promote, demote] = ["clear", "dot_f64", "promote", "demote"].map((name) => arena.kernel(name));
  const addRows = denseRowAdder(arena, upper, "f64");
  const outputs = arena.scratch("triangle", 2 * BATCH_WIDTH * bytes);
  const widened = outputs + BATCH_WIDTH * bytes;
  for (let first = start; first < end; first += BATCH_WIDTH) {
    const count = Math.min(BATCH_WIDTH, matrix.rows - first);
    if (matrix.precision === "f32") promote((count * bytes) / 2, rowAddress(matrix, first), widened);
    const inputs = matrix.precision === "f32" ? widened : rowAddress(matrix, first);
    const batch = Array.from({ length: count }, (_, member) => ({
      input: { at: inputs + member * bytes },
      output: { at: outputs + member * bytes },
    }));
    clear(count * bytes, outputs);
    addRows.run(batch, (firstRow) => [firstRow - (firstRow % 16), pitch]);
    demote((count * bytes) / 2, rowAddress(product, first), outputs);
    batch.forEach(({ output }, member) => {
      squaredLengths[first + member] = dot(bytes, output.at, output.at);
    });
  }
}
