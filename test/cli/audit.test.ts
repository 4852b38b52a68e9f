import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { fitReviews, readJsonLines } from "./example.js";
import { COMMAND, outcomeOf, run, start, temporaryFolder } from "./run.js";

const ROWS = 20;
const cwd = temporaryFolder();
const at = (name: string) => join(cwd, name);
const read = (name: string) => readFileSync(at(name), "utf8");
const audit = (output: string, ...flags: string[]) => ["audit", "model.flipset", "test.csv", "-o", output, ...flags];
const posixTest = test.skipIf(process.platform === "win32");
let summary: unknown;

beforeAll(async () => {
  await fitReviews(cwd, ROWS);
  summary = JSON.parse((await run(audit("whole.jsonl", "--json"), { cwd })).stdout);
});

test("writes a record a row in input order, and sums them up", () => {
  const records = readJsonLines(at("whole.jsonl"));
  expect(records.map(({ query }) => query.id)).toEqual(Array.from({ length: ROWS }, (_, row) => `q${row}`));
  expect(summary).toMatchObject({ total: ROWS, flipped: records.filter(({ status }) => status === "flipped").length });
  expect(existsSync(at("whole.jsonl.partial"))).toBe(false);
});

test("prints a summary for a person, and writes a report", async () => {
  const { status, stdout } = await run(audit("few.csv", "--limit", "6", "--report", "audit.html"), { cwd });
  expect(status).toBe(0);
  expect(stdout).toMatch(/Flipped 6 of 6 predictions[\s\S]*Median k[\s\S]*█[\s\S]*fewest rows/);
  expect(read("few.csv").trimEnd().split("\n")).toHaveLength(7);
  expect(read("audit.html")).toContain("<svg");
});

posixTest.each(["SIGINT", "SIGKILL"] as const)("after %s, --resume gives the same file and summary", async (signal) => {
  const output = `${signal}.jsonl`;
  writeFileSync(at(output), "old");
  // Nobody reads this pipe, so the audit cannot finish before the signal comes, however fast it is.
  execFileSync("mkfifo", [at(`${signal}.html`)]);
  const { child, outcome } = start(audit(output, "--jobs", "1", "--report", `${signal}.html`), { cwd });
  const started = () => statSync(at(`${output}.partial`), { throwIfNoEntry: false })?.size;
  while (!started() && child.exitCode === null) await pause(2);
  child.kill(signal);
  const { stderr } = await outcome;
  expect([child.signalCode, read(output)]).toEqual([signal, "old"]);
  if (signal === "SIGINT") expect(stderr).toContain("--resume");

  const resumed = await run(audit(output, "--resume", "--json"), { cwd });
  expect(resumed.stderr).toContain("Resuming after");
  expect(JSON.parse(resumed.stdout)).toEqual(summary);
  expect(read(output)).toBe(read("whole.jsonl"));
});

posixTest("a full disk keeps whole records, which only the same audit resumes", async () => {
  const args = audit("full.csv");
  // A limit on file size fails a write part way, as a full disk does.
  const limited = spawn("sh", ["-c", 'ulimit -f 4 && exec "$@"', "sh", process.execPath, COMMAND, ...args], { cwd });
  const { status, stderr } = await outcomeOf(limited);
  expect([status, existsSync(at("full.csv"))]).toEqual([1, false]);
  expect(stderr).toMatch(/no room left[\s\S]*--resume/);
  const kept = readJsonLines(at("full.csv.partial"));
  expect(kept).toEqual(readJsonLines(at("whole.jsonl")).slice(0, kept.length));

  const refused = await run([...args, "--resume", "--margin", "0.1"], { cwd });
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("margin was 0, and is now 0.1") });
  await Promise.all([run([...args, "--resume"], { cwd }), run(audit("unbroken.csv"), { cwd })]);
  expect(read("full.csv")).toBe(read("unbroken.csv"));
});

test("will not write over its test file, under any name", async () => {
  const before = read("test.csv");
  const { status, stderr } = await run(audit(at("test.csv")), { cwd });
  expect([status, read("test.csv")]).toEqual([2, before]);
  expect(stderr).toContain("would replace the input test.csv");
});
