import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { randomScores } from "../../src/base/random.js";
import { commonTraits, rowsByLabel } from "../../src/cause/common.js";
import { rowsWithTrait } from "../../src/cause/traits.js";
import { explain, fit, verify, whatIf } from "../../src/index.js";
import { topRows } from "../../src/influence/ranking.js";
import { readTable } from "../../src/io/read-table.js";
import { factsOf } from "../../src/model/facts.js";
import { explainReport } from "../../src/report/explain-report.js";
import { traitName, traitSentences } from "../../src/telling/traits.js";
import { applicants, triggered } from "./planted.js";

const rows = applicants(600);
const model = await fit(rows, { ignore: ["desk"] });
const where = (holds: (row: (typeof rows)[number]) => boolean) => [...rows.keys()].filter((row) => holds(rows[row]));

describe("what a set shares", () => {
  test("is counted exactly, and told apart by whether the case has it", () => {
    const clerks = where(({ job }) => job === "clerk");
    const ask = (job: string) => commonTraits(model, clerks.slice(0, 20), [{ id: "q", values: { job } }]);
    const trait = { column: "job", value: "clerk", kind: "category", inSet: 20, inTraining: clerks.length };
    expect(ask("clerk")).toEqual([{ ...trait, inCases: 1 }]);
    expect(ask("nurse")).toEqual([{ ...trait, inCases: 0 }]);
    expect(traitSentences({ common: ask("nurse"), rows: clerks.slice(0, 20) }, factsOf(model))[0].text).toMatch(
      /^All 20 rows have job “clerk”, against \d+% of the training rows \(\d+\)\. The case lacks it\.$/,
    );
  });

  test("may be one range of a column, a missing number, or a column that the model does not use", () => {
    const [young, ...others] = commonTraits(model, where(({ age }) => age !== null && age < 24).slice(0, 25), []);
    const [low, high] = young.value.split(" to ").map(Number);
    expect({ low, others }).toEqual({ low: 18, others: [] });
    expect(high).toBeLessThan(30);
    expect(rowsWithTrait(model, young)).toEqual(where(({ age }) => age !== null && age <= high));

    const ageless = where(({ age }) => age === null);
    expect(commonTraits(model, ageless, [{ id: "q", values: { age: null } }])).toMatchObject([
      { column: "age", value: "", inTraining: ageless.length, inCases: 1 },
    ]);
    const [desk] = commonTraits(model, where(({ desk }) => desk === "d3").slice(0, 12), [{ id: "q", values: {} }]);
    expect(desk).toMatchObject({ column: "desk", value: "d3", inSet: 12 });
    expect(desk).not.toHaveProperty("inCases");
  });

  test("is nothing for nearly all random sets, even of one label that a column gives away", () => {
    const granted = where(({ label }) => label === "granted");
    const alarms = Array.from({ length: 200 }, (_, seed) => topRows(randomScores(seed, 600), 3 + (seed % 80), granted))
      .map((set) => commonTraits(model, set, []))
      .filter((traits) => traits.length > 0);
    expect(alarms.length).toBeLessThanOrEqual(10);
  });

  test("leaves out the column that makes the groups, and is the same in a search of those very rows", async () => {
    const query = { age: 40, income: 56, job: "nurse" };
    const grouped = await explain(model, query, { groupBy: "desk", action: "relabel" });
    expect(grouped.k).toBeGreaterThan(5);
    expect(grouped.common?.map(({ column }) => column)).not.toContain("desk");

    const free = await explain(model, query);
    expect(free.common).not.toEqual([]);
    expect((await explain(model, query, { only: free.ids })).common).toEqual(free.common);
  });

  test("is found within one label, where the whole set hides it, and counted again by verify", async () => {
    const clerks = where(({ job, label }) => job === "clerk" && label === "granted");
    const others = where(({ job, label }) => job !== "clerk" && label !== "granted");
    const set = [...clerks.slice(0, 15), ...topRows(randomScores(1, 600), 30, others)];
    const common = commonTraits(model, set, []);
    const granted = where(({ label }) => label === "granted").length;
    const within = { label: "granted", inSet: 15, ofSet: 15, inTraining: clerks.length, ofTraining: granted };
    expect(common[0]).toMatchObject({ column: "job", value: "clerk", inSet: 15, within });

    const record = await whatIf(model, { age: 40, income: 56, job: "nurse" }, { remove: set.map(String) });
    const stated = { common: [{ ...common[0], inCases: 0 }], rowsByLabel: rowsByLabel(model, set) };
    expect(traitSentences({ ...record, ...stated }, factsOf(model)).map(({ text }) => text)).toEqual([
      expect.stringMatching(/^All 15 rows labelled “granted” have job “clerk”, against \d+% of the training rows with/),
      expect.stringContaining("rows of both labels"),
    ]);
    const isOk = async (change: object) => (await verify(model, { ...record, ...stated, ...change })).ok;
    expect(await isOk({})).toBe(true);
    expect(await isOk({ common: [{ ...stated.common[0], within: { ...within, ofSet: 16 } }] })).toBe(false);
    expect(await isOk({ rowsByLabel: { granted: 15 } })).toBe(false);
  });

  test("is nothing for nearly all random sets of both labels, and that is said", () => {
    const byLabel = [true, false].map((is) => where(({ label }) => (label === "granted") === is));
    const found = Array.from({ length: 200 }, (_, seed) =>
      byLabel.flatMap((pool, at) => topRows(randomScores(seed, 600), 2 + ((seed * (at + 1)) % 40), pool)),
    ).filter((set) => commonTraits(model, set, []).length > 0);
    expect(found.length).toBeLessThanOrEqual(10);
    expect(traitSentences({ common: [], rows: [1, 2] }, factsOf(model))[0].text).toMatch(/^Nothing stands out/);
  });
});

