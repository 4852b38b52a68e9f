import { describe, expect, test, vi } from "vitest";
import { audit, explain, repair, verify, whatIf } from "../../src/index.js";
import { modelFromBytes, modelToBytes } from "../../src/io/model-file.js";
import { rerunsOf } from "../../src/judge/reruns.js";
import { withHashes } from "../../src/model/manifest.js";
import { Model } from "../../src/model/model.js";
import { isTossUp } from "../../src/record/controls.js";
import { randomness } from "../reference.js";
import { CENTRES, fitted, points, query, voter, votes } from "./voter.js";

/** A kernel vote over a random two thirds of the rows. Without a seed, any change to the rows draws others. */
const bagged = (seeded = true) =>
  vi.fn(async ({ rows, labels, classes, seed }) => {
    const random = randomness(1 + (seeded ? seed : rows.reduce((sum, { row }) => (31 * sum + row) % 1e6, 0)));
    const drawn = [...rows.keys()].filter(() => random.normal() < 0.43);
    const [values, theirs] = [drawn.map((at) => rows[at].values), drawn.map((at) => labels[at])];
    return {
      predict: (cases) => ({ probabilities: cases.map((each) => votes(values, theirs, classes, each.values)) }),
    };
  });

/** The share of 60 trainings on seeds of the test's own in which every case has its label, after a record's changes. */
async function shareHolding(rows, record, cases) {
  const to = new Map(record.changes?.map((change) => [change.row, change.to]));
  const kept = [...rows.keys()].filter((row) => to.get(row) || !record.rows.includes(row));
  const classes = [...new Set(rows.map(({ label }) => label))];
  const training = { rows: kept.map((row) => ({ row, values: rows[row] })), classes };
  let held = 0;
  for (let seed = 500; seed < 560; seed++) {
    const model = await bagged()({ ...training, labels: kept.map((row) => to.get(row) ?? rows[row].label), seed });
    const { probabilities } = model.predict(cases.map((values) => ({ values })));
    held += Number(
      cases.every((each, at) => each.holds(classes[probabilities[at].indexOf(Math.max(...probabilities[at]))])),
    );
  }
  return held / 60;
}

const flipShare = (rows, record) =>
  shareHolding(rows, record, [{ ...record.query.values, holds: (label) => label !== record.before.label }]);

async function auditOf(model, queries, options = {}) {
  const records = [];
  for await (const record of audit(model, queries, options)) records.push(record);
  return records;
}

const QUERIES = [query, { x: 0.8, y: 0.3 }, { x: 0.1, y: 0.5 }, { x: 1, y: 0.6 }, { x: 0.4, y: 1 }, { x: 0.5, y: 0.1 }];
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

describe("a trainer's noise is measured", () => {
  test.each([
    ["a kernel vote", voter(), true],
    ["its bagging", bagged(), false],
    ["its bagging with no seed", bagged(false), false],
  ])("%s", async (_, trainer, smooth) => {
    expect((await fitted(points(undefined, 200), trainer)).summary.trainer).toMatchObject({ smooth, repeatable: true });
  });

  test("at first use, if the model file does not say", async () => {
    const model = await fitted(points(undefined, 200), bagged());
    const summary = { ...model.manifest.summary, trainer: { gives: "probabilities", repeatable: true } };
    const old = Model.of(await withHashes({ ...model.manifest, summary }, model.arrays), model.arrays);
    const loaded = await modelFromBytes(modelToBytes(old), "m");
    expect(await explain(loaded, query, { trainer: bagged() })).toEqual(await explain(model, query));
  });
});

test.each([
  [2, "remove"],
  [2, "relabel"],
  [3, "remove"],
])("of %i classes, sets to %s hold on fresh seeds, where those of one seed do not", async (classes, action) => {
  const rows = points(Object.keys(CENTRES).slice(0, classes), 240);
  const model = await fitted(rows, bagged());
  const [held, lucky] = [
    await auditOf(model, QUERIES, { action }),
    await auditOf(model, QUERIES, { action, controls: 0 }),
  ];
  for (const record of held) {
    expect(record).toMatchObject({ status: "flipped", settings: { controls: 10 }, controls: { tried: 10 } });
    expect(record.controls.held).toBeGreaterThanOrEqual(9);
  }
  expect(mean(await Promise.all(held.map((record) => flipShare(rows, record))))).toBeGreaterThan(0.88);
  expect(mean(await Promise.all(lucky.map((record) => flipShare(rows, record))))).toBeLessThan(0.7);
  expect((await verify(model, [...held, ...lucky])).confirmed).toBe(2 * QUERIES.length);
});

test("a set is checked on seeds that its search never used, and a what-if agrees with it", async () => {
  const trainer = bagged();
  const model = await fitted(points(undefined, 200), trainer);
  const record = await explain(model, query);
  const seeds = trainer.mock.calls.map(([{ seed }]) => seed);
  for (const { seed } of rerunsOf(model.problem, { remove: record.rows }, 10))
    expect(seeds.filter((each) => each === seed)).toHaveLength(1);
  expect(record.controls.randomFlips).toBeTypeOf("number");

  const again = await whatIf(await fitted(points(undefined, 200), bagged()), query, {
    remove: record.ids.toReversed(),
  });
  expect(again).toMatchObject({ status: "flipped", controls: { held: record.controls.held } });
});

