import { describe, expect, test, vi } from "vitest";
import { audit, explain, fit, repair, verify, whatIf } from "../../src/index.js";
import { trainAfresh } from "../../src/solver/afresh.js";
import { randomness } from "../reference.js";

vi.mock("../../src/solver/afresh.js", { spy: true });

/** Short texts over a skewed vocabulary, so that many words are in a row or two, and a number that is often missing. */
function rowsOf(count, classes, seed = 1) {
  const { uniform } = randomness(seed);
  return Array.from({ length: count }, (_, row) => {
    const label = row < classes ? row : Math.floor(classes * uniform() ** 1.5);
    const word = () => `w${Math.floor(90 * uniform() ** 2) + (uniform() < 0.4 ? 7 * label : 0)}`;
    const text = Array.from({ length: 3 + Math.floor(6 * uniform()) }, word).join(" ");
    const age = uniform() < 0.2 ? "" : 30 + 6 * label + 25 * uniform();
    const debt = Math.exp(5 * uniform() - label / 2);
    return { id: `r${row}`, text, age, debt, town: `t${Math.floor(9 * uniform() ** 3)}`, label: `c${label}` };
  });
}

const TABLE = { features: "table", ignore: "text" };
const PIPELINES = {
  "TF-IDF": { features: "tfidf" },
  "a least number of rows": { minDf: 3 },
  "a least share of rows": { features: "tfidf", minDf: 0.0255 },
  "the commonest terms": { features: "tfidf", maxFeatures: 30 },
  "a table with missing cells": TABLE,
  "a table with a text and a held intercept": { features: "table", maxFeatures: 25, penalizeIntercept: true },
  "balanced weights": { classWeight: "balanced" },
  "balanced, weighted TF-IDF": { features: "tfidf", classWeight: "balanced", weight: "debt", l2: 5 },
};

/** What the same `fit` on the edited rows says of a case. */
async function secondFit(rows, options, { ids, changes = [] }, query) {
  const labels = new Map(changes.filter(({ to }) => to !== null).map(({ row, to }) => [row, to]));
  const edited = rows.flatMap((row, at) =>
    labels.has(at) ? { ...row, label: labels.get(at) } : ids.includes(row.id) ? [] : row,
  );
  const model = await fit(edited, options);
  const { before } = await whatIf(model, query);
  model.dispose();
  return before;
}

function expectSame(after, second) {
  expect(after.label).toBe(second.label);
  for (const [label, probability] of Object.entries(second.probabilities ?? {}))
    expect(after.probabilities[label]).toBeCloseTo(probability, 6);
  if (!second.probabilities) expect(after.probability).toBeCloseTo(second.probability, 6);
}

describe.each([2, 4])("of %i classes", (classes) => {
  const [rows, queries] = [rowsOf(120, classes), rowsOf(2, classes, 2)];

  test.each(Object.entries(PIPELINES))("flips and what-ifs under %s are those of a second fit", async (_, options) => {
    const model = await fit(rows, options);
    const records = [];
    for (const action of options.classWeight ? ["remove", "relabel"] : ["remove"]) {
      for await (const record of audit(model, queries, { action })) {
        expect(record).toMatchObject({ status: "flipped", lowerBound: 1, settings: { rebuildFeatures: true } });
        expectSame(record.after, await secondFit(rows, options, record, queries[records.length % queries.length]));
        records.push(record);
      }
    }
    const remove = rows.slice(10, 40).map(({ id }) => id);
    const asked = await whatIf(model, queries[0], {
      remove,
      relabel: [classes > 2 ? "r0=c1" : "r0"],
    });
    expectSame(asked.after, await secondFit(rows, options, asked, queries[0]));
    expect(await verify(model, [records[0], asked])).toMatchObject({ confirmed: 2 });
    model.dispose();
  });
});

const [ROWS, QUERIES] = [rowsOf(120, 2), rowsOf(8, 2, 3)];

test.each([1e4, 1e30])("removing an outlier of %d gives the other rows their scale back", async (debt) => {
  const rows = ROWS.with(5, { ...ROWS[5], debt });
  const record = await whatIf(await fit(rows, TABLE), QUERIES[0], { remove: ["r5"], test: QUERIES, evidence: true });
  const second = await secondFit(rows, TABLE, record, QUERIES[0]);
  expectSame(record.after, second);
  expect(record.evidence[0].effect).toBeCloseTo(second.probability - record.before.probability, 6);
});

