import { describe, expect, test } from "vitest";
import { fit, shift, verify } from "../../src/index.js";
import { judgeOf } from "../../src/judge/choose.js";
import { prepareQueries } from "../../src/query/queries.js";
import { points, voter, votes } from "../judge/voter.js";
import { dense, randomness } from "../reference.js";
import { applicants, CLASSIFIER, heldOut, on, REGRESSION, training } from "./applicants.js";

const [classifier, regression] = [await fit(training, CLASSIFIER), await fit(training, REGRESSION)];
const mean = (values) => values.reduce((sum, value) => sum + Number(value), 0) / values.length;

function edited(rows, record, label = "label") {
  const to = new Map(record.changes?.map((change) => [change.row, change.to]));
  return rows.flatMap((row, at) =>
    to.has(at) ? { ...row, [label]: to.get(at) } : record.rows.includes(at) ? [] : row,
  );
}

/** What a second `fit` on these training rows says of some others. */
async function refit(rows, options, cases = on) {
  const model = await fit(rows, options);
  const [outcomes] = await judgeOf(model).retrain([{ edit: {}, queries: [await prepareQueries(model, cases)] }], {});
  return (outcomes ?? []).map((outcome, at) => ({ ...outcome, decided: model.classes[outcome.label], row: cases[at] }));
}

const gapOf = (said, figure = ({ decided }) => decided === "yes") =>
  mean(said.filter(({ row }) => row.sex === "m").map(figure)) -
  mean(said.filter(({ row }) => row.sex !== "m").map(figure));

