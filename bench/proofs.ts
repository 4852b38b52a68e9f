// How close `--prove` comes on the first 100 test rows, and what it costs in the baseline's queries. Arguments: task names.
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { FlipRecord } from "../src/record/record.js";
import {
  baselineMilliseconds,
  dataFile,
  fitTask,
  flipset,
  median,
  type Run,
  readRecords,
  rounded,
  SCRATCH,
} from "./harness.js";

const DEFAULT_TASKS = ["emotion-vectors", "hate-vectors", "sst2-vectors", "sst2-counts", "adult"];
const FLAGS = ["--limit", "100", "--prove"];
const ADULT_ROWS = 8000;

function proveAdult(): Run & { records: FlipRecord[] } {
  const [train, model, results] = ["csv", "flipset", "jsonl"].map((ending) => join(SCRATCH, `adult.${ending}`));
  const lines = readFileSync(dataFile("adult", "train.csv"), "utf8").split("\n");
  writeFileSync(train, lines.slice(0, 1 + ADULT_ROWS).join("\n"));
  flipset("fit", train, "--label", "income", "-o", model);
  const run = flipset("audit", model, dataFile("adult", "test.csv"), "-o", results, ...FLAGS);
  return { ...run, records: readRecords(results) };
}

const baselineSeconds = (name: string): number =>
  Math.min(...[1, availableParallelism()].map((threads) => baselineMilliseconds(name, threads))) / 1000;

const table = (process.argv.length > 2 ? process.argv.slice(2) : DEFAULT_TASKS).map((name) => {
  const { records, seconds, peakMegabytes } = name === "adult" ? proveAdult() : fitTask(name).audit(...FLAGS);
  const flips = records.filter(({ status }) => status === "flipped");
  return {
    task: name,
    "median k / lowerBound": rounded(median(flips.map(({ rows, lowerBound }) => rows.length / lowerBound))),
    "highest bound": Math.max(...records.map(({ lowerBound }) => lowerBound)),
    "proved smallest": flips.filter(({ k, lowerBound }) => k === lowerBound).length,
    seconds: rounded(seconds),
    ...(name === "emotion-vectors" && { "baseline queries": rounded(seconds / baselineSeconds(name)) }),
    "peak MB": rounded(peakMegabytes),
  };
});
console.table(table);
