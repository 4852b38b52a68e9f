import { describe, expect, test } from "vitest";
import { ConvergenceError } from "../../src/base/errors.js";
import { engineOf } from "../../src/judge/solver.js";
import { train } from "../../src/solver/train.js";
import fixture from "../fixtures/retraining.json" with { type: "json" };
import { dense, edited, logitAt, modelOf, randomData, referenceFit, sigmoid, sparse } from "../reference.js";

const SEEDS = [1, 2, 3, 4, 5];

function expectSameLogits(x, actual, expected, tolerance = 1e-9) {
  for (const row of x) {
    const logit = logitAt(expected, row);
    expect(Math.abs(logitAt(actual, row) - logit)).toBeLessThan(tolerance * (1 + Math.abs(logit)));
  }
}

describe.each([dense, sparse])("%o training", (layout) => {
  const trained = ({ x, y, weights = y.map(() => 1) }, { l2 = 1, penalizeIntercept = false } = {}) =>
    train({
      features: layout(x),
      labels: Uint8Array.from(y),
      weights: Float64Array.from(weights),
      classWeights: [1, 1],
      l2,
      penalizeIntercept,
    });

  test.each(fixture.cases)(
    "equals scikit-learn with $options, before and after removing rows",
    async ({ options, before, after }) => {
      const model = await modelOf(fixture, { layout, ...options });
      const [retrained] = await engineOf(model).retrain([{ remove: fixture.removed }], {});
      for (const [row, x] of fixture.x.slice(0, 5).entries()) {
        expect(sigmoid(logitAt(model.coefficients, x))).toBeCloseTo(before[row], 9);
        expect(sigmoid(logitAt(retrained, x))).toBeCloseTo(after[row], 7);
      }
    },
  );

  test.each([1, 1e3, 1e20])("a model large enough for float32 solves is as exact, with a column × %d", (scale) => {
    const { x: drawn, y } = randomData(1, 9000, 14, { zeros: 0.1 });
    const x = drawn.map((row) => row.map((value, column) => Math.fround(column === 0 ? value * scale : value)));
    const theta = trained({ x, y });
    const residuals = x.map((row, at) => sigmoid(logitAt(theta, row)) - y[at]);
    for (let column = 0; column < 14; column++) {
      const slope = x.reduce((sum, row, at) => sum + residuals[at] * row[column], theta[column]);
      expect(Math.abs(slope) / (column === 0 ? scale : 1)).toBeLessThan(1e-8);
    }
  });

  test.each(SEEDS)("weight 0 is deletion, weight 2 a repeat, and swapped labels a mirror (seed %i)", (seed) => {
    const data = randomData(seed, 50, 6, { zeros: 0.4 });
    const { x, y } = data;
    expectSameLogits(x, trained(edited(data, [0])), trained({ x: x.slice(1), y: y.slice(1) }));
    const doubled = { x, y, weights: y.map((_, row) => (row === 3 ? 2 : 1)) };
    expectSameLogits(x, trained(doubled), trained({ x: [...x, x[3]], y: [...y, y[3]] }));
    expectSameLogits(
      x,
      trained({ x, y: y.map((label) => 1 - label) }),
      trained(data).map((value) => -value),
    );
  });

  const reshaped = (seed, change) => {
    const data = randomData(seed, 80, 3);
    return { ...data, x: data.x.map(change) };
  };
  const separable = (seed) => randomData(seed, 80, 3, { spread: 1e6 });
  const HARD = {
    "unscaled columns": [(seed) => reshaped(seed, ([a, b, c]) => [a * 1e6, b * 1e-5, 3e4 + 10 * c]), {}],
    "collinear columns": [(seed) => reshaped(seed, ([a, b]) => [a * 100, a * 100, b, a + b, 1, 0]), { l2: 1e-3 }],
    "more columns than rows": [(seed) => randomData(seed, 12, 60, { zeros: 0.5 }), { l2: 0.01 }],
    "separable rows": [separable, { l2: 1e-6 }],
    "logits past ±1000": [
      (seed) => reshaped(seed, (row, at) => row.map((value) => (at < 4 ? value * 1e4 : value))),
      {},
    ],
    "a penalised intercept": [(seed) => randomData(seed, 40, 2, { offset: 3 }), { l2: 7, penalizeIntercept: true }],
  };
  test.each(Object.keys(HARD))("reaches the optimum with %s", (name) => {
    const [make, options] = HARD[name];
    for (const data of SEEDS.map(make))
      expectSameLogits(data.x, trained(data, options), referenceFit(data, options), 1e-7);
  });

  test("huge copies of one column act as that column alone", () => {
    const data = randomData(1, 200, 2);
    const copies = { ...data, x: data.x.map(([a, b]) => [a * 1e9, a * 1e9, b]) };
    const single = { ...data, x: data.x.map(([a, b]) => [a * 1e9 * Math.SQRT2, b]) };
    const [actual, expected] = [trained(copies), referenceFit(single)];
    for (const row of data.y.keys())
      expect(logitAt(actual, copies.x[row])).toBeCloseTo(logitAt(expected, single.x[row]), 7);
  });

  test("features that overflow are an error, not a result", () => {
    expect(() => trained(reshaped(1, (row) => row.map((value) => value * 1e200)))).toThrow(ConvergenceError);
  });
});

test("dense features too wide to whiten agree with sparse ones", async () => {
  const data = randomData(1, 30, 600, { zeros: 0.8 });
  const [wide, thin] = await Promise.all(
    [dense, sparse].map(async (layout) => engineOf(await modelOf(data, { layout })).retrain([{ relabel: [1, 2] }], {})),
  );
  expectSameLogits(data.x, wide[0], thin[0], 1e-6);
});

test("features past WebAssembly's memory are refused before any of it is taken", () => {
  const features = { ...sparse([[1], [2]]), shape: [2, 10_000_000] as const };
  const problem = {
    features,
    labels: Uint8Array.of(0, 1),
    weights: Float64Array.of(1, 1),
    classWeights: [1, 1],
    l2: 1,
  };
  expect(() => train(problem)).toThrow(/need 5.6 GiB .* allows 4 GiB/);
});
