// `verify` on 77 classes, in tight scikit-learn refits, by CPU time: tsx bench/verify.ts [sample]
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { dataFile, flipset, python, readRecords, rounded, SCRATCH } from "./harness.js";

const SAMPLED_A_CLASS = 8;

const all: { category: string }[] = parse(readFileSync(dataFile("banking77", "train.csv")), { columns: true });
const seen = new Map<string, number>();
const sample = all.filter(({ category }) => {
  const count = seen.get(category) ?? 0;
  seen.set(category, count + 1);
  return count < SAMPLED_A_CLASS;
});

for (const rows of process.argv[2] === "sample" ? [sample] : [sample, all]) {
  const [train, model, results] = ["train.json", "model.flipset", "results.jsonl"].map((name) => join(SCRATCH, name));
  writeFileSync(train, JSON.stringify(rows));
  flipset("fit", train, "--label", "category", "-o", model);
  flipset("audit", model, dataFile("banking77", "test.csv"), "--limit", "1", "--time-limit", "30", "-o", results);
  const [{ status, k }] = readRecords(results);
  // One record is the dearest case, since the first training and the start are shared with no other.
  const { cpuSeconds } = flipset("verify", model, results);
  const refit = Number(python("refit.py", "tight", train));
  const figures = `verify ${rounded(cpuSeconds)} s, a refit ${rounded(refit)} s: ${rounded(cpuSeconds / refit)} refits`;
  console.log(`${rows.length} rows, one record (${status}, k = ${k}): ${figures}`);
}