const german = join(process.env.FLIPSET_DATA ?? "../shared/data", "german/german.csv");
test.skipIf(!existsSync(german)).each([
  [994, "purpose"],
  [974, "personal_status_sex"],
])("the set of German credit's row %i names its %s, and random sets like it name nothing", async (at, column) => {
  const all = [...(await readTable(german))];
  const credit = await fit(all.slice(0, 800), { label: "credit_risk" });
  const { common, rowsByLabel: counts } = await explain(credit, all[at]);
  expect(common?.[0]).toMatchObject({ column, value: all[at][column], inCases: 1, within: { label: "1" } });

  const pools = ["1", "2"].map((label) => [...Array(800).keys()].filter((row) => all[row].credit_risk === label));
  const alarms = Array.from({ length: 200 }, (_, seed) =>
    pools.flatMap((pool, label) => topRows(randomScores(seed, 800), counts[label + 1], pool)),
  ).filter((set) => commonTraits(credit, set, []).length > 0);
  expect(alarms.length).toBeLessThanOrEqual(10);
});

describe("a planted word", async () => {
  const { training, cases } = triggered();
  const poisoned = await fit(training);
  const record = await explain(poisoned, cases[0]);

  test("leads the record and the report, whatever the features", async () => {
    const trait = { column: "text", value: "zephyr", kind: "word", inTraining: 30, inCases: 1 };
    expect(record.common?.[0]).toMatchObject(trait);
    expect(await explainReport(poisoned, record)).toMatch(/What the rows share.*\n.*have the word “zephyr”/);
    const trimmed = await fit(training, { ngrams: [1, 2], maxFeatures: 10 });
    expect(commonTraits(trimmed, record.rows, [record.query])[0]).toEqual(record.common?.[0]);
  });

  test("never passes redaction", async () => {
    expect(await explain(poisoned, cases[0], { redact: true })).not.toHaveProperty("common");
    expect(await explainReport(poisoned, record, { redact: true })).not.toMatch(/rows share|inTraining/);
  });

  test("is counted again by verify", async () => {
    const withTrait = async (change: object) =>
      (await verify(poisoned, { ...record, common: [{ ...record.common?.[0], ...change }] })).ok;
    expect(await withTrait({})).toBe(true);
    for (const change of [{ inSet: 1 }, { inTraining: 31 }, { inCases: 0 }, { value: "breeze" }]) {
      expect(await withTrait(change)).toBe(false);
    }
  });
});

test.each([
  ["1.7074176531346485 to 6.700454106179958", "about 1.707 to 6.7"],
  ["-51.50741765313464 to -51.50145410617995", "about -51.50742 to -51.50145"],
  ["0 to 0.30000000000000004", "about 0 to 0.3"],
  ["1234.56 to 1700000000123", "1234.56 to 1700000000123"],
  ["2020-01-01 to 2021-06-30", "2020-01-01 to 2021-06-30"],
])("shows the range %s as %s", (value, shown) => {
  expect(traitName({ column: "A", kind: "range", value })).toBe(`A ${shown}`);
});
