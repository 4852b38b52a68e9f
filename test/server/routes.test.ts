import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { explain } from "../../dist/api/explain.js";
import { fit } from "../../dist/api/fit.js";
import { tableFromBytes } from "../../dist/io/read-table.js";
import { prepareQueries } from "../../dist/query/queries.js";
import type { FlipRecord, RowEvidence, WhatIfRecord } from "../../src/record/record.js";
import { embeddedBlocks } from "../../src/report/embed.js";
import type { CaseInfo, ModelInfo, PredictionPage, RowPage } from "../../src/server/protocol.js";
import { loans, type Served, serve, textModel } from "./fixture.js";

const { model, training, testRows, tests } = await textModel();
const query = { test: "q0" };
let server: Served;
beforeAll(async () => {
  server = await serve(model, tests);
});
afterAll(() => server.close());

describe("the test predictions", () => {
  const list = async (parameters: string) =>
    (await server.ask<PredictionPage>(`predictions?${parameters}`)).predictions;

  test("are audited in the background, with the library's sizes", async () => {
    const state = await server.audited();
    const sizes: number[] = [];
    for (const row of testRows) sizes.push((await explain(model, row)).k ?? 0);
    expect((await list("sort=file")).map(({ k }) => k)).toEqual(sizes);
    sizes.sort((a, b) => a - b);
    expect((await list("sort=fragile")).map(({ k }) => k)).toEqual(sizes);
    expect((await list("sort=firm")).map(({ k }) => k)).toEqual(sizes.toReversed());
    const fragile = sizes.filter((k) => k <= 5).length;
    expect(state).toMatchObject({ error: null, done: 40, medianK: (sizes[19] + sizes[20]) / 2, fragile });
    expect(state.points).toHaveLength(40);
  });

  test("are paged, searched, filtered and ordered by confidence", async () => {
    const all = await list("sort=file");
    const ids = (rows: readonly { id: string }[]) => rows.map(({ id }) => id);
    expect(ids(await list("sort=file&offset=38&limit=5"))).toEqual(["q38", "q39"]);
    expect(ids(await list("sort=file&search=CASH"))).toEqual(ids(testRows.filter(({ text }) => text.includes("cash"))));
    const wrong = ids(all.filter(({ before, label }) => before.label !== label));
    expect(wrong.length).toBeGreaterThan(0);
    expect(ids(await list("sort=file&wrong=true"))).toEqual(wrong);
    const sureness = (await list("sort=confident")).map(({ before }) => Math.abs(before.probability - 0.5));
    expect(sureness).toEqual(sureness.toSorted((a, b) => b - a));
  });
});

test("20 clients at once each get the answers to their own questions", async () => {
  const answers = await Promise.all(
    testRows.slice(0, 20).map(async ({ id, text }, client) => {
      const query = client % 2 === 0 ? { test: id } : { text };
      const found = await server.ask<FlipRecord>("explain", { query, protect: [`m${client}`] });
      return { found, tried: await server.ask<WhatIfRecord>("whatif", { query, remove: found.ids }) };
    }),
  );
  for (const [client, { found, tried }] of answers.entries()) {
    const { text } = testRows[client];
    expect(found.ids).toEqual((await explain(model, text, { protect: [`m${client}`] })).ids);
    const refitted = await fit(training.filter(({ id }) => !found.ids.includes(id)));
    const { before: expected } = await explain(refitted, text, { maxK: 1 });
    expect([found.query.text, tried.status, tried.after.label]).toEqual([text, "flipped", expected.label]);
    expect(tried.after.probability).toBeCloseTo(expected.probability, 7);
  }
});

test("evidence keeps the order asked for, and agrees with a what-if", async () => {
  const { rows } = await server.ask<{ rows: RowEvidence[] }>("evidence", {
    query,
    ids: ["m9", "m2"],
    action: "relabel",
  });
  const tried = await server.ask<WhatIfRecord>("whatif", { query, relabel: ["m9"], others: true });
  expect(rows).toMatchObject([training[9], training[2]]);
  expect(rows[0].effect).toBeCloseTo(tried.after.probability - tried.before.probability, 8);
  expect(tried.others?.tested).toBe(40);
});

test("training rows are found by id and by words", async () => {
  expect((await server.ask<RowPage>("rows", { search: "m17" })).rows).toMatchObject([training[17]]);
  const expected = training.filter(({ text }) => text.includes("free") && text.includes("cash"));
  expect(await server.ask("rows", { search: "Cash free" })).toMatchObject({
    matching: expected.length,
    rows: expected,
  });
});

