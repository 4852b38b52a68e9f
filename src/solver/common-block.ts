// Scaling leaves sparse columns as correlated as they were, and the common ones are the most so. An exact inverse
// for those takes a third of the steps off a solve on short texts, and two thirds on long ones.

import { Arena, padded } from "../linalg/arena.js";
import { cholesky, gram, invertTransposed } from "../linalg/cholesky.js";
import { allocateDense, denseRowAdder, elementsOf, type StoredDense } from "../linalg/dense.js";
import type { Design } from "../linalg/design.js";
import { type LinearMap, minor, runAlone } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { forEachStoredRow, nonZerosOf, type StoredSparse } from "../linalg/sparse.js";
import type { Vectors } from "../linalg/vectors.js";
import { strictnessFor } from "./coordinates.js";
import type { Operators } from "./operators.js";

/** Plain data, so threads can share it. */
export interface CommonBlock {
  /** Of the Hessian's block for the first stored columns and, in its last place, the intercept. */
  readonly inverse: StoredDense;
  /** The address of the Hessian's entries between the intercept and each column outside the block. */
  readonly means: number;
  /** For solves that use the block, which mends the collinear columns in it. */
  readonly strictness: number;
}

/** A smaller model solves quickly as it is, and its curvatures change too much for a fixed block. */
const LEAST_NON_ZEROS = 5e4;
const WIDEST = 1024;
/** Past this many values, a sample of the rows gives the block closely enough. */
const MOST_SUMMED = 3e6;
/** Beside a diagonal of 1. It keeps the inverse positive definite in float32. */
const JITTER = 1e-3;

/** Adds the rows' part of the block to its lower triangle. The intercept is each row's last value. */
function sumRows(arena: Arena, design: StoredSparse, curvatures: Floats, lower: Floats, width: number): void {
  const { indices, values } = nonZerosOf(arena, design);
  const [places, entries] = [new Int32Array(width), new Float64Array(width)];
  const stride = Math.ceil(design.nonZeros / MOST_SUMMED);
  forEachStoredRow(arena, design, (row, start, end) => {
    if (row % stride !== 0) return;
    let count = 0;
    for (let at = start; at < end; at++) {
      if (indices[at] >= width - 1 && at < end - 1) continue;
      places[count] = Math.min(indices[at], width - 1);
      entries[count++] = values[at];
    }
    for (let a = 0; a < count; a++) {
      const [line, weighted] = [places[a] * width, stride * curvatures[row] * entries[a]];
      for (let b = 0; b <= a; b++) lower[line + places[b]] += weighted * entries[b];
    }
  });
  for (let row = 0; row < width; row++)
    for (let column = 0; column < row; column++) lower[row * width + column] += lower[column * width + row];
}

/** For rows in coordinates that give the Hessian a unit diagonal. Undefined where it would not pay. */
export function commonBlockOf(operators: Operators, design: Design, curvatures: Floats): CommonBlock | undefined {
  if (design.kind === "dense" || design.nonZeros < LEAST_NON_ZEROS || design.columns < 16) return undefined;
  // A product with it then costs a small part of a pass over the rows.
  const affordable = padded(Math.sqrt(design.nonZeros));
  const width = Math.min(affordable, WIDEST, design.columns - (design.columns % 16));
  const scratch = new Arena();
  const [block, factor] = [0, 1].map(() => allocateDense(scratch, "f64", width, width));
  const elements = elementsOf(scratch, block);
  const { vectors, rows, columns } = operators;
  sumRows(vectors.arena, design, curvatures, elements, width);
  const [means, probe, image, weights] = [
    vectors.take(columns),
    vectors.take(columns),
    vectors.take(rows),
    vectors.from(curvatures),
  ];
  probe.values.fill(1);
  runAlone(operators.addPenalty(probe, means));
  for (let at = 0; at < width; at++) elements[at * (width + 1)] += means.values[at < width - 1 ? at : columns - 1];
  let flattest = 1;
  for (let at = 0; at < columns - 1; at++)
    flattest = Math.min(flattest, means.values[at] / (at < width - 1 ? JITTER : 1));
  probe.values.fill(0, 0, -1);
  runAlone(operators.roundTrip(probe, means, { weights, image }));
  means.values.fill(0, 0, width - 1).fill(0, -1);
  vectors.release(probe, image, weights);
  if (!cholesky(scratch, factor, block, JITTER)) return undefined;

  // With LLᵀ for the block, its inverse is the Gram matrix of L⁻¹.
  invertTransposed(scratch, block, factor);
  const lower = elementsOf(scratch, factor);
  for (let row = 0; row < width; row++)
    for (let column = 0; column <= row; column++) lower[row * width + column] = elements[column * width + row];
  gram(scratch, block, factor, new Float64Array(width).fill(1));
  const inverse = allocateDense(vectors.arena, "f32", width, width);
  elementsOf(vectors.arena, inverse).set(elements);
  return { inverse, means: means.at, strictness: strictnessFor(flattest) };
}

/** About H⁻¹: the block's inverse for its columns, and for the rest their diagonal once they are centred. */
export function inverseBy(vectors: Vectors, { inverse, means: at }: CommonBlock, columns: number): LinearMap {
  const [means, width, last] = [vectors.view(at, columns), inverse.columns, columns - 1];
  const addProduct = minor(denseRowAdder(vectors.arena, inverse, "f32"));
  return function* (residual, out) {
    const [head, solved] = [vectors.takeUncleared(width), vectors.take(width)];
    try {
      head.values.set(residual.values.subarray(0, width));
      head.values[width - 1] = residual.values[last];
      vectors.addScaled(out, residual, -residual.values[last], means);
      const offset = vectors.dot(means, out);
      yield* addProduct(head, solved);
      out.values.set(solved.values.subarray(0, width - 1));
      out.values[last] = solved.values[width - 1] - offset;
    } finally {
      vectors.release(head, solved);
    }
  };
}
