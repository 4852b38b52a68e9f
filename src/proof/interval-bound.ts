// One query's lower bound, from intervals that are already proved.

import type { ThresholdContext } from "../goal/context.js";
import { rowsOf } from "../goal/spec.js";
import { padded } from "../linalg/arena.js";
import { denseProduct, elementsOf } from "../linalg/dense.js";
import { mapOf, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Optimum } from "../solver/optimum.js";
import { roundingOf, sumOver } from "../solver/rounded.js";
import { DualBound, firstTuning, improveMultiplier, type MoveBound, tableOf } from "./dual-bound.js";
import type { Proved } from "./intervals.js";
import type { Linearisation, SolvedPoint, Whitened } from "./linearisation.js";
import { solvePoint } from "./neighbours.js";

export interface IntervalBound {
  /** In units. */
  readonly lowerBound: number;
  /** Whether the proof ran out of levels, and not of margin. */
  readonly isCapped: boolean;
  /** Why, where that depends on the query. */
  readonly limit?: string;
  rulesOut(units: readonly number[]): boolean;
  /** Every set of this size that it cannot rule out, if there are at most `most`. All smaller sets must be ruled out. */
  openSets?(size: number, most: number): Task<number[][] | undefined>;
}

const MULTIPLIER_TRIES = 20;

function* whitenPoint(optimum: Optimum, basis: Whitened, x: Vector, borrowed: BorrowedVectors): Task<SolvedPoint> {
  const { vectors, rows, columns } = optimum.rough.operators;
  const [upper, pitch] = [elementsOf(vectors.arena, basis.transform), padded(columns)];
  const [white, shifts] = [borrowed.take(vectors, columns), borrowed.take(vectors, rows)];
  for (let column = 0; column < columns; column++)
    white.values[column] = sumOver(column + 1, (row) => upper[row * pitch + column] * x.values[row]);
  yield* mapOf(denseProduct(vectors.arena, basis.rows, "f32"))(white, shifts);
  return {
    shifts,
    sign: 1,
    length: Math.sqrt(sumOver(columns, (at) => white.values[at] ** 2)),
    solveError: 0,
    truncation: 0,
  };
}

/** The query's solved point and its distance to the goal, both over the cases' scale. */
export function* solveQuery(
  { optimum, cases, threshold }: ThresholdContext,
  linearisation: Linearisation,
  borrowed: BorrowedVectors,
) {
  const { vectors, columns } = optimum.exact.operators;
  const { basis, coefficients } = linearisation;
  const x = borrowed.take(vectors, columns);
  vectors.scale(x, 1 / cases.scale, threshold.features);
  const point = yield* basis.kind === "whitened"
    ? whitenPoint(optimum, basis, x, borrowed)
    : solvePoint(optimum, basis, x, borrowed);
  const logit = sumOver(columns, (at) => x.values[at] * coefficients[at]);
  const error = roundingOf(columns) * sumOver(columns, (at) => Math.abs(x.values[at] * coefficients[at]));
  return { point: { ...point, sign: threshold.toward }, margin: threshold.marginAt(logit) - error };
}

/** Leaves the influences at the best multiplier in `dual`. */
function leastBound(dual: DualBound, point: SolvedPoint, k: number): MoveBound {
  const tuning = Float64Array.from(firstTuning(dual.bound(point, k, 0, 0), k));
  improveMultiplier(tuning, MULTIPLIER_TRIES, (multiplier, lastCutoff) => {
    const { all, cutoff } = dual.bound(point, k, multiplier, lastCutoff);
    return { score: all, cutoff };
  });
  return dual.bound(point, k, tuning[0], tuning[2]);
}

/** The most rows that each number of units can hold. */
function mostRowsIn({ spec: { allowed, grouping, maxK = Number.POSITIVE_INFINITY }, memo }: ThresholdContext) {
  return memo.of(mostRowsIn, (): number[] => {
    const sizes = [...allowed.keys()].flatMap((unit) => (allowed[unit] ? rowsOf(grouping, [unit]).length : []));
    const most = [0];
    for (const size of sizes.sort((a, b) => b - a)) most.push(Math.min(most[most.length - 1] + size, maxK));
    return most;
  });
}

/** Tries sets of up to `largest` units. */
export function* intervalBound(context: ThresholdContext, proved: Proved, largest: number): Task<IntervalBound> {
  const { optimum, spec, memo } = context;
  const { linearisation, scope, levels } = proved;
  if (levels.length === 0) return { lowerBound: 1, isCapped: true, rulesOut: () => false };
  const borrowed = new BorrowedVectors();
  try {
    const { point, margin } = yield* solveQuery(context, linearisation, borrowed);
    const mostRows = mostRowsIn(context);
    const boundFor = (units: number) => {
      const level = levels.find(({ size }) => size >= mostRows[units]);
      if (!level) return undefined;
      const [table, room] = [
        memo.of(level, () => tableOf(optimum, linearisation, scope, level)),
        new BorrowedVectors(),
      ];
      try {
        const dual = new DualBound(optimum, table, room);
        return { ...leastBound(dual, point, mostRows[units]), level, influences: dual.influences.values.slice() };
      } finally {
        room.release();
      }
    };

    // No set of `safe` units or fewer reaches the goal. The largest goes first, so a bound that is claimed is found
    // again.
    let [safe, unsafe] = [0, largest + 1];
    for (let units = largest; units > safe; units = (safe + unsafe) >> 1) {
      if ((boundFor(units)?.all ?? Number.NaN) < margin) safe = units;
      else unsafe = units;
    }
    const next = safe < largest ? boundFor(safe + 1) : undefined;
    const rulesOut = (units: readonly number[]): boolean => {
      const rows = rowsOf(spec.grouping, units);
      if (!next || rows.length > next.level.size) return false;
      return rows.reduce((sum, row) => sum + Math.max(next.influences[row], 0), next.base) < margin;
    };
    return { lowerBound: safe + 1, isCapped: safe < largest && !next, rulesOut };
  } finally {
    borrowed.release();
  }
}
