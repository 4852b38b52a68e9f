import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";
import { unzipSync } from "fflate";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { fit, type Model, repair, whatIf } from "../../src/index.js";
import { loadModel, readTable, saveModel } from "../../src/node.js";
import { correctedName, correctedTable, saveCorrectedTable } from "../../src/results/corrected-table.js";
import { temporaryFolder } from "../cli/run.js";
import { sheetXml, workbook } from "../io/tables/files.js";

const folder = temporaryFolder();
const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));

/** Through a model file, which is all that the command has. */
async function fitted(name: string, content: string | Buffer, options = {}) {
  writeFileSync(join(folder, name), content);
  await saveModel(await fit(await readTable(join(folder, name)), options), join(folder, "model.flipset"));
  return loadModel(join(folder, "model.flipset"));
}

async function written(model: Model, changes: object, name?: string) {
  const { bytes, warnings } = await correctedTable(model, await whatIf(model, "good day", changes), name);
  return { text: bytes.toString(), warnings };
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
    warnings: [
      expect.stringMatching(/only the cells.*train-corrected.json/),
      expect.stringContaining("before 2 texts"),
    ],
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

test.each(["nested.jsonl", "wrapped.json", "cp1252.csv", "title.csv"])(
  "a repair of %s changes only its labels, and fitting that gives the repaired model",
  async (name) => {
    const given = readFileSync(fixture(`corrected/${name}`));
    const model = await fitted(name, given);
    const record = await repair(model, [{ text: "superb", label: "pos" }]);
    const path = join(folder, correctedName(model));
    expect(await saveCorrectedTable(model, record, path)).toEqual([]);
    expect(record.rows).toEqual([10]);
    expect(readFileSync(path, "latin1")).toBe(given.toString("latin1").replace(/(superb acting.*?)neg/, "$1pos"));
    const { before } = await whatIf(await fit(await readTable(path)), "superb", {});
    expect(before.probability).toBeCloseTo(record.cases[0].after.probability, 7);
  },
);

test("one label against the rest never writes a label that the file lacks", async () => {
  const given = "id,text,label\na,goal day,sport\nb,good vote,politics\nc,stock,business\nd,budget,sport\n";
  const model = await fitted("topics.csv", given, { positive: "sport" });
  const path = join(folder, "topics-out.csv");
  await expect(saveCorrectedTable(model, await whatIf(model, "day", { relabel: ["d"] }), path)).rejects.toThrow(
    /which of "politics", "business" to give to row "d"/,
  );
  expect(existsSync(path)).toBe(false);
  expect((await written(model, { relabel: ["b"], remove: ["d"] })).text).toBe(
    given.replace("politics", "sport").replace("d,budget,sport\n", ""),
  );
});

test("a row of totals stays while it adds up, and is named when it goes", async () => {
  const rows = "id,text,label,cost\na,good day,yes,1\nb,bad day,no,2\nc,good,yes,3\nd,bad,no,4\n";
  const model = await fitted("train.csv", `${rows}Total,,,10\n`);
  expect(await written(model, { relabel: ["a"] })).toEqual({
    text: `${rows.replace("yes", "no")}Total,,,10\n`,
    warnings: [],
  });
  expect(await written(model, { remove: ["d"] })).toEqual({
    text: rows.replace("d,bad,no,4\n", ""),
    warnings: [expect.stringMatching(/totals on line 6 of train.csv is left out/)],
  });
});

test("a file that would be read in another way after its changes is warned of", async () => {
  const model = await fitted("train.csv", "good day,yes\nbad day,no\ngood,yes\nbad,no\nill,no\n", {
    text: "1",
    label: "2",
  });
  expect((await written(model, { remove: ["2"] })).warnings).toEqual([expect.stringMatching(/another way.*no header/)]);
});

test("a gzipped file comes back plain, or gzipped if its name says so", async () => {
  const given = "Title\n\ntext,label\ngood day,yes\nbad day,no\n";
  const model = await fitted("train.csv.gz", gzipSync(given));
  expect([correctedName(model), (await written(model, {})).text]).toEqual(["train-corrected.csv", given]);
  expect(gunzipSync((await correctedTable(model, { rows: [] }, "out.csv.gz")).bytes).toString()).toBe(given);
});

test("a workbook's other sheets reach neither the model nor the table, and are named", async () => {
  const rows = [["Survey"], [], ["text", "label"], ["=good day", "yes"], ["bad day", "no"], ["good", "yes"]];
  const book = workbook({ Data: sheetXml(rows), Pay: sheetXml([["salary"]]) });
  const model = await fitted("train.xlsx", Buffer.from(book));
  expect(gunzipSync(model.arrays.original).toString()).not.toContain("salary");
  const { bytes, warnings } = await correctedTable(model, { rows: [] });
  expect(warnings).toEqual([expect.stringMatching(/Left out: the sheet "Pay"; any formatting/)]);
  const xml = Buffer.concat(Object.values(unzipSync(bytes))).toString();
  expect([/Survey/.test(xml), /salary|<f>/.test(xml)]).toEqual([true, false]);
});

test("Parquet keeps its schema, and values that JavaScript has no type for", async () => {
  const given = readFileSync(fixture("tables/every-type.parquet"));
  const model = await fitted("train.parquet", given);
  const { bytes, warnings } = await correctedTable(
    model,
    await whatIf(model, "good", { relabel: ["0"], remove: ["3"] }),
  );
  const [before, after] = [given, bytes].map((each) => new Uint8Array(each).buffer);
  const parsers = { timestampFromNanoseconds: String };
  const [rows, kept] = await Promise.all([before, after].map((file) => parquetReadObjects({ file, parsers })));
  expect(rows[0].nanoseconds).toBe("1700000000123456789");
  expect([kept, warnings]).toEqual([[{ ...rows[0], label: "no" }, rows[1], rows[2]], []]);
  // pyarrow cannot read an integer's logical type as the writer encodes it, so only its converted type stays.
  const schema = parquetMetadata(before).schema.map((each) =>
    each.name === "unsigned" ? { ...each, logical_type: undefined } : each,
  );
  expect(parquetMetadata(after).schema).toEqual(schema);
});

test("rows that a program changed after reading them are not undone by a copy of their file", async () => {
  writeFileSync(join(folder, "names.csv"), "text,label,name\ngood day,yes,Ada\nbad day,no,Bo\n");
  const rows = await readTable(join(folder, "names.csv"));
  for (const row of rows) Object.assign(row, { name: "x" });
  const model = await fit(rows);
  expect(model.arrays.original).toBeUndefined();
  expect((await written(model, {})).text).toBe("text,label,name\ngood day,yes,x\nbad day,no,x\n");
});

test("a model saved with no copy of its file says what its table lacks, and has the same hash as one with", async () => {
  const [older, newer] = await Promise.all(
    ["without-original", "with-original"].map((name) => loadModel(fixture(`model-file/${name}.flipset`))),
  );
  expect(newer.hash).toBe(older.hash);
  const given = readFileSync(fixture("corrected/title.csv"), "utf8");
  expect(await written(newer, {})).toEqual({ text: given, warnings: [] });
  expect(await written(older, {})).toEqual({
    text: `${given.split("\n\n")[1]}\n`,
    warnings: [expect.stringMatching(/is left out \(skipped 2 title rows\).*fit the model again/)],
  });
});