describe("the report", () => {
  const report = async (body: object) => (await server.send("report", { query, ...body })).text();
  const reasons = { m1: "a <b>duplicate</b> $&", m4: "checked with its <i>sender</i>" };
  const changes = { remove: ["m1"], relabel: ["m2"], protect: ["m4"] };

  test("of changes holds every reason, as text", async () => {
    const page = await report({ changes, reasons });
    expect(page).toContain("a &lt;b&gt;duplicate&lt;/b&gt; $&amp;");
    expect(page).toContain("checked with its &lt;i&gt;sender&lt;/i&gt;");
    expect(JSON.parse(String(embeddedBlocks(Buffer.from(page))[0]))).toMatchObject([
      { method: "whatif", ids: ["m1", "m2"] },
    ]);
  });

  test("of a search holds the reasons for its rows and for those it had to leave", async () => {
    const [kept] = (await server.ask<FlipRecord>("explain", { query })).ids;
    const { ids } = await server.ask<FlipRecord>("explain", { query, protect: [kept] });
    const page = await report({
      search: { protect: [kept] },
      reasons: { [kept]: "it is sound", [ids[0]]: "a bad scan" },
    });
    expect(page).toContain("it is sound");
    expect(page).toContain("a bad scan");
    expect(JSON.parse(String(embeddedBlocks(Buffer.from(page))[0]))).toMatchObject([
      { ids, settings: { protect: [kept] } },
    ]);
  });

  test("when redacted holds neither the rows' content nor the reasons", async () => {
    const [open, redacted] = [await report({ changes, reasons }), await report({ changes, reasons, redact: true })];
    const { text } = training[1];
    const plain = (page: string) => page.replace(/<\/?mark>/g, "");
    for (const secret of [text, "duplicate", "checked with its"]) {
      expect(plain(open)).toContain(secret);
      expect(plain(redacted)).not.toContain(secret);
    }
  });
});

test.each([
  ["explain", {}, '"query"'],
  ["explain", { query: { test: "q0", text: "both" } }, '"query"'],
  ["explain", { query, protcet: [] }, "protcet"],
  ["explain", { query, margin: 2 }, "margin"],
  ["explain", { query: { test: "q99" } }, '"q99"'],
  ["whatif", { query, remove: [1] }, '"remove.0"'],
  ["whatif", { query, remove: ["nobody"] }, "nobody"],
  ["whatif", { query, remove: ["m1"], relabel: ["m1"] }, '"m1"'],
  ["whatif", { query, remove: training.filter(({ label }) => label === "ham").map(({ id }) => id) }, "one class"],
  ["evidence", { query, ids: training.map(({ id }) => id) }, "100"],
  ["report", { query, search: {}, changes: {} }, "not both"],
  ["report", { query, reasons: { nobody: "why" } }, "nobody"],
  ["doubts", { ids: ["nobody"] }, "nobody"],
  ["resample", { query, resamples: 1001 }, "1000"],
  ["predictions?limit=none", undefined, '"limit"'],
])("bad request %# to %s is refused by name", async (path, body, named) => {
  const response = await server.send(path, body);
  expect(response.status).toBe(400);
  expect((await response.json()).error.message).toContain(named);
});

test("a table model asks for its columns, whatever their names", async () => {
  const rows = loans(80, 3).map(({ job, ...rest }) => ({ ...rest, ["__proto__"]: job }));
  const tableModel = await fit(rows);
  const own = await serve(tableModel);
  onTestFinished(own.close);
  const fields = [
    { name: "income", kind: "number" },
    { name: "__proto__", kind: "category", examples: expect.arrayContaining(["nurse", "clerk"]) },
  ];
  expect(await own.ask<ModelInfo>("model")).toMatchObject({ testRows: 0, input: { kind: "form", fields } });
  const values = { income: "41", ["__proto__"]: "nurse" };
  expect((await own.ask<CaseInfo>("predict", { query: { values } })).before).toEqual(
    (await explain(tableModel, values)).before,
  );
  expect(await own.ask("predictions")).toEqual({ matching: 0, predictions: [] });
});

test("a matrix model takes test rows and features, but no text", async () => {
  const rows = loans(60, 5);
  const matrix = { shape: [60, 1], data: rows.map(({ income }) => income / 50) };
  const labels = rows.map(({ label }) => ({ label }));
  const matrixModel = await fit(labels, { matrix });
  const own = await serve(matrixModel, await prepareQueries(matrixModel, labels, { matrix, limit: 3 }));
  onTestFinished(own.close);
  expect((await own.ask<ModelInfo>("model")).input).toEqual({ kind: "matrix", features: 1 });
  const byId = await own.ask<FlipRecord>("explain", { query: { test: "1" } });
  expect((await own.ask<FlipRecord>("explain", { query: { features: [matrix.data[1]] } })).rows).toEqual(byId.rows);
  expect((await own.send("explain", { query: { text: "hello" } })).status).toBe(400);
});

test("a trait gives all its rows, and marks give the corrected table", async () => {
  const holders = training.filter(({ text }) => text.includes("cash")).map(({ id }) => id);
  expect(await server.ask("trait", { column: "text", value: "cash" })).toMatchObject({ ids: holders });
  expect((await server.send("trait", { column: "text", value: "coins" })).status).toBe(400);
  const { text } = await server.ask<{ text: string }>("corrected", { remove: ["m0"], relabel: ["m1"] });
  expect(text.split("\n").slice(0, 2)).toEqual(["id,text,label", `m1,${training[1].text},spam`]);
});

test("a corrected table that is not in UTF-8 comes as its own bytes", async () => {
  const given = "Café survey\n\nid,text,label\na,good café,yes\nb,bad day,no\nc,good day,yes\n";
  const table = await tableFromBytes(Buffer.from(given, "latin1"), "survey.csv", { encoding: "latin1" });
  const own = await serve(await fit(table));
  onTestFinished(own.close);
  const base64 = Buffer.from(given.replace("yes", "no"), "latin1").toString("base64");
  expect(await own.ask("corrected", { relabel: ["a"] })).toEqual({
    name: "survey-corrected.csv",
    base64,
    warnings: [],
  });
});
