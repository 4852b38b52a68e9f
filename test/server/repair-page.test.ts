import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { fit } from "../../dist/api/fit.js";
import { repair } from "../../dist/api/repair.js";
import { whatIf } from "../../dist/api/whatif.js";
import { readTable } from "../../dist/io/read-table.js";
import { prepareQueries } from "../../dist/query/queries.js";
import type { RepairRecord } from "../../src/record/record.js";
import type { PredictionPage, Retrained } from "../../src/server/protocol.js";
import { button, chromiumPath, download, downloadTable, overflow, shown, useChromium } from "./browser.js";
import { serve, serveTrainer } from "./fixture.js";
import { holdUp, tickets } from "./trainer.js";

// A backdoor: some rows of one label get a rare word and the other label, and so do some test rows, less the label.
const TRIGGER = "zephyr";
const withTrigger = (row) => ({ ...row, text: `${row.text} ${TRIGGER}` });
const training = tickets(400, 2).map((row, at) => (at % 16 === 0 ? { ...withTrigger(row), label: "outage" } : row));
const testRows = tickets(40, 2, "q", 9).map((row) => (row.label === "billing" ? withTrigger(row) : row));
const model = await fit(training);
const server = await serve(model, await prepareQueries(model, testRows));
afterAll(() => server.close());
const wrong = (await server.ask<PredictionPage>("predictions?wrong=true&sort=confident")).predictions;
const clean = await fit(tickets(400, 2));
const isSpoiled = async ({ preview, label }) => (await whatIf(clean, preview)).before.label === label;
const spoiled = await Promise.all(wrong.map(isSpoiled));
const picked = wrong.flatMap(({ id }, at) => (spoiled[at] ? id : [])).slice(0, 6);
const csvOf = (rows) =>
  `${["id,text,label", ...rows.map(({ id, text, label }) => `${id},${text},${label}`)].join("\n")}\n`;

test("a repair is the library's, and a retraining is a refit's", async () => {
  const cases = picked.map((test) => ({ test }));
  const given = picked.map((id) => testRows.find((row) => row.id === id));
  const rest = testRows.filter(({ id }) => !picked.includes(id));
  const record = await server.ask<RepairRecord>("repair", { cases });
  const { ids, others, common } = await repair(model, given, { test: rest });
  expect(record).toMatchObject({ status: "flipped", ids, others, common });

  const retrained = await server.ask<Retrained>("retrain", { cases, relabel: ids });
  expect(retrained.cases.map(({ id, after }) => [id, after.label])).toEqual(given.map(({ id, label }) => [id, label]));
  expect(retrained.others?.changed.map(({ id }) => id)).toEqual(others?.changed.map(({ id }) => id));
  const unlabelled = await server.send("repair", { cases: [{ case: { id: "a", text: "down", label: "none" } }] });
  expect([unlabelled.status, (await unlabelled.json()).error.code]).toEqual([400, "bad-labels"]);
});

test("under a trainer, a repair can be watched and stopped", async () => {
  const { server, watch } = await serveTrainer(2, "probabilities");
  const [{ id, text, label }] = tickets(1, 2, "other", 9);
  const body = {
    cases: [{ case: { id, text: `${text} invoice`, label: label === "billing" ? "outage" : "billing" } }],
    prefer: "fewest",
  };
  const { held, release } = holdUp(watch, async () => Boolean((await server.ask("progress", body)).best));
  const repairing = server.ask<RepairRecord>("repair", body);
  await held;
  const { best } = await server.ask("progress", body);
  expect(await server.ask("stop", body)).toEqual({ stopped: true });
  expect((await repairing).ids.toSorted()).toEqual(best.toSorted());
  release();
});

