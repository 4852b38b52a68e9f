// What the benchmarks share: where the data and Python are, the ten tasks, and timing the built command.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { FlipRecord } from "../src/record/record.js";

export const COMMAND = fileURLToPath(import.meta.resolve("#src/cli/main.js"));
export const TASKS = ["sst2", "emotion", "hate", "tweets", "essays"].flatMap((set) => [
  `${set}-counts`,
  `${set}-vectors`,
]);

function stop(problem: string): never {
  console.error(`${problem} docs/performance.md says how to get the data.`);
  process.exit(2);
}

const DATA = resolve(process.env.FLIPSET_DATA || stop("Set FLIPSET_DATA to the folder of data sets."));

export function dataFile(set: string, name: string): string {
  const path = join(DATA, set, name);
  return existsSync(path) ? path : stop(`There is no file ${path}.`);
}

export const SCRATCH = mkdtempSync(join(tmpdir(), "flipset-bench-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}\n`);

export interface Run {
  readonly seconds: number;
  /** Summed over its threads. */
  readonly cpuSeconds: number;
  readonly peakMegabytes: number;
}

const REPORT_USAGE = `data:text/javascript,import{writeSync}from"node:fs";import{isMainThread}from"node:worker_threads";
  if(isMainThread)process.on("exit",()=>writeSync(3,JSON.stringify(process.resourceUsage())))`;

/** Runs the whole command, start-up included. */
export const flipset = (...args: string[]): Run => runBuild(COMMAND, args);

export function runBuild(command: string, args: string[]): Run {
  const started = performance.now();
  const { status, output } = spawnSync(process.execPath, ["--import", REPORT_USAGE, command, ...args], {
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  if (status !== 0) throw new Error(`flipset ${args.join(" ")} failed: ${output[2]}`);
  const { userCPUTime, systemCPUTime, maxRSS }: NodeJS.ResourceUsage = JSON.parse(String(output[3]));
  const seconds = (performance.now() - started) / 1000;
  return { seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakMegabytes: maxRSS / 1024 };
}

/** Without `threads`, the numerical libraries choose their own. */
export function pythonOn(threads: number | undefined, script: string, ...args: string[]): string {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const env = { ...process.env, ...(threads && { OMP_NUM_THREADS: `${threads}`, OPENBLAS_NUM_THREADS: `${threads}` }) };
  return execFileSync(process.env.FLIPSET_PYTHON ?? "python3", [path, ...args], { encoding: "utf8", env }).trim();
}

export const python = (script: string, ...args: string[]): string => pythonOn(undefined, script, ...args);

/** A query of the paper's method in NumPy and scikit-learn. */
export const baselineMilliseconds = (task: string, threads: number, ...flags: string[]): number =>
  Number(/([\d.]+) ms per query/.exec(pythonOn(threads, "baseline.py", task, ...flags))?.[1]);

export interface Task {
  readonly name: string;
  readonly model: string;
  readonly test: string;
  readonly testMatrix?: string;
  /** Of the last audit. */
  readonly results: string;
  audit(...flags: string[]): Run & { records: FlipRecord[]; results: string };
}

/** Fits a task with the settings that tasks.py gives it. */
export function fitTask(name: string, command = COMMAND): Task {
  const flipset = (...args: string[]): Run => runBuild(command, args);
  const folder = mkdtempSync(join(SCRATCH, "task-"));
  const [set, kind] = name.split("-");
  const file = (base: string): string => dataFile(set, base);
  const matrix = (split: string): string[] => (kind === "vectors" ? ["--matrix", file(`${split}.npy`)] : []);
  const l2 = kind === "vectors" && ["emotion", "hate"].includes(set) ? "10" : "1";
  const [model, results, test] = [join(folder, `${name}.flipset`), join(folder, `${name}.jsonl`), file("test.csv")];
  flipset(
    "fit",
    file("train.csv"),
    "-o",
    model,
    "--l2",
    l2,
    "--threshold",
    set === "hate" ? "0.25" : "0.5",
    ...matrix("train"),
  );
  const audit: Task["audit"] = (...flags) => {
    const run = flipset("audit", model, test, "-o", results, ...matrix("test"), ...flags);
    return { ...run, results, records: readRecords(results) };
  };
  return { name, model, test, results, testMatrix: matrix("test")[1], audit };
}

export function readRecords(path: string): FlipRecord[] {
  return readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function seededUniform(): () => number {
  let state = 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
export const rounded = (value: number): number => Number(value.toPrecision(3));
