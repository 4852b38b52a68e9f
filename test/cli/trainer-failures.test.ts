import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { readJsonLines, reviews } from "./example.js";
import { run, temporaryFolder } from "./run.js";
import { buildTrainer, runWithTrainer, startWithTrainer } from "./trainer.js";

const cwd = temporaryFolder();
const FIT = ["fit", "train.csv", "-o", "failed.flipset"];
const EXPLAIN = ["explain", "model.flipset", "warm plot dull", "--json"];
const audit = (output: string) => ["audit", "model.flipset", "test.csv", "--retrainings", "4", "-o", output];
/** Enough for a first flip, and for an audit's first record. */
const SOUND_TRAININGS = 6;

beforeAll(async () => {
  await buildTrainer(cwd);
  writeFileSync(join(cwd, "train.csv"), reviews(120, "r"));
  writeFileSync(join(cwd, "test.csv"), reviews(5, "q", 7));
  await runWithTrainer(cwd, ["fit", "train.csv", "--ignore", "author", "-o", "model.flipset"], "scores");
});

test.concurrent.each([
  ["crash", 'exited with status 3 before it replied to "train"'],
  ["error", 'failed at "predict": out of memory'],
  ["stray", 'printed "epoch 1" in place of a reply'],
  ["log", "Standard output is for replies alone"],
  ["nan", 'has NaN in its reply to "predict"'],
  ["shape", "Give 2 numbers"],
  ["label", 'name the label "maybe"'],
])("the fault %s gets a clear error with the trainer's last words, made safe", async (fault, words) => {
  const { status, stderr } = await runWithTrainer(cwd, FIT, "scores", fault);
  expect(stderr).toContain(words);
  expect(stderr).toMatch(/^error: .*\nIts last words:\n {2}ready \\u202e\n$/);
  expect(status).toBe(1);
  expect(existsSync(join(cwd, "failed.flipset"))).toBe(false);
});

test.concurrent.each([
  ["unflushed", /no reply to "load" in 5 s\. .* not flushed.*--trainer-timeout/],
  ["hang", /no reply to "train" in 5 s\. .*--trainer-timeout/],
])("a trainer that is silent (%s) runs out of time", async (fault, words) => {
  const outcome = await runWithTrainer(cwd, [...FIT, "--trainer-timeout", "5"], "scores", fault);
  expect(outcome).toMatchObject({ status: 1, stderr: expect.stringMatching(words) });
});

test("a program that cannot start is named", async () => {
  const outcome = await run([...FIT, "--trainer", "./no-such-trainer"], { cwd });
  expect(outcome).toMatchObject({ status: 1, stderr: expect.stringMatching(/could not start.*words:\n.*no-such/s) });
});

test("explain keeps its best set after a crash", async () => {
  const { status, stdout, stderr } = await runWithTrainer(cwd, EXPLAIN, "scores", "crash", SOUND_TRAININGS);
  expect(JSON.parse(stdout)).toMatchObject({ status: "flipped" });
  expect(stderr).toMatch(/error: The trainer.*last words/s);
  expect(status).toBe(1);
});

test("Ctrl-C in a retraining gives the best set, which verify confirms", async () => {
  const { child, hanging, outcome } = startWithTrainer(cwd, EXPLAIN, "scores", "hang", SOUND_TRAININGS);
  await hanging();
  child.kill("SIGINT");
  const { status, stdout } = await outcome;
  expect(JSON.parse(stdout)).toMatchObject({ status: "flipped", warnings: [expect.stringContaining("stopped early")] });
  expect(status).toBe(0);
  writeFileSync(join(cwd, "stopped.json"), stdout);
  expect((await runWithTrainer(cwd, ["verify", "model.flipset", "stopped.json"], "scores")).status).toBe(0);
});

test("Ctrl-C while doubt is measured says that nothing was tried", async () => {
  const { child, hanging, outcome } = startWithTrainer(cwd, [...EXPLAIN, "--prefer", "doubtful"], "scores", "hang", 1);
  await hanging();
  child.kill("SIGINT");
  expect(await outcome).toMatchObject({ status: 1, stderr: expect.stringContaining("Stopped before any set") });
});

test.each([
  ["SIGINT", FIT, 0],
  ["SIGTERM", EXPLAIN, 2],
  ["SIGKILL", EXPLAIN, 2],
] as const)("%s ends the command and its trainer", async (signal, args, trainings) => {
  const { child, hanging, outcome } = startWithTrainer(cwd, args, "scores", "hang", trainings);
  await hanging();
  child.kill(signal);
  await outcome;
  expect(child.signalCode).toBe(signal);
});

test.each(["SIGINT", "shape"] as const)("an audit that ends by %s keeps its records, and resumes", async (cause) => {
  const args = audit(`${cause}.jsonl`);
  const fault = cause === "SIGINT" ? "hang" : cause;
  const { child, hanging, outcome } = startWithTrainer(cwd, args, "scores", fault, SOUND_TRAININGS);
  if (cause === "SIGINT") await hanging().then(() => child.kill(cause));
  const { stderr } = await outcome;
  expect(stderr).toMatch(/Stopped, with \d of 5 records kept/);
  expect(stderr.includes("last words")).toBe(cause === "shape");
  expect(child.signalCode ?? child.exitCode).toBe(cause === "SIGINT" ? cause : 1);
  expect((await runWithTrainer(cwd, [...args, "--resume"], "scores")).stderr).toContain("Resuming after");
  expect(readJsonLines(join(cwd, `${cause}.jsonl`))).toHaveLength(5);
});
