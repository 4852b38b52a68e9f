import { describe, expect, test } from "vitest";
import { audit, explain, fit, rank, whatIf } from "../../src/index.js";
import { modelFromBytes, modelToBytes } from "../../src/io/model-file.js";
import { CENTRES, decisionAfter, fitted, points, query, voter } from "../judge/voter.js";
import { mailRows, QUERY } from "../verify/examples.js";

const keysOf = (trainer) => trainer.mock.calls.map(([{ rows, labels }]) => `${rows.map(({ row }) => row)}${labels}`);

describe.each([
  [2, "probabilities"],
  [2, "scores"],
  [3, "probabilities"],
  [3, "scores"],
])("%i classes, with %s", (classes, field) => {
  const rows = points(Object.keys(CENTRES).slice(0, classes));

  test.each([{}, { action: "relabel" }, { groupBy: "site" }, { protect: ["p0", "p6"], margin: 0.1 }])(
    "a set under %j flips the trainer's own model",
    async (options) => {
      const record = await explain(await fitted(rows, voter(field)), query, options);
      expect(record).toMatchObject({ status: "flipped", settings: { trainer: true }, controls: { tried: 5 } });
      expect(record.retrainings).toBeLessThanOrEqual(30);
      expect(record.before.label).toBe(decisionAfter(rows, { rows: [] }, query));
      expect(record.after.label).toBe(decisionAfter(rows, record, query));
      expect(record.after.label).not.toBe(record.before.label);
      expect("probability" in record.after).toBe(field === "probabilities");
      expect(field in record.after).toBe(classes > 2);
      expect(record.ids.filter((id) => options.protect?.includes(id))).toEqual([]);
    },
  );
});

test("no set is trained twice, even when the question is asked again", async () => {
  const trainer = voter();
  const model = await fitted(points(), trainer);
  const record = await explain(model, query);
  expect(await explain(model, query)).toEqual(record);
  expect((await whatIf(model, query, { remove: record.ids })).after).toEqual(record.after);
  // But for all the rows, which fit trains on twice to see whether the answers repeat.
  expect(new Set(keysOf(trainer)).size).toBe(keysOf(trainer).length - 1);
  expect(trainer).toHaveBeenCalledTimes(6 + record.retrainings + 10);
});

test("an audit gives each row what explain gives it alone", async () => {
  const queries = [query, { x: 0.7, y: 0.2 }, { x: 0, y: 0.5 }];
  const ids = [];
  for await (const record of audit(await fitted(points(), voter()), queries)) ids.push(record.ids);
  expect(ids[2]).toEqual((await explain(await fitted(points(), voter()), queries[2])).ids);
});

test("the budget holds, and stopping gives the best set so far", async () => {
  const rows = points();
  const short = await explain(await fitted(rows, voter()), query, { retrainings: 3, controls: 0 });
  expect(short.retrainings).toBeLessThanOrEqual(3);

  const stop = new AbortController();
  let best = null;
  const onRetraining = (progress) => {
    best = progress.best;
    if (best) stop.abort();
  };
  const record = await explain(await fitted(rows, voter()), query, { signal: stop.signal, onRetraining });
  expect(record.ids.toSorted()).toEqual(best.toSorted());
  expect(decisionAfter(rows, record, query)).toBe(record.after.label);
  expect(record.warnings.join()).toMatch(/stopped early/);
});

test("a bound or an impossibility is claimed only when every smaller set was tried", async () => {
  const rows = points();
  const model = await fitted(rows, voter());
  expect((await explain(model, query)).lowerBound).toBe(1);
  const only = ["p1", "p3", "p5"];
  expect(await explain(model, query, { only })).toMatchObject({ status: "impossible", retrainings: 7 });
  expect(await explain(model, query, { only, retrainings: 4 })).toMatchObject({ status: "not-found" });
});

test("the controls tell luck from cause", async () => {
  const fickle = async ({ rows }) => ({
    predict: (cases) => ({ probabilities: cases.map(() => (rows.length === 90 ? 0.6 : 0.4)) }),
  });
  expect((await explain(await fitted(points(), fickle), query)).controls).toEqual({
    tried: 10,
    randomFlips: 10,
    held: 10,
    unchangedFlips: 10,
  });
  expect((await explain(await fitted(points(), voter()), query)).controls.randomFlips).toBe(0);
});

test("a trainer that does not repeat itself is named, and repeats average its seeds", async () => {
  let calls = 0;
  const drifting = async () => {
    const probability = 0.6 + calls++ / 1000;
    return { predict: (cases) => ({ probabilities: cases.map(() => probability) }) };
  };
  expect((await fitted(points(), drifting)).warnings.join()).toMatch(/two different models.*`repeats`/);

  const seeded = async ({ seed }) => ({
    predict: (cases) => ({ probabilities: cases.map(() => [0.9, 0.3, 0.6][seed % 3]) }),
  });
  const model = await fitted(points(), seeded);
  expect((await whatIf(model, query, { repeats: 3 })).before.probability).toBeCloseTo(0.6, 12);
  expect((await whatIf(model, query, { trainer: voter() })).warnings.join()).toMatch(/other answers than when/);
});

