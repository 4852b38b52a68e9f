import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { recordsIn } from "../report/reading.js";

const onPath = (...names: string[]) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export const chromiumPath = process.env.FLIPSET_CHROMIUM || onPath("chromium", "chromium-browser", "google-chrome");
export const firefoxPath = process.env.FLIPSET_FIREFOX || onPath("firefox-esr", "firefox");

/** One browser for a suite. Each page has storage of its own, and shows rows as cards unless asked otherwise. */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu"] });
  });
  afterAll(() => browser.close());
  return async function open(url: string, width = 1280, { cards = true, stored = {} } = {}) {
    const { origin } = new URL(url);
    const localStorage = Object.entries<string>(stored).map(([name, value]) => ({ name, value }));
    const storageState = { cookies: [], origins: localStorage.length > 0 ? [{ origin, localStorage }] : [] };
    const context = await browser.newContext({
      viewport: { width, height: 900 },
      reducedMotion: "reduce",
      storageState,
    });
    onTestFinished(() => context.close());
    if (cards) await context.addInitScript(() => sessionStorage.setItem("flipset:rows", '"Cards"'));
    const page = await context.newPage();
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => request.url().startsWith(origin) || problems.push(request.url()));
    await page.goto(url);
    return { page, problems };
  };
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const gauge = (page: Page, state: string) => page.locator(`.gauge[data-state=${state}]`);
export const shown = (page: Page, words: string | RegExp) => page.getByText(words).first().waitFor();
export const toOverview = (page: Page) => page.getByRole("link", { name: "Overview" }).click();
export const PATIENCE = { timeout: 30_000 };
export const overflow = (page: Page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

export async function mark(page: Page, at: number, name: string, reason?: string) {
  const row = page.locator(".row").nth(at);
  await row.getByRole("radio", { name }).check();
  if (reason) await row.getByRole("textbox").fill(reason);
}

export async function download(page: Page, control: Locator) {
  const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
  const path = await file.path();
  return { name: file.suggestedFilename(), path, text: readFileSync(path, "utf8") };
}

/** `options` are the words of those to tick in the dialog. */
export async function downloadReport(page: Page, ...options: string[]) {
  await button(page, "Report…").click();
  for (const words of options) await page.getByLabel(words).check();
  const file = await download(page, button(page, "Download"));
  return { ...file, record: recordsIn(file.text)[0] };
}

/** From a review, by way of the corrections. */
export async function downloadTable(page: Page) {
  await page.getByRole("link", { name: "Corrected table…" }).click();
  return download(page, button(page, "Download the table"));
}
