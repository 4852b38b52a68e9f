import type { Page } from "playwright-core";
import { afterAll, describe, expect, test } from "vitest";
import { fit } from "../../dist/api/fit.js";
import { prepareQueries } from "../../dist/query/queries.js";
import { verify } from "../../dist/verify/verify.js";
import { flats } from "../flats.js";
import {
  button,
  chromiumPath,
  downloadReport,
  downloadTable,
  gauge,
  overflow,
  PATIENCE,
  shown,
  useChromium,
} from "./browser.js";
import { serve } from "./fixture.js";

const [training, cases] = [flats(80, 1), flats(12, 2, "q")];
const model = await fit(training, { regression: true, threshold: 950, ignore: ["agent", "listing"] });
const server = await serve(model, await prepareQueries(model, cases));
afterAll(() => server.close());
const { points, wrong } = await server.audited();
const { id, before, k } = points.find((each) => Number(each.k) > 2 && Number(each.k) < 10) ?? points[0];

test("a decision is wrong where the true label is on the other side, and what needs classes is refused", async () => {
  const sides = cases.map(({ label }) => (label > 950 ? "above" : "below"));
  expect(wrong).toBe(points.filter((each) => each.before.label !== sides[Number(each.id.slice(1))]).length);
  const query = { test: id };
  const refused = {
    doubts: { ids: ["f1"] },
    evidence: { query, ids: ["f1"], action: "relabel" },
    whatif: { query, relabel: ["f1"] },
    repair: { cases: [query] },
  };
  for (const [path, body] of Object.entries(refused))
    await expect(server.ask(path, body)).rejects.toThrow("predicts a number");
});

describe.skipIf(!chromiumPath)("a regression, in Chromium", () => {
  const open = useChromium();
  const headline = (page: Page) => page.locator(".finding h2").innerText();

  test.each([1280, 390])(
    "its set is read, removed, aimed at another value and reported, at %i pixels",
    async (width) => {
      const { page, problems } = await open(server.url, width);
      await shown(page, "Predicted label");
      await page
        .locator(".predictions a")
        .filter({ has: page.getByText(`#${id}`, { exact: true }) })
        .click();
      expect(await headline(page)).toMatch(
        `Removing ${k} training rows flips the prediction from “${before.label} 950”`,
      );
      await shown(page, "Predicted without it");
      expect(await page.locator("body").innerText()).not.toMatch(/relabel|doubt:|repair|probabilit|%\)? likely|NaN/i);
      await button(page, "Remove all").click();
      await gauge(page, "flipped").waitFor();
      expect(await overflow(page)).toBeLessThanOrEqual(0);

      // On the other side of the prediction, where the same marks move it the wrong way.
      const to = Math.round(Number(before.value)) + (before.label === "above" ? 20 : -20);
      const side = before.label === "above" ? "below" : "above";
      await page.getByLabel("Carry it past").fill(`${to}`);
      await button(page, "Search").click();
      await expect.poll(() => headline(page), PATIENCE).toContain(`from “${side} ${to}”`);
      await shown(page, `leaves the decision at “${side} ${to}”`);
      const { record } = await downloadReport(page);
      expect(record).toMatchObject({ method: "whatif", status: "unchanged", k, settings: { threshold: to } });
      expect(await verify(model, record)).toMatchObject({ confirmed: 1 });

      await page.reload();
      expect(await headline(page)).toContain(`from “${side} ${to}”`);
      expect((await downloadTable(page)).text.trim().split("\n")).toHaveLength(81 - Number(k));
      expect(problems).toEqual([]);
    },
  );
});