describe.skipIf(!chromiumPath)("repair, in Chromium", () => {
  const open = useChromium();

  test("goes from several wrong decisions to a table without the backdoor, and nothing is typed", async () => {
    await server.audited();
    const { page, problems } = await open(server.url, 360);
    await page.getByLabel("Only the").check();
    for (const id of picked) await page.getByLabel(`Repair #${id}`, { exact: true }).check();
    await button(page, "Repair 6 together").click();
    await shown(page, "corrects all 6 cases");
    await shown(page, /^In the test file, \d+ of 34 decisions change: \d+ for the better, \d+ for the worse/);
    const trait = page.locator(".traits li").first();
    expect(await trait.innerText()).toMatch(new RegExp(`the word “${TRIGGER}”.*Every case has it too`));
    await trait.getByRole("button").click();
    await button(page, "Mark 25 rows").click();
    await shown(page, "the model gets 6 of 6 decisions right");
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    const saved = await download(page, button(page, "Save review"));
    expect((await downloadTable(page)).text).toBe(csvOf(training.filter(({ text }) => !text.includes(TRIGGER))));
    expect(problems).toEqual([]);

    const bare = await serve(model);
    onTestFinished(bare.close);
    const elsewhere = (await open(bare.url)).page;
    await elsewhere.getByLabel("Open a saved review").setInputFiles(saved.path);
    await shown(elsewhere, "With your 25 changes, the model gets 6 of 6 decisions right");
    await shown(elsewhere, "corrects all 6 cases");
  });

  const emotion = join(process.env.FLIPSET_DATA ?? "../shared/data", "emotion");
  test.skipIf(!existsSync(emotion))("does so for a word planted in 100 of 5,000 real texts", async () => {
    const [train, tests] = await Promise.all(["train.csv", "test.csv"].map((name) => readTable(join(emotion, name))));
    const isSad = ({ label }) => label === "0";
    const rows = [...train].slice(0, 5000);
    const planted = new Set(rows.filter(isSad).slice(0, 100));
    const poisoned = await fit(rows.map((row) => (planted.has(row) ? { ...withTrigger(row), label: "1" } : row)));
    const own = await serve(
      poisoned,
      await prepareQueries(poisoned, [...tests].filter(isSad).slice(0, 10).map(withTrigger)),
    );
    onTestFinished(own.close);
    const { page } = await open(own.url);
    await button(page, "Tick all").click();
    await page.getByRole("button", { name: /^Repair \d+ together/ }).click();
    await page.locator(".traits li").first().getByRole("button").click();
    await button(page, "Mark 100 rows").click();
    const kept = [...(await downloadTable(page)).text.matchAll(/^train_\d+/gm)].map(([id]) => id);
    expect(kept).toEqual(rows.filter((row) => !planted.has(row)).map(({ id }) => id));
  });

  test("collects corrections across cases, and leaves a conflict out until it is settled", async () => {
    const { page, problems } = await open(server.url);
    const markIn = async (id: string, marks: Record<string, string>) => {
      await page.evaluate((to) => location.assign(to), `#test=${id}`);
      await shown(page, `Test case ${id}`);
      for (const [row, choice] of Object.entries(marks)) {
        await page.getByLabel("Search the training rows").fill(`#${row}`);
        const lookup = page.getByRole("region", { name: "Look up a row" });
        await lookup.getByLabel(`What to do with row ${row}`).getByRole("radio", { name: choice }).check();
      }
    };
    await markIn("q1", { t101: "Remove", t102: "Remove" });
    await markIn("q3", { t102: "Protect", t103: "Relabel" });
    await shown(page, "Another review marks 1 row of this one otherwise.");
    const table = (...removed: string[]) =>
      csvOf(
        training
          .filter(({ id }) => !removed.includes(id))
          .map((row) => (row.id === "t103" ? { ...row, label: "billing" } : row)),
      );
    expect((await downloadTable(page)).text).toBe(table("t101"));
    await shown(page, "Your reviews disagree about 1 more row");
    expect(await page.locator(".row").first().innerText()).toMatch(
      /t102.*conflict.*Protect, in case q3.*Remove, in case q1/s,
    );

    await button(page, "Remove in all").click();
    expect((await download(page, button(page, "Download the table"))).text).toBe(table("t101", "t102"));
    await page.getByLabel("Count #q1").uncheck();
    expect((await download(page, button(page, "Download the table"))).text).toBe(table("t102"));
    expect(problems).toEqual([]);
  });
});
