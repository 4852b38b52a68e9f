import { describe, expect, test } from "vitest";
import { fit } from "../../src/api/fit.js";
import { whatIf } from "../../src/api/whatif.js";
import type { Model } from "../../src/model/model.js";
import { probabilityCurve, rowContent, rowEvidence } from "../../src/query/evidence.js";
import { prepareQuery } from "../../src/query/queries.js";
import { mailModel, mailRows, matrixModel, QUERY } from "../verify/examples.js";

const model = await mailModel();
const queries = await prepareQuery(model, QUERY);
const accusers = mailRows().filter(({ label, text }) => label === "spam" && /free|offer|cash/.test(text));
const accuserIds = accusers.map(({ id }) => id);

/** With word counts, fitting again from the edited table is the same as retraining. */
function refitted(remove: readonly string[], relabel: readonly string[] = []): Promise<Model> {
  const other = (label: string) => (label === "spam" ? "ham" : "spam");
  const kept = mailRows().filter(({ id }) => !remove.includes(id));
  return fit(kept.map((row) => (relabel.includes(row.id) ? { ...row, label: other(row.label) } : row)));
}

async function probabilityOf(fitted: Model, text = QUERY): Promise<number> {
  return (await whatIf(fitted, text)).before.probability;
}

describe("whatIf", () => {
  test("equals fitting the edited table, and keeps the order and the reasons", async () => {
    const record = await whatIf(model, QUERY, {
      remove: ["m9", "m4", "m9"],
      relabel: ["m3"],
      reasons: { m3: "a memo" },
    });
    expect(record.after.probability).toBeCloseTo(await probabilityOf(await refitted(["m9", "m4"], ["m3"])), 8);
    expect(record).toMatchObject({ method: "whatif", action: "mixed", status: "unchanged", k: 3, rows: [9, 4, 3] });
    expect(record.changes[0]).toEqual({ row: 9, action: "remove", to: null, reason: null });
    expect(record.changes[2]).toEqual({ row: 3, action: "relabel", to: "ham", reason: "a memo" });
  });

  test("is a flip only past the margin", async () => {
    const { status, after } = await whatIf(model, QUERY, { remove: accuserIds });
    expect(status).toBe("flipped");
    const short = await whatIf(model, QUERY, { remove: accuserIds, margin: 0.5 - after.probability / 2 });
    expect(short).toMatchObject({ status: "unchanged", reason: expect.stringContaining("margin") });
  });

  test("lists exactly the other decisions that change", async () => {
    const test = mailRows(25, 7);
    const edited = await refitted([], accuserIds);
    const changed: string[] = [];
    let correct = 0;
    for (const { id, text, label } of test) {
      const [before, after] = [(await probabilityOf(model, text)) > 0.5, (await probabilityOf(edited, text)) > 0.5];
      if (before !== after) changed.push(id);
      if (after === (label === "spam")) correct++;
    }
    // The edited table has every word of the original, so the two vocabularies are the same.
    const { others } = await whatIf(model, QUERY, { relabel: accuserIds, test });
    expect(changed.length).toBeGreaterThan(0);
    expect(others?.changed.map(({ id }) => id)).toEqual(changed);
    expect(others).toMatchObject({ tested: 25, accuracy: { after: correct / 25 } });
  });

  test("leaves out content and reasons when redacted", async () => {
    const options = { relabel: accuserIds, reasons: { [accuserIds[0]]: "secret" }, evidence: true, test: mailRows(25) };
    expect(JSON.stringify(await whatIf(model, QUERY, options))).toMatch(/secret.*writer/);
    expect(JSON.stringify(await whatIf(model, QUERY, { ...options, redact: true }))).not.toMatch(
      /secret|writer|shared/,
    );
  });

  test.each([
    [{ remove: ["nobody"] }, /nobody/],
    [{ remove: "m1" }, /list of row ids/],
    [{ removed: ["m1"] }, /no option "removed"/],
    [{ remove: ["m1"], relabel: ["m1"] }, /both `remove` and `relabel`/],
    [{ remove: ["m1"], protect: ["m1"] }, /both `remove` and `protect`/],
    [{ remove: ["m1"], reasons: { m2: "why" } }, /"m2"/],
    [{ remove: [...Array(30).keys()].map((at) => `m${3 * at}`) }, /class|label/],
    [{ testMatrix: { shape: [1, 1], data: [1] } }, /`test`/],
  ])("refuses %j", async (options, message) => {
    const refusal = { name: "InputError", message: expect.stringMatching(message) };
    await expect(whatIf(model, QUERY, options)).rejects.toMatchObject(refusal);
  });
});

describe("rowEvidence", () => {
  test.each(["remove", "relabel"] as const)("measures what it is to %s one row", async (action) => {
    const [spam, ham] = await rowEvidence(model, queries, [3, 4], { action });
    const changed = await (action === "remove" ? refitted(["m3"]) : refitted([], ["m3"]));
    expect(spam.effect).toBeCloseTo((await probabilityOf(changed)) - (await probabilityOf(model)), 8);
    expect(spam.leaveOneOut).toBeCloseTo(await probabilityOf(await refitted(["m3"]), spam.text), 8);
    expect(ham.leaveOneOut).toBeCloseTo(1 - (await probabilityOf(await refitted(["m4"]), ham.text)), 8);
  });

  test("names the words that a row shares with the query", async () => {
    const [{ shared, text }] = await rowEvidence(model, queries, [Number(accuserIds[0].slice(1))], {
      action: "remove",
    });
    expect(shared?.toSorted()).toEqual(["cash", "free", "offer"].filter((word) => text?.includes(word)));
  });

  test("names the columns that a row shares with the query, whatever they are called", async () => {
    const rowOf = (at: number) => JSON.parse(`{"__proto__": "p${at % 3}", "age": ${at}, "label": ${at % 2}}`);
    const table = await fit([...Array(12).keys()].map(rowOf));
    const [row] = await rowEvidence(table, await prepareQuery(table, rowOf(4)), [1], { action: "remove" });
    expect(row.shared).toEqual(["__proto__"]);
    expect(Object.keys(rowContent(table, 1).values ?? {})).toEqual(["__proto__", "age"]);
  });

  test("has no figures for a class's last row", async () => {
    const tiny = await matrixModel([[1], [0], [-1]], [1, 0, 0]);
    const rows = await rowEvidence(tiny, await prepareQuery(tiny, [1]), [0, 1], { action: "remove" });
    expect(rows).toMatchObject([{ effect: null, leaveOneOut: null }, { effect: expect.any(Number) }]);
  });
});

test("the curve runs from before to after, through real retrainings", async () => {
  const record = await whatIf(model, QUERY, { remove: accuserIds.slice(0, 3), relabel: accuserIds.slice(3, 8) });
  const curve = await probabilityCurve(model, queries, record, { points: 4 });
  expect(curve.map(({ k }) => k)).toEqual([0, 2, 4, 6, 8]);
  const midway = await probabilityOf(await refitted(accuserIds.slice(0, 3), [accuserIds[3]]));
  expect(curve[0].probability).toBeCloseTo(record.before.probability, 9);
  expect(curve[2].probability).toBeCloseTo(midway, 8);
  expect(curve[4].probability).toBeCloseTo(record.after.probability, 8);
});
