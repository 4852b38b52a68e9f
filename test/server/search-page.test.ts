// A search, a retraining or a report that is interrupted: the page loses nothing, and says what happened.
import type { Page } from "playwright-core";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { explain } from "../../dist/api/explain.js";
import { fit } from "../../dist/api/fit.js";
import { prepareQueries } from "../../dist/query/queries.js";
import { verify } from "../../dist/verify/verify.js";
import type { FlipRecord } from "../../src/record/record.js";
import {
  button,
  chromiumPath,
  downloadReport,
  gauge,
  mark,
  overflow,
  PATIENCE,
  shown,
  toOverview,
  useChromium,
} from "./browser.js";
import { serve, serveTrainer } from "./fixture.js";
import { holdUp, tickets, watchedTrainer } from "./trainer.js";

const six = await fit(tickets(150, 6));
const cases = tickets(24, 6, "q", 9);
const server = await serve(six, await prepareQueries(six, cases));
afterAll(() => server.close());
const { points } = await server.audited();

const headline = (page: Page) => page.locator(".finding h2").innerText();
const menu = (page: Page) => page.getByLabel("Flip it to");
const aimedAt = (page: Page) => menu(page).locator(":checked").innerText();
const go = (page: Page, hash: string) => page.evaluate((to) => location.assign(to), hash);

