import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fit, type Model, whatIf } from "../../src/index.js";
import { loadModel, readTable, saveModel } from "../../src/node.js";
import { correctedTable, saveCorrectedTable } from "../../src/results/corrected-table.js";
import { temporaryFolder } from "../cli/run.js";

const folder = temporaryFolder();

/** Through a model file, which is all that the command has. */
async function fitted(name: string, content: string | Buffer, options = {}) {
  writeFileSync(join(folder, name), content);
  await saveModel(await fit(await readTable(join(folder, name)), options), join(folder, "model.flipset"));
  return loadModel(join(folder, "model.flipset"));
}

async function written(model: Model, changes: object, name?: string) {
  const { lines, warnings } = correctedTable(model, await whatIf(model, "good day", changes), name);
  return { text: Buffer.concat(lines).toString(), warnings };
}

test.each([
  ["plain cells", "id,text,label,note\na,good day,yes,007\nb,bad day,no,\nc,good,yes, 1.50 \nd,bad,no,NA\n"],
  ["quoted cells", 'id,text,label\na,"good, ""day""",yes\nb,"bad\nday",no\nc,good,yes\nd,bad,no\n'],
  ["Excel's form", "\ufeffid;text;label;cost\r\na;good é;yes;1,5\r\nb;bad;no;2,25\r\nc;good;yes;3\r\nd;bad;no;4\r\n"],
  ["pandas's index", ",id,text,label\n0,a,good,yes\n1,b,bad,no\n2,c,good day,yes\n3,d,bad day,no\n"],
  [
    "a shuffled index",
    ",id,text,label,,text\n7,a,good,yes,,good\n3,b,bad,no,,bad\n9,c,fine,yes,,fine\n1,d,ill,no,,ill\n",
  ],
  ["the user's own formulas", "id,text,label, My  Sum\na,@good day,yes,=1+1\nb,-bad,no,-2\nc,good,yes,\nd,bad,no,\n"],
  ["spaces around labels", "id,text,label\na,good day, yes\nb,bad day, no\nc,good, yes\nd,bad, no\n"],
])("a table with %s differs only in its changed rows", async (_, given) => {
  const model = await fitted("train.csv", given);
  expect((await written(model, {})).text).toBe(given);
  const expected = given.replace("yes", "no").replace(/^(\d,)?d[,;].*\r?\n/m, "");
  expect(await written(model, { relabel: ["a"], remove: ["d"] })).toEqual({ text: expected, warnings: [] });
});

test("a file of tabs with no header stays one", async () => {
  const given = "ham\tgood day to you\nspam\tbad day for it\nham\tgood one there\nspam\tbad one here\n";
  const model = await fitted("messages.tsv", given, { label: "1", text: "2" });
  expect((await written(model, { relabel: ["0"] })).text).toBe(given.replace("ham", "spam"));
});

test("typed cells keep their types in JSON, and their texts do not become formulas in CSV", async () => {
  const rows = ["=cmd() good", "bad;=2", "good", "bad"].map((text, row) => ({ text, label: row % 2, size: -row - 1 }));
  const model = await fitted("train.json", JSON.stringify(rows));
  const corrected = rows.with(2, { ...rows[2], label: 1 });
  expect(JSON.parse((await written(model, { relabel: ["2"] })).text)).toEqual(corrected);
  expect(await written(model, { relabel: ["2"] }, "out.csv")).toEqual({
    text: `text,label,size\n'=cmd() good,0,-1\nbad;'=2,1,-2\ngood,1,-3\nbad,1,-4\n`,
    warnings: [expect.stringContaining("before 2 texts")],
  });
});

test("the training file is never replaced, under its own name or another", async () => {
  const given = "text,label\ngood day,yes\nbad day,no\ngood,yes\nbad,no\n";
  const model = await fitted("train.csv", given);
  const record = await whatIf(model, "good", { relabel: ["0"] });
  copyFileSync(join(folder, "train.csv"), join(folder, "renamed.csv"));
  for (const name of ["train.csv", "renamed.csv"]) {
    await expect(saveCorrectedTable(model, record, join(folder, name))).rejects.toThrow(/was fitted on/);
    expect(readFileSync(join(folder, name), "utf8")).toBe(given);
  }
  await expect(saveCorrectedTable(model, record, join(folder, "out.xlsx"))).rejects.toThrow(/one of \.csv/);
  for (const _ of ["new", "again"]) await saveCorrectedTable(model, record, join(folder, "out.csv"));
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe(given.replace("yes", "no"));
});
