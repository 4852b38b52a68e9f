import { describe, expect, test } from "vitest";
import { randomScores } from "../../src/base/random.js";
import { commonTraits } from "../../src/cause/common.js";
import { rowsWithTrait } from "../../src/cause/traits.js";
import { explain, fit, verify } from "../../src/index.js";
import { topRows } from "../../src/influence/ranking.js";
import { traitInWords, traitName } from "../../src/record/traits.js";
import { explainReport } from "../../src/report/explain-report.js";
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
    expect(traitInWords(ask("nurse")[0], { rows: 20, trainingRows: 600 })).toMatch(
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

  test("leaves out what the question forced on the set", async () => {
    const only = where(({ desk }) => desk < "d2").map(String);
    for (const options of [{ only }, { groupBy: "desk" }]) {
      const { k, common } = await explain(
        model,
        { age: 40, income: 56, job: "nurse" },
        { ...options, action: "relabel" },
      );
      expect(k).toBeGreaterThan(5);
      expect(common?.map(({ column }) => column)).not.toContain("desk");
    }
  });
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
