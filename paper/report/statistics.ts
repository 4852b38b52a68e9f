import type { RankMethod } from "#src/influence/attribution.js";
import type { AttributionResult } from "../attribution.js";
import type { RowResult } from "./load.js";

export function mean(values: readonly number[]): number | null {
  return values.length === 0 ? null : values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Of values in rising order, interpolated as NumPy does. */
export function quantile(sorted: readonly number[], share: number): number {
  const position = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (position % 1) * (above - below);
}

/** Equal values share the mean of their ranks. The ranks are centred on 0. */
function centredRanks(values: readonly number[]): number[] {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const ranks = new Array<number>(values.length);
  for (let start = 0, end = 1; start < order.length; start = end++) {
    while (end < order.length && values[order[end]] === values[order[start]]) end++;
    for (let at = start; at < end; at++) ranks[order[at]] = (start + end - order.length) / 2;
  }
  return ranks;
}

/** Spearman's rank correlation. Null if either side never varies. */
export function spearman(xs: readonly number[], ys: readonly number[]): number | null {
  const [a, b] = [centredRanks(xs), centredRanks(ys)];
  const dot = (left: number[], right: number[]) => left.reduce((sum, value, at) => sum + value * right[at], 0);
  const spread = Math.sqrt(dot(a, a) * dot(b, b));
  return spread === 0 ? null : dot(a, b) / spread;
}

type Rows = readonly RowResult[];

export const sizesOf = (rows: Rows) => rows.flatMap(({ k }) => k ?? []);
export const flipsOf = (rows: Rows) => rows.filter(({ flipped }) => flipped);
export const shareFound = (rows: Rows) => sizesOf(rows).length / rows.length;
export const shareFlipped = (rows: Rows) => flipsOf(rows).length / rows.length;

/** The paper's way: over every set found, confirmed or not. */
export const meanK = (rows: Rows) => mean(sizesOf(rows));

/** Each method's rows, cut to those that all of the methods flip. */
export function flippedByAll(methods: readonly Rows[]): Rows[] {
  return methods.map((rows) => rows.filter((_, at) => methods.every((other) => other[at]?.flipped)));
}

/** The first method's mean k over the second's. */
export function sizeRatio(pair: readonly Rows[]): number | null {
  const [first, second] = pair.map(meanK);
  return first && second && first / second;
}

/** How many of the search's sets are larger than a set of another method that flips the same row. */
export function countLarger(search: Rows, others: readonly Rows[]): number {
  const beats = (rival: RowResult | undefined, { k }: RowResult) => rival?.flipped && Number(rival.k) < Number(k);
  return search.filter((row, at) => row.flipped && others.some((other) => beats(other[at], row))).length;
}

/** Of k with confidence, over the confirmed flips. */
export function correlationOf(rows: Rows): number | null {
  const flips = flipsOf(rows);
  const confidences = flips.map(({ confidence }) => confidence);
  return spearman(confidences, sizesOf(flips));
}

/** Figure A.1's line for one method: the mean change at each size. */
export function meanChanges(results: readonly AttributionResult[], method: RankMethod): number[] {
  return results[0].changes[method].map((_, at) => mean(results.map(({ changes }) => changes[method][at])) ?? 0);
}
