import { expect, onTestFinished, test, vi } from "vitest";
import { fit } from "../../dist/api/fit.js";
import { FOLDS } from "../../dist/cause/doubt.js";
import { withResamples } from "../../dist/cause/resamples.js";
import { prepareQueries } from "../../dist/query/queries.js";
import type { FlipRecord, WhatIfRecord } from "../../src/record/record.js";
import type { PredictionPage, SearchProgress } from "../../src/server/protocol.js";
import { recordsIn } from "../report/reading.js";
import { messages, type Served, serve, serveTrainer } from "./fixture.js";
import { holdUp, tickets } from "./trainer.js";

const cases = tickets(6, 2, "q", 9);
const query = { test: "q0" };

async function reported(server: Served, body: object): Promise<FlipRecord> {
  const page = await (await server.send("report", { query, ...body })).text();
  return recordsIn(page)[0];
}
const listed = async (server: Served) => (await server.ask<PredictionPage>("predictions?sort=file")).predictions;
const progressOf = async (server: Served) => (await server.ask<SearchProgress>("progress", { query })).progress;

test("the list takes its k from a case's plain search, and no set is trained twice", async () => {
  const { server, watch } = await serveTrainer(3, "probabilities");
  expect(await server.ask("model")).toMatchObject({ judge: "trainer", gives: "probabilities" });
  await server.ask("explain", { query, action: "relabel" });
  for (const { status, before } of await listed(server)) {
    expect(status).toBe("pending");
    expect(before.probability).toBe(before.probabilities?.[before.label]);
  }

  const [record, same] = await Promise.all(
    [{}, { action: "remove" }].map((options) => server.ask<FlipRecord>("explain", { query, ...options })),
  );
  expect(same).toEqual(record);
  expect(record).toMatchObject({ status: "flipped", settings: { retrainings: 12 }, controls: { tried: 2 } });
  expect((await listed(server)).map(({ k }) => k)).toEqual([record.k, null, null, null, null, null]);

  expect(await server.ask("whatif", { query, remove: record.ids })).toMatchObject({ after: record.after });
  const changes = { remove: ["t1", "t2"], relabel: ["t0=sales"] };
  const { others } = await server.ask<WhatIfRecord>("whatif", { query, ...changes, others: true });
  await server.ask("whatif", { query, remove: ["t4", "t5", "t6"] });
  expect(await reported(server, { changes: { ...changes, remove: ["t2", "t1"] } })).toMatchObject({ others });
  expect(await reported(server, { found: record.ids })).toEqual(record);
  expect(new Set(watch.trained).size).toBe(watch.trained.length);
  expect((await server.send("evidence", { query, ids: ["t0"], action: "relabel" })).status).toBe(400);
});

test("a stopped search gives its best set, can be reported on, and is not taken for finished", async () => {
  const { server, holdWithSet } = await serveTrainer(2, "scores");
  const { held, release } = holdWithSet(query);
  const searching = server.ask<FlipRecord>("explain", { query });
  await held;
  const best = (await progressOf(server))?.best;
  expect(await server.ask("stop", { query })).toEqual({ stopped: true });
  const stopped = await searching;
  expect(stopped.ids.toSorted()).toEqual(best?.toSorted());
  expect(await reported(server, { found: stopped.ids })).toEqual(stopped);
  expect((await listed(server))[0].status).toBe("pending");
  expect(await server.ask("stop", { query })).toEqual({ stopped: false });

  // This report needs a training, which waits for the one that is held up.
  release();
  expect(await reported(server, { found: ["t59"] })).toMatchObject({ method: "whatif", ids: ["t59"] });
  expect(stopped.controls?.tried).toBe(0);
  expect(await server.ask("explain", { query })).toMatchObject({ controls: { tried: 2 } });
});

test("a search stopped while doubt is measured is no failure, and can be made again", async () => {
  const { server, watch } = await serveTrainer(2, "probabilities");
  const body = { query, prefer: "doubtful" };
  const { held, release } = holdUp(watch, () => true);
  const searching = server.send("explain", body);
  await held;
  await server.ask("stop", body);
  release();
  const response = await searching;
  expect([response.status, (await response.json()).error.code]).toEqual([409, "stopped"]);
  expect(await server.ask("explain", body)).toMatchObject({ status: "flipped" });
});

test("folds and resampled models are trained once, for all clients and every test row", async () => {
  const { model, server, watch } = await serveTrainer(2, "probabilities");
  await Promise.all(["t0", "t1"].map((id) => server.ask("doubts", { ids: [id] })));
  expect(watch.trained).toHaveLength(FOLDS.costly);
  const counts = [];
  for (const { id } of cases) counts.push(await server.ask("resample", { query: { test: id }, resamples: 8 }));
  expect(watch.trained).toHaveLength(FOLDS.costly + 8);
  const { resampled = [] } = await withResamples(model, await prepareQueries(model, cases), { resamples: 8 });
  expect(new Set(resampled.map(({ differ }) => differ)).size).toBeGreaterThan(1);
  expect(counts).toEqual(resampled.map((resampled) => ({ resampled })));
});

test("a search ends when its client leaves, and a trainer's failure is not remembered", async () => {
  const { server, watch, holdWithSet } = await serveTrainer(2, "probabilities");
  const { held, release } = holdWithSet(query);
  const cancel = new AbortController();
  server.send("explain", { query }, cancel.signal).catch(() => {});
  await held;
  cancel.abort();
  await vi.waitUntil(async () => (await progressOf(server)) === null, 60_000);
  release();

  watch.before = () => Promise.reject(new Error("no GPU"));
  const failure = await server.send("explain", { query });
  expect([failure.status, (await failure.json()).error.message]).toEqual([500, expect.stringContaining("no GPU")]);
  watch.before = undefined;
  expect(await server.ask("explain", { query })).toMatchObject({ status: "flipped" });
});

test("rebuilt features judge searches and what-ifs, and a budget is refused without a trainer", async () => {
  const model = await fit(messages(60, "m", 7), { features: "tfidf" });
  await expect(serve(model, undefined, { controls: 1 })).rejects.toMatchObject({ code: "bad-option" });
  const server = await serve(model, await prepareQueries(model, messages(4, "q", 11)));
  onTestFinished(server.close);
  expect(await server.ask("model")).toMatchObject({ judge: "rebuilt", costly: false });
  const { ids, after } = await server.ask<FlipRecord>("explain", { query });
  expect(await reported(server, { changes: { remove: ids } })).toMatchObject({
    after: { label: after.label, probability: expect.closeTo(after.probability, 7) },
    settings: { rebuildFeatures: true },
  });
  await expect.poll(() => server.ask("audit"), { timeout: 20_000 }).toMatchObject({ done: 4, total: 4 });
  const proved = await server.ask<FlipRecord>("explain", { query, prove: true, maxK: 1 });
  expect(proved.settings).not.toHaveProperty("rebuildFeatures");
});
