import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { explain } from "../../dist/api/explain.js";
import { fit } from "../../dist/api/fit.js";
import { whatIf } from "../../dist/api/whatif.js";
import { loadModel } from "../../dist/io/model-file.js";
import { readTable } from "../../dist/io/read-table.js";
import { prepareQueries } from "../../dist/query/queries.js";
import { verify } from "../../dist/verify/verify.js";
import { doubtText } from "../../src/base/wording.js";
import type { FlipRecord } from "../../src/record/record.js";
import { figureFor } from "../../src/telling/figures.js";
import { resampledInWords } from "../../src/telling/resampled.js";
import { temporaryFolder } from "../cli/run.js";
import {
  button,
  chromiumPath,
  download,
  downloadReport,
  downloadTable,
  gauge,
  mark,
  overflow,
  PATIENCE,
  shown,
  toOverview,
  useChromium,
} from "./browser.js";
import { passengers, type Served, serve } from "./fixture.js";
import { tickets } from "./trainer.js";

const folder = temporaryFolder();
const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
const training = passengers(300, 3);
const model = await fit(training, { label: "Survived", threshold: 0.4 });
const unlabelled = (at: number) => (at < 8 ? `lost ${at}` : null);
const testRows = passengers(45, 5).map((row, at) => (at < 5 ? row : { ...row, Survived: unlabelled(at) }));
testRows[0] = { ship: "Aurora", Sex: "male", age: 50, deck: "C", Survived: 0 };
const LONG = "support-desk-export-2024-000000000000";
const six = await fit(tickets(90, 6, LONG));
const [ticket] = tickets(1, 6, LONG.toUpperCase(), 9);

const chosen = (page: Page) =>
  page.locator(".row").evaluateAll((rows) => rows.map((row) => row.getAttribute("data-choice")));
const reason = (page: Page, at: number) => page.locator(".row").nth(at).getByRole("textbox").inputValue();
const storedReviews = (page: Page) =>
  page.evaluate(() => Object.keys(localStorage).filter((entry) => entry.startsWith("flipset:2:")).length);

