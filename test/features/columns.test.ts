import { expect, test } from "vitest";
import { fit } from "../../src/api/fit.js";
import { namesOf } from "../../src/features/recipe.js";
import { prepareQueries, prepareQuery, queriesFromRecords } from "../../src/query/queries.js";
import type { Row } from "../../src/table/table.js";
import { expectClose, expectRefusal, sklearn } from "./sklearn.js";

const loans = [
  { amount: "1", opened: "2024-01-01", town: " east", note: "late twice", label: "no" },
  { amount: "?", opened: "2024-01-03", town: "west", note: "never late", label: "yes" },
  { amount: "3", opened: "2024-01-01", town: "", note: "late", label: "no" },
  { amount: "", opened: "2024-01-03", town: "east", note: "", label: "yes" },
];
const fitLoans = () => fit(loans, { ignore: "note" });

test("numbers and categories equal StandardScaler and OneHotEncoder", async () => {
  const { features } = (await fit(sklearn.rows, { ignore: ["w"] })).problem;
  expect(features.data).toBeInstanceOf(Float64Array);
  expectClose(features.data, sklearn.features, 1e-12);
});

test("missing cells are marked and counted, and dates are numbers", async () => {
  const model = await fitLoans();
  expect(namesOf(model.recipe)).toEqual([
    "amount",
    "amount=(missing)",
    "opened",
    "town=(missing)",
    "town=east",
    "town=west",
  ]);
  expect([...model.problem.features.data.slice(0, 12)]).toEqual([-1, 0, -1, 0, 1, 0, 0, 1, 1, 0, 0, 1]);
  expect(model.summary.notes.join()).toContain('2 in "amount", 1 in "town"');
  expect(model.summary.columns).toMatchObject({ features: ["amount", "opened", "town"], unused: ["note"] });
});

test("training rows as queries, and their records, give the training features", async () => {
  for (const model of [await fitLoans(), await fit(loans, { features: "table", text: "note" })]) {
    const queries = await prepareQueries(model, loans);
    expect(queries.features).toEqual(model.problem.features);
    const records = JSON.parse(JSON.stringify(queries.records));
    expect((await queriesFromRecords(model, records)).features).toEqual(queries.features);
  }
});

test("a text column or many categories make the matrix sparse", async () => {
  const withText = await fit(loans, { features: "table", text: "note" });
  expect(namesOf(withText.recipe)?.slice(-3)).toEqual(["late", "never", "twice"]);
  expect(withText.summary.features.sparse).toBe(true);
  const wide = (count: number) => fit(Array.from({ length: count }, (_, row) => ({ code: `c${row}`, label: row % 2 })));
  expect((await wide(400)).summary.features.sparse).toBe(false);
  expect((await wide(401)).summary.features.sparse).toBe(true);
});

test("unseen categories and new gaps draw a warning; a word among numbers and a mistyped name are errors", async () => {
  const model = await fitLoans();
  const { features, warnings } = await prepareQuery(model, { Amount: 2, opened: null, town: "south" });
  expect([...features.data]).toEqual([0, 0, 0, 0, 0, 0]);
  expect(warnings[0]).toEqual([expect.stringMatching(/"opened" is missing/), expect.stringMatching(/"south"/)]);
  expect((await prepareQuery(model, { opened: "2024-01-02", town: "east" })).warnings[0].join()).toMatch(/"amount"/);
  await expectRefusal(prepareQuery(model, { ...loans[0], amount: "lots" }), "bad-value", /"lots" in column "amount"/);
  await expectRefusal(prepareQuery(model, { ...loans[0], amount: 1e300 }), "bad-value", /too large/);
  await expectRefusal(prepareQuery(model, { amuont: 2, opened: "", town: "east" }), "missing-column", /"amount"/);
  await expectRefusal(prepareQuery(model, "a text"), "bad-query", /Give a row/);
});

test("test rows may write their numbers another way than the training rows", async () => {
  const model = await fit([
    { x: "0.5", label: 0 },
    { x: "2.5", label: 1 },
  ]);
  const { records } = await prepareQueries(model, [{ x: "1,5" }, { x: "1,250" }]);
  expect(records.map(({ values }) => values?.x)).toEqual([1.5, 1.25]);
});

test("a constant column is all zeros, and codes can be read as categories", async () => {
  const rows = [10, 20, 10].map((code, row) => ({ same: 0.1, code, label: row % 2 }));
  const model = await fit(rows, { categorical: ["code"] });
  expect(namesOf(model.recipe)).toEqual(["same", "code=10", "code=20"]);
  expect([...model.problem.features.data]).toEqual([0, 1, 0, 0, 0, 1, 0, 1, 0]);
});

test("columns like ids, and columns that give the label away, are named, and no others", async () => {
  const rows = Array.from({ length: 200 }, (_, row) => {
    const label = Number((row * 7) % 20 === 0);
    const ids = { serial: 1000 + row, customerId: row * row, name: `person ${row}` };
    const leaks = { outcome: label ? "closed" : "open", fee: label * 50 + (row % 9), paidOn: label ? null : row % 7 };
    return { ...ids, ...leaks, income: ((row * 7919) % 10007) * 10, town: `town ${row % 3}`, same: "x", label };
  });
  const named = (await fit(rows)).warnings.map((warning) => /"(\w+)" (looks|gives)/.exec(warning)?.slice(1).join(" "));
  expect(named).toEqual([
    "serial looks",
    "customerId looks",
    "name looks",
    "outcome gives",
    "fee gives",
    "paidOn gives",
  ]);
});

test("__proto__ and constructor are ordinary names", async () => {
  const rows: Row[] = JSON.parse('[{"__proto__":"a","label":0},{"__proto__":"b","constructor":"__proto__","label":1}]');
  const model = await fit(rows);
  expect(namesOf(model.recipe)).toEqual([
    "__proto__=a",
    "__proto__=b",
    "constructor=(missing)",
    "constructor=__proto__",
  ]);
  const { records } = await prepareQueries(model, rows);
  const rebuilt = await queriesFromRecords(model, JSON.parse(JSON.stringify(records)));
  expect([...rebuilt.features.data]).toEqual([1, 0, 1, 0, 0, 1, 0, 1]);
});

test("categories that differ only in case are kept apart, with a warning", async () => {
  const towns = ["Paris", "PARIS", " Paris", "Le Mans", "Le  Mans", "Lyon"];
  const model = await fit(towns.map((town, row) => ({ town, open: row < 3, label: row % 2 })));
  expect(namesOf(model.recipe)?.filter((name) => /paris/i.test(name))).toEqual(["town=PARIS", "town=Paris"]);
  expect(model.warnings).toEqual([expect.stringMatching(/"town".*"PARIS", "Paris".*kept apart/)]);
  const { features, warnings } = await prepareQuery(model, { town: "paris", open: "TRUE" });
  expect([...features.data]).toEqual([0, 0, 0, 0, 0, 1]);
  expect(warnings[0]).toEqual([expect.stringContaining('Did you mean "PARIS"?')]);
});
