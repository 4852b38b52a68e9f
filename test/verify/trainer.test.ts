import { describe, expect, test } from "vitest";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { whatIf } from "../../src/api/whatif.js";
import type { Trainer } from "../../src/judge/trainer.js";
import type { Model } from "../../src/model/model.js";
import type { FlipRecord } from "../../src/record/record.js";
import { verify } from "../../src/verify/verify.js";
import { bayes } from "./bayes.js";

const WORDS = ["goal match team", "vote party law", "chip code data"].map((words) => words.split(" "));
const QUERY = "goal team vote";

const rowsOf = (classes: number) =>
  Array.from({ length: 45 }, (_, row) => ({
    id: `r${row}`,
    label: ["sport", "politics", "tech"][row % classes],
    text: `${WORDS[row % classes][Math.floor(row / 3) % 3]} ${WORDS[((row * 7) % 5) % classes][(row % 4) % 3]} w${row % 7}`,
    author: `a${row % 15}`,
  }));

async function verdictOf(model: Model, record: FlipRecord, alter: (copy: FlipRecord) => unknown, trainer?: Trainer) {
  const copy = structuredClone(record);
  alter(copy);
  const [verdict] = (await verify(model, copy, { trainer })).records;
  return { ...verdict, fields: verdict.differences.map(({ field }) => field) };
}

describe.each([
  [2, "probabilities", "probability"],
  [2, "scores", "score"],
  [3, "probabilities", "probability"],
  [3, "scores", "score"],
] as const)("%i classes with %s", (classes, gives, figure) => {
  // Only the seeds of `repeats` move it, so `fit` finds it smooth. test/judge/noisy.test.ts verifies a noisy trainer's records.
  const trainer = bayes(gives, (seed) => (seed < 3 ? seed / 10 : 0));
  const fitted = fit(rowsOf(classes), { trainer });

  test("true records are confirmed", async () => {
    const model = await fitted;
    const asked = [
      { alternatives: 1 },
      { action: "relabel", protect: ["r0"] },
      { groupBy: "author" },
      { repeats: 3 },
    ] as const;
    const records: FlipRecord[] = [];
    for (const options of asked) records.push(await explain(model, QUERY, { ...options, controls: 1 }));
    expect(records.map(({ status }) => status)).toEqual(asked.map(() => "flipped"));
    records.push(await whatIf(model, QUERY, { remove: ["r1"], relabel: [classes > 2 ? "r2=politics" : "r2"] }));
    const result = await verify(model, records);
    expect(result).toMatchObject({ confirmed: 5, warnings: [] });
    expect(result.records[0].notChecked.join(" ")).toMatch(/controls were not run.*number of retrainings/);
  });

  test("each altered field is refuted", async () => {
    const model = await fitted;
    const record = await explain(model, QUERY, { action: "relabel", controls: 0, trainer });
    const alterations: [string, (copy: FlipRecord) => unknown][] = [
      [`before.${figure}`, ({ before }) => Object.assign(before, { [figure]: 0.123 })],
      [`after.${figure}`, ({ after }) => delete after?.[figure]],
      [`after.${gives}`, ({ after }) => Object.assign(after ?? {}, { [gives]: { sport: 1 } })],
      [`after.${classes > 2 ? gives : figure}`, ({ settings }) => Object.assign(settings, { repeats: 2 })],
      ["settings.trainer", ({ settings }) => delete settings.trainer],
      ["settings.positive", ({ settings }) => Object.assign(settings, { positive: "other" })],
      ["changes[0].to", ({ changes = [] }) => Object.assign(changes[0], { to: "other" })],
      ["status", (copy) => Object.assign(copy, { method: "whatif", status: "unchanged" })],
    ];
    for (const [field, alter] of alterations) expect((await verdictOf(model, record, alter)).fields).toContain(field);
  });
});

test("it trains afresh, and no more often than a record may ask", async () => {
  let trainings = 0;
  const trainer = bayes("scores", () => 0 * trainings++);
  const model = await fit(rowsOf(2), { trainer });
  const record = await explain(model, QUERY, { controls: 0 });
  trainings = 0;
  expect((await verify(model, record, { test: [{ id: "query", text: QUERY }] })).confirmed).toBe(1);
  const greedy = await verdictOf(model, record, ({ settings }) => Object.assign(settings, { repeats: 1e9 }));
  expect(greedy).toMatchObject({ verdict: "unknown", cause: expect.stringContaining("at most 100") });
  expect(trainings).toBe(2);
});

test("a random trainer, or another one, cannot tell", async () => {
  const random = () => bayes("scores", () => Math.random() / 10);
  const cases = [
    [random(), undefined, "different models"],
    [bayes("scores"), random(), "different models"],
    [bayes("scores"), bayes("scores", () => 0.5), "does not answer as the one"],
  ] as const;
  for (const [trainer, later, cause] of cases) {
    const model = await fit(rowsOf(2), { trainer });
    const record = await explain(model, QUERY, { controls: 0 });
    const verdict = await verdictOf(model, record, () => {}, later);
    expect(verdict).toMatchObject({ verdict: "unknown", cause: expect.stringContaining(cause), fields: [] });
    expect((await verdictOf(model, record, (copy) => Object.assign(copy, { k: 99 }), later)).verdict).toBe("refuted");
  }
});

test("a built-in model's record is checked under its own judge", async () => {
  const model = await fit(rowsOf(2), { features: "tfidf", classWeight: "balanced" });
  const record = await explain(model, QUERY, { rebuildFeatures: true, controls: 0 });
  const fieldsAfter = async (alter: (copy: FlipRecord) => unknown) => (await verdictOf(model, record, alter)).fields;
  expect(await verdictOf(model, record, () => {})).toMatchObject({ verdict: "confirmed", status: "flipped" });
  expect(await fieldsAfter(({ settings }) => delete settings.rebuildFeatures)).toContain("after.probability");
  expect(await fieldsAfter(({ settings }) => Object.assign(settings, { trainer: true }))).toEqual(["settings.trainer"]);
  expect(await fieldsAfter(({ after }) => delete after?.probability)).toEqual(["after.probability"]);
  await expect(verify(model, record, { trainer: bayes("scores") })).rejects.toThrow("built-in model");
});
