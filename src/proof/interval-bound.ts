// One query's lower bound, from intervals that are already proved.

import type { ThresholdContext } from "../goal/context.js";
import { rowsOf } from "../goal/spec.js";
import { padded } from "../linalg/arena.js";
import { denseProduct, elementsOf } from "../linalg/dense.js";
import { mapOf, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Optimum } from "../solver/optimum.js";
import { roundingOf, sumOver } from "../solver/rounded.js";
import type { Heading, Whitened } from "./frame.js";
import type { Proved } from "./ladder.js";
import { solvedHeading } from "./neighbours.js";
import { firstTuning, improvePrice, Pushes, type Reach, tableOf } from "./pushes.js";

export interface IntervalBound {
  /** In units. */
  readonly lowerBound: number;
  /** Whether the proof ran out of rungs, and not of margin. */
  readonly isCapped: boolean;
  rulesOut(units: readonly number[]): boolean;
}

const PRICE_TRIES = 20;

function* whitenedHeading(optimum: Optimum, basis: Whitened, x: Vector, borrowed: BorrowedVectors): Task<Heading> {
  const { vectors, rows, columns } = optimum.rough.operators;
  const [upper, pitch] = [elementsOf(vectors.arena, basis.transform), padded(columns)];
  const [white, shifts] = [borrowed.take(vectors, columns), borrowed.take(vectors, rows)];
  for (let column = 0; column < columns; column++)
    white.values[column] = sumOver(column + 1, (row) => upper[row * pitch + column] * x.values[row]);
  yield* mapOf(denseProduct(vectors.arena, basis.rows, "f32"))(white, shifts);
  return { shifts, sign: 1, length: Math.sqrt(sumOver(columns, (at) => white.values[at] ** 2)), residual: 0, blur: 0 };
}

/** The query's heading and its distance to the goal, both over the cases' scale. */
function* aim({ optimum, cases, threshold }: ThresholdContext, { frame }: Proved, borrowed: BorrowedVectors) {
  const { vectors, columns } = optimum.exact.operators;
  const { basis, coefficients } = frame;
  const x = borrowed.take(vectors, columns);
  vectors.scale(x, 1 / cases.scale, threshold.features);
  const heading = yield* basis.kind === "whitened"
    ? whitenedHeading(optimum, basis, x, borrowed)
    : solvedHeading(optimum, basis, x, borrowed);
  const logit = sumOver(columns, (at) => x.values[at] * coefficients[at]);
  const error = roundingOf(columns) * sumOver(columns, (at) => Math.abs(x.values[at] * coefficients[at]));
  return { heading: { ...heading, sign: threshold.toward }, margin: threshold.marginAt(logit) - error };
}

/** Leaves the gains of the best price in `pushes`. */
function leastReach(pushes: Pushes, heading: Heading, k: number): Reach {
  const tuning = Float64Array.from(firstTuning(pushes.reach(heading, k, 0, 0), k));
  improvePrice(tuning, PRICE_TRIES, (price, lastBar) => {
    const { all, bar } = pushes.reach(heading, k, price, lastBar);
    return { score: all, bar };
  });
  return pushes.reach(heading, k, tuning[0], tuning[2]);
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
  const { frame, scope, rungs } = proved;
  if (rungs.length === 0) return { lowerBound: 1, isCapped: true, rulesOut: () => false };
  const borrowed = new BorrowedVectors();
  try {
    const { heading, margin } = yield* aim(context, proved, borrowed);
    const mostRows = mostRowsIn(context);
    const reachOf = (units: number) => {
      const rung = rungs.find(({ size }) => size >= mostRows[units]);
      if (!rung) return undefined;
      const [table, room] = [memo.of(rung, () => tableOf(optimum, frame, scope, rung)), new BorrowedVectors()];
      try {
        const pushes = new Pushes(optimum, table, room);
        return { ...leastReach(pushes, heading, mostRows[units]), rung, influences: pushes.influences.values.slice() };
      } finally {
        room.release();
      }
    };

    // No set of `safe` units or fewer reaches the goal. The largest goes first, so a bound that is claimed is found again.
    let [safe, unsafe] = [0, largest + 1];
    for (let units = largest; units > safe; units = (safe + unsafe) >> 1) {
      if ((reachOf(units)?.all ?? Number.NaN) < margin) safe = units;
      else unsafe = units;
    }
    const next = safe < largest ? reachOf(safe + 1) : undefined;
    const rulesOut = (units: readonly number[]): boolean => {
      const rows = rowsOf(spec.grouping, units);
      if (!next || rows.length > next.rung.size) return false;
      return rows.reduce((sum, row) => sum + Math.max(next.influences[row], 0), next.base) < margin;
    };
    return { lowerBound: safe + 1, isCapped: safe < largest && !next, rulesOut };
  } finally {
    borrowed.release();
  }
}
