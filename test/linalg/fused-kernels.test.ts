import { expect, test } from "vitest";
import { Arena } from "../../src/linalg/arena.js";
import { enableFusedArithmetic } from "../../src/threads/fused-arithmetic.js";

// Each test file has a process of its own, so the kernels' tests run once more as the command would run them.
enableFusedArithmetic();
await import("./kernels.test.js");

test("the command's dense kernels keep what a separate multiplication would round away", () => {
  const tiny = 2 ** -13;
  expect(new Arena().kernel("probe_f32")(-1, 1 + tiny, 1 - tiny)).toBe(-(tiny ** 2));
});
