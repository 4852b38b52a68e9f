import { expect, onTestFinished, test, vi } from "vitest";
import { explainPrepared } from "../../dist/api/explain.js";
import { fit } from "../../dist/api/fit.js";
import type { FlipRecord } from "../../src/flip/record.js";
import { messages, serve } from "./fixture.js";

// The real search runs: the spy only shows how it ends.
vi.mock("../../dist/api/explain.js", { spy: true });
const searches = vi.mocked(explainPrepared).mock;

const model = await fit(messages(1500, "m", 3));
/** Proving a set of hundreds minimal by enumeration would outlast any test. */
const ENDLESS = { query: { text: "free cash prize" }, prove: true, timeLimit: 3600 };

async function startEndlessSearch() {
  const server = await serve(model);
  onTestFinished(server.close);
  const cancel = new AbortController();
  const at = searches.calls.length;
  const request = server.send("explain", ENDLESS, cancel.signal).catch((error: Error) => error);
  await vi.waitUntil(() => searches.calls.length > at, 60_000);
  return { server, cancel, request, at, search: searches.results[at].value };
}

test("a long search holds up no other request, and stops when its client cancels", async () => {
  const { server, cancel, search, at } = await startEndlessSearch();
  const query = { text: "free lunch" };
  const { ids } = await server.ask<FlipRecord>("explain", { query });
  expect(await server.ask("whatif", { query, remove: ids })).toMatchObject({ status: "flipped" });
  expect(searches.settledResults[at].type).toBe("incomplete");

  cancel.abort();
  await expect(search).rejects.toMatchObject({ name: "AbortError" });
  expect(await server.ask("whatif", { query, remove: ids })).toMatchObject({ status: "flipped" });
});

test("closing the server stops its searches", async () => {
  const { server, request, search } = await startEndlessSearch();
  await server.close();
  await expect(search).rejects.toMatchObject({ name: "AbortError" });
  expect(await request).toBeInstanceOf(Error);
});
