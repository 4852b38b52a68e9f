import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { fit } from "../../dist/api/fit.js";
import { saveModel } from "../../dist/io/model-file.js";
import { verify } from "../../dist/verify/verify.js";
import { embeddedBlocks } from "../../src/report/embed.js";
import type { SearchProgress } from "../../src/server/protocol.js";
import { run, start, temporaryFolder } from "../cli/run.js";
import { buildTrainer, runWithTrainer, startWithTrainer } from "../cli/trainer.js";
import { button, chromiumPath, downloadReport, gauge, mark, overflow, useChromium } from "./browser.js";
import { loans, messages, serve, serveTrainer, textModel } from "./fixture.js";
import { holdUp, tickets } from "./trainer.js";

const HOSTILE = '</script><img src=x onerror="window.ran=1"><script>window.ran=1</script>';
const folder = temporaryFolder();

describe.skipIf(!chromiumPath)("the page, in Chromium (from the PATH or FLIPSET_CHROMIUM)", () => {
  const open = useChromium();

  test("goes from the list to a report that verify accepts, and hostile text stays text", async () => {
    const hostile = (rows: ReturnType<typeof messages>) => rows.map((row) => ({ ...row, text: row.text + HOSTILE }));
    const [modelPath, reportPath] = [join(folder, "model.flipset"), join(folder, "report.html")];
    await saveModel(await fit(hostile(messages(120, "<i>", 7))), modelPath);
    const input = JSON.stringify(hostile(messages(12, "q&#", 11)));
    const { child, outcome } = start(["serve", modelPath, "-", "--port", "0"], { input });
    onTestFinished(() => void child.kill());
    const [greeting] = await Promise.race([once(child.stdout, "data"), outcome.then(({ stderr }) => [stderr])]);
    expect(greeting).toContain("http://127.0.0.1:");
    const { page, problems } = await open(/http:\S+/.exec(greeting)?.[0] ?? "");

    await page.locator(".dot").nth(11).waitFor();
    await page.getByLabel("Order").selectOption("confident");
    await page.locator(".predictions a", { hasText: "to flip" }).first().click();
    await page.locator(".effect").first().waitFor();
    expect(await page.locator(".row .text").first().textContent()).toContain(HOSTILE);

    await mark(page, 0, "Protect");
    await page.getByPlaceholder("Why should it stay?").fill("Confirmed by its sender");
    await button(page, "Search without it").click();
    await page.getByText("spares the 1 protected row. It says").waitFor();
    await button(page, "Remove all").click();
    await gauge(page, "flipped").waitFor();
    await page.getByPlaceholder("Why should it be removed?").first().fill(`Forged ${HOSTILE}`);

    await page.reload();
    await gauge(page, "flipped").waitFor();
    expect(await page.getByPlaceholder("Why should it be removed?").first().inputValue()).toBe(`Forged ${HOSTILE}`);
    expect(await page.getByPlaceholder("Why should it stay?").inputValue()).toBe("Confirmed by its sender");

    await button(page, "Report…").click();
    await page.getByLabel("My changes").check();
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
    await download.saveAs(reportPath);
    expect(await page.evaluate(() => "ran" in window)).toBe(false);
    expect(problems).toEqual([]);

    const [record] = JSON.parse(String(embeddedBlocks(readFileSync(reportPath))[0]));
    expect(record).toMatchObject({ method: "whatif", status: "flipped" });
    expect(await run(["verify", modelPath, reportPath])).toMatchObject({ status: 0 });
    await page.goto(pathToFileURL(reportPath).href);
    expect(await page.locator("body").innerText()).toContain(`Forged ${HOSTILE}`);
    expect(await page.locator("body").innerText()).toContain("Confirmed by its sender");
    expect(await page.evaluate(() => "ran" in window)).toBe(false);

    child.kill("SIGINT");
    expect((await outcome).status).toBe(0);
  });

  test("works by keyboard, never shows a stale answer, and says when the server has gone", async () => {
    const { model, tests } = await textModel();
    const server = await serve(model, tests);
    await server.audited();
    const { page } = await open(server.url);
    await page.locator(".dot").first().waitFor();
    await page.locator(".chart button").press("Home");
    await page.locator(".tip").waitFor();
    await page.keyboard.press("Enter");
    await page.getByRole("radio", { name: "Leave" }).first().press("ArrowRight");
    await page.locator(".gauge").getByText("Removing 1 training row").waitFor();

    await page.route("**/api/whatif", () => {}, { times: 1 });
    await Promise.all([page.waitForRequest("**/api/whatif"), mark(page, 1, "Remove")]);
    expect(await gauge(page, "waiting").innerText()).not.toContain("goes from");
    const cancelled = page.waitForEvent("requestfailed", (request) => request.url().endsWith("whatif"));
    await Promise.all([cancelled, mark(page, 2, "Relabel")]);
    await page.locator(".gauge").getByText("3 training rows").waitFor();

    await server.close();
    await mark(page, 3, "Remove");
    expect(await gauge(page, "failed").innerText()).toContain("flipset is not answering");
  });

  test("takes a table's case through a form, at phone width, and lists it for later", async () => {
    const server = await serve(await fit(loans(80, 3)));
    onTestFinished(server.close);
    const { page, problems } = await open(server.url, 360);
    await page.getByLabel("income").fill("25");
    await page.getByLabel("job").fill("nurse");
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    await page.keyboard.press("Enter");
    await page.locator(".effect").first().waitFor();
    expect(await page.locator(".verdict .label").innerText()).toBe("refused");
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    await page.getByRole("radio", { name: "Labels to correct" }).check();
    await button(page, "Search again").click();
    await page.getByText("Relabelled alone").first().waitFor();
    await page.getByRole("link", { name: "Overview" }).click();
    expect(await page.locator(".reviews a").innerText()).toBe("income 25 · job nurse");
    expect(problems).toEqual([]);
  });

  test("on a trainer: Stop keeps the best set, and nothing is trained unasked or twice", async () => {
    const { model, server, watch, holdWithSet } = await serveTrainer(2, "probabilities");
    const { page, problems } = await open(server.url);
    const listed = page.locator(".predictions a", { hasText: "#q0" });
    await listed.waitFor();
    expect(watch.trained).toEqual([]);

    const { release } = holdWithSet({ test: "q0" });
    await listed.click();
    await page.getByText("The best set so far has").waitFor();
    const { progress } = await server.ask<SearchProgress>("progress", { query: { test: "q0" } });
    await button(page, "Stop").click();
    await page.getByText("No control was run").waitFor();
    expect((await downloadReport(page)).record.ids.toSorted()).toEqual(progress?.best?.toSorted());
    await page.reload();
    await page.getByText("No control was run").waitFor();
    expect(await listed.innerText()).not.toContain("to flip");

    release();
    await button(page, "Go on").click();
    await page.getByText("of 2 random sets of the same size").waitFor();
    await listed.getByText("to flip").waitFor();
    const searched = watch.trained.length;
    await button(page, "Remove all").click();
    await button(page, "Retrain").click();
    await gauge(page, "flipped").waitFor();
    await page.getByRole("button", { name: "Which other decisions change?" }).waitFor();
    await mark(page, 0, "Protect");
    await mark(page, 0, "Relabel");
    await gauge(page, "ready").waitFor();
    expect(watch.trained).toHaveLength(searched);

    await button(page, "Retrain").click();
    await page.getByText(/In the test file, \d of 6 decisions/).waitFor();
    const { record } = await downloadReport(page);
    expect(record).toMatchObject({ method: "whatif", others: { tested: 6 } });
    expect(watch.trained).toHaveLength(searched + 1);
    expect(new Set(watch.trained).size).toBe(searched + 1);
    expect(await verify(model, record)).toMatchObject({ ok: true, confirmed: 1 });
    expect(problems).toEqual([]);

    const folds = holdUp(watch, () => true);
    await page.getByLabel("The most doubtful").check();
    await button(page, "Search again").click();
    await folds.held;
    await button(page, "Stop").click();
    await page.getByText("of 2 random sets of the same size").waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
    folds.release();
    await button(page, "Search again").click();
    await page.getByText("Doubt:").first().waitFor();
  });

  test("on a trainer that the command starts: starts it again when it exits, finds a set, and retrains", async () => {
    writeFileSync(join(folder, "train.json"), JSON.stringify(tickets(60, 3)));
    writeFileSync(join(folder, "test.json"), JSON.stringify(tickets(6, 3, "q", 9)));
    await buildTrainer(folder);
    await runWithTrainer(folder, ["fit", "train.json", "-o", "own.flipset"], "probabilities");
    const args = ["serve", "own.flipset", "test.json", "--port", "0", "--retrainings", "8", "--controls", "1"];
    const { child, outcome } = startWithTrainer(folder, args, "probabilities", "crash", 3);
    onTestFinished(() => void child.kill());
    const [greeting] = await Promise.race([once(child.stdout, "data"), outcome.then(({ stderr }) => [stderr])]);
    expect(greeting).toContain("http://127.0.0.1:");
    const { page, problems } = await open(/http:\S+/.exec(greeting)?.[0] ?? "");
    await page.locator(".predictions a", { hasText: "#q1" }).click();
    // Each process exits at its fourth training, so the search ends only if they start afresh.
    const [again, done] = [button(page, "Try again"), page.getByText("of 1 random set of the same size")];
    await again.waitFor();
    for (let tries = 0; tries < 12 && (await again.isVisible()); tries++) {
      await again.click();
      await again.or(done).first().waitFor();
    }
    await done.waitFor();
    await button(page, "Remove all").click();
    await button(page, "Retrain").click();
    await gauge(page, "flipped").waitFor();
    expect(problems.filter((problem) => !problem.includes("status of 500"))).toEqual([]);
    child.kill("SIGINT");
    expect((await outcome).status).toBe(0);
  });

  test("on three classes with scores: outlives a failure, shows no percentage, and takes a new label", async () => {
    const { model, server, watch } = await serveTrainer(3, "scores");
    watch.before = () => Promise.reject(new Error("out of memory"));
    const { page } = await open(`${server.url}#test=q1`, 360);
    await page.getByText("The trainer failed while training: out of memory").waitFor();
    watch.before = undefined;
    await button(page, "Try again").click();
    await page.getByText("confirmed by retraining with the model’s own trainer").waitFor();
    expect(await page.locator(".gauge .by-label .label").count()).toBe(3);
    expect(await page.locator(".track, .effect").count()).toBe(0);

    await mark(page, 0, "Relabel");
    const choice = page.getByLabel("New label for row");
    const [to] = await choice.selectOption({ index: 1 });
    await page.reload();
    expect(await choice.inputValue()).toBe(to);
    await button(page, "Retrain").click();
    await page.locator(".gauge").getByText("Relabelling 1 training row").waitFor();
    expect(await overflow(page)).toBeLessThanOrEqual(0);
    const { record } = await downloadReport(page);
    expect(record.changes).toMatchObject([{ action: "relabel", to }]);
    expect(await verify(model, record)).toMatchObject({ ok: true, confirmed: 1 });

    // The one percentage is the control's share of the rows.
    expect((await page.locator("body").textContent())?.match(/[\d.]+%/g)).toEqual(["1%"]);
    await page.getByRole("link", { name: "Overview" }).click();
    await page.locator(".dot").waitFor();
    expect(await page.locator("body").textContent()).not.toMatch(/%|NaN/);
  });
});
