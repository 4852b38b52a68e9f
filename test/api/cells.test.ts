import { describe, expect, test } from "vitest";
import { namesOf } from "../../src/features/recipe.js";
import { fit } from "../../src/index.js";
import { modelFromBytes, modelToBytes } from "../../src/io/model-file.js";
import { readTable } from "../../src/io/read-table.js";
import { rebuild } from "../../src/judge/rebuilt.js";
import { Model } from "../../src/model/model.js";
import { readQueries } from "../../src/query/queries.js";
import { matchLabel } from "../../src/table/labels.js";
import { fixture, read, refusal } from "../io/tables/files.js";

const rowsOf = (cells: unknown[]) => cells.map((x, row) => ({ x, label: row % 2 }));
const labelled = (labels: unknown[]) => labels.map((label, x) => ({ x, label }));
const upTo = (count: number) => [...Array(count).keys()];

describe("odd cells", () => {
  test.each([
    ["number", upTo(20).map(String), "inf"],
    ["date", upTo(20).map((day) => `2024-01-${day + 10}`), "never"],
    ["list of numbers", upTo(20).map((at) => [at, 1]), "failed"],
  ])("a word again and again among each %s is named", async (kind, cells, word) => {
    const rows = rowsOf([...cells, word, word, word]);
    const message = new RegExp(`row 20: "${word}" in column "x" is not a ${kind}.*categorical`);
    await expect(fit(rows)).rejects.toMatchObject(refusal("bad-value", message));
    expect(namesOf((await fit(rows, { categorical: "x" })).recipe)).toHaveLength(21);
  });

  test("among a few numbers it makes categories, with a warning unless they were asked for", async () => {
    const rows = rowsOf(["0", "1", "2", "3+"]);
    expect((await fit(rows)).warnings.join()).toMatch(/row 3: "3\+" .* 4 categories/);
    expect((await fit(rows, { categorical: "x" })).warnings).toEqual([]);
  });
});

describe("equal values", () => {
  test("categories are merged as labels are, in a refit too", async () => {
    const model = await fit(rowsOf(["1", "2", "1", "2", "1.0", "2.0"]), { categorical: "x" });
    expect(namesOf(model.recipe)).toEqual(["x=1", "x=2"]);
    expect(model.summary.notes.join()).toMatch(/took "1", "1.0" as one category/);
    expect(rebuild(model, { remove: [0, 2] }).problem.features.shape).toEqual([4, 2]);
  });

  test.each([
    ["3.1", "3.10"],
    ["007", "7"],
    ["1", "1,000"],
  ])("the codes %s and %s stay apart, with a warning", async (...codes) => {
    const model = await fit(rowsOf(codes), { categorical: "x" });
    expect(namesOf(model.recipe)).toEqual(codes.map((code) => `x=${code}`));
    expect(model.warnings.join()).toMatch(/kept apart/);
  });

  test.each([
    [
      ["1", "2"],
      ["2.0", " 1", "3"],
      ["2", "1", "3"],
    ],
    [
      ["No", "Yes"],
      [true, "0", "YES."],
      ["Yes", "No", "Yes"],
    ],
    [
      ["a", "A", "Leeds", "B"],
      ["a.", "A", "LEEDS"],
      ["a", "A", "Leeds"],
    ],
  ])("a query's spelling of %j is matched", async (trained, given, values) => {
    const { records } = await readQueries(await fit(rowsOf(trained), { categorical: "x" }), rowsOf(given), {});
    expect(records.map((record) => record.values?.x)).toEqual(values);
  });

  test("a model of release 0.1.0 still takes a query's categories as written", async () => {
    const { manifest, arrays } = await fit(rowsOf(["1", "2"]), { categorical: "x" });
    const { matchesSpellings, ...summary } = manifest.summary;
    const { features } = await readQueries(Model.of({ ...manifest, summary }, arrays), [{ x: "1.0" }], {});
    expect([...features.data]).toEqual([0, 0]);
  });

  test("NA can be a label and a category", async () => {
    const rows = ["NA", "EU", "", "NA"].map((x, row) => ({ x, label: row % 2 ? "EU" : "NA" }));
    await expect(fit(rows)).rejects.toMatchObject(refusal("bad-labels", /`notMissing: "NA"`/));
    const model = await fit(rows, { notMissing: "NA" });
    expect([model.classes, namesOf(model.recipe)]).toEqual([
      ["EU", "NA"],
      ["x=(missing)", "x=EU", "x=NA"],
    ]);
    const { records, features } = await readQueries(model, [rows[0]], {});
    expect([records[0].label, [...features.data]]).toEqual(["NA", [0, 0, 1]]);
  });
});

