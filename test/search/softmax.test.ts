import { describe, expect, test } from "vitest";
import { explain, whatIf } from "../../src/index.js";
import { dense, modelOf, sparse } from "../reference.js";
import {
  changed,
  changesOf,
  probabilitiesAt,
  randomClasses,
  softmaxFit,
  someSetFlips,
  winnerOf,
} from "../softmax-reference.js";

const MORE = Number(process.env.FLIPSET_SEEDS ?? 0);

function expectProbabilities(prediction, expected) {
  expected.forEach((probability, label) => {
    expect(Math.abs(prediction.probabilities[label] - probability)).toBeLessThan(1e-6);
  });
}

/** Retrains with plain loops, and expects the record's flip. */
function expectTrueFlip(record, data, query, options = {}) {
  expect(record.status).toBe("flipped");
  const after = probabilitiesAt(softmaxFit(changed(data, changesOf(record)), options), query);
  expectProbabilities(record.after, after);
  expect(record.after.label).toBe(String(winnerOf(after)));
  expect(record.after.label).not.toBe(record.before.label);
  expect(record.after.label).toBe(record.settings.target ?? record.after.label);
  const [first, second] = after.toSorted((a, b) => b - a);
  expect(first - second).toBeGreaterThan(record.settings.margin);
}

describe.each([dense, sparse])("%o", (layout) => {
  test.each([
    [3, {}],
    [4, { l2: 0.01 }],
    [5, { penalizeIntercept: true }],
    [19, { classWeight: "balanced" }],
  ])("%i classes under %o: fit, search and what-if agree with plain loops", async (classes, options) => {
    const data = randomClasses(classes, 70, 3, classes, { zeros: 0.3 });
    data.weights = data.y.map(() => 0.5 + data.random.uniform());
    const model = await modelOf(data, { layout, ...options });
    const reference = { ...options, classWeights: model.summary.settings.classWeights };
    const query = data.draw();
    for (const action of ["remove", "relabel"]) {
      const record = await explain(model, query, { action, rebuildFeatures: false });
      expectProbabilities(record.before, probabilitiesAt(softmaxFit(data, reference), query));
      expect(record.settings.positive).toBe(record.before.label);
      expectTrueFlip(record, data, query, reference);
      const ids = record.ids.map((id, at) => (record.changes ? `${id}=${record.changes[at].to}` : id));
      expectTrueFlip(await whatIf(model, query, { [action]: ids, rebuildFeatures: false }), data, query, reference);
    }
  });

  test("a target, a margin, groups and constraints all hold", async () => {
    const data = randomClasses(8, 90, 3, 4, { zeros: 0.2 });
    data.groups = data.y.map((_, row) => row % 45);
    const [model, query] = [await modelOf(data, { layout }), data.draw()];
    const { before, ids } = await explain(model, query);
    const [last] = Object.entries(before.probabilities).sort((a, b) => a[1] - b[1])[0];
    for (const action of ["remove", "relabel"]) {
      for (const options of [{ target: last }, { margin: 0.1 }, { target: last, margin: 0.1 }, { groupBy: "group" }])
        expectTrueFlip(await explain(model, query, { action, ...options }), data, query);
      const record = await explain(model, query, { action, protect: ids });
      expectTrueFlip(record, data, query);
      expect(record.ids.filter((id) => ids.includes(id))).toEqual([]);
    }
    expect((await whatIf(model, query, { remove: ids, target: last })).reason).toMatch(/not to the target/);
    expect(await explain(model, query, { target: before.label })).toMatchObject({ status: "impossible", k: null });
  });
});

test("at least 98% of sets have the enumerated minimum size, and no bound passes it", async () => {
  // A set of k is checked against every set of k − 1 or fewer, so larger ones are left to a long run.
  const largest = { remove: MORE ? 5 : 3, relabel: MORE ? 3 : 2 };
  const tally = { checked: 0, larger: [], sizes: [] };
  for (let seed = 1; seed <= (MORE || 32); seed++) {
    const data = randomClasses(seed, 20, 1 + (seed % 3), 3 + (seed % 2));
    const [query, l2] = [data.draw(), [1, 0.1, 3][seed % 3]];
    const model = await modelOf(data, { layout: seed & 2 ? dense : sparse, l2 });
    const first = winnerOf(probabilitiesAt(softmaxFit(data, { l2 }), query));
    const target =
      seed & 4 ? (first + 1 + Math.floor(data.random.uniform() * (data.classes - 1))) % data.classes : undefined;
    const action = seed & 8 ? "relabel" : "remove";
    const record = await explain(model, query, { action, target });
    const k = record.k ?? Number.POSITIVE_INFINITY;
    if (record.k) expectTrueFlip(record, data, query, { l2 });
    const sizes = Array.from({ length: Math.min(k, largest[action]) - 1 }, (_, at) => at + 1);
    const smaller = sizes.find((size) => someSetFlips(data, query, size, { action, target, l2 }));
    expect(record.lowerBound).toBeLessThanOrEqual(smaller ?? k);
    if (smaller) tally.larger.push({ seed, action, target, k, smaller });
    if (smaller || k <= largest[action]) tally.checked++;
    tally.sizes.push(k);
  }
  if (MORE) console.log(tally.checked, "checked; larger than the minimum:", tally.larger);
  expect(tally.sizes).toEqual(expect.arrayContaining([1, 2, 3]));
  expect(tally.larger.length).toBeLessThanOrEqual(0.02 * tally.checked);
}, 0);