test("a trainer's own labels decide, and without them a tie is no flip", async () => {
  const tying =
    (labels) =>
    async ({ rows }) => ({
      predict: (cases) => ({
        probabilities: cases.map(() => (rows.length === 90 ? 0.6 : 0.5)),
        labels: labels && cases.map(() => (rows.length === 90 ? "north" : "east")),
      }),
    });
  expect((await whatIf(await fitted(points(), tying(undefined)), query, { remove: ["p0"] })).status).toBe("unchanged");
  expect((await whatIf(await fitted(points(), tying(true)), query, { remove: ["p0"] })).status).toBe("flipped");
});

test("among many classes a relabelling names its new label", async () => {
  const rows = points(Object.keys(CENTRES));
  const model = await fitted(rows, voter());
  const record = await whatIf(model, query, { relabel: ["p0=west"] });
  expect(record.changes).toMatchObject([{ row: 0, to: "west" }]);
  expect(record.after.probabilities.west).toBeGreaterThan(record.before.probabilities.west);
  await expect(whatIf(model, query, { relabel: ["p0"] })).rejects.toThrow(/ID=LABEL/);
  await expect(whatIf(model, query, { relabel: ["p0=north"] })).rejects.toThrow(/already labelled/);
});

test("the AUC of scores ignores a shift that all of a row's classes share", async () => {
  const shifted = (shift) => async (training) => {
    const { predict } = await voter("scores")(training);
    return {
      predict: (cases) => ({
        scores: predict(cases).scores.map((each, at) => each.map((score) => score + shift * at)),
      }),
    };
  };
  const aucOf = async (shift) => (await fitted(points(Object.keys(CENTRES)), shifted(shift))).summary.metrics.auc;
  expect(await aucOf(10)).toBeCloseTo(await aucOf(0), 3);
});

test("a saved model is format 2, and needs its trainer again", async () => {
  const model = await fitted(points(), voter());
  const loaded = await modelFromBytes(modelToBytes(model), "m");
  expect(loaded.manifest.format).toBe(2);
  expect(loaded.hash).not.toBe((await fit(points(), { ignore: "site" })).hash);
  await expect(explain(loaded, query)).rejects.toThrow(/never runs one/);
  expect(await explain(loaded, query, { trainer: voter() })).toEqual(await explain(model, query));
});

test("what cannot work is refused before any training", async () => {
  const trainer = voter();
  const model = await modelFromBytes(modelToBytes(await fitted(points(), voter())), "m");
  for (const options of [{ prove: true }, { method: "greedy" }, { rebuildFeatures: true }, { only: ["nobody"] }]) {
    await expect(explain(model, query, { trainer, ...options })).rejects.toMatchObject({ name: "InputError" });
  }
  await expect(rank(model, query)).rejects.toThrow(/trainer's/);
  await expect(fitted(points(), trainer, { l2: 2 })).rejects.toThrow(/its own settings/);
  await expect(fitted(points(), trainer, { threshold: "f1" })).rejects.toThrow(/must be a number/);
  expect(trainer).not.toHaveBeenCalled();
});

test.each([
  [(cases) => ({ probabilities: cases.map(() => Number.NaN) }), /NaN among the probabilities of case "p0"/],
  [(cases) => ({ probabilities: cases.map(() => [1, 2, 3]) }), /Give 2 numbers/],
  [(cases) => ({ probabilities: cases.map(() => [0.9, 0.9]) }), /add up to 1/],
  [() => ({ scores: [1] }), /a list of 1 as "scores". Give a list of 90/],
  [(cases) => ({ scores: cases.map(() => 1), classes: ["north", "south"] }), /the label "south"/],
  [() => ({}), /neither/],
  [() => JSON.parse("{"), /failed while predicting: .*JSON/],
])("a bad answer is named (%#)", async (predict, message) => {
  await expect(fitted(points(), async () => ({ predict }))).rejects.toMatchObject({
    name: "TrainerError",
    message: expect.stringMatching(message),
  });
});

test.each(["remove", "relabel"])(
  "with rebuilt features, a set to %s flips a model fitted from the start",
  async (action) => {
    const [rows, options] = [mailRows(), { features: "tfidf", classWeight: "balanced" }];
    const record = await explain(await fit(rows, options), QUERY, { rebuildFeatures: true, action });
    expect(record).toMatchObject({ status: "flipped", settings: { rebuildFeatures: true } });
    const other = { spam: "ham", ham: "spam" };
    const changed = rows.flatMap((row) =>
      !record.ids.includes(row.id) ? [row] : action === "remove" ? [] : [{ ...row, label: other[row.label] }],
    );
    const { before } = await whatIf(await fit(changed, options), QUERY);
    expect(before.label).toBe(record.after.label);
    // A retraining is solved to 1e-7 in logits.
    expect(before.probability).toBeCloseTo(record.after.probability, 7);
  },
);
