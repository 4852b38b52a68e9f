// The stored coordinates suit the trained model. A change that saturates or releases rows can leave them useless.

import type { Refit } from "../features/refit.js";
import { Arena } from "../linalg/arena.js";
import { forEachDesignRow } from "../linalg/design.js";
import type { Matrix } from "../linalg/matrix.js";
import { type Edit, type LabelledRows, newLabel, type Problem } from "./problem.js";
import type { StoredOptimum } from "./stored-optimum.js";
import { train } from "./train.js";

/** Sparse rows this few and narrow are made dense, since only dense ones are whitened. */
const DENSE = { columns: 512, cells: 2e6 };

/** How a view's features differ from the stored ones. */
export interface Rescaling {
  readonly refit: Refit;
  /** A row is no longer than this many times its stored length, plus its entry in `added`. */
  readonly stretch: number;
  readonly added?: Float64Array;
  /** Too far from the stored rows to be trained on them. */
  readonly isFar: boolean;
  /** The view's own rows, from the stored ones. Columns keep their stored order. */
  materialise(stored: Matrix): Matrix;
}

let spare: Arena | undefined;

/** An empty arena, whose contents last until the next call. */
export function spareArena(): Arena {
  spare ??= new Arena();
  spare.clear();
  return spare;
}

/** The stored rows, less their last 1. */
function storedFeatures(arena: Arena, { design }: StoredOptimum): Matrix {
  const shape = [design.rows, design.columns - 1] as const;
  if (design.kind === "dense" || (shape[1] <= DENSE.columns && shape[0] * shape[1] <= DENSE.cells)) {
    const data = new Float64Array(shape[0] * shape[1]);
    forEachDesignRow(arena, design, (row, start, end, values, indices) => {
      for (let at = start; at < end; at++) {
        const column = indices ? indices[at] : at - start;
        if (column < shape[1]) data[row * shape[1] + column] += values[at];
      }
    });
    return { shape, data };
  }
  const [data, columns] = [new Float64Array(design.nonZeros), new Int32Array(design.nonZeros)];
  const indptr = new Int32Array(shape[0] + 1);
  let count = 0;
  forEachDesignRow(arena, design, (row, start, end, values, indices = new Uint32Array()) => {
    const entries = Array.from({ length: end - start }, (_, at) => start + at).filter((at) => indices[at] < shape[1]);
    for (const at of entries.sort((a, b) => indices[a] - indices[b]))
      [data[count], columns[count++]] = [values[at], indices[at]];
    indptr[row + 1] = count;
  });
  return { shape, data: data.subarray(0, count), indices: columns.subarray(0, count), indptr };
}

/** The stored rows after an edit, to be trained from zero as `fit` would. Columns keep their stored order. */
export function editedProblem(
  arena: Arena,
  rows: LabelledRows & { stored: StoredOptimum; rescaling?: Rescaling },
  edit: Edit,
): Problem {
  const { task, penalty, meanWeight } = rows.stored;
  const [labels, weights] = [Float64Array.from(rows.labels), Float64Array.from(rows.weights)];
  for (const row of edit.remove ?? []) weights[row] = 0;
  for (const row of edit.relabel ?? []) labels[row] = newLabel(rows, edit, row);
  for (const [row, count] of edit.times?.entries() ?? []) weights[row] *= count;
  const penalties = { l2: penalty.weights * meanWeight, penalizeIntercept: penalty.intercept > 0 };
  const features = storedFeatures(arena, rows.stored);
  return { features: rows.rescaling?.materialise(features) ?? features, labels, weights, ...task, ...penalties };
}

export const trainAfresh = (problem: Problem): Float64Array => train(problem, undefined, spareArena());