test("the reruns that stored records rest on never change", async () => {
  const { problem } = await fitted(points(undefined, 200), voter());
  const reruns = rerunsOf(problem, { remove: [7, 3], relabel: [5] }, 2);
  expect(reruns.map(({ seed, edit }) => `${seed}: ${edit.remove}`).join("; ")).toMatchInlineSnapshot(
    `"1229501501: 7,3,173,176; 1338256003: 7,3,79,111"`,
  );
});

describe("where only the user's own seed flips", () => {
  const trainer = async ({ rows, seed }) => {
    const probability = seed === 0 && rows.length < 90 ? 0.4 : 0.6 + (seed % 7) / 100;
    return { predict: (cases) => ({ probabilities: cases.map(() => probability) }) };
  };

  test("nothing is called a flip, unless the question is about that seed", async () => {
    const model = await fitted(points(), trainer);
    const tried = await whatIf(model, query, { remove: ["p0"] });
    expect(tried).toMatchObject({ status: "unstable", controls: { tried: 10, held: 0, unchangedFlips: 0 } });
    const found = await explain(model, query);
    expect(found).toMatchObject({ status: "unstable", controls: { held: 0 }, after: { label: "east" } });
    const repaired = await repair(model, [{ ...query, label: "east" }], { prefer: "fewest", action: "remove" });
    expect(repaired.status).toBe("unstable");
    expect((await verify(model, [tried, found, repaired])).confirmed).toBe(3);
    expect((await whatIf(model, query, { remove: ["p0"], controls: 0 })).status).toBe("flipped");
  });

  test("verify refutes a record that says otherwise", async () => {
    const model = await fitted(points(), trainer);
    const record = await whatIf(model, query, { remove: ["p0"] });
    const forgeries = [
      { ...record, status: "flipped" },
      { ...record, status: "flipped", controls: { ...record.controls, held: 10 } },
      { ...record, controls: { ...record.controls, unchangedFlips: 4 } },
    ];
    const { records } = await verify(model, forgeries);
    expect(records.map(({ differences }) => differences[0].field)).toEqual([
      "status",
      "controls.held",
      "controls.unchangedFlips",
    ]);
  });
});

test("a decision that reruns often make otherwise is a toss-up", async () => {
  const model = await fitted(points(undefined, 200), bagged());
  const line = Array.from({ length: 21 }, (_, at) => ({ x: at / 20, y: 1 - at / 20 }));
  const records = await auditOf(model, line, { retrainings: 1 });
  expect(records.some(isTossUp)).toBe(true);
  expect([records[0], records[20]].some(isTossUp)).toBe(false);
});

test("a search that is stopped before its reruns gives an unstable set", async () => {
  const stop = new AbortController();
  const onRetraining = ({ best }) => best && stop.abort();
  const model = await fitted(points(undefined, 200), bagged());
  const record = await explain(model, query, { signal: stop.signal, onRetraining });
  expect(record).toMatchObject({ status: "unstable", controls: { tried: 0 } });
  expect((await verify(model, record)).confirmed).toBe(1);
});

test.each(["fewest", "doubtful"])(
  "a repair that prefers the %s rows holds for all its cases at once",
  async (prefer) => {
    const rows = points(undefined, 240);
    const cases = [
      { x: 0.3, y: 0.6, label: "east" },
      { x: 0.7, y: 1.1, label: "east" },
      { x: -0.6, y: 1.2, label: "north" },
    ];
    const model = await fitted(rows, bagged());
    const record = await repair(model, cases, { prefer });
    expect(record).toMatchObject({ status: "flipped", controls: { tried: 10 } });
    const wanted = cases.map((each) => ({ ...each, holds: (label) => label === each.label }));
    expect(await shareHolding(rows, record, wanted)).toBeGreaterThan(0.8);
    expect((await verify(model, record)).confirmed).toBe(1);
    expect(
      (await verify(model, { ...record, controls: { ...record.controls, held: 19 - record.controls.held } })).refuted,
    ).toBe(1);
  },
);

test("trainings run side by side only when asked, and give the same records", async () => {
  const counting = () => {
    const [inner, open] = [bagged(), new Set()];
    const trainer = async (training) => {
      expect(open.has(training.name)).toBe(false);
      trainer.most = Math.max(trainer.most, open.add(training.name).size);
      await new Promise((resolve) => setImmediate(resolve));
      open.delete(training.name);
      return inner(training);
    };
    return Object.assign(trainer, { most: 0 });
  };
  const [one, three] = [counting(), counting()];
  const alone = await auditOf(await fitted(points(undefined, 200), one), QUERIES);
  expect(await auditOf(await fitted(points(undefined, 200), three), QUERIES, { jobs: 3 })).toEqual(alone);
  expect([one.most, three.most]).toEqual([1, 3]);
});
