import { expect, test } from "vitest";
import { percent } from "../../web/lib/words.js";

test.each([
  [0.934, 0.5, "93%"],
  [0.4996, 0.5, "49.96%"],
  [0.2503, 0.25, "25.03%"],
  [0.5, 0.5, "50%"],
  [0.5 + 1e-10, 0.5, "just over 50%"],
  [0.997, 0.5, "99.7%"],
  [0.99999, 0.5, "over 99.9%"],
  [1e-7, 0.5, "under 0.1%"],
  [0.00009, 0.0001, "0.009%"],
])("%d beside a threshold of %d reads %s", (probability, threshold, words) => {
  expect(percent(probability, threshold)).toBe(words);
});