test("a missing cell follows the new mean, also once no training row misses it", async () => {
  const query = { ...QUERIES[0], age: "", debt: "" };
  const remove = ROWS.filter(({ age }) => age === "").map(({ id }) => id);
  const record = await whatIf(await fit(ROWS, TABLE), query, { remove });
  expectSame(record.after, await secondFit(ROWS, TABLE, record, query));
});

test("no set takes the only cells that keep a column from being read as numbers", async () => {
  const rows = ROWS.map((row, at) => ({ ...row, children: at === 0 ? "3+" : String(at % 3) }));
  const [model, query] = [await fit(rows, { ...TABLE, l2: 0.05 }), { ...rows[0], id: "q" }];
  expect((await explain(model, query, { rebuildFeatures: false })).ids).toContain("r0");
  const record = await explain(model, query);
  expect(record.ids).not.toContain("r0");
  expectSame(record.after, await secondFit(rows, { ...TABLE, l2: 0.05 }, record, query));
  await expect(whatIf(model, query, { remove: ["r0"] })).rejects.toThrow(/second fit.*"children".*"r0"/);
});

test("a flip also passes the threshold that a second fit tunes", async () => {
  const options = { ...TABLE, threshold: "f1" };
  const model = await fit(ROWS, options);
  for (const query of QUERIES) {
    const record = await explain(model, query);
    expect(record.status).toBe("flipped");
    expectSame(record.after, await secondFit(ROWS, options, record, query));
  }
});

test("a repair survives a second fit", async () => {
  const options = PIPELINES["balanced, weighted TF-IDF"];
  const record = await repair(await fit(ROWS, options), QUERIES, { action: "remove", prefer: "fewest" });
  expect(record.status).toBe("flipped");
  for (const query of QUERIES) expect((await secondFit(ROWS, options, record, query)).label).toBe(query.label);
});

test("threads, groups and alternatives ask the same question", async () => {
  const options = PIPELINES["the commonest terms"];
  const model = await fit(ROWS, options);
  const run = async (jobs) => {
    const records = [];
    for await (const record of audit(model, QUERIES, { jobs })) records.push(record);
    return records;
  };
  expect(await run(2)).toEqual(await run(1));
  const record = await explain(model, QUERIES[0], { groupBy: "id", alternatives: 1, protect: ["r3"] });
  for (const each of [record, ...record.alternatives])
    expectSame(each.after, await secondFit(ROWS, options, each, QUERIES[0]));
});

test("proofs and the paper's methods ask about frozen features, and their records say so", async () => {
  const model = await fit(ROWS, { features: "tfidf" });
  for (const options of [{ rebuildFeatures: false }, { prove: true, maxK: 1 }, { method: "greedy" }]) {
    const record = await explain(model, QUERIES[0], options);
    expect(record.settings).not.toHaveProperty("rebuildFeatures");
    expect(await verify(model, record, { prove: true })).toMatchObject({ confirmed: 1 });
  }
  await expect(explain(model, QUERIES[0], { prove: true, rebuildFeatures: true })).rejects.toThrow(/frozen/);
});

test("a model with nothing frozen gives the same record either way", async () => {
  const model = await fit(ROWS);
  expect(await explain(model, QUERIES[0])).toEqual(await explain(model, QUERIES[0], { rebuildFeatures: false }));
});

test("on a large model, a set that is too close to call is passed over without training from zero", async () => {
  const model = await fit(rowsOf(6000, 2), { minDf: 3 });
  trainAfresh.mockClear();
  for (const { text } of rowsOf(6, 2, 5)) {
    const first = await explain(model, text, { jobs: 1 });
    // The same set now ends right on the line.
    const margin = Math.abs(first.after.probability - 0.5) - 1e-7;
    const second = await explain(model, text, { jobs: 1, margin });
    expect(second.status).toBe("flipped");
    expect(Math.abs(second.after.probability - 0.5)).toBeGreaterThan(margin + 2e-7);
  }
  expect(trainAfresh).not.toHaveBeenCalled();
});