describe.skipIf(!chromiumPath)("a search's state, in Chromium", () => {
  const open = useChromium();

  test("the target menu agrees with the set after Undo, Stop, leaving, and an edit of the case", async () => {
    const { page, problems } = await open(server.url);
    await page.getByLabel("The text of the case").fill("invoice refund");
    await button(page, "See what it rests on").click();
    const first = await headline(page);
    await menu(page).selectOption("login");
    await expect.poll(() => headline(page), PATIENCE).toContain("to “login”");
    await button(page, "Undo").click();
    expect([await aimedAt(page), await headline(page)]).toEqual(["any other label", first]);

    await page.route("**/api/explain", () => {});
    await menu(page).selectOption("sales");
    await button(page, "Stop").click();
    await shown(page, "You stopped the search for rows to remove, aimed at “sales”.");
    expect([await aimedAt(page), await headline(page)]).toEqual(["any other label", first]);
    await button(page, "Go on").click();
    await toOverview(page);
    await page.unroute("**/api/explain");
    await page.goBack();
    expect([await headline(page), await aimedAt(page)]).toEqual([expect.stringContaining("to “sales”"), "sales"]);

    await button(page, "Edit the case").click();
    await page.getByLabel("The text of the case").fill("demo quote trial");
    await button(page, "See what it rests on").click();
    await shown(page, "flips the prediction from “sales”");
    expect(await aimedAt(page)).toBe("any other label");
    expect(problems).toEqual([]);
  });

  test("a corrected reason replaces the one given together, also after Clear marks", async () => {
    const { id } = points.find(({ k }) => k > 2);
    const { page } = await open(`${server.url}#test=${id}`);
    await mark(page, 0, "Remove", "My own");
    await page.getByRole("button", { name: "together, with one reason" }).click();
    const markAll = async (reason: string) => {
      await page.getByLabel("One reason for them all").fill(reason);
      await page.getByRole("button", { name: /^Mark \d+ rows$/ }).click();
    };
    const reasons = async () => {
      const { record } = await downloadReport(page, "My changes");
      return [...new Set(record.changes?.map(({ reason }) => reason))];
    };
    await markAll("Frged");
    await markAll("Forged");
    expect(await reasons()).toEqual(["My own", "Forged"]);
    await button(page, "Clear marks").click();
    await markAll("Copied");
    expect(await reasons()).toEqual(["Copied"]);
  });

  test("the list filters by decision, and a table's header stays in view", async () => {
    const { page } = await open(`${server.url}#test=q0`, 1280, { cards: false });
    const wrong = points.find(({ label, before }) => label !== before.label);
    const decided = points.filter(({ before }) => before.label === wrong.before.label);
    await page.getByLabel("Search the decisions").fill(wrong.before.label.toUpperCase());
    const labels = () => page.locator(".predictions .label").allInnerTexts();
    await expect.poll(labels, PATIENCE).toEqual(decided.map(({ before }) => before.label));
    const item = page.locator(".predictions li", { has: page.getByText(`#${wrong.id}`, { exact: true }) });
    expect(await item.locator(".flag").innerText()).toBe(`wrong: should be ${wrong.label}`);

    await page.getByLabel("Search the training rows").fill("#t");
    const table = page.getByRole("region", { name: "Look up a row" }).locator(".row-table");
    await table.locator(".line").nth(39).waitFor();
    await table.evaluate((box) => {
      box.scrollIntoView();
      box.scrollTop = box.scrollHeight;
    });
    const isOnTop = (cell: Element) => {
      const { x, y, width, height } = cell.getBoundingClientRect();
      return cell.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    };
    expect(await table.locator("thead [data-column=text]").evaluate(isOnTop)).toBe(true);
    expect(await table.locator(".line th").first().evaluate(isOnTop)).toBe(false);
  });

  test("on a phone, six classes and nine rows can be read, and a narrow win names its winner", async () => {
    const { id } = points.filter(({ k }) => k >= 9).at(0);
    const { after } = await explain(six, cases.find((each) => each.id === id).text);
    const { page } = await open(`${server.url}#test=${id}`, 360, { cards: false });
    await page.setViewportSize({ width: 360, height: 700 });
    await button(page, "Remove all").click();
    await gauge(page, "flipped").waitFor();
    expect((await page.locator(".gauge").boundingBox())?.height).toBeLessThan(700 * 0.4);
    expect((await page.locator(".row .text").first().boundingBox())?.width).toBeGreaterThan(280);
    const clipped = (all: Element[]) =>
      all.filter((box) => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth).length;
    expect(await page.locator(".by-label :is(ul, li)").evaluateAll(clipped)).toBe(0);
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    expect(await page.locator(".found [data-decided=true]").innerText()).toMatch(new RegExp(`^${after.label} wins`));

    await page.getByRole("radio", { name: "Table" }).check();
    const text = await page.locator(".line [data-column=text]").first().boundingBox();
    expect([text.width > 280, text.x + text.width <= 360]).toEqual([true, true]);
    await page.getByRole("radio", { name: "Cards" }).check();

    const probabilities = {
      billing: 0.36004,
      outage: 0.36001,
      sales: 0.1,
      login: 0.1,
      shipping: 0.05,
      privacy: 0.02995,
    };
    await page.route("**/api/whatif", async (route) => {
      const json = await (await route.fetch()).json();
      await route.fulfill({ json: { ...json, after: { label: "billing", probability: 0.36004, probabilities } } });
    });
    await mark(page, 0, "Leave");
    const leaders = async () => (await page.locator(".gauge li:visible .figure").allInnerTexts()).sort();
    await expect.poll(leaders, PATIENCE).toEqual(["36.001%", "36.004%"]);
  });

  test("a repeat search that is left, fails or is stopped keeps its best set, and goes on as itself", async () => {
    const { server, watch } = await serveTrainer(2, "probabilities");
    const { page } = await open(`${server.url}#test=q0`);
    const first = await headline(page);
    const body = { query: { test: "q0" }, action: "relabel" };
    const hold = holdUp(watch, async () => Boolean((await server.ask("progress", body)).best));
    await page.getByLabel("Labels to correct").check();
    await button(page, "Search again").click();
    await hold.held;
    await toOverview(page);
    await page.goBack();
    const { best } = await server.ask("progress", body);
    await shown(page, "You left the search for labels to correct before it finished.");
    await shown(page, `Its best set so far has ${best.length} row`);
    await shown(page, "The result below is from the search before it.");
    expect(await headline(page)).toBe(first);

    watch.before = () => Promise.reject(new Error("out of memory"));
    hold.release();
    await page.getByLabel("Rows to remove").check();
    await button(page, "Go on").click();
    await shown(page, "out of memory");
    await page.reload();
    await shown(page, "Your search for labels to correct failed. Its best set so far has");
    await page.getByText("Best set so far", { exact: true }).click();
    await page.locator("details .row").first().waitFor();

    const again = holdUp(watch, () => true);
    await button(page, "Go on").click();
    await again.held;
    await button(page, "Stop").dblclick();
    await shown(page, "You stopped the search for labels to correct. Below is its best set so far.");
    again.release();
    await button(page, "Go on").click();
    await page.locator(".unfinished, .searching").waitFor({ state: "detached" });
    expect(await headline(page)).toMatch(/^Relabelling \d+ training rows? flips/);
  });

  test("what is typed as a search ends, and a dear retraining, are kept", async () => {
    const { server, watch, holdWithSet } = await serveTrainer(2, "probabilities");
    const { held, release } = holdWithSet({ test: "q0" });
    const { page, problems } = await open(`${server.url}#test=q0`);
    await held;
    await page.getByRole("button", { name: "together, with one reason" }).click();
    await page.getByLabel("One reason for them all").fill("A draft");
    await page.locator(".row").last().getByRole("radio", { name: "Remove" }).check();
    await page.getByLabel("Reason for row").fill("Half a");
    release();
    await headline(page);
    await page.keyboard.type(" reason");
    expect(await page.getByLabel("Reason for row").inputValue()).toBe("Half a reason");
    expect(await page.getByLabel("One reason for them all").inputValue()).toBe("A draft");

    await page.getByLabel("Search the training rows").fill("t59");
    await page.getByRole("region", { name: "Look up a row" }).getByRole("radio", { name: "Relabel" }).check();
    const retraining = holdUp(watch, () => true);
    const before = watch.trained.length;
    await button(page, "Retrain").dblclick({ delay: 50 });
    await retraining.held;
    await gauge(page, "waiting").waitFor();
    await toOverview(page);
    retraining.release();
    await page.goBack();
    const outcome = page.locator(".gauge").getByText("2 training rows");
    await outcome.waitFor();
    expect(watch.trained).toHaveLength(before + 1);
    await go(page, "#test=q1");
    await shown(page, "Test case q1");
    await go(page, "#test=q0");
    await outcome.waitFor();
    await page.reload();
    await outcome.waitFor();
    expect(problems).toEqual([]);
  });

  test("the report says what the page said, also for a case of equal values, and after a restart", async () => {
    const { trainer } = watchedTrainer("probabilities");
    const model = await fit(tickets(60, 3), { trainer });
    const [ticket] = tickets(1, 3, "q", 9);
    const tests = await prepareQueries(model, [ticket, { ...ticket, id: "twin" }]);
    const options = { retrainings: 8, controls: 2 };
    const first = await serve(model, tests, options);
    const { page } = await open(`${first.url}#test=q0`);
    await page.getByLabel("Labels to correct").check();
    await button(page, "Search again").click();
    await button(page, "Relabel all").click();
    const set = await first.ask<FlipRecord>("explain", { query: { test: "q0" }, action: "relabel" });
    const said = await page.locator(".finding p").last().innerText();
    const report = await downloadReport(page);
    expect(report.record).toMatchObject({ ids: set.ids, controls: { tried: 2 } });
    for (const sentence of said.split(/(?<=\.) /)) expect(report.text).toContain(sentence);
    expect(report.text).not.toContain("no search was made");

    await go(page, "#test=twin");
    await shown(page, "Test case twin");
    const { record: twin } = await downloadReport(page);
    expect(twin).toMatchObject({ query: { id: "twin" }, ids: set.ids, controls: set.controls });

    await first.close();
    onTestFinished((await serve(model, tests, { ...options, ports: [first.port], token: first.token })).close);
    const { record } = await downloadReport(page);
    expect(record).toMatchObject({ status: "flipped", ids: set.ids, changes: set.changes, after: set.after });
    expect(await verify(model, [twin, record])).toMatchObject({ ok: true, confirmed: 2 });
  });
});
