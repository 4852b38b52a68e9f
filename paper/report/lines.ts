import { integer } from "#src/base/wording.js";
import type { Method } from "#src/record/record.js";
import { nameOf } from "../tasks.js";
import type { Cell } from "./cells.js";
import type { TaskResults } from "./load.js";

export type Results = readonly TaskResults[];

/** "872", "200 of 1,298", or a count for each method where they differ. */
export function rowsCell(counts: readonly (number | undefined)[], total: number): string {
  const known = [...new Set(counts)].filter((count) => count !== undefined);
  const listed = (known.length === 1 ? known : counts).map((count) => (count === undefined ? "–" : integer(count)));
  return listed.join(" / ") + (known.every((count) => count === total) ? "" : ` of ${integer(total)}`);
}

/** A line for each task that has run any of the methods, starting with its name and its number of test rows. */
export function linesOf(
  results: Results,
  methods: readonly Method[],
  cells: (result: TaskResults) => Cell[],
): Cell[][] {
  return results.flatMap((result) => {
    const counts = methods.map((method) => result.runs[method]?.rows.length);
    return counts.some(Boolean)
      ? [[nameOf(result.task), rowsCell(counts, result.facts.testRows), ...cells(result)]]
      : [];
  });
}