describe("a second fit on the edited rows gives the record's figures, past the line", () => {
  test.each([
    ["remove", {}],
    ["relabel", {}],
    ["remove", { classWeight: "balanced" }],
  ])("a gap: %s %o", async (action, settings) => {
    const options = { ...CLASSIFIER, ...settings };
    const model = await fit(training, options);
    const record = await shift(model, { gap: "sex=m", on, to: 0.05, action, test: heldOut });
    const { before, after, test } = record.statistic;
    expect(before).toBeCloseTo(gapOf(await refit(training, options)), 12);
    expect(after).toBeCloseTo(gapOf(await refit(edited(training, record), options)), 12);
    expect(after).toBeLessThan(0.05);
    const tested = await refit(edited(training, record), options, heldOut);
    expect(test.after).toBeCloseTo(gapOf(tested), 12);
    expect(test.accuracy.after).toBeCloseTo(mean(tested.map(({ decided, row }) => decided === row.label)), 12);
    expect(record.common).toContainEqual(expect.objectContaining({ column: "branch", value: "b0" }));
    expect(await verify(model, record, { on, test: heldOut })).toMatchObject({ confirmed: 1 });
  });

  test("a gap passes under the threshold that is tuned again, too", async () => {
    const options = { ...CLASSIFIER, threshold: "f1" };
    const model = await fit(training, options);
    const record = await shift(model, { gap: "sex=m", on, to: 0.05, test: heldOut });
    const [{ statistic }, rows] = [record, edited(training, record)];
    expect(statistic.threshold).toEqual({ before: model.threshold, after: (await fit(rows, options)).threshold });
    expect(statistic.threshold.after).not.toBe(model.threshold);
    expect(statistic.after).toBeCloseTo(gapOf(await refit(rows, options)), 12);
    expect(statistic.test.after).toBeCloseTo(gapOf(await refit(rows, options, heldOut)), 12);
    expect(gapOf(await refit(rows, { ...options, threshold: model.threshold }))).toBeLessThan(0.05);
    const forged = { ...record, statistic: { ...statistic, threshold: { before: model.threshold, after: 0.9 } } };
    const { records } = await verify(model, [record, forged], { on, test: heldOut });
    expect(records.map(({ verdict }) => verdict)).toEqual(["confirmed", "refuted"]);
  });

  test("a gap and a loss on ready-made features", async () => {
    const matrixOf = (rows) => dense(rows.map(({ income, debt, sex }) => [income, debt, Number(sex === "m")]));
    const fitted = (rows) => fit(rows, { label: "label", positive: "yes", matrix: matrixOf(rows) });
    const [model, matrix] = [await fitted(training), matrixOf(on)];
    for (const question of [
      { gap: "sex=m", to: 0.05 },
      { loss: true, to: 0.33 },
    ]) {
      const record = await shift(model, { ...question, on, matrix });
      const again = await shift(await fitted(edited(training, record)), {
        ...question,
        to: 1e-9,
        on,
        matrix,
        timeLimit: 1e-9,
      });
      expect(again.statistic.before).toBeCloseTo(record.statistic.after, 7);
      expect(await verify(model, record, { on, onMatrix: matrix })).toMatchObject({ confirmed: 1 });
      await expect(verify(model, record, { on })).rejects.toThrow(/with .?onMatrix/);
    }
    await expect(shift(model, { loss: true, on, matrix, test: heldOut })).rejects.toThrow(/with .?testMatrix/);
    await expect(shift(model, { coefficient: "0", matrix })).rejects.toThrow(/there are none/);
  });

  test("a negative gap rises, and a target turns it round", async () => {
    const [women, refused] = await Promise.all([
      shift(classifier, { gap: "sex=f", on, to: -0.05 }),
      shift(classifier, { gap: "sex=m", target: "no", on, to: -0.05 }),
    ]);
    for (const record of [women, refused])
      expect(record.statistic.after).toBeCloseTo(-gapOf(await refit(edited(training, record), CLASSIFIER)), 12);
    expect(Math.min(women.statistic.after, refused.statistic.after)).toBeGreaterThan(-0.05);
  });

  test("the log loss, by rows that were spoilt", async () => {
    const lossOf = (said) =>
      mean(said.map(({ probabilities, row }) => -Math.log(probabilities[Number(row.label === "yes")])));
    const to = lossOf(await refit(training, CLASSIFIER)) - 0.03;
    const record = await shift(classifier, { loss: true, on, to });
    expect(record.statistic.after).toBeCloseTo(lossOf(await refit(edited(training, record), CLASSIFIER)), 7);
    expect(record.statistic.after).toBeLessThan(to);
    expect(mean(record.rows.map((row) => training[row].label !== applicants(320, 1)[row].label))).toBeGreaterThan(0.8);
    expect(await verify(classifier, record, { on })).toMatchObject({ confirmed: 1 });
  });

  test.each([1, 0])("a regression's squared error and mean gap, with l2 = %d", async (l2) => {
    const options = { ...REGRESSION, l2 };
    const [model, first] = [await fit(training, options), await refit(training, options)];
    const errorOf = (said) => mean(said.map(({ value, row }) => (value - row.score) ** 2));
    const meanGap = (said) => gapOf(said, ({ value }) => value);
    for (const [question, measure, to] of [
      [{ loss: true }, errorOf, 0.97 * errorOf(first)],
      [{ gap: "sex=m" }, meanGap, meanGap(first) - 1],
    ]) {
      const record = await shift(model, { ...question, on, to, test: heldOut });
      expect(record.statistic.after).toBeCloseTo(measure(await refit(edited(training, record), options)), 6);
      expect(record.statistic.after).toBeLessThan(to);
      const rmse = Math.sqrt(errorOf(await refit(edited(training, record), options, heldOut)));
      expect(record.statistic.test.rmse.after).toBeCloseTo(rmse, 6);
      expect(await verify(model, record, { on, test: heldOut })).toMatchObject({ confirmed: 1 });
    }
  });

  test("a regression's gap in passing its mark", async () => {
    const options = { ...REGRESSION, threshold: 50 };
    const record = await shift(await fit(training, options), { gap: "sex=m", on, to: 0.05 });
    expect(record.statistic.label).toBe("above");
    expect(gapOf(await refit(edited(training, record), options), ({ value }) => value > 50)).toBeLessThan(0.05);
  });

  test("a logistic coefficient, in its column's units", async () => {
    const pair = [1, 0].map((debt) => ({ income: 0, debt, sex: "m" }));
    const record = await shift(classifier, { coefficient: "debt", to: -0.3 });
    const [one, zero] = await refit(edited(training, record), CLASSIFIER, pair);
    expect(record.statistic.after).toBeCloseTo(one.scores[1] - zero.scores[1], 5);
    expect(record.statistic.after).toBeGreaterThan(-0.3);
    expect(await verify(classifier, record)).toMatchObject({ confirmed: 1 });
  });

  test.each(["remove", "relabel"])("of three classes, the share of one: %s", async (action) => {
    const graded = (rows) =>
      rows.map((row) => ({ ...row, label: row.score > 55 ? "high" : row.score > 45 ? "fair" : "low" }));
    const options = { ...CLASSIFIER, positive: undefined };
    const model = await fit(graded(training), options);
    await expect(shift(model, { gap: "sex=m", on: graded(on) })).rejects.toThrow(
      /`target` one of "fair", "high", "low"/,
    );
    const record = await shift(model, { gap: "sex=m", target: "high", on: graded(on), action });
    const said = await refit(edited(graded(training), record), options, graded(on));
    expect(gapOf(said, ({ decided }) => decided === "high") * record.statistic.before).toBeLessThan(0);
    expect(await verify(model, record, { on: graded(on) })).toMatchObject({ confirmed: 1 });
  });
});

