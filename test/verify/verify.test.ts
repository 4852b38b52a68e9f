import { readdirSync, readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { whatIf } from "../../src/api/whatif.js";
import { option } from "../../src/base/options.js";
import type { Model } from "../../src/model/model.js";
import type { FlipRecord } from "../../src/record/record.js";
import { type VerifyOptions, verify } from "../../src/verify/verify.js";
import { mailModel, mailRows, matrixModel, QUERY } from "./examples.js";

type Kind = "plain" | "relabel" | "mixed" | "grouped" | "several" | "none";
type Alter = (record: FlipRecord) => unknown;

let model: Model;
let records: Record<Kind, FlipRecord>;

beforeAll(async () => {
  model = await mailModel();
  records = {
    plain: await explain(model, QUERY, { evidence: true, protect: ["m1"], maxK: 40 }),
    relabel: await explain(model, QUERY, { action: "relabel" }),
    mixed: await whatIf(model, QUERY, { remove: ["m1"], relabel: ["m2"], reasons: { m2: "an advert" } }),
    grouped: await explain(model, QUERY, { groupBy: "author" }),
    several: await explain(model, "free offer notes", { alternatives: 2 }),
    none: await explain(model, QUERY, { only: ["m1"] }),
  };
});

async function verdictOf(record: object, options?: VerifyOptions, against = model) {
  return (await verify(against, record, options)).records[0];
}

function altered(kind: Kind, alter: Alter): FlipRecord {
  const record = structuredClone(records[kind]);
  alter(record);
  return record;
}

function must<Value>(value: Value | null | undefined): Value {
  if (value === null || value === undefined) throw new Error("the example lacks a field");
  return value;
}

const set = Object.assign;
const outside = (record: FlipRecord) =>
  must([...Array(90).keys()].find((row) => row > 1 && !record.rows.includes(row)));
const second = (record: FlipRecord) => must(record.alternatives)[0];

function dropLastRow(record: FlipRecord): void {
  set(record, { rows: record.rows.slice(0, -1), ids: record.ids.slice(0, -1), k: record.rows.length - 1 });
}

test("true records of every kind are confirmed, and bounds are said not to be proved again", async () => {
  const result = await verify(model, JSON.parse(JSON.stringify(Object.values(records))));
  expect(result.records.flatMap(({ differences }) => differences)).toEqual([]);
  expect(result).toMatchObject({ ok: true, confirmed: 6, refuted: 0, unknown: 0, warnings: [] });
  expect(result.records[0].after?.probability).toBeCloseTo(must(records.plain.after).probability, 6);
  expect(result.records[0].notChecked.join()).toMatch(/bounds were not proved again/);
});

const ALTERATIONS: [field: string, kind: Kind, alter: Alter][] = [
  ["format", "plain", (r) => set(r, { format: "1" })],
  ["before.probability", "plain", (r) => set(r.query, { text: "lunch" })],
  ["query", "plain", (r) => set(r, { query: { id: "q" } })],
  ["before.probability", "plain", (r) => set(r.before, { probability: r.before.probability + 2e-6 })],
  ["before.probability", "none", (r) => set(r.before, { probability: 0.99 })],
  ["before.label", "plain", (r) => set(r.before, { label: "ham" })],
  ["after.probability", "plain", (r) => set(must(r.after), { probability: must(r.after).probability - 2e-6 })],
  ["after.label", "plain", (r) => set(must(r.after), { label: "spam" })],
  ["after", "plain", (r) => set(r, { after: null })],
  [
    "after.probability",
    "plain",
    (r) => set(r, { rows: r.rows.with(0, outside(r)), ids: r.ids.with(0, `m${outside(r)}`) }),
  ],
  ["status", "plain", dropLastRow],
  ["rows", "plain", (r) => set(r.rows, [90])],
  ["rows[0]", "plain", (r) => set(r.rows, [-1])],
  ["rows[0]", "plain", (r) => set(r.rows, [1.5])],
  ["rows", "plain", (r) => set(r.rows, [r.rows[1]])],
  ["ids[0]", "plain", (r) => set(r.ids, ["m1"])],
  ["ids", "plain", (r) => r.ids.pop()],
  ["k", "plain", (r) => set(r, { k: r.rows.length - 1 })],
  ["k", "plain", (r) => set(r, { k: null })],
  ["lowerBound", "plain", (r) => set(r, { lowerBound: 0 })],
  ["lowerBound", "plain", (r) => set(r, { lowerBound: r.rows.length + 1 })],
  ["status", "plain", (r) => set(r, { status: "impossible" })],
  ["status", "plain", (r) => set(r, { status: "not-found" })],
  ["status", "plain", (r) => set(r, { status: "unconfirmed" })],
  ["status", "plain", (r) => set(r, { status: "unconfirmed", method: "greedy" })],
  ["status", "mixed", (r) => set(r, { status: "flipped" })],
  ["after", "none", (r) => set(r, { status: "flipped" })],
  ["settings.positive", "plain", (r) => set(r.settings, { positive: "ham" })],
  ["settings.threshold", "plain", (r) => set(r.settings, { threshold: 0.4999 })],
  ["status", "plain", (r) => set(r.settings, { margin: 0.3 })],
  ["settings.margin", "plain", (r) => set(r.settings, { margin: -0.3 })],
  ["settings.maxK", "plain", (r) => set(r.settings, { maxK: r.rows.length - 1 })],
  ["settings.protect", "plain", (r) => set(r.settings, { protect: [r.ids[0]] })],
  ["settings.protect", "plain", (r) => set(r.settings, { protect: ["nobody"] })],
  ["settings.only", "plain", (r) => set(r.settings, { only: r.ids.slice(1) })],
  ["settings.exclude", "plain", (r) => set(r.settings, { exclude: r.ids })],
  ["groups", "plain", (r) => set(r.settings, { groupBy: "author" })],
  ["changes", "plain", (r) => set(r, { action: "relabel" })],
  ["action", "relabel", (r) => set(r, { action: "remove" })],
  ["action", "mixed", (r) => set(r, { action: "relabel" })],
  ["changes", "mixed", (r) => set(must(r.changes)[0], { row: 7 })],
  ["changes[1].to", "mixed", (r) => set(must(r.changes)[1], { to: "ham" })],
  ["after.probability", "mixed", (r) => set(must(r.changes)[0], { action: "relabel", to: "spam" })],
  ["evidence[0].text", "plain", (r) => set(must(r.evidence)[0], { text: "something else" })],
  ["evidence[0].label", "plain", (r) => set(must(r.evidence)[0], { label: "eggs" })],
  ["evidence[0].id", "plain", (r) => set(must(r.evidence)[0], { id: "m1" })],
  ["evidence[0].values", "plain", (r) => set(must(r.evidence)[0], { values: { author: "nobody" } })],
  ["evidence[0].row", "plain", (r) => set(must(r.evidence)[0], { row: 1 })],
  ["groups.column", "grouped", (r) => set(must(r.groups), { column: "text" })],
  ["groups.values", "grouped", (r) => set(must(r.groups).values, ["nobody"])],
  ["groups.count", "grouped", (r) => set(must(r.groups), { count: must(r.groups).count + 1 })],
  ["groups.lowerBound", "grouped", (r) => set(must(r.groups), { lowerBound: 99 })],
  ["groups", "grouped", dropLastRow],
  ["deployed", "plain", (r) => set(r, { deployed: { ...r.before, agrees: true } })],
  ["alternatives[0].after.probability", "several", (r) => set(must(second(r).after), { probability: 0.01 })],
  [
    "alternatives[0].settings.exclude",
    "several",
    (r) => set(second(r), { rows: r.rows, ids: r.ids, k: r.k, after: r.after }),
  ],
  ["alternatives[1].settings.exclude", "several", (r) => set(r, { alternatives: [second(r), second(r)] })],
  ["alternatives[0].query", "several", (r) => set(second(r), { query: { id: "other", text: "cash" } })],
  ["alternatives[0].model", "several", (r) => set(second(r), { model: "sha256:0" })],
  ["alternatives[0].settings", "several", (r) => set(second(r).settings, { maxK: 80 })],
  ["alternatives[0].k", "several", (r) => set(r, { lowerBound: 80 })],
];

test.each(ALTERATIONS)("alteration %# is refuted at %s", async (field, kind, alter) => {
  const { verdict, differences } = await verdictOf(altered(kind, alter));
  expect(verdict).toBe("refuted");
  expect(differences.map((difference) => difference.field)).toContain(field);
});

test("a set that empties a class is refuted", async () => {
  const rows = [...Array(30).keys()].map((at) => 3 * at);
  const record = altered("plain", (r) => set(r, { rows, ids: rows.map((row) => `m${row}`), k: 30, evidence: [] }));
  expect((await verdictOf(record)).differences).toMatchObject([{ field: "rows", message: /one class/ }]);
});

test("an exact tie is no flip", async () => {
  const even = await matrixModel([[1], [1], [1], [-1], [-1]], [1, 1, 0, 1, 0]);
  const record = await whatIf(even, [1], { remove: ["0"] });
  expect(record.status).toBe("unchanged");
  expect((await verdictOf(record, {}, even)).verdict).toBe("confirmed");
  const claim = { ...record, status: "flipped", after: { label: "0", probability: 0.5 } };
  expect((await verdictOf(claim, {}, even)).differences[0].message).toMatch(/a tie is not a flip/);
});

test("the deployed model's answer is checked too", async () => {
  const rows = [[2], [1], [0.5], [-1], [-2], [0]];
  const labels = [1, 1, 0, 0, 0, 1];
  const [slope, intercept] = (await matrixModel(rows, labels)).coefficients;
  const deployed = { coef: [slope], intercept, classes: [0, 1], C: 1, solver: "lbfgs" };
  const imported = await matrixModel(rows, labels, { deployed });
  const record = await whatIf(imported, [1], { remove: ["0"] });
  const fieldsWith = async (claim: object | undefined) =>
    (await verdictOf({ ...record, deployed: claim }, {}, imported)).differences.map(({ field }) => field);
  expect(await fieldsWith(record.deployed)).toEqual([]);
  expect(await fieldsWith({ ...record.deployed, probability: 0.99 })).toEqual(["deployed.probability"]);
  expect(await fieldsWith({ ...record.deployed, agrees: false })).toEqual(["deployed.agrees"]);
  expect(await fieldsWith(undefined)).toEqual(["deployed"]);
});

test("stored coefficients are not trusted", async () => {
  const doctored = await mailModel();
  const { coefficients } = doctored;
  coefficients[coefficients.length - 1] += 0.1;
  const result = await verify(doctored, await whatIf(doctored, QUERY, { remove: ["m1"] }));
  expect(result.records[0].differences.map(({ field }) => field)).toContain("before.probability");
  expect(result.warnings).toHaveLength(1);
});

test("unknown fields and statuses are tolerated, but not vouched for", async () => {
  const extended = await verdictOf({ ...records.plain, target: "eggs" });
  expect(extended.verdict).toBe("confirmed");
  expect(extended.notChecked.join()).toContain('"target"');
  const result = await verify(model, { ...records.plain, status: "tied" });
  expect(result).toMatchObject({ ok: true, confirmed: 0, unknown: 1 });
  expect((await verdictOf({ ...records.plain, status: "tied", k: 1 })).verdict).toBe("refuted");
});

test("what is not a record is bad input", async () => {
  await expect(verify(model, [])).rejects.toMatchObject({ code: "bad-record" });
  await expect(verify(model, [{ total: 3 }])).rejects.toMatchObject({ code: "bad-record" });
  await expect(verify(model, { ...records.plain, format: 3 })).rejects.toMatchObject({ code: "newer-format" });
});

describe("a list given by hash", () => {
  const rows = mailRows(1500);
  const ids = rows.slice(0, 1200).map(({ id }) => id);

  test.each(["protect", "only"] as const)("is checked once %s is given", async (name) => {
    const large = await fit(rows);
    const record = await explain(large, "free notes cash", { [name]: ids });
    expect(record.settings[name]).toHaveProperty("hash");
    expect((await verdictOf(record, {}, large)).notChecked.join()).toContain(`Give it with ${option(name)}`);
    const checked = await verdictOf(record, { [name]: ids.toReversed() }, large);
    expect(checked.verdict).toBe("confirmed");
    expect(checked.notChecked.join()).not.toContain(`Give it with ${option(name)}`);
    expect((await verdictOf(record, { [name]: ids.with(0, "m1499") }, large)).verdict).toBe("refuted");
  });

  test("cannot be left out of the record", async () => {
    expect((await verdictOf(records.relabel, { protect: ["m1"] })).verdict).toBe("refuted");
  });
});

test("the test rows expose a query's altered id, text or label", async () => {
  const row = { id: "q1", text: QUERY, label: "ham" };
  const record = await whatIf(model, row, { remove: ["m1"] });
  expect((await verdictOf(record, { test: [row] })).verdict).toBe("confirmed");
  for (const change of [{ id: "q2" }, { text: `${QUERY} !` }, { label: "spam" }]) {
    const { differences } = await verdictOf({ ...record, query: { ...record.query, ...change } }, { test: [row] });
    expect(differences.map(({ field }) => field)).toEqual([`query.${Object.keys(change)[0]}`]);
  }
});

test("rebuilding the features equals fitting again without the rows", async () => {
  const options = { features: "tfidf", classWeight: "balanced" } as const;
  const frozen = await mailModel(options);
  const record = await explain(frozen, QUERY, { rebuildFeatures: false });
  const kept = mailRows().filter(({ id }) => !record.ids.includes(id));
  const { before: refitted } = await whatIf(await fit(kept, options), QUERY);
  const { verdict, rebuilt } = await verdictOf(record, { rebuildFeatures: true }, frozen);
  expect(verdict).toBe("confirmed");
  expect(rebuilt?.after?.probability).toBeCloseTo(refitted.probability, 7);
  expect(rebuilt?.after?.probability).not.toBeCloseTo(must(record.after).probability, 3);
  expect(rebuilt?.survives).toBe(refitted.label !== record.before.label);
});

test("verify imports no code from the search, the kernels or the main trainer", () => {
  const folder = new URL("../../src/verify/", import.meta.url);
  const imports = readdirSync(folder).flatMap((file) =>
    [...readFileSync(new URL(file, folder), "utf8").matchAll(/^import (?!type)[^;]*"(\.\.[^"]+)";/gm)].map((m) => m[1]),
  );
  expect(imports.filter((path) => /\/(linalg|loss|solver|search|engine)\//.test(path))).toEqual([]);
});

test.each([{ rebuildFeatures: "no" }, { signal: 1 }, { onProgress: 1 }])("%j is a bad option", async (options) => {
  await expect(verify(model, [], options as object)).rejects.toMatchObject({ code: "bad-option" });
});

test("ready-made features are not said to be rebuilt, or to come from the query's text", async () => {
  const matrix = { shape: [4, 1], data: [-2, -1, 1, 2] };
  const ready = await fit(
    matrix.data.map((x) => ({ text: "any", label: x > 0 })),
    { matrix },
  );
  const record = await explain(ready, "a caption", { matrix: { shape: [1, 1], data: [0.1] } });
  const caveats = /made from its text.*cannot be rebuilt/;
  expect((await verdictOf(record, { rebuildFeatures: true }, ready)).notChecked.join()).toMatch(caveats);
  expect((await verdictOf(records.plain, { rebuildFeatures: true })).notChecked.join()).not.toMatch(/ready-made/i);
});

test("a model of other rows, or of the same rows in another order, cannot check a record and does not refute it", async () => {
  const rows = ["good", "fine", "good fine", "bad", "poor"].map((text, at) => ({ id: `r${at}`, text, label: at < 3 }));
  const record = await explain(await fit(rows, { text: "text" }), "good");
  for (const [other, isReordered] of [
    [rows.toReversed(), true],
    [rows.slice(0, 4), false],
  ] as const) {
    const result = await verify(await fit(other, { text: "text" }), record);
    expect(result).toMatchObject({ ok: false, refuted: 0, unknown: 1, records: [{ differences: [] }] });
    expect(result.records[0].cause).toMatch(/of another model/);
    expect(result.records[0].cause?.includes("other positions")).toBe(isReordered);
  }
});
