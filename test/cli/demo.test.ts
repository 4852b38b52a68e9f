import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { FlipRecord } from "../../src/record/record.js";
import { run, temporaryFolder } from "./run.js";

const cwd = temporaryFolder();
const read = (name: string) => readFileSync(join(cwd, "example", name), "utf8");

beforeAll(() => run(["demo", "--save", "example"], { cwd }));

test("contests a real mistake, which the saved files give again", async () => {
  const [demo] = await Promise.all([
    run(["demo", "--json"]),
    run(["fit", "example/train.csv", "-o", "spam.flipset"], { cwd }),
  ]);
  const record: FlipRecord = JSON.parse(demo.stdout);
  expect(record).toMatchObject({ query: { label: "ham" }, before: { label: "spam" }, after: { label: "ham" } });
  const row = ["--from", "example/test.csv", "--row", record.query.id];
  const again = await run(["explain", "spam.flipset", ...row, "--json"], { cwd });
  expect(JSON.parse(again.stdout)).toMatchObject({ model: record.model, status: "flipped", ids: record.ids });
});

test("the example has its credit, no repeated line, and no address or phone number", () => {
  const lines = ["train.csv", "test.csv"].flatMap((name) => read(name).trimEnd().split("\n").slice(1));
  const texts = lines.map((line) => line.replace(/^m\d+,(ham|spam),/, ""));
  expect(texts.length).toBeGreaterThan(4000);
  expect(new Set(texts).size).toBe(texts.length);
  expect(texts.filter((text) => /\w@\w|\b\d{3}[-. ]\d{3}[-. ]\d{4}\b/.test(text))).toEqual([]);
  expect(read("CREDIT.md")).toMatch(/SpamAssassin[\s\S]*PDDL/);
});

test("--save leaves a user's own file alone", async () => {
  writeFileSync(join(cwd, "test.csv"), "mine");
  expect((await run(["demo", "--save", "."], { cwd })).status).toBe(2);
  expect(readFileSync(join(cwd, "test.csv"), "utf8")).toBe("mine");
});
