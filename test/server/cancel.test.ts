import { expect, onTestFinished, test, vi } from "vitest";
import { explainPrepared } from "../../dist/api/explain.js";
import { fit } from "../../dist/api/fit.js";
import type { FlipRecord } from "../../src/record/record.js";
import { messages, serve } from "./fixture.js";

vi.mock("../../dist/api/explain.js", { spy: true });
const real = await vi.importActual<{ explainPrepared: typeof explainPrepared }>("../../dist/api/explain.js");
const searches = vi.mocked(explainPrepared).mock;
const model = await fit(messages(200, "m", 3));

/** Repeats the real search on its worker, so that only the request's signal can end it. */
async function startEndlessSearch() {
  const server = await serve(model);
  onTestFinished(server.close);
  vi.mocked(explainPrepared).mockImplementationOnce(async (...question) => {
    for (;;) await real.explainPrepared(...question);
  });
  const cancel = new AbortController();
  const at = searches.calls.length;
  const request = server.send("explain", { query: { text: "free cash" } }, cancel.signal).catch((error) => error);
  await vi.waitUntil(() => searches.calls.length > at, 60_000);
  expect(searches.calls[at][2]).toMatchObject({ background: true });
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
