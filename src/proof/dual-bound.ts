// Any logit moves by Σ uⱼqⱼ over the rows' remainders q, while their costs c sum to no more than 0. So for any Lagrange
// multiplier γ ≥ 0 it moves by at most Σ (uⱼqⱼ − γcⱼ). Given an interval for each row's own move, this bounds that sum.

import { selectHighest } from "../influence/ranking.js";
import { type Kernel, padded } from "../linalg/arena.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import type { Action } from "../record/record.js";
import type { Optimum } from "../solver/optimum.js";
import { type Linearisation, rowMeasures, type SolvedPoint } from "./linearisation.js";
import { changedEntries, keptEntries, type RowTerms, rowTermsOf } from "./row-terms.js";

/** Which changes a proof covers. `allowed` goes by row. */
export interface Scope {
  readonly action: Action;
  readonly allowed: Uint8Array;
}

/** For each row, how far its logit may rise and fall while it is kept, and then while it is changed. */
export const ENDS = 4;

/** Intervals for every row, under any set of up to `size` rows. */
export interface Level {
  readonly size: number;
  readonly ends: Float64Array;
}

/** The most that a logit can move at some multiplier, if k rows are changed and if k − 1 are. */
export interface MoveBound {
  readonly all: number;
  readonly fewer: number;
  /** The bound with no row changed. */
  readonly base: number;
  /** The kth most that changing a row adds. It is a good start for the next time. */
  readonly cutoff: number;
}

/** The kernel's table has this many entries for a row. */
const ENTRIES = 15;

/** What the errors in a row's terms are proportional to: its remainder, its cost, and its share of δθᵀHδθ. */
function magnitudes({ logit, curvature }: RowTerms, rise: number, fall: number, weight: number, residual: number) {
  const end = Math.max(rise, fall);
  const shift = Math.max(logistic.probabilityShift(logit, rise), -logistic.probabilityShift(logit, -fall));
  const remainder = curvature * end + weight * shift + residual;
  return [remainder, end * remainder, end * (curvature * end + residual)];
}

/** A level as the kernel reads it. */
export interface Table {
  readonly table: Float32Array;
  /** What rounding and the remaining gradient can add: for a length, a solve's error and a multiplier of 1. */
  readonly slack: Record<"length" | "solveError" | "multiplier", number>;
}

export function tableOf(optimum: Optimum, linearisation: Linearisation, scope: Scope, { size, ends }: Level): Table {
  const rows = linearisation.logits.length;
  const table = new Float32Array(ENTRIES * padded(rows));
  const { lengths } = rowMeasures(optimum, linearisation);
  // Sums over the kept rows, and the most for one changed row.
  const [kept, changed] = [new Float64Array(3), new Float64Array(3)];
  for (let row = 0; row < rows; row++) {
    const terms = rowTermsOf(optimum, linearisation.logits, scope.action, row);
    if (terms.weight === 0) continue;
    const [rise, fall, changedRise, changedFall] = ends.subarray(ENDS * row, ENDS * (row + 1));
    const [entries, scales] = [keptEntries(terms, rise, fall), [lengths[row], 1, 1]];
    for (const [at, each] of magnitudes(terms, rise, fall, terms.weight, 0).entries()) kept[at] += scales[at] * each;
    if (scope.allowed[row]) {
      entries.push(...changedEntries(terms, changedRise, changedFall));
      const sizes = magnitudes(terms, changedRise, changedFall, terms.changedWeight, Math.abs(terms.residual));
      for (const [at, each] of sizes.entries()) changed[at] = Math.max(changed[at], scales[at] * each);
    }
    const first = ENTRIES * (row - (row % 4)) + (row % 4);
    for (const [at, entry] of entries.entries()) table[first + 4 * at] = entry;
  }
  const [remainders, costs, squares] = kept.map((sum, at) => sum + size * changed[at]);
  const { gradient, rounding } = linearisation;
  const distance = Math.sqrt(squares) + gradient;
  const slack = {
    length: 1.01 * (gradient + rounding * (remainders + distance)) + 1e-20,
    solveError: 1.01 * distance,
    multiplier: 1.01 * (gradient * distance + rounding * costs) + 1e-20,
  };
  return { table, slack };
}