describe("lists in cells", () => {
  test("a label may be alone in a list", async () => {
    expect((await fit(labelled([["good"], '["bad"]', "['good']", "bad"]))).classes).toEqual(["bad", "good"]);
    const matches = [["bad"], [], ["bad", "good"]].map((cell) => matchLabel(cell, ["not good", "good"]));
    expect(matches).toEqual(["not good", undefined, undefined]);
    expect(matchLabel('["bad"]', ['["bad"]', '["good"]'])).toBe('["bad"]');
  });

  test.each([
    [[], /row 2: the label .* is missing \("\[\]"\)/],
    [["bad", "good"], /row 2: .* several labels/],
  ])("the labels %j are refused", async (list, message) => {
    await expect(fit(labelled([["good"], ["bad"], list]))).rejects.toMatchObject(refusal("bad-labels", message));
  });

  test("a column of embeddings trains as the same matrix would, and is saved", async () => {
    const table = await readTable(fixture("embedding-column.parquet"));
    const model = await modelFromBytes(modelToBytes(await fit(table)), "m");
    const matrix = { shape: [4, 2], data: table.flatMap((row) => JSON.parse(row.embedding as string)) };
    const twin = await fit(table, { matrix });
    expect(model.problem.features).toEqual(twin.problem.features);
    const queries = ["[0.5 -1.]", Float32Array.of(0.5, -1)].map((embedding) => ({ embedding }));
    expect([...(await readQueries(model, queries, {})).features.data]).toEqual([0.5, -1, 0.5, -1]);
    await expect(readQueries(model, [{ embedding: [1] }], {})).rejects.toThrow(/not a list of 2 numbers/);
  });

  test("a missing list is marked, and one of another length is named", async () => {
    const { features } = (await fit(rowsOf([[1, 2], null]))).problem;
    expect([...features.data]).toEqual([1, 2, 0, 0, 0, 1]);
    await expect(fit(rowsOf([[1, 2], [3]]))).rejects.toMatchObject(refusal("bad-value", /row 1: .* has 1 number/));
  });
});

describe("a data frame's index", () => {
  test.each([
    ",x,label\n7,1.5,a\n9,2.5,b\n",
    '{"columns":["x","label"],"index":[7,9],"data":[[1.5,"a"],[2.5,"b"]]}',
    '{"x":{"7":1.5,"9":2.5},"label":{"7":"a","9":"b"}}',
  ])("is warned of where positions differ from it, and can give the ids: %j", async (text) => {
    const byPosition = await fit(await read(text));
    expect([byPosition.ids, byPosition.warnings]).toEqual([["0", "1"], [expect.stringMatching(/id 0, not 7.*`index/)]]);
    const byIndex = await fit(await read(text, { index: true }));
    expect([byIndex.ids, byIndex.warnings, namesOf(byIndex.recipe)]).toEqual([["7", "9"], [], ["x"]]);
  });

  test.each([",x,label\n0,1.5,a\n1,2.5,b\n", ",id,x,label\n7,p,1.5,a\n9,q,2.5,b\n"])(
    "draws no warning in %j",
    async (text) => {
      expect((await fit(await read(text))).warnings).toEqual([]);
    },
  );
});

test("a test file that was read another way than the training file names the option", async () => {
  const text = "25 1200 0\n52 5200 1\n31 1500 0\n";
  const model = await fit(await read(text, { delimiter: "space" }), { label: 3 });
  await expect(readQueries(model, await read(text), {})).rejects.toThrow(/one column.*`delimiter: space`/);
  await expect(readQueries(model, await read("1,2,3,4\n1,2,3,4\n"), {})).rejects.toThrow(/no header, and 4 columns/);
  await expect(readQueries(model, await read("a,b\n1,2\n"), {})).rejects.toThrow(/`header: false`/);
});
