import { expect, test } from "vitest";
import { doublingBins, quantileBands } from "../../../paper/report/figures.js";
import { quantile, spearman } from "../../../paper/report/statistics.js";

test("Spearman's correlation has the known values, with ties too", () => {
  expect(spearman([1, 2, 3, 4], [1, 10, 100, 1000])).toBe(1);
  expect(spearman([1, 2, 3, 4], [9, 5, 2, 1])).toBe(-1);
  // 1 − 6 × 4 / (5 × 24)
  expect(spearman([1, 2, 3, 4, 5], [2, 1, 4, 3, 5])).toBeCloseTo(0.8, 12);
  // From scipy.stats.spearmanr.
  expect(spearman([1, 2, 3, 4, 5], [5, 6, 7, 8, 7])).toBeCloseTo(0.8207826816681233, 12);
  expect(spearman([3, 1, 3, 2, 3, 1], [10, 2, 7, 7, 1, 2])).toBeCloseTo(0.3178208630818641, 12);
});

test("a correlation with a constant, or of no rows, is undefined", () => {
  expect([spearman([1, 2], [3, 3]), spearman([1], [1]), spearman([], [])]).toEqual([null, null, null]);
});

test("quantiles interpolate", () => {
  expect([0, 0.25, 0.5, 1].map((share) => quantile([1, 2, 4, 10], share))).toEqual([1, 1.75, 3, 10]);
});

test("the figures' bins and bands hold every row", () => {
  expect(doublingBins([1, 2, 3, 4, 7, 16]).map(({ from, count }) => [from, count])).toEqual([
    [1, 1],
    [2, 2],
    [4, 2],
    [16, 1],
  ]);
  const rows = [
    [0.5, 90],
    [0.01, 1],
    [0.03, 5],
    [0.46, 10],
  ].map(([confidence, k]) => ({ confidence, k, flipped: true, positive: true, passes: 1 }));
  expect(quantileBands(rows)).toEqual([
    { confidence: 0.02, least: 1, lower: 2, median: 3, upper: 4, most: 5 },
    { confidence: 0.48, least: 10, lower: 30, median: 50, upper: 70, most: 90 },
  ]);
});
