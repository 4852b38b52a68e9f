// Any logit moves by Σ uⱼqⱼ over the rows' pushes q, while their costs c sum to no more than 0. So at any price γ ≥ 0 it
// moves by at most Σ (uⱼqⱼ − γcⱼ). Given an interval for each row's own move, this bounds that sum.

import { selectHighest } from "../influence/ranking.js";
import { type Kernel, padded } from "../linalg/arena.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import type { Action } from "../record/record.js";
import type { Optimum } from "../solver/optimum.js";
import { type Frame, type Heading, rowMeasures } from "./frame.js";
import { changedEntries, keptEntries, type RowTerms, rowTermsOf } from "./row-terms.js";

/** Which changes a proof covers. `allowed` goes by row. */
export interface Scope {
  readonly action: Action;
  readonly allowed: Uint8Array;
}

/** For each row, how far its logit may rise and fall while it is kept, and then while it is changed. */
export const ENDS = 4;

/** Intervals for every row, under any set of up to `size` rows. */
export interface Rung {
  readonly size: number;
  readonly ends: Float64Array;
}

/** The most that a logit can move at some price, if k rows are changed and if k − 1 are. */
export interface Reach {
  readonly all: number;
  readonly fewer: number;
  /** What it is before any row's gain is added. */
  readonly base: number;
  /** The kth largest gain. It is a good start for the next time. */
  readonly bar: number;
}

/** The kernel's table has this many entries for a row. */
const ENTRIES = 15;

/** What the errors in a row's terms are proportional to: its push, its cost, and its share of δθᵀHδθ. */
function magnitudes({ logit, curvature }: RowTerms, rise: number, fall: number, weight: number, pull: number) {
  const end = Math.max(rise, fall);
  const shift = Math.max(logistic.probabilityShift(logit, rise), -logistic.probabilityShift(logit, -fall));
  const push = curvature * end + weight * shift + pull;
  return [push, end * push, end * (curvature * end + pull)];
}

/** A rung as the kernel reads it. */
export interface Table {
  readonly table: Float32Array;
  /** What rounding and the remaining gradient can add: for a length, a residual and a price of 1. */
  readonly slack: Record<"length" | "residual" | "price", number>;
}

export function tableOf(optimum: Optimum, frame: Frame, scope: Scope, { size, ends }: Rung): Table {
  const rows = frame.logits.length;
  const table = new Float32Array(ENTRIES * padded(rows));
  const { lengths } = rowMeasures(optimum, frame);
  // Sums over the kept rows, and the most for one changed row.
  const [kept, changed] = [new Float64Array(3), new Float64Array(3)];
  for (let row = 0; row < rows; row++) {
    const terms = rowTermsOf(optimum, frame.logits, scope.action, row);
    if (terms.weight === 0) continue;
    const [rise, fall, changedRise, changedFall] = ends.subarray(ENDS * row, ENDS * (row + 1));
    const [entries, scales] = [keptEntries(terms, rise, fall), [lengths[row], 1, 1]];
    for (const [at, each] of magnitudes(terms, rise, fall, terms.weight, 0).entries()) kept[at] += scales[at] * each;
    if (scope.allowed[row]) {
      entries.push(...changedEntries(terms, changedRise, changedFall));
      const sizes = magnitudes(terms, changedRise, changedFall, terms.changedWeight, Math.abs(terms.pull));
      for (const [at, each] of sizes.entries()) changed[at] = Math.max(changed[at], scales[at] * each);
    }
    const first = ENTRIES * (row - (row % 4)) + (row % 4);
    for (const [at, entry] of entries.entries()) table[first + 4 * at] = entry;
  }
  const [pushes, costs, squares] = kept.map((sum, at) => sum + size * changed[at]);
  const { gradient, rounding } = frame;
  const distance = Math.sqrt(squares) + gradient;
  const slack = {
    length: 1.01 * (gradient + rounding * (pushes + distance)) + 1e-20,
    residual: 1.01 * distance,
    price: 1.01 * (gradient * distance + rounding * costs) + 1e-20,
  };
  return { table, slack };
}

export class Pushes {
  /** What changing each row would add, at the last price. */
  readonly influences: Vector;
  private readonly table: Vector;
  private readonly list: Vector;
  private readonly kernels: Record<"rowTerms" | "gainsOver", Kernel>;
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
    this.kernels = { rowTerms: vectors.arena.kernel("rowTerms"), gainsOver: vectors.arena.kernel("gainsOver") };
    this.slack = slack;
  }

  /** The term of the row `apart` is left out, and its shift must be 0. */
  reach(heading: Heading, k: number, price: number, lastBar: number, apart?: number): Reach {
    const { influences, list, kernels, slack } = this;
    const kept = kernels.rowTerms(
      influences.bytes,
      influences.at,
      heading.shifts.at,
      this.table.at,
      heading.sign,
      price,
      heading.blur,
    );
    if (apart !== undefined) influences.values[apart] = 0;
    let [count, floor] = [0, 0.85 * lastBar];
    for (let step = 0; ; step++, floor = step < 6 ? floor / 2 : 0) {
      count = kernels.gainsOver(influences.bytes, influences.at, list.at, floor);
      if (count >= k || !(floor > 0)) break;
    }
    const values = list.values as Float64Array;
    if (count >= k) selectHighest(values, count, k);
    const base =
      this.summing * kept + heading.length * slack.length + heading.residual * slack.residual + price * slack.price;
    let fewer = base;
    for (let at = 0; at < Math.min(count, k - 1); at++) fewer += values[at];
    const bar = count >= k ? values[k - 1] : 0;
    return { all: fewer + bar, fewer, base, bar };
  }
}

/** For a heading: the price, the factor to try on it next, and the bar. */
export const TUNING = 3;

/** The first price is of the order of the shifts of the rows that matter. */
export function firstTuning({ all, base, bar }: Reach, k: number, ceiling = Number.POSITIVE_INFINITY): number[] {
  return [Math.fround(0.4 * Math.min(bar || (all - base) / k || base, ceiling) + 1e-20), 1 / 1.6, bar];
}

/** Any price gives a true bound, so it is improved a few tries at a time, and `tuning` carries that on. */
export function improvePrice(
  tuning: Float64Array,
  tries: number,
  scoreAt: (price: number, bar: number) => { score: number; bar: number },
): void {
  let [price, factor] = tuning;
  let best = scoreAt(price, tuning[2]);
  for (let attempt = 0; attempt < tries; attempt++) {
    const [next, step] = [Math.fround(price * factor), Math.abs(Math.log(factor))];
    const tried = scoreAt(next, best.bar);
    // Too high a price is what leaves a changed row with no end.
    const isBetter = tried.score < best.score || (factor < 1 && best.score === Number.POSITIVE_INFINITY);
    if (isBetter) [best, price, factor] = [tried, next, factor ** (step < 1 ? 1.3 : 1)];
    else factor **= step > 0.08 ? -0.6 : -1;
  }
  tuning.set([price, factor, best.bar]);
}
