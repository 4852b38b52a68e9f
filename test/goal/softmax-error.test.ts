import { expect, test } from "vitest";
import { closeBound, quickBound, roundedBound } from "../../src/goal/logit-error.js";
import { Arena } from "../../src/linalg/arena.js";
import { runAlone } from "../../src/linalg/lockstep.js";
import { BorrowedVectors } from "../../src/linalg/vectors.js";
import { Optimum, pointOf, trainedFit } from "../../src/solver/optimum.js";
import { storeOptimum } from "../../src/solver/stored-optimum.js";
import { dense, modelOf, sparse } from "../reference.js";
import { probabilitiesAt, randomClasses, softmaxFit } from "../softmax-reference.js";

/** Each bound, and the true error of its logits' differences, where the coefficients are off by about `size`. */
async function boundsAt(seed, classes, size) {
  const data = randomClasses(seed, 12 * classes, 1 + (seed % 3), classes, { zeros: 0.3 });
  data.weights = data.y.map(() => 0.5 + data.random.uniform());
  const [layout, options] = [seed & 1 ? dense : sparse, { l2: [1, 0.05, 100][(seed >> 1) % 3] }];
  const { problem } = await modelOf(data, { layout, ...options });
  const [theta, query, width] = [softmaxFit(data, options), data.draw(), data.x[0].length + 1];
  // A wrong intercept is what the penalty cannot hold.
  const noise = data.random.vector(theta.length).map((each, at) => (seed & 8 && (at + 1) % width ? 0 : each));
  const [arena, borrowed] = [new Arena(), new BorrowedVectors()];
  const rough = Float64Array.from(theta, (each, at) => each + size * noise[at]);
  const optimum = new Optimum(arena, storeOptimum(arena, problem, rough));
  const { features } = runAlone(pointOf(optimum, layout([query]), 0, borrowed));
  const truth = probabilitiesAt(theta, query).map(Math.log);
  return [quickBound, roundedBound, closeBound].map((bound) => {
    const { logits, error } = runAlone(bound(optimum, trainedFit(optimum.exact, borrowed), [features]));
    const gaps = logits.map((logit, at) => logit - truth[at]);
    return { error, actual: Math.max(...gaps) - Math.min(...gaps) };
  });
}

test("every bound is finite, and holds, for a softmax model that is short of its optimum", async () => {
  for (let seed = 0; seed < Number(process.env.FLIPSET_SEEDS ?? 16); seed++) {
    const size = [1e-7, 1e-5, 1e-3, 1e-6, 1e-4][seed % 5];
    for (const { error, actual } of await boundsAt(seed, 3 + (seed % 4), size)) {
      expect(error).toBeGreaterThan(actual - 1e-11);
      expect(error).toBeLessThan(1e6 * size);
    }
  }
}, 0);

test("far from the optimum, no bound says that it is near", async () => {
  for (const seed of [3, 4, 8, 9])
    for (const { error, actual } of await boundsAt(seed, 3, 0.3)) expect(error).toBeGreaterThan(actual);
});

test("the quick bound stays of use among many classes", async () => {
  const [{ error, actual }] = await boundsAt(0, 24, 1e-7);
  expect(error / actual).toBeLessThan(1e4);
});
