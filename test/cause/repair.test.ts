import { describe, expect, test } from "vitest";
import { fit, type Model, type RepairRecord, repair, type Trainer, verify } from "../../src/index.js";
import { outcomeOf } from "../../src/judge/judge.js";
import { prepareQueries } from "../../src/query/queries.js";
import { systematicFault } from "../../src/record/repair.js";
import { tell } from "../../src/telling/tell.js";
import { bayes } from "../verify/bayes.js";
import { mislabelled, notes, triggered } from "./planted.js";

type Notes = ReturnType<typeof notes>;

async function wrongOf(model: Model, rows: Notes): Promise<Notes> {
  const queries = await prepareQueries(model, rows);
  return rows.filter(({ label }, at) => model.classes[outcomeOf(model, queries, at).label] !== label);
}

const changed = (training: Notes, { changes }: Pick<RepairRecord, "changes">): Notes =>
  training.flatMap((row, at) => {
    const change = changes.find((each) => each.row === at);
    return change?.to === null ? [] : { ...row, label: change?.to ?? row.label };
  });

describe.each([2, 3])("among %i classes", async (classes) => {
  const { training, truth, planted } = mislabelled(classes);
  const [model, clean] = [await fit(training), await fit(training.map((row, at) => ({ ...row, label: truth[at] })))];
  const tests = notes(600, 8, classes, "q");
  const hard = new Set(await wrongOf(clean, tests));
  const cases = (await wrongOf(model, tests)).filter((row) => !hard.has(row)).slice(0, 5);

  test("a fresh fit on the changed rows gets every case right, and changes the test rows that are listed", async () => {
    const record = await repair(model, cases, { test: tests });
    const fresh = await fit(changed(training, record));
    expect(record).toMatchObject({ status: "flipped", cases: { length: 5 } });
    expect(await wrongOf(fresh, cases)).toEqual([]);
    expect(record.ids.filter((id) => planted.has(id)).length).toBeGreaterThan(record.k / 2);
    expect(record.others?.accuracy?.after).toBeCloseTo(1 - (await wrongOf(fresh, tests)).length / tests.length, 9);
    expect(await verify(model, record, { test: cases })).toMatchObject({ confirmed: 1 });
  });

  test("the fewest rows to remove keep to the limits", async () => {
    const protect = training.slice(0, 100).map(({ id }) => id);
    const record = await repair(model, cases, { prefer: "fewest", action: "remove", margin: 0.05, protect });
    expect(record.status).toBe("flipped");
    expect(Math.min(...record.rows)).toBeGreaterThanOrEqual(100);
    expect(await verify(model, record, { protect })).toMatchObject({ confirmed: 1 });
  });
});

test("a case that was right and ends wrong is called broken, in the summary too", async () => {
  const training = Array.from({ length: 30 }, (_, at) => ({ size: at % 5, label: at < 12 ? "no" : "yes" }));
  const model = await fit(training);
  // The model is linear, so the case in the middle must go the way of the other two.
  const cases = ["no", "yes", "no"].map((label, at) => ({ id: `c${at}`, size: 2 + at / 1000, label }));
  const record = await repair(model, cases, { action: "remove", prefer: "fewest" });
  expect(record.status).toBe("partial");
  expect(record.cases.map(({ status }) => status)).toEqual(["corrected", "broken", "corrected"]);
  const told = tell(record, { classes: model.classes, labelColumn: "label", trainingRows: 30 });
  expect(told.headline).toMatch(/corrects 2 of 3 cases, and breaks 1 that was right/);
  expect(told.sentences).toContainEqual({ topic: "cases", text: "Broken: c1.", caution: true });
  const asEarlierRelease = { ...record, cases: record.cases.with(1, { ...record.cases[1], status: "wrong" }) };
  expect(await verify(model, [record, asEarlierRelease])).toMatchObject({ confirmed: 2 });
  const unrepaired = await repair(model, cases, { action: "remove", maxK: 1 });
  expect(unrepaired.cases[0].status).toBe("wrong");
  Object.assign(unrepaired.cases[0], { status: "broken" });
  expect((await verify(model, unrepaired)).records[0].differences).toMatchObject([{ field: "cases[0].status" }]);
});

