import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { beforeAll, expect, test } from "vitest";
import { textOf } from "../report/reading.js";
import { readJsonLines, tickets } from "./example.js";
import { run, temporaryFolder } from "./run.js";
import { buildTrainer, runWithTrainer } from "./trainer.js";

const cwd = temporaryFolder();
const QUERY = "invoice refund parcel";
const read = (name: string) => readFileSync(join(cwd, name), "utf8");
const flipset = (...args: string[]) => run(args, { cwd });

beforeAll(async () => {
  writeFileSync(join(cwd, "train.csv"), tickets(90, "t"));
  writeFileSync(join(cwd, "test.csv"), tickets(6, "q", 7));
  expect((await flipset("fit", "train.csv", "-o", "m")).stdout).toMatch(/Classes +account .*, billing .*, delivery/);
});

test("explain and its report show each class, the target and the new labels, and no threshold", async () => {
  const flags = ["--target", "Account", "--action", "relabel", "--report", "r.html"];
  const { stdout } = await flipset("explain", "m", QUERY, ...flags);
  expect(stdout).toMatch(/\n {2}billing +0\.\d+ wins +0\.\d+\n/);
  expect(stdout).toMatch(/\n {2}account \(target\) +0\.\d+ +0\.\d+ wins\n/);
  expect(stdout).toMatch(/from “billing” to “account”.*billing → account/s);
  const report = textOf(read("r.html"));
  expect(report).toMatch(/from “billing” to “account”.*How the probabilities move.*“account” must win/);
  expect(report).toContain("under 17%, the row is flagged");
  expect(stdout + report).not.toMatch(/threshold|positive|--prove|NaN|undefined/);
});

test("a what-if's evidence is for the label that was given, and other cases show their own old label", async () => {
  const args = ["whatif", "m", QUERY, "--relabel", "t1=delivery"];
  const { before, after } = JSON.parse((await flipset(...args, "--json")).stdout);
  const { stdout } = await flipset(...args);
  const effect = Number(/billing → delivery +(\S+)/.exec(stdout)?.[1]);
  expect(Math.abs(effect)).toBeGreaterThan(0.001);
  expect(effect).toBeCloseTo(after.probability - before.probability, 3);

  const most = Array.from({ length: 28 }, (_, at) => `t${3 * at}=delivery`).join();
  const others = await flipset("whatif", "m", QUERY, "--relabel", most, "--test", "test.csv");
  expect(others.stdout).toMatch(/P\(old label\).*account → delivery +0\.[5-9]\d+ → 0\.[0-3]/s);
});

test("an audit tells apart what is the target already, and another target is another question", async () => {
  const audit = ["audit", "m", "test.csv", "--action", "relabel", "--jobs", "1", "-o", "a.csv"];
  const { stdout } = await flipset(...audit, "--target", "billing");
  const rows = parse(read("a.csv"), { columns: true }) as Record<string, string>[];
  const flipped = rows.filter(({ status }) => status === "flipped");
  expect(flipped).toEqual(rows.filter((row) => row.before_label !== "billing"));
  expect(stdout).toContain(`For ${rows.length - flipped.length} predictions, the target wins already.`);
  expect(stdout).toMatch(/switches of label.*account +billing +\d/s);
  for (const row of flipped) {
    expect(JSON.parse(row.after_probabilities)[row.before_label]).toBe(Number(row.after_probability));
    expect(JSON.parse(row.new_labels)).toHaveLength(Number(row.k));
  }
  expect((await flipset(...audit, "--target", "account", "--resume")).stderr).toContain('target was "billing"');
});

test("a trainer's search reaches the target", async () => {
  await buildTrainer(cwd);
  await runWithTrainer(cwd, ["fit", "train.csv", "-o", "trained"], "scores");
  const args = ["audit", "trained", "test.csv", "--target", "delivery", "--action", "relabel", "-o", "trained.jsonl"];
  await runWithTrainer(cwd, args, "scores");
  const records = readJsonLines(join(cwd, "trained.jsonl")).filter(({ before }) => before.label !== "delivery");
  expect(new Set(records.map(({ after }) => after?.label))).toEqual(new Set(["delivery"]));
});
