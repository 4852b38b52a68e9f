// Relabelling and groups on the first 100 test rows, and the paper's methods on two whole test sets.
import type { FlipRecord } from "../src/record/record.js";
import { fitTask, median, python, sum } from "./harness.js";

const FIRST = ["--limit", "100"];
const sizes = (records: FlipRecord[]): number[] => records.flatMap(({ k }) => k ?? []);
const flipped = (records: FlipRecord[]): number => records.filter(({ status }) => status === "flipped").length;

for (const task of ["sst2-counts", "emotion-vectors"].map((name) => fitTask(name))) {
  const removal = task.audit(...FIRST).records;
  const { records, results } = task.audit(...FIRST, "--action", "relabel");
  console.log(`${task.name}, relabelling: total k ${sum(sizes(records))} against ${sum(sizes(removal))} removed`);
  console.log(`  ${python("check.py", task.name, results)}`);
}

const grouped = fitTask("hate-counts").audit(...FIRST, "--group-by", "user_id").records;
const authors = median(grouped.flatMap(({ groups, k }) => (groups && k ? groups.count : [])));
console.log(
  `hate-counts by author: ${flipped(grouped)} flipped, median ${authors} authors and ${median(sizes(grouped))} rows`,
);

for (const task of ["emotion-vectors", "hate-vectors"].map((name) => fitTask(name))) {
  for (const method of ["greedy", "iterative"]) {
    const { records } = task.audit("--method", method);
    const found = sizes(records);
    const share = (count: number): string => `${((100 * count) / records.length).toFixed(1)}%`;
    console.log(
      `${task.name}, ${method}: found ${share(found.length)}, flipped ${share(flipped(records))}, mean k ${(sum(found) / found.length).toFixed(1)}`,
    );
  }
}
