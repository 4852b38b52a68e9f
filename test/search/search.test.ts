import { describe, expect, test } from "vitest";
import { explain } from "../../src/index.js";
import hardCases from "../fixtures/hard-cases.json" with { type: "json" };
import { dense, modelOf, randomData, sparse } from "../reference.js";
import { expectTrueFlip } from "./checks.js";

const SEEDS = Array.from({ length: Number(process.env.FLIPSET_SEEDS ?? 2) }, (_, seed) => seed + 1);

describe.each([dense, sparse])("the search on %o features", (layout) => {
  test.each(hardCases)(
    "reaches and proves the minimum of the $name case",
    async ({ groups, query, probability, minimum }) => {
      const rows = groups.flatMap((group) => new Array(group.copies).fill(group));
      const data = { x: rows.map((row) => row.x), y: rows.map((row) => row.label) };
      const record = await explain(await modelOf(data, { layout }), query);
      expect(record.before.probability).toBeCloseTo(probability, 6);
      expect([record.k, record.lowerBound]).toEqual([minimum, minimum]);
      expectTrueFlip(record, data, query);
    },
  );

  const duplicated = (seed) => {
    const data = randomData(seed, 600, 3);
    return { ...data, x: data.x.map((row) => row.map(Math.sign)) };
  };
  const unscaled = (seed) => {
    const data = randomData(seed, 300, 3);
    const stretch = ([a, b, c]) => [a * 1e6, b * 1e-2, 3e3 + 10 * c, a * 50];
    return { ...data, x: data.x.map(stretch), draw: () => stretch(data.draw()) };
  };
  const weighted = (seed) => {
    const data = randomData(seed, 300, 4);
    return { ...data, weights: data.y.map(() => Math.floor(4 * data.random.uniform()) * 1e3) };
  };
  const STRESSES = {
    "1% positives": [(seed) => randomData(seed, 1000, 5, { offset: -5.5 }), {}],
    "separable rows at l2 = 1e-4": [(seed) => randomData(seed, 300, 4, { spread: 1e6 }), { l2: 1e-4 }],
    "a threshold of 0.02": [(seed) => randomData(seed, 400, 5), { threshold: 0.02 }],
    "a threshold of 0.98": [(seed) => randomData(seed, 400, 5), { threshold: 0.98 }],
    "heavy duplicates": [duplicated, {}],
    "unscaled and collinear columns": [unscaled, {}],
    "more columns than rows": [(seed) => randomData(seed, 40, 60, { zeros: 0.7 }), { l2: 0.1 }],
    "large and zero weights": [weighted, { l2: 100 }],
  };
  test.each(Object.keys(STRESSES))("flips with %s, and loses to neither of the paper's methods", async (name) => {
    const [make, options] = STRESSES[name];
    for (const data of SEEDS.map(make)) {
      const model = await modelOf(data, { layout, ...options });
      for (const query of [data.draw(), data.draw(), data.draw().fill(0)]) {
        const record = await explain(model, query);
        expectTrueFlip(record, data, query, options);
        for (const method of ["greedy", "iterative"] as const) {
          const paper = await explain(model, query, { method });
          if (paper.status === "flipped") expect(record.k).toBeLessThanOrEqual(paper.k);
        }
      }
    }
  });

  test("a prediction that cannot be flipped ends after few rounds", async () => {
    // With no features and a stiff, penalised intercept, no removal can reach the threshold.
    const data = { x: new Array(2000).fill([0]), y: Array.from({ length: 2000 }, (_, row) => row % 2) };
    const model = await modelOf(data, { layout, l2: 1e4, penalizeIntercept: true, threshold: 0.9 });
    const record = await explain(model, [0]);
    expect(record).toMatchObject({ k: null, after: null, rows: [], reason: expect.any(String) });
    expect(["not-found", "impossible"]).toContain(record.status);
    expect(record.iterations).toBeLessThan(40);
  });

  test("swapping the labels mirrors the result", async () => {
    const data = randomData(3, 300, 6);
    const query = data.draw();
    const record = await explain(await modelOf(data, { layout }), query);
    const mirror = await explain(await modelOf({ ...data, y: data.y.map((label) => 1 - label) }, { layout }), query);
    expect(mirror.rows).toEqual(record.rows);
    expect(mirror.after.probability).toBeCloseTo(1 - record.after.probability, 7);
  });

  test("finds far-out twins that hide each other among many rows", async () => {
    const data = randomData(1, 3000, 2, { spread: 0 });
    data.x = data.x.map(([a, b], row) => [a, b, (1 - 2 * data.y[row]) * (row % 50 === 0 ? 0.3 : 0)]);
    data.x.push(...new Array(3).fill([0, 0, 300]));
    data.y.push(1, 1, 1);
    const record = await explain(await modelOf(data, { layout }), [0, 0, 100]);
    expect(record.rows.toSorted()).toEqual([3000, 3001, 3002]);
  });
});

test("a query with a logit past 1000 is flipped", async () => {
  const data = randomData(1, 200, 3);
  const query = data.draw().map((value) => value * 1e5);
  const record = await explain(await modelOf(data), query);
  expect([0, 1]).toContain(record.before.probability);
  expectTrueFlip(record, data, query);
});

test("a prediction exactly on the threshold is negative, and one row flips it", async () => {
  const data = { x: [[1], [1], [-1], [-1]], y: [0, 1, 0, 1] };
  const record = await explain(await modelOf(data), [0]);
  expect(record).toMatchObject({ before: { label: "0", probability: 0.5 }, k: 1 });
  expectTrueFlip(record, data, [0]);
});
