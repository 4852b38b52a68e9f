import { expect, test } from "vitest";
import { fit } from "../../src/api/fit.js";
import { sliceQueries } from "../../src/model/queries.js";
import type { Query } from "../../src/query/options.js";
import { prepareQueries, prepareQuery, queriesFromRecords } from "../../src/query/queries.js";
import type { Table } from "../../src/table/table.js";
import { expectRefusal } from "../features/sklearn.js";

const mails = [
  { key: "a", body: "lunch today", kind: "ham" },
  { key: "b", body: "free prize", kind: "spam" },
];
const fitMails = () => fit(mails, { id: "key", text: "body", label: "kind" });
const dense = { shape: [2, 2], data: [0.1, 0, 0, 2] };
const sparse = { shape: [2, 2], data: [0.1, 2], indices: [0, 1], indptr: [0, 1, 2] };

function headerless(...cells: string[][]): Table {
  const columns = cells[0].map((_, at) => String(at + 1));
  const rows = cells.map((row) => Object.fromEntries(columns.map((column, at) => [column, row[at]])));
  const lines = rows.map((_, row) => row + 1);
  return Object.assign(rows, { source: { name: "t.tsv", columns, hasHeader: false, lines, notes: [], warnings: [] } });
}

test("test rows keep their ids and labels, and need neither", async () => {
  const model = await fitMails();
  const rows = [
    { Key: "007", Body: "free", Kind: " SPAM" },
    { Key: "8", Body: "lunch" },
    { Key: "9", Body: "free", Kind: "eggs" },
  ];
  const { records, warnings } = await prepareQueries(model, rows);
  expect(records).toEqual([
    { id: "007", text: "free", label: "spam" },
    { id: "8", text: "lunch" },
    { id: "9", text: "free" },
  ]);
  expect(warnings).toEqual([[], [], [expect.stringMatching(/"eggs"/)]]);
  expect((await prepareQueries(model, [{ text: "free" }])).records).toEqual([{ id: "0", text: "free" }]);
  await expectRefusal(prepareQueries(model, [{ subject: "free" }]), "missing-column", /"body"/);
});

test("columns of a file without a header go by position, with or without the label", async () => {
  const model = await fit(headerless(["ham", "lunch"], ["spam", "prize"]), { label: 1, text: 2 });
  const first = async (rows: Table) => (await prepareQueries(model, rows, { limit: 1 })).records;
  expect(await first(headerless(["spam", "hi"], ["ham", "ho"]))).toEqual([{ id: "0", text: "hi", label: "spam" }]);
  expect(await first(headerless(["hi"]))).toEqual([{ id: "0", text: "hi" }]);
  expect(await first([{ id: "x", text: "hi" }])).toEqual([{ id: "x", text: "hi" }]);
  expect((await prepareQuery(model, "prize")).records).toEqual([{ id: "query", text: "prize" }]);
});

test.each([dense, sparse])(
  "ready-made queries take the model's layout, and come back from their records",
  async (matrix) => {
    const model = await fit(mails, { label: "kind", text: "body", matrix });
    const queries = await prepareQueries(model, mails, { matrix: dense });
    expect(await prepareQueries(model, mails, { matrix: sparse })).toEqual(queries);
    expect("indptr" in queries.features).toBe(matrix === sparse);
    expect(queries.records[1].text).toBe("free prize");
    expect((await queriesFromRecords(model, queries.records)).features).toEqual(queries.features);
    expect(await prepareQueries(model, mails, { matrix, limit: 1 })).toEqual(sliceQueries(queries, 0, 1));
    expect((await prepareQuery(model, [0.1, 0])).features).toEqual(sliceQueries(queries, 0, 1).features);
    expect(sliceQueries(queries, 1, 64).features.shape).toEqual([1, 2]);
  },
);

test("records of texts and of ready-made features can be mixed", async () => {
  const records = [
    { id: "a", features: { data: [5], indices: [3] } },
    { id: "b", text: "free" },
  ];
  const { features } = await queriesFromRecords(await fitMails(), records);
  expect(features).toMatchObject({ data: Float64Array.of(5, 1), indices: Int32Array.of(3, 0) });
});

test("queries that do not suit the model are refused", async () => {
  const [words, ready] = [await fitMails(), await fit(mails, { label: "kind", matrix: dense })];
  await expectRefusal(prepareQuery(ready, "free"), "bad-query", /`matrix`/);
  await expectRefusal(prepareQuery(ready, [1, 2, 3]), "bad-matrix", /3 features, but the model has 2/);
  await expectRefusal(prepareQuery(ready, dense), "bad-matrix", /2 rows/);
  await expectRefusal(prepareQueries(ready, mails.slice(1), { matrix: dense }), "bad-matrix", /row for row/);
  await expectRefusal(prepareQuery(words, null as unknown as Query), "bad-query", /null/);
  await expectRefusal(prepareQueries(words, mails, { limit: -1 }), "bad-option", /`limit`/);
  await expectRefusal(queriesFromRecords(words, [{ id: "q" }]), "bad-query", /no text/);
  const both = { id: "q", text: "lunch", features: { data: [1], indices: [0] } };
  await expectRefusal(queriesFromRecords(words, [both]), "bad-query", /both/);
});

test("a matrix that takes the place of the model's own features draws a warning", async () => {
  const [model, matrix] = [await fitMails(), { shape: [1, 4], data: [0, 1, 0, 0] }];
  const warned = [[expect.stringContaining("`matrix` was used in place")]];
  expect((await prepareQueries(model, mails.slice(1), { matrix })).warnings).toEqual(warned);
  expect((await prepareQuery(model, "free", { matrix })).warnings).toEqual(warned);
  expect((await prepareQuery(model, matrix)).warnings).toEqual([[]]);
});
