import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { launch } from "puppeteer-core";
import { expect, onTestFinished, test, vi } from "vitest";
import { verify } from "../../dist/verify/verify.js";
import { temporaryFolder } from "../cli/run.js";
import { recordsIn } from "../report/reading.js";
import { firefoxPath } from "./browser.js";
import { serve, textModel } from "./fixture.js";

const downloads = temporaryFolder();

// Playwright drives only its own build of Firefox. Puppeteer speaks WebDriver BiDi to a stock one.
test.skipIf(!firefoxPath)("the page's main path, in Firefox (from the PATH or FLIPSET_FIREFOX)", async () => {
  const { model, tests } = await textModel();
  const server = await serve(model, tests);
  onTestFinished(server.close);
  await server.audited();
  const browser = await launch({
    browser: "firefox",
    executablePath: firefoxPath,
    defaultViewport: { width: 1280, height: 900 },
    timeout: 100_000,
    extraPrefsFirefox: { "browser.download.folderList": 2, "browser.download.dir": downloads },
  });
  onTestFinished(() => browser.close());
  const [page] = await browser.pages();
  const problems: unknown[] = [];
  page.on("pageerror", (error) => problems.push(error));
  const press = (name: string) => page.locator(`::-p-xpath(//button[normalize-space()="${name}"])`).click();

  await page.goto(server.url);
  await page.locator(".predictions a").click();
  await press("Remove all");
  await page.locator(".reason").fill("Forged");
  await page.reload();
  await page.waitForSelector(".gauge[data-state=flipped]");
  await press("Report…");
  await page.locator("dialog input").click();
  await press("Download");
  const record = await vi.waitFor(() => {
    const [name] = readdirSync(downloads).filter((name) => /^flipset-case-q\d+-changes\.html$/.test(name));
    return recordsIn(readFileSync(join(downloads, name), "utf8"))[0];
  }, 60_000);
  expect(record).toMatchObject({
    status: "flipped",
    changes: expect.arrayContaining([expect.objectContaining({ reason: "Forged" })]),
  });
  expect(await verify(model, record)).toMatchObject({ ok: true, confirmed: 1 });
  expect(problems).toEqual([]);
});
