import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { triggered } from "../cause/planted.js";
import { run, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const { training, cases } = triggered();
const flipset = (line: string) => run(line.split(" "), { cwd });
const linesOf = (name: string) => readFileSync(join(cwd, name), "utf8").split("\n");

beforeAll(async () => {
  for (const [name, rows] of Object.entries({ train: training, cases: cases.slice(0, 6), test: cases.slice(6) })) {
    const lines = rows.map(({ id, text, label }) => `${id},${text},${label}\n`);
    writeFileSync(join(cwd, `${name}.csv`), `id,text,label\n${lines.join("")}`);
  }
  await flipset("fit train.csv -o model.flipset");
});

test("what the rows share comes first, and only the named labels differ in the table", async () => {
  const { stdout } = await flipset("repair model.flipset cases.csv --all --test test.csv -o fixed.csv");
  expect(stdout).toMatch(/^What the rows behind these decisions share\n.*“zephyr”/);
  expect(stdout).toMatch(/confirmed by retraining.*doubt.*\d+ for the better, 0 for the worse/s);
  const named = stdout.match(/(?<=^ {2})r\d+/gm) ?? [];
  expect(named.length).toBeGreaterThan(1);
  expect(linesOf("fixed.csv")).toEqual(
    linesOf("train.csv").map((line) => (named.includes(line.split(",")[0]) ? line.replace(/login$/, "billing") : line)),
  );
});

test("a redacted record says nothing of the rows, and verify confirms it", async () => {
  const { stdout } = await flipset("repair model.flipset cases.csv --prefer fewest --redact --json");
  expect(JSON.parse(stdout)).not.toHaveProperty("common");
  const verified = await run(["verify", "model.flipset", "-"], { cwd, input: stdout });
  expect(verified).toMatchObject({ status: 0, stdout: expect.stringContaining("leaves 6 of 6 cases right") });
});

test.each(["train.csv", "cases.csv"])("%s is never written over", async (name) => {
  const given = linesOf(name);
  expect(await flipset(`repair model.flipset cases.csv -o ${name}`)).toMatchObject({ status: 2, stdout: "" });
  expect(linesOf(name)).toEqual(given);
});

test("explain leads with the trait, and shows doubt and resamples", async () => {
  const line = `explain model.flipset --from cases.csv --row ${cases[0].id} --resamples 20`;
  expect((await flipset(line)).stdout).toMatch(/share\n.*“zephyr”[\s\S]*Before[\s\S]*Of 20 models/);
  const { stdout } = await flipset(`${line} --prefer doubtful --redact`);
  expect(stdout).toMatch(/effect +doubt\n.*\d%\n/);
  expect(stdout).not.toContain("share");
});