describe("a planted word", async () => {
  const { training, cases: all, planted } = triggered();
  const model = await fit(training);
  const cases = (await wrongOf(model, all)).slice(0, 5);
  const record = await repair(model, cases, { prefer: "fewest" });

  test("leads the traits of a repair, unless it is redacted", async () => {
    expect(record.common?.[0]).toMatchObject({ value: "zephyr", inCases: 5 });
    expect(record.ids.every((id) => planted.has(id))).toBe(true);
    expect(await repair(model, cases, { prefer: "fewest", redact: true })).not.toHaveProperty("common");
  });

  test("a repair within too few rows says which cases it leaves wrong", async () => {
    const partial = await repair(model, cases, { prefer: "fewest", maxK: record.k - 3 });
    const wrong = partial.cases.flatMap(({ status, query }) => (status === "wrong" ? query.id : []));
    expect(partial).toMatchObject({ status: "partial", reason: expect.stringMatching(/no allowed set of up to/) });
    expect((await wrongOf(await fit(changed(training, partial)), cases)).map(({ id }) => id)).toEqual(wrong);
    expect(await verify(model, partial)).toMatchObject({ confirmed: 1 });
    const cased = partial.cases.map((each) => ({ ...each, status: "corrected" }));
    expect((await verify(model, { ...partial, status: "flipped", cases: cased })).ok).toBe(false);
  });

  test.each<[string, (copy: RepairRecord) => unknown]>([
    ["cases[0].after.probability", (copy) => [copy.rows.pop(), copy.ids.pop(), copy.changes.pop(), copy.k--]],
    ["cases[4].before.probability", (copy) => Object.assign(copy.cases[4].before, { probability: 0.999 })],
    ["cases[1].status", (copy) => Object.assign(copy.cases[1].query, { label: "login" })],
    ["cases[2].status", (copy) => Object.assign(copy.cases[2], { status: "contradictory" })],
    ["status", (copy) => Object.assign(copy, { status: "partial" })],
    ["k", (copy) => copy.k++],
    ["common[0].inCases", (copy) => Object.assign(copy.common?.[0] ?? {}, { inCases: 4 })],
    ["cases", (copy) => Object.assign(copy, { cases: [] })],
  ])("verify refutes a record with a false %s", async (field, spoil) => {
    const copy = structuredClone(record);
    if (field.includes("after")) delete copy.common;
    spoil(copy);
    const [{ differences }] = (await verify(model, copy)).records;
    expect(differences.map((each) => each.field)).toContain(field);
  });

  test("cases that contradict each other, are right already or have no known label are named", async () => {
    const [first, second] = cases;
    const odd = [
      first,
      second,
      { ...second, id: "twin", label: "login" },
      training[1],
      { ...cases[2], label: "other" },
    ];
    const mixed = await repair(model, odd);
    const statuses = ["corrected", "contradictory", "contradictory", "already-right", "unlabelled"];
    expect(mixed).toMatchObject({ status: "partial", cases: statuses.map((status) => ({ status })) });
    expect(mixed.warnings?.join()).toMatch(new RegExp(`"${second.id}".*"twin".*"${cases[2].id}"`));
    expect(await verify(model, mixed)).toMatchObject({ confirmed: 1 });
    expect(await repair(model, [training[1]])).toMatchObject({ status: "unchanged", k: 0 });
    await expect(repair(model, [{ text: "bil1" }])).rejects.toThrow(/No case has a label/);
  });

  test("by groups, it names the source that brought the word, and keeps to the limit in rows", async () => {
    const sourced = training.map((row, at) => ({ ...row, source: planted.has(row.id) ? "bad" : `s${at % 40}` }));
    const own = await fit(sourced, { text: "text" });
    const options = { groupBy: "source", action: "remove", prefer: "fewest" } as const;
    const found = await repair(own, cases, options);
    expect(found).toMatchObject({ status: "flipped", k: planted.size, groups: { values: ["bad"], count: 1 } });
    expect(await wrongOf(await fit(changed(training, found)), cases)).toEqual([]);
    expect(await verify(own, found)).toMatchObject({ confirmed: 1 });
    const split = { ...found, k: found.k - 1, rows: found.rows.slice(1), ids: found.ids.slice(1) };
    const [{ differences }] = (await verify(own, { ...split, changes: found.changes.slice(1) })).records;
    expect(differences.map(({ field }) => field)).toContain("groups");

    const limited = await repair(own, cases, { groupBy: "source", maxK: planted.size - 1, redact: true });
    expect(limited.k).toBeLessThan(planted.size);
    expect(limited.groups?.values).toEqual([]);
    expect(await verify(own, limited)).toMatchObject({ confirmed: 1 });
  });

  test("a trainer confirms a repair within its budget", async () => {
    const trainer = bayes("probabilities");
    const own = await fit(training, { trainer });
    const found = await repair(own, (await wrongOf(own, all)).slice(0, 2), { trainer, retrainings: 8, controls: 1 });
    expect(found).toMatchObject({ status: "flipped", controls: { tried: 1, randomFlips: 0 } });
    expect(found.retrainings).toBeLessThanOrEqual(8);
    expect(await verify(own, found, { trainer })).toMatchObject({ confirmed: 1 });
  });

  test("a stop while the test rows are decided keeps the confirmed set", async () => {
    const [stop, test] = [new AbortController(), all.slice(0, 7)];
    const trainer: Trainer = async (given) => {
      const { predict } = await bayes("probabilities")(given);
      return {
        predict: (asked) => {
          if (asked.length === test.length) stop.abort();
          return predict(asked);
        },
      };
    };
    const own = await fit(training, { trainer });
    const options = { trainer, test, signal: stop.signal, retrainings: 8 };
    const found = await repair(own, (await wrongOf(own, all)).slice(0, 2), options);
    expect(found).toMatchObject({
      status: "flipped",
      warnings: expect.arrayContaining([expect.stringMatching(/stopped/)]),
    });
    expect(found).not.toHaveProperty("others");
  });

  test("rebuilt features confirm one too", async () => {
    const weighted = await fit(training, { features: "tfidf" });
    const found = await repair(weighted, cases.slice(0, 2), { rebuildFeatures: true, action: "remove", controls: 0 });
    expect(found.status).toBe("flipped");
    expect(await wrongOf(await fit(changed(training, found), { features: "tfidf" }), cases.slice(0, 2))).toEqual([]);
    expect(await verify(weighted, found)).toMatchObject({ confirmed: 1 });
  });
});

test("a doubtful set that is many times the fewest, or hardly doubted, points to a shared cause", () => {
  expect(systematicFault({ k: 40, fewest: 10 }, "fewest")).toMatch(/40 rows, where 10 rows would do.*shared cause/);
  expect(systematicFault({ k: 3, fewest: 2, doubts: [0.01, 0.02, 0.9] }, "")).toMatch(/Most of these.*shared cause/);
  expect(systematicFault({ k: 3, fewest: 2, doubts: [0.01, 0.4, 0.9] }, "")).toBeUndefined();
});
