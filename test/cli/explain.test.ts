import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { widthOf } from "../../src/cli/layout.js";
import type { FlipRecord } from "../../src/record/record.js";
import { fitReviews, reviews } from "./example.js";
import { run, start, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const TEXT = "warm witty bright moving film";
const explain = (...args: string[]) => run(["explain", "model.flipset", ...args], { cwd });
const recordOf = async (...args: string[]): Promise<FlipRecord> =>
  JSON.parse((await explain(...args, "--json")).stdout);
const idsShown = (stdout: string) => stdout.match(/(?<=^ {2})r\d+/gm);
let record: FlipRecord;

beforeAll(async () => {
  await fitReviews(cwd);
  record = await recordOf(TEXT);
});

test("shows the first rows of a long set with their evidence, and all with --all", async () => {
  const [cut, all] = await Promise.all([explain(TEXT), explain(TEXT, "--all")]);
  expect(cut.stdout).toMatch(/Before +good[\s\S]*After +bad/);
  expect(cut.stdout).toContain(`Removing ${record.k} training rows flips`);
  expect(cut.stdout).toMatch(/r\d+ +good +-0\.\d+ +0\.\d\d[\s\S]*shares: /);
  expect(cut.stdout).toContain("in order of an estimate");
  expect(cut.stdout).toContain(`${record.ids.length - 10} more (--all`);
  expect([idsShown(cut.stdout), idsShown(all.stdout)]).toEqual([record.ids.slice(0, 10), record.ids]);
});

test("--redact shows ids and labels, and no row's content", async () => {
  const { stdout } = await explain(TEXT, "--redact", "--all", "--evidence", "2");
  expect(idsShown(stdout)).toEqual(record.ids);
  expect(stdout).not.toMatch(/author|plot|shares/);
});

test("takes a row of a file, ids from a file, and writes a report", async () => {
  writeFileSync(join(cwd, "ids.txt"), `\ufeff${record.ids[0]}\r\n\r\n${record.ids[1]}\r\n`);
  const flags = ["--protect", "@ids.txt", "--protect", record.ids[2], "--report", "r.html"];
  const found = await recordOf("--from", "test.csv", "--row", "q3", ...flags);
  expect(found.query).toMatchObject({ id: "q3", label: "bad" });
  expect((found.settings.protect as string[]).toSorted()).toEqual(record.ids.slice(0, 3).toSorted());
  expect(readFileSync(join(cwd, "r.html"), "utf8")).toContain(found.model);
});

test("an alternative is shown under its own heading, with other rows", async () => {
  const { stdout } = await explain("film", "--alternatives", "1");
  const [first, second] = stdout.split("Alternative 1").map((part) => idsShown(part) ?? []);
  expect(second.length).toBeGreaterThan(0);
  expect(second.filter((id) => new Set<string>(first).has(id))).toEqual([]);
});

test("hostile text is shown inertly, and within a narrow terminal", async () => {
  const hostile = `warm \x1b[2J\u202e ${"漢字".repeat(60)}`;
  writeFileSync(join(cwd, "hostile.csv"), reviews(40, "\x1b[31m").replaceAll("warm", hostile));
  const fitted = await run(["fit", "hostile.csv", "-o", "hostile.flipset"], { cwd });
  const { stdout } = await run(["explain", "hostile.flipset", hostile], { cwd, env: { COLUMNS: "50" } });
  expect(stdout).toContain("\\u001b[2J\\u202e");
  expect((fitted.stdout + stdout).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  const table = stdout.split("\n").filter((line) => line.startsWith("  ") && !line.endsWith("."));
  expect(Math.max(...table.map(widthOf))).toBeLessThanOrEqual(50);
});

test("no set is still an answer, and a warning stays off standard output", async () => {
  const [none, unknown] = await Promise.all([explain(TEXT, "--max-k", "1"), explain("zzz", "--json")]);
  expect(none).toMatchObject({ status: 0, stdout: expect.stringMatching(/^No removal .* flips the prediction/m) });
  expect(unknown.stderr).toBe(`warning: ${JSON.parse(unknown.stdout).warnings[0]}\n`);
});

test("a reader that has gone is no failure", async () => {
  const { child, outcome } = start(["explain", "model.flipset", TEXT], { cwd });
  child.stdout.destroy();
  expect(await outcome).toMatchObject({ status: 0, stderr: "" });
});

test.concurrent.each([
  [[], "Which case?"],
  [["a", "--query", "{}"], "given twice"],
  [["--query", "{age: 4}"], "not a JSON object"],
  [["--from", "test.csv", "--row", "q99"], 'no row "q99"'],
  [["a", "--margin", "1x"], "Give a number"],
  [["a", "--only", "@absent.txt"], "no such file"],
  [["a", "--report", "model.flipset"], "would replace the input"],
])("%j gets one message and exit 2", async (args, message) => {
  const { status, stdout, stderr } = await explain(...args);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
  expect(stderr).toMatch(/^error: .*\n$/);
});
