import { afterAll, describe, expect, test } from "vitest";
import { fit } from "../../dist/api/fit.js";
import { prepareQueries } from "../../dist/query/queries.js";
import type { PredictionPage, Retrained } from "../../src/server/protocol.js";
import { bayes } from "../verify/bayes.js";
import { button, chromiumPath, downloadReport, gauge, shown, useChromium } from "./browser.js";
import { serve } from "./fixture.js";

// Two seeds in three lean toward "no", and the third toward "yes". "maybe" is nearer the line than that lean.
const leans = new Map<number, number>([[0, 0]]);
function leanOf(seed: number): number {
  if (!leans.has(seed)) leans.set(seed, leans.size % 3 === 0 ? -0.5 : 0.5);
  return leans.get(seed);
}
const rowsOf = (text: string, yes: number, no: number) =>
  Array.from({ length: yes + no }, (_, at) => ({ id: `${text}${at}`, text, label: at < yes ? "yes" : "no" }));
const training = [...rowsOf("maybe", 5, 4), ...rowsOf("likely", 12, 3), ...rowsOf("other", 100, 110)];
const model = await fit(training, { trainer: bayes("probabilities", leanOf) });
const cases = ["maybe", "likely"].map((text) => ({ id: text, text, label: "no" }));
const server = await serve(model, await prepareQueries(model, cases), { controls: 4 });
afterAll(() => server.close());
const likely = (count: number) => Array.from({ length: count }, (_, at) => `likely${at}`);

test("a reviewer's changes to several cases are held to reruns", async () => {
  const retrain = (remove: string[]) => server.ask<Retrained>("retrain", { cases: [{ test: "likely" }], remove });
  expect((await retrain(likely(1))).reruns).toBeUndefined();
  expect((await retrain(likely(10))).reruns).toMatchObject({ status: "unstable", controls: { tried: 4 } });
  expect((await retrain(likely(12))).reruns).toMatchObject({ status: "flipped", controls: { tried: 4, held: 4 } });
});

describe.skipIf(!chromiumPath)("under a noisy trainer, in Chromium", () => {
  const open = useChromium();

  test("a toss-up leads, and a change that fails its reruns is no flip", async () => {
    const { page, problems } = await open(`${server.url}#test=maybe`);
    await page.locator(".finding").waitFor();
    expect(await page.locator("section.found h2").first().innerText()).toMatch(/is a toss-up$/);
    await page.locator(".predictions a", { hasText: "maybe" }).getByText("toss-up").waitFor();

    await page.locator(".predictions a", { hasText: "likely", hasNotText: "maybe" }).click();
    await shown(page, "The flip held in 4 of 4 reruns.");
    const { predictions } = await server.ask<PredictionPage>("predictions?sort=fragile");
    expect(predictions.map(({ id, tossUp }) => [id, tossUp])).toEqual([
      ["maybe", true],
      ["likely", false],
    ]);
    await page.getByLabel("Search the training rows").fill("likely yes");
    const lookup = page.getByRole("region", { name: "Look up a row" });
    await lookup.getByRole("button", { name: "together" }).click();
    await button(page, "Mark 12 rows").click();
    for (const at of [0, 1]) await lookup.getByRole("radio", { name: "Leave" }).nth(at).check();
    await button(page, "Retrain").click();
    expect(await gauge(page, "unstable").innerText()).toContain("does not hold in reruns");
    await shown(page, /The change held in [0-3] of 4 reruns/);
    expect((await downloadReport(page)).record).toMatchObject({ status: "unstable", k: 10, controls: { tried: 4 } });
    expect(problems).toEqual([]);
  });
});
