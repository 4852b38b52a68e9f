import { expect, test } from "vitest";
import { paperSplit } from "../../../paper/download/split.js";
import { range } from "./mirror.js";

// From scikit-learn: the size of the test part, its first rows, and the sum of place × row over the training part.
test.each([
  [2, 1, [1], 0],
  [10, 1, [8], 209],
  [30, 3, [27, 15, 23], 5334],
  [257, 26, [165, 186, 82], 3451113],
  [1024, 103, [525, 357, 444], 219698551],
  [1025, 103, [527, 359, 447], 220780789],
  [10028, 1003, [3315, 9080, 5620], 205807567368],
  [10703, 1071, [2882, 3933, 304], 249876876685],
  [12976, 1298, [6351, 6315, 304], 444430274964],
])("%i rows are split as train_test_split does with seed 42", (rows, testRows, first, checksum) => {
  const split = paperSplit(range(rows));
  expect(split.test.length).toBe(testRows);
  expect(split.test.slice(0, 3)).toEqual(first);
  expect(split.train.reduce((sum, row, at) => sum + (at + 1) * row, 0)).toBe(checksum);
});