test("a loss near its floor is still reached, and one under it is soon given up", async () => {
  const floor = (await refit(on, { ...CLASSIFIER, l2: 1e-3 })).map(
    ({ probabilities, row }) => -Math.log(probabilities[Number(row.label === "yes")]),
  );
  expect((await shift(classifier, { loss: true, on, to: mean(floor) + 0.002 })).status).toBe("flipped");
  const hopeless = await shift(classifier, { loss: true, on, to: mean(floor) - 0.01 });
  expect(hopeless.status).toBe("not-found");
  expect(hopeless.iterations).toBeLessThan(100);
});

test.each([20, 60, 120])(
  "a gap on %d rows, whose shares move in large steps and tie, is still turned round",
  async (rows) => {
    const { status, statistic } = await shift(classifier, { gap: "sex=m", on: heldOut.slice(0, rows) });
    expect([status, statistic.after < 0]).toEqual(["flipped", true]);
  },
);

test("by groups it names the source, and it keeps to limits", async () => {
  const asked = { gap: "sex=m", on, to: 0.08 };
  expect((await shift(classifier, { ...asked, groupBy: "branch" })).groups).toMatchObject({ values: ["b0"] });
  const { ids } = await shift(classifier, asked);
  const other = await shift(classifier, { ...asked, protect: ids });
  expect([other.status, other.ids.filter((id) => ids.includes(id))]).toEqual(["flipped", []]);
  const none = await shift(classifier, { ...asked, maxK: 1, test: heldOut });
  expect(none).toMatchObject({ status: "not-found", k: null, statistic: { after: null, test: { after: null } } });
  expect(await verify(classifier, none, { on, test: heldOut })).toMatchObject({ confirmed: 1 });
});

test.each([
  [{}, /Which statistic/],
  [{ gap: "sex=m", loss: true, on }, /one statistic at a time/],
  [{ gap: "sex=m" }, /Give them with `on`/],
  [{ gap: "sex", on }, /Write COLUMN=VALUE/],
  [{ gap: "gender=m", on }, /no column "gender"/],
  [{ gap: "sex=x", on }, /group is empty. Its values are "[mf]", "[mf]"/],
  [{ gap: "sex=m", on: on.filter(({ sex }) => sex === "m") }, /Every row of `on` is in the group/],
  [{ gap: "sex=m", on, test: on.filter(({ sex }) => sex === "f") }, /No row of `test` has "m"/],
  [{ gap: "sex=m", on: [] }, /no column "sex"/],
  [{ gap: "sex=m", on, to: 0.9 }, /within the line of 0.9 already/],
  [{ gap: "sex=f", on, to: 0.9 }, /within the line of 0.9 already/],
  [{ gap: "sex=m", on, to: 5 }, /between -1 and 1/],
  [{ gap: "sex=m", on, prove: true }, /none for a gap/],
  [{ loss: true, on }, /The loss is 0\.\d+\. Say what it must come under/],
  [{ loss: true, on, to: 3 }, /past the line of 3 already/],
  [{ loss: true, on: on.map(({ label, ...row }) => row), to: 0.1 }, /No row of `on` has a label/],
  [{ coefficient: "sex" }, /no number column "sex"/],
  [{ coefficient: "debt", on }, /measured on no rows/],
])("a bad question is refused: %#", async (options, message) => {
  await expect(shift(classifier, options)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(message),
  });
});

test("a test on the rows that were searched, and a line beyond zero, are warned of", async () => {
  const { warnings } = await shift(classifier, { gap: "sex=m", on, to: -0.02, test: on });
  expect(warnings).toEqual([expect.stringContaining("no test of it"), expect.stringContaining("reverse it")]);
});

