import { InputError } from "../base/errors.js";
import { ARENA_BYTES, type Arena, bytesOf, type Precision, padded } from "./arena.js";
import { allocateDense, elementsOf, type StoredDense } from "./dense.js";
import { denseSweep } from "./dense-sweep.js";
import type { Products } from "./lockstep.js";
import { type DenseMatrix, type Floats, isSparse, type Matrix } from "./matrix.js";
import { forEachStoredRow, nonZerosOf, type StoredSparse, storeSparse } from "./sparse.js";
import { sparseSweep } from "./sparse-sweep.js";
import type { Vectors } from "./vectors.js";

/** For each row and each column: the trained model, the panels and a few solvers. */
const WORKING_BYTES = 600;
/** The same for each further logit, with one solver. */
const LOGIT_BYTES = 250;

/** The features in an arena, with a last column of ones for the intercept. */
export type Design = StoredDense | StoredSparse;

/** Counts and embeddings fit in float32 with no loss, which halves the memory they take. */
function losslessPrecision(data: Floats): Precision {
  if (data instanceof Float32Array) return "f32";
  for (let at = 0; at < data.length; at++) if (Math.fround(data[at]) !== data[at]) return "f64";
  return "f32";
}

function storeDense(arena: Arena, { shape: [rows, columns], data }: DenseMatrix, precision: Precision): StoredDense {
  const stored = allocateDense(arena, precision, rows, columns + 1);
  const [elements, pitch] = [elementsOf(arena, stored), padded(stored.columns)];
  for (let row = 0; row < rows; row++) {
    elements.set(data.subarray(row * columns, (row + 1) * columns), row * pitch);
    elements[row * pitch + columns] = 1;
  }
  return stored;
}

/** Refuses at once what could be trained on but not searched, which takes a float32 copy and room to work as well. */
function checkRoom(features: Matrix, precision: Precision, width: number): void {
  const [rows, columns] = features.shape;
  const both = bytesOf(precision) + 4;
  const matrices = isSparse(features) ? (features.data.length + rows) * (both + 4) : rows * padded(columns + 1) * both;
  const bytes = matrices + (WORKING_BYTES + (width - 1) * LOGIT_BYTES) * (rows + columns);
  if (bytes <= ARENA_BYTES) return;
  throw new InputError(
    "too-large",
    `Features of ${rows} rows by ${columns} columns${width > 1 ? `, for ${width} classes,` : ""} need ${(bytes / 2 ** 30).toFixed(1)} GiB of working memory, and ` +
      `WebAssembly allows 4 GiB. Use fewer rows or columns${precision === "f64" ? ", or a float32 matrix" : ""}.`,
  );
}

/** `places` reorders the columns of sparse features. `width` is the number of logits to leave room for. */
export function storeDesign(arena: Arena, features: Matrix, places?: Uint32Array, width = 1): Design {
  const precision = losslessPrecision(features.data);
  checkRoom(features, precision, width);
  return isSparse(features) ? storeSparse(arena, features, precision, places) : storeDense(arena, features, precision);
}

/** The multiplications in one product. */
export function elementCount(design: Design): number {
  return design.kind === "dense" ? design.rows * design.columns : design.nonZeros;
}

export function productsOf(design: Design, vectors: Vectors): Products {
  return design.kind === "dense" ? denseSweep(design, vectors) : sparseSweep(design, vectors);
}

/** Visits every row as a span of `values`. `indices` is absent where the span holds every column in order. */
export function forEachDesignRow(
  arena: Arena,
  design: Design,
  visit: (row: number, start: number, end: number, values: Floats, indices?: Uint32Array) => void,
): void {
  if (design.kind === "sparse") {
    const { indices, values } = nonZerosOf(arena, design);
    forEachStoredRow(arena, design, (row, start, end) => visit(row, start, end, values, indices));
    return;
  }
  const [values, pitch] = [elementsOf(arena, design), padded(design.columns)];
  for (let row = 0; row < design.rows; row++) visit(row, row * pitch, row * pitch + design.columns, values);
}

/** Σᵢ weightsᵢ · xᵢⱼ² for each column j. */
export function columnSquares(arena: Arena, design: Design, weights: Floats): Float64Array {
  const sums = new Float64Array(design.columns);
  forEachDesignRow(arena, design, (row, start, end, values, indices) => {
    for (let at = start; at < end; at++)
      sums[indices ? indices[at] : at - start] += weights[row] * values[at] * values[at];
  });
  return sums;
}

/** A float32 copy with each column scaled. A sparse one shares its indices with the original. */
export function scaledColumns(arena: Arena, design: Design, scales: Floats): Design {
  if (design.kind === "dense") {
    const scaled = allocateDense(arena, "f32", design.rows, design.columns);
    const out = elementsOf(arena, scaled);
    forEachDesignRow(arena, design, (_, start, end, values) => {
      for (let at = start; at < end; at++) out[at] = values[at] * scales[at - start];
    });
    return scaled;
  }
  const scaled: StoredSparse = { ...design, precision: "f32", values: arena.allocate(4 * design.nonZeros) };
  const [{ indices, values }, out] = [nonZerosOf(arena, design), nonZerosOf(arena, scaled).values];
  for (let at = 0; at < out.length; at++) out[at] = values[at] * scales[indices[at]];
  return scaled;
}
