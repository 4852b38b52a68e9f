// Set sizes of the three methods on the first rows of each task, with the search's sets retrained by scikit-learn.
// Arguments: task names. FLIPSET_EXPECTED may name a folder of <task>.csv files with a `search_k` column to compare with.
import { join } from "node:path";
import { readTable } from "#src/node.js";
import type { FlipRecord } from "../src/record/record.js";
import { fitTask, python, rounded, sum, TASKS } from "./harness.js";

const flips = (record: FlipRecord): boolean => record.status === "flipped";

async function againstExpected(name: string, search: FlipRecord[]) {
  const folder = process.env.FLIPSET_EXPECTED;
  if (!folder) return {};
  const expected = await readTable(join(folder, `${name}.csv`));
  const listed = [...expected.keys()].filter((row) => expected[row].search_k !== "");
  const total = sum(listed.map((row) => search[row].k ?? Number.POSITIVE_INFINITY));
  return { "total k / expected": `${total} / ${sum(listed.map((row) => Number(expected[row].search_k)))}` };
}

const table = [];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : TASKS) {
  const task = fitTask(name);
  const limit = ["--limit", name.startsWith("essays") ? "30" : "100"];
  const [greedy, iterative] = ["greedy", "iterative"].map((method) => task.audit(...limit, "--method", method).records);
  const { records: search, results } = task.audit(...limit);
  const methods = [greedy, iterative, search];
  const shared = [...search.keys()].filter((row) => methods.every((records) => flips(records[row])));
  const meanK = (records: FlipRecord[]): number =>
    rounded(sum(shared.map((row) => records[row].rows.length)) / shared.length);
  const beats = (paper: FlipRecord, row: number): boolean =>
    flips(paper) && paper.rows.length < (search[row].k ?? Number.POSITIVE_INFINITY);
  table.push({
    task: name,
    "flips: greedy, iterative, search": methods.map((records) => records.filter(flips).length).join(", "),
    "mean k where all flip": shared.length > 0 ? methods.map(meanK).join(", ") : "",
    "paper smaller": sum([greedy, iterative].map((records) => records.filter(beats).length)),
    ...(await againstExpected(name, search)),
  });
  console.log(`${name}: ${python("check.py", name, results)}`);
}
console.table(table);
