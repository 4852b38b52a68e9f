// Whitening takes two products that cost rows × columns², which threads can share. Each entry is summed by one thread
// and in one order, so the result does not depend on how many there are.

import type { Arena } from "./arena.js";
import { type Gram, multiplyRows, sumGram, type TriangleProduct } from "./cholesky.js";
import { BATCH_WIDTH } from "./dense.js";

/** What it writes lies in the arena, which threads share. */
export type Divisible = Gram | TriangleProduct;

const ROWS_A_PART = 64 * BATCH_WIDTH;

const extentOf = (job: Divisible): [length: number, step: number] =>
  "out" in job ? [job.matrix.columns, BATCH_WIDTH] : [job.matrix.rows, ROWS_A_PART];

export function partsIn(job: Divisible): number {
  const [length, step] = extentOf(job);
  return Math.ceil(length / step);
}

/** One part, or by default all. They count from the end, where a Gram matrix's are longest. */
export function runPart(arena: Arena, job: Divisible, part?: number): void {
  const [length, step] = extentOf(job);
  const start = part === undefined ? 0 : (partsIn(job) - 1 - part) * step;
  const end = part === undefined ? length : Math.min(start + step, length);
  if ("out" in job) sumGram(arena, job, start, end);
  else multiplyRows(arena, job, start, end);
}