describe.skipIf(!chromiumPath)("a review, in Chromium", () => {
  const open = useChromium();
  let server: Served;
  let sixServer: Served;
  let set: FlipRecord;
  beforeAll(async () => {
    server = await serve(model, await prepareQueries(model, testRows));
    sixServer = await serve(six, await prepareQueries(six, [ticket]));
    await server.audited();
    set = await server.ask("explain", { query: { test: "0" } });
  });
  afterAll(() => Promise.all([server.close(), sixServer.close()]));

  test("keeps each reason with its choice, its limits through every search, and all of it in a report", async () => {
    const { page, problems } = await open(`${server.url}#test=0`);
    await mark(page, 0, "Remove", "A duplicate");
    await mark(page, 0, "Protect");
    expect(await reason(page, 0)).toBe("");
    await mark(page, 0, "Protect", "On the list\nof survivors");
    await mark(page, 1, "Relabel", "Mistyped");
    await button(page, "Remove all unmarked").click();
    expect((await chosen(page)).slice(0, 3)).toEqual(["protect", "relabel", "remove"]);
    await button(page, "Undo").click();
    expect((await chosen(page)).slice(0, 3)).toEqual(["protect", "relabel", null]);

    const full = await downloadReport(page, "The result of the search");
    expect(full.text).toMatch(/reviewer protected.*On the list\nof survivors.*reviewer would relabel.*Mistyped/s);
    expect(full.text).not.toContain("A duplicate");
    const redacted = await downloadReport(page, "Leave out what");
    expect([full.name, redacted.name]).toEqual(["flipset-case-0-search.html", "flipset-case-0-search-redacted.html"]);
    expect(redacted.text).toContain("reviewer protected");
    expect(redacted.text).not.toContain("Mistyped");

    await mark(page, 2, "Remove");
    await page.getByLabel("Only among those").check();
    await page.getByLabel("Labels to correct").check();
    await button(page, "Search without it").click();
    await shown(page, "No relabelling among these 2 rows that spares the 1 protected row flips");
    expect((await downloadReport(page)).text).toMatch(
      /Only some of the past cases.*No relabelling among these 2 rows/s,
    );
    await page.keyboard.press("Control+z");
    await shown(page, `Removing ${set.k} training rows flips`);
    await shown(page, "Label fit:");
    expect(await page.locator("main").textContent()).not.toMatch(/example|support/i);

    await page.route("**/api/explain", () => {});
    await button(page, "Search again").click();
    await button(page, "Stop").click();
    await shown(page, `Removing ${set.k} training rows flips`);
    await page.reload();
    await shown(page, `Removing ${set.k} training rows flips`);
    expect(await reason(page, 1)).toBe("Mistyped");
    expect(problems).toEqual([]);
  });

  test("follows its case into another test file, and by a file into another browser", async () => {
    const first = await serve(model, await prepareQueries(model, testRows.slice(0, 2)));
    const { page } = await open(`${first.url}#test=0`);
    await mark(page, 0, "Relabel", "Mistyped");
    const saved = await download(page, button(page, "Save review"));
    expect(saved.name).toBe("flipset-case-0-review.json");
    await first.close();

    const moved = await prepareQueries(model, [testRows[3], { ...testRows[0], Survived: 1 }]);
    onTestFinished((await serve(model, moved, { ports: [first.port], token: first.token })).close);
    await mark(page, 1, "Remove");
    await gauge(page, "failed").getByRole("button", { name: "Reload" }).click();
    await shown(page, "What if?");
    await toOverview(page);
    await page.locator(".reviews a").click();
    await shown(page, "Test case 1");
    expect(await reason(page, 0)).toBe("Mistyped");

    const bare = await serve(model);
    onTestFinished(bare.close);
    const elsewhere = (await open(bare.url)).page;
    await elsewhere.getByLabel("Open a saved review").setInputFiles(fixture("review-format-2.json"));
    await shown(elsewhere, "is a review of another model");
    await elsewhere.getByLabel("Open a saved review").setInputFiles(saved.path);
    await shown(elsewhere, "Relabelling 1 training row");
    expect(await reason(elsewhere, 0)).toBe("Mistyped");
  });

  test("opens what release 0.1.0 stored, though its row has moved, and a file of format 2", async () => {
    const released = await loadModel(fixture("release-0.1/table.flipset"));
    const [...rows] = await readTable(fixture("release-0.1/table.csv"));
    const own = await serve(released, await prepareQueries(released, [{ ...rows[12], id: "new", label: "refused" }]));
    onTestFinished(own.close);
    const stored = JSON.parse(readFileSync(fixture("release-0.1/local-storage.json"), "utf8"));
    const { page } = await open(own.url, 1280, { stored });
    await page.locator(".reviews a", { hasText: "#new" }).click();
    const reasons = () =>
      page.locator(".reason").evaluateAll((boxes) => boxes.map((box) => (box as HTMLTextAreaElement).value).sort());
    const written = ["A duplicate", "Checked against the file", "Entered wrongly"];
    await expect.poll(reasons, PATIENCE).toEqual(written);
    expect(await page.getByLabel("Only among those").isChecked()).toBe(true);
    await toOverview(page);
    await shown(page, "income 47");

    await page.evaluate(() => localStorage.clear());
    await page.goto(own.url);
    await page.getByLabel("Open a saved review").setInputFiles(fixture("review-format-2.json"));
    await expect.poll(reasons, PATIENCE).toEqual(written);
  });

  test("opens what release 36f3f04 stored in a browser, with its target, its set and its marks", async () => {
    const released = await loadModel(fixture("release-36f3f04/softmax.flipset"));
    const own = await serve(released);
    onTestFinished(own.close);
    const stored = JSON.parse(readFileSync(fixture("release-36f3f04/local-storage.json"), "utf8"));
    const { page, problems } = await open(own.url, 1280, { stored });
    await page.locator(".reviews a", { hasText: "#q29" }).click();
    await shown(page, "Removing 12 training rows flips the prediction from “delivery” to “account”");
    expect(await page.getByLabel("Flip it to").locator(":checked").innerText()).toBe("account");
    expect(await Promise.all([0, 1, 2].map((at) => reason(page, at)))).toEqual([
      "A duplicate",
      "Checked against the file",
      "It is about an invoice",
    ]);
    expect((await downloadReport(page)).record).toMatchObject({
      settings: { target: "account", protect: ["t17"] },
      ids: ["t5", "t23"],
      changes: [{ to: null }, { to: "billing" }],
    });
    expect(problems).toEqual([]);
  });

  test("is typed, edited, and deleted only after a question", async () => {
    const { page } = await open(server.url);
    await page.getByLabel("deck").fill("  ");
    await page.keyboard.press("Enter");
    await shown(page, "The case is empty");
    await page.getByLabel("deck").fill("B");
    await page.keyboard.press("Enter");
    await button(page, "Edit the case").click();
    expect(await page.getByLabel("deck").inputValue()).toBe("B");
    await page.getByLabel("deck").fill("C");
    await page.keyboard.press("Enter");
    await page.locator(".decision dd", { hasText: /^C$/ }).waitFor();
    const address = page.url();
    await toOverview(page);

    const other = await page.context().newPage();
    await other.goto(address);
    await button(other, "Remove all").click();
    await other.goto(`${server.url}#test=0`);
    await mark(other, 0, "Remove");
    await page.locator(".reviews li").nth(1).waitFor();
    const questions: string[] = [];
    page.on("dialog", (dialog) => questions.push(dialog.message()) && dialog.accept());
    await page.getByRole("button", { name: "Delete #0" }).dblclick();
    expect(questions).toEqual([expect.stringContaining("1 mark")]);
    expect(await storedReviews(page)).toBe(1);
    await page.getByRole("button", { name: "Restore" }).click();
    expect(await storedReviews(page)).toBe(2);
  });

  test("is chosen from a list that stays still, explains itself and remembers its order", async () => {
    const { page } = await open(server.url);
    await shown(page, "of 5 differ from their true label");
    await shown(page, /"lost 5".*unlabelled. Likewise in 2 other cases/);
    await shown(page, "says “Survived = 1” when its probability is above 40%");
    const listed = () => page.locator(".predictions .facts > bdi:last-child").allInnerTexts();
    const search = page.getByLabel("Search the decisions");
    const idsWhere = (fits: (row: (typeof testRows)[number]) => boolean) =>
      testRows.flatMap((row, at) => (fits(row) ? `#${at}` : []));
    await page.getByLabel("Order").selectOption("file");
    for (const [words, ids] of [
      ["#44", ["#44"]],
      ["age 50", idsWhere(({ age }) => age === 50)],
      ["male", idsWhere(({ Sex }) => Sex === "male")],
      ["Sex female", idsWhere(({ Sex }) => Sex === "female")],
    ] as const) {
      await search.fill(words);
      await expect.poll(listed, PATIENCE).toEqual(ids);
    }
    await page.reload();
    await expect.poll(listed, PATIENCE).toEqual(idsWhere(({ Sex }) => Sex === "female"));
    await search.clear();
    await expect.poll(listed, PATIENCE).toHaveLength(30);
    const fifth = page.locator(".predictions a").nth(4);
    await fifth.getByText("#4", { exact: true }).waitFor();
    expect(await fifth.locator(".preview").innerText()).toMatch(/^age .* ship Aurora$/);
    const place = await fifth.boundingBox();
    await fifth.dblclick({ delay: 100 });
    await shown(page, "Test case 4");
    expect(await fifth.boundingBox()).toEqual(place);

    await toOverview(page);
    await page.setViewportSize({ width: 360, height: 700 });
    for (const [name, id] of [
      ["Go to the list", "#0"],
      ["Next", "#30"],
    ]) {
      await button(page, name).click();
      const top = (await page.locator(".predictions").getByText(id, { exact: true }).boundingBox())?.y;
      expect(top).toBeGreaterThan(0);
      expect(top).toBeLessThan(400);
    }

    await page.route("**/api/audit", async (route) =>
      route.fulfill({ json: { ...(await server.audited()), medianK: null, fragile: 0, points: [] } }),
    );
    await page.reload();
    await shown(page, "was found for any decision");
  });

  test("of six classes shows each one's chance, and aims at the one chosen", async () => {
    const { before } = await explain(six, ticket.text, { maxK: 1 });
    const ranked = Object.entries(before.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
    const [target] = ranked[3];
    const { page, problems } = await open(`${sixServer.url}#test=${ticket.id}`, 360);
    await page.getByLabel("Labels to correct").check();
    expect(await page.locator(".gauge li .label").allTextContents()).toEqual(ranked.map(([label]) => label));
    expect(await page.locator(".gauge li .figure").allTextContents()).toEqual(
      ranked.map(([label]) => figureFor(before, label)),
    );
    await page.getByLabel("Flip it to").selectOption(target);
    await page.locator(".finding h2", { hasText: `to “${target}”` }).waitFor();
    await shown(page, "Relabelled alone");
    await button(page, "Relabel all").click();
    expect(await gauge(page, "flipped").getByRole("status").innerText()).toContain(`to “${target}”`);
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    expect((await downloadReport(page)).record).toMatchObject({
      status: "flipped",
      settings: { target },
      after: { label: target },
    });

    await button(page, "Clear marks").click();
    await mark(page, 0, "Relabel");
    const [to] = await page.getByLabel("New label for row").selectOption({ index: 4 });
    const id = await page.locator(".row .facts span bdi").first().innerText();
    const { after } = await whatIf(six, ticket.text, { relabel: [`${id}=${to}`] });
    const chances = ranked.map(([label]) => figureFor(after, label));
    await expect.poll(() => page.locator(".gauge li .figure").allTextContents(), PATIENCE).toEqual(chances);
    expect((await downloadTable(page)).text).toMatch(new RegExp(`^${id},.*,${to}$`, "m"));
    await page.goBack();

    // Of six labels, a fit like blind chance is not unusual.
    await page.getByPlaceholder("Search the training rows").fill("crash delete down down");
    const likeChance = page.getByText(/^Label fit: (1\d|2[0-4])(\.\d)?%/);
    await likeChance.first().waitFor();
    expect(await likeChance.locator(".flag").count()).toBe(0);
    expect(problems).toEqual([]);
  });

  test("shows each row's doubt, prefers doubtful rows and counts resampled models, at phone width", async () => {
    const asked = { action: "relabel", prefer: "doubtful", resamples: 100 } as const;
    const { ids, doubts = [], resampled } = await explain(six, ticket.text, asked);
    const { page, problems } = await open(`${sixServer.url}#test=${ticket.id}`, 360);
    await shown(page, "Doubt:");
    await page.getByLabel("Labels to correct").check();
    await page.getByLabel("The most doubtful").check();
    await button(page, "Search again").click();
    await shown(page, "chosen for their doubtful labels");
    await page.getByRole("radio", { name: "Table" }).check();
    const cells = (selector: string) => page.locator(`.line ${selector}`).allInnerTexts();
    await expect.poll(() => cells("th"), PATIENCE).toEqual(ids);
    await button(page, "Doubt").click();
    const sorted = doubts.toSorted((a, b) => a - b).map(doubtText);
    const doubtsShown = async () => (await cells("[data-column=doubt]")).map((text) => text.split(" ").at(-1));
    await expect.poll(doubtsShown, PATIENCE).toEqual(sorted);

    await page.getByRole("button", { name: "down to luck?" }).click();
    await shown(page, resampledInWords({ resampled, k: null }) ?? "nothing");
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    const { record } = await downloadReport(page);
    expect(record).toMatchObject({ ids, doubts, resampled, settings: { prefer: "doubtful", resamples: 100 } });
    expect(await verify(six, record)).toMatchObject({ ok: true, confirmed: 1 });

    // A long id wraps, since its end is what tells it from the others.
    const isCut = (shown: Element[]) => shown.map((id) => id.scrollWidth > id.clientWidth);
    expect(new Set(await page.locator(".line th, .line th button").evaluateAll(isCut))).toEqual(new Set([false]));
    await toOverview(page);
    expect(await page.locator(".predictions .facts, .predictions .facts > bdi:last-child").evaluateAll(isCut)).toEqual([
      false,
      false,
    ]);
    expect(problems).toEqual([]);
  });

  test("goes from a sorted table and a shared trait to corrected data, at phone width", async () => {
    const { page, problems } = await open(`${server.url}#test=0`, 360, { cards: false });
    const ages = () => page.locator('td[data-column="cell age"]').allInnerTexts();
    await page.getByRole("radio", { name: "Table" }).check();
    await button(page, "age").click();
    const expected = set.rows.map((row) => training[row].age).sort((a, b) => a - b);
    await expect.poll(async () => (await ages()).map(Number), PATIENCE).toEqual(expected.slice(0, 40));
    expect((await page.locator(".line").first().boundingBox())?.height).toBeLessThan(40);
    expect(await overflow(page)).toBeLessThanOrEqual(0);

    const men = training.filter(({ Sex }) => Sex === "male");
    const saved = men.filter(({ Survived }) => Survived).length;
    expect(await page.locator(".traits li").first().innerText()).toContain("Sex “male”");
    await button(page, `See all ${men.length} rows`).click();
    await page.getByLabel("What to do with them all").selectOption("Relabel to Survived = 0");
    await page.getByLabel("One reason for them all").fill("Filled in by default");
    await button(page, `Mark ${saved} rows`).click();
    await gauge(page, "flipped").waitFor();
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    const [, others] = /(\d+ of 45 decisions)/.exec(await page.locator(".others").innerText()) ?? [];
    const report = await downloadReport(page);
    expect(report.text).toContain(`${others} change, besides this one`);
    expect(report.record.changes?.map(({ reason }) => reason)).toEqual(Array(saved).fill("Filled in by default"));

    const path = join(folder, "corrected.csv");
    writeFileSync(path, (await downloadTable(page)).text);
    await page.goBack();
    const labels = [...(await readTable(path))].map(({ Survived }) => Number(Survived));
    expect(labels).toEqual(training.map(({ Sex, Survived }) => (Sex === "male" ? 0 : Survived)));

    await page.getByLabel("Search the training rows").fill("Sex male");
    const lookup = page.getByRole("region", { name: "Look up a row" });
    await lookup.getByRole("button", { name: "together" }).click();
    await lookup.getByRole("button", { name: /^Mark \d+ rows$/ }).click();
    await page.getByLabel("Only among those").check();
    await button(page, "Search again").click();
    await shown(page, "This search was limited to");
    const { record } = await downloadReport(page, "The result of the search");
    await button(page, "Report…").click();
    const only = (await download(page, button(page, "Save the list of rows searched among"))).text.trim().split("\n");
    expect(record.settings.only).toMatchObject({ count: only.length });
    expect(await verify(model, record, { only })).toMatchObject({ ok: true, confirmed: 1 });
    expect(problems).toEqual([]);
  });
});
