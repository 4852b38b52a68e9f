import type { RowResult } from "./load.js";
import { mean, spearman } from "./statistics.js";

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
  return spearman(
    flips.map(({ confidence }) => confidence),
    sizesOf(flips),
  );
}