describe("verify", async () => {
  const record = await shift(classifier, { gap: "sex=m", on, to: 0.05, test: heldOut });
  const verdictOf = async (change, options = { on, test: heldOut }) => {
    const copy = structuredClone(record);
    change(copy);
    return (await verify(classifier, copy, options)).records[0];
  };

  test.each([
    ["statistic.after", (each) => (each.statistic.after -= 0.01)],
    ["statistic.before", (each) => (each.statistic.before += 0.01)],
    ["status", (each) => (each.statistic.to = 0.001)],
    ["statistic.on.group.after", (each) => (each.statistic.on.group.after += 0.02)],
    ["statistic.test.after", (each) => (each.statistic.test.after += 0.02)],
    ["statistic.test.accuracy.after", (each) => (each.statistic.test.accuracy.after += 0.01)],
    ["statistic.label", (each) => (each.statistic.label = "maybe")],
    ["k", (each) => each.k--],
    [
      "status",
      (each) =>
        Object.assign(each, {
          rows: each.rows.slice(-1),
          ids: each.ids.slice(-1),
          k: 1,
          common: [],
          rowsByLabel: undefined,
        }),
    ],
  ])("refutes a wrong %s", async (field, change) => {
    expect(await verdictOf(change)).toMatchObject({
      verdict: "refuted",
      differences: expect.arrayContaining([expect.objectContaining({ field })]),
    });
  });

  test("cannot tell without the very rows that were measured", async () => {
    for (const options of [{}, { on: on.slice(1) }])
      expect(await verify(classifier, record, options)).toMatchObject({ ok: false, unknown: 1 });
  });

  test("proves a coefficient's bound again, and refutes one that is too high", async () => {
    const to = 0.97 * (await shift(regression, { coefficient: "debt" })).statistic.before;
    const found = await shift(regression, { coefficient: "debt", to, prove: true });
    expect(found.lowerBound).toBeGreaterThan(1);
    const [verdict] = (await verify(regression, found, { prove: true, rebuildFeatures: true })).records;
    expect(verdict).toMatchObject({ verdict: "confirmed", boundsProved: true, statistic: { survives: true } });
    const empty = { k: null, rows: [], ids: [], common: [], statistic: { ...found.statistic, after: null } };
    const boast = { ...found, ...empty, status: "not-found", lowerBound: found.k + 1 };
    expect((await verify(regression, boast, { prove: true })).records[0].differences).toMatchObject([
      { field: "lowerBound" },
    ]);
  });
});

describe("under a trainer", () => {
  const [rows, cases] = [
    points(),
    points(undefined, 150)
      .slice(90)
      .map((row) => ({ ...row, side: row.x > 0.5 ? "right" : "left" })),
  ];
  const sharesUnder = (kept, each) =>
    votes(
      kept,
      kept.map(({ label }) => label),
      ["east", "north"],
      each,
    );
  const gapUnder = (kept) => {
    const shareOf = (side) =>
      mean(cases.filter((each) => each.side === side).map((each) => sharesUnder(kept, each)[1] > 0.5));
    return shareOf("left") - shareOf("right");
  };
  const bag = (all, seed) => {
    const random = randomness(1 + seed);
    return all.filter(() => random.normal() < 0.8);
  };

  test("a noisy one's set passes the line in reruns that the search never saw", async () => {
    const trainer = async ({ rows, labels, seed }) => {
      const drawn = bag(
        rows.map(({ values }, at) => ({ ...values, label: labels[at] })),
        seed,
      );
      return { predict: (some) => ({ probabilities: some.map(({ values }) => sharesUnder(drawn, values)) }) };
    };
    const model = await fit(rows, { trainer, ignore: "site", positive: "north" });
    const to = gapUnder(rows) - 0.25;
    const record = await shift(model, { gap: "side=left", on: cases, to, action: "relabel" });
    expect(record).toMatchObject({ status: "flipped", controls: { tried: 10 } });
    const seeds = Array.from({ length: 40 }, (_, at) => 500 + at);
    expect(mean(seeds.map((seed) => gapUnder(bag(edited(rows, record), seed)) < to))).toBeGreaterThan(0.8);
    expect(await verify(model, record, { on: cases })).toMatchObject({ confirmed: 1 });
    const boast = { ...record, controls: { ...record.controls, held: 19 - record.controls.held } };
    expect(await verify(model, boast, { on: cases })).toMatchObject({ refuted: 1 });
  });

  test("scores have no log loss, and no trainer has a coefficient", async () => {
    const model = await fit(rows, { trainer: voter("scores"), ignore: "site" });
    await expect(shift(model, { loss: true, on: cases, to: 0.1 })).rejects.toThrow(/needs probabilities/);
    await expect(shift(model, { coefficient: "x" })).rejects.toThrow(/is a trainer's/);
  });
});
