import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { RANK_METHODS } from "../../src/api/rank.js";
import { widthOf } from "../../src/cli/layout.js";
import { rank } from "../../src/index.js";
import { loadModel } from "../../src/node.js";
import { fitReviews, reviews } from "./example.js";
import { run, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const TEXT = "warm witty film";
const command = (...args: string[]) => run(["rank", "model.flipset", ...args], { cwd });

beforeAll(() => fitReviews(cwd));

test("lists ten rows with their text, calls the scores estimates, and points to retraining", async () => {
  const { status, stdout } = await command(TEXT);
  const { rows } = await rank(await loadModel(join(cwd, "model.flipset")), TEXT);
  expect(status).toBe(0);
  expect(stdout.match(/(?<=^ {2})r\d+/gm)).toEqual(rows.map(({ id }) => id));
  expect(stdout).toMatch(new RegExp(`${rows[0].id} +good +0\\.\\d+ +${rows[0].text}`));
  expect(stdout).toMatch(
    /top 10 of 120 training rows, by prediction[\s\S]*P\(good\) falls[\s\S]*estimates[\s\S]*whatif/,
  );
});

test("--json is the library's ranking, on any number of threads", async () => {
  const flags = ["--by", "relative", "--top", "40", "--query-label", "bad", "--jobs", "2", "--json"];
  const model = await loadModel(join(cwd, "model.flipset"));
  const expected = await rank(model, TEXT, { by: "relative", top: 40, queryLabel: "bad", jobs: 1 });
  expect(JSON.parse((await command(TEXT, ...flags)).stdout)).toEqual(expected);
});

test("takes a row of a file and a seed, and --redact leaves out the content", async () => {
  const flags = ["--from", "test.csv", "--row", "q3", "--by", "random", "--seed", "5", "--redact", "--json"];
  const ranking = JSON.parse((await command(...flags)).stdout);
  expect(ranking).toMatchObject({ query: { id: "q3" }, settings: { seed: 5 } });
  expect(Object.keys(ranking.rows[0])).toEqual(["row", "id", "label", "score"]);
});

test("verify says that a ranking is no record, and does not call it refuted", async () => {
  writeFileSync(join(cwd, "ranking.json"), (await command(TEXT, "--json")).stdout);
  expect(await run(["verify", "model.flipset", "ranking.json"], { cwd })).toEqual({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("ranking.json is a ranking, not a flipset record"),
  });
});

test("users' text cannot act on a narrow terminal, nor overflow it", async () => {
  writeFileSync(join(cwd, "odd.csv"), `${reviews(20, "r")}x,good,\u001b[2J ${"warm ".repeat(80)},a\n`);
  await run(["fit", "odd.csv", "-o", "odd.flipset"], { cwd });
  const { stdout } = await run(["rank", "odd.flipset", "warm", "--by", "dot"], { cwd, env: { COLUMNS: "50" } });
  expect(stdout).toMatch(/x +good +80\n +\\u001b\[2J warm/);
  expect(stdout.split("\n").filter((line) => line.startsWith("  ") && widthOf(line) > 50)).toEqual([]);
});

test.concurrent.each([
  [["--by", "influence"], RANK_METHODS.join(", ")],
  [["--by", "loss", "--query-label", "fine"], '"bad" or "good"'],
])("%j exits 2 and names the choices", async (flags, choices) => {
  expect(await command(TEXT, ...flags)).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(choices) });
});