export class DualBound {
  /** What changing each row would add, at the last multiplier. */
  readonly influences: Vector;
  private readonly table: Vector;
  private readonly list: Vector;
  private readonly kernels: Record<"rowTerms" | "valuesOver", Kernel>;
  /** Covers float32's sum, whose terms are never negative. */
  private readonly summing: number;
  private readonly slack: Table["slack"];

  constructor(optimum: Optimum, { table, slack }: Table, borrowed: BorrowedVectors) {
    const { vectors, rows } = optimum.rough.operators;
    this.table = borrowed.take(vectors, table.length);
    this.table.values.set(table);
    this.influences = borrowed.take(vectors, rows);
    this.list = borrowed.take(optimum.exact.operators.vectors, rows + 1);
    this.summing = 1 + (rows + 16) * 2 ** -24;
    this.kernels = { rowTerms: vectors.arena.kernel("rowTerms"), valuesOver: vectors.arena.kernel("valuesOver") };
    this.slack = slack;
  }

  /** The term of the row `apart` is left out, and its shift must be 0. */
  bound(point: SolvedPoint, k: number, multiplier: number, lastCutoff: number, apart?: number): MoveBound {
    const { influences, list, kernels, slack } = this;
    const kept = kernels.rowTerms(
      influences.bytes,
      influences.at,
      point.shifts.at,
      this.table.at,
      point.sign,
      multiplier,
      point.truncation,
    );
    if (apart !== undefined) influences.values[apart] = 0;
    let [count, floor] = [0, 0.85 * lastCutoff];
    for (let step = 0; ; step++, floor = step < 6 ? floor / 2 : 0) {
      count = kernels.valuesOver(influences.bytes, influences.at, list.at, floor);
      if (count >= k || !(floor > 0)) break;
    }
    const values = list.values as Float64Array;
    if (count >= k) selectHighest(values, count, k);
    const base =
      this.summing * kept +
      point.length * slack.length +
      point.solveError * slack.solveError +
      multiplier * slack.multiplier;
    let fewer = base;
    for (let at = 0; at < Math.min(count, k - 1); at++) fewer += values[at];
    const cutoff = count >= k ? values[k - 1] : 0;
    return { all: fewer + cutoff, fewer, base, cutoff };
  }
}

/** For a point: the multiplier, the factor to try on it next, and the cutoff. */
export const TUNING = 3;

/** The first multiplier is of the order of the shifts of the rows that matter. */
export function firstTuning({ all, base, cutoff }: MoveBound, k: number, ceiling = Number.POSITIVE_INFINITY): number[] {
  return [Math.fround(0.4 * Math.min(cutoff || (all - base) / k || base, ceiling) + 1e-20), 1 / 1.6, cutoff];
}

/** Any multiplier gives a true bound, so it is improved a few tries at a time, and `tuning` carries that on. */
export function improveMultiplier(
  tuning: Float64Array,
  tries: number,
  scoreAt: (multiplier: number, cutoff: number) => { score: number; cutoff: number },
): void {
  let [multiplier, factor] = tuning;
  let best = scoreAt(multiplier, tuning[2]);
  for (let attempt = 0; attempt < tries; attempt++) {
    const [next, step] = [Math.fround(multiplier * factor), Math.abs(Math.log(factor))];
    const tried = scoreAt(next, best.cutoff);
    // Too high a multiplier is what leaves a changed row with no end.
    const isBetter = tried.score < best.score || (factor < 1 && best.score === Number.POSITIVE_INFINITY);
    if (isBetter) [best, multiplier, factor] = [tried, next, factor ** (step < 1 ? 1.3 : 1)];
    else factor **= step > 0.08 ? -0.6 : -1;
  }
  tuning.set([multiplier, factor, best.cutoff]);
}
