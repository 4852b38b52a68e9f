import { expect, test } from "vitest";
import { figure, type ResultTable, tableCsv, textOf } from "../../../paper/report/cells.js";
import type { MethodRun, TaskResults } from "../../../paper/report/load.js";
import { notesOn } from "../../../paper/report/notes.js";
import { tablesOf } from "../../../paper/report/tables.js";

/** A negative size is a set that did not flip, and null is no set. */
function runOf(sizes: (number | null)[], passes: number[] = [], seconds = 5): MethodRun {
  const rows = sizes.map((k, at) => ({
    flipped: k !== null && k > 0,
    k: k && Math.abs(k),
    positive: true,
    confidence: at / 10,
    passes: passes[at] ?? 1,
  }));
  return { rows, seconds, threads: [2, 1, 2] };
}

const result: TaskResults = {
  task: { set: "sst2", features: "vectors" },
  facts: {
    ...{ format: 1, model: "", inputs: { l2: 1, threshold: 0.5 }, trainRows: 6920, testRows: 10, positiveShare: 0.5 },
    metrics: { rows: 10, accuracy: 0.76, f1: 0.7, auc: null },
  },
  runs: {
    greedy: runOf([10, 30, -500, 460, null]),
    iterative: runOf([8, -12, 100, 300, null], [2, 3, 4, 3, 1], 300),
    search: runOf([4, 31, 101, 60, 904]),
  },
};

const tableOf = (name: string, results = [result]) =>
  tablesOf(results).find((table) => table.name === name) as ResultTable;
const linesOf = (name: string, results?: TaskResults[]) =>
  tableOf(name, results).rows.map((cells) => cells.slice(1).map(textOf));

test.each([
  // 1,000 / 4, 420 / 4 and 1,100 / 5: unconfirmed sets count.
  ["table-1", ["5 of 10", "250 (247)", "105 (151) †", "220"]],
  // The first and fourth rows.
  ["table-1-common", ["5 of 10", "2", "235", "154", "32.0"]],
  // The first, third and fourth rows: 165 / 3 and 408 / 3. Greedy beats the second row, and iterative the third.
  ["search", ["5 of 10", "100%", "3", "55.0", "136", "0.40", "2"]],
  // 4 / 8, 101 / 100 and 60 / 300.
  ["search-by-size", ["5 of 10", "1", "0.50", "1", "1.01", "1", "0.20"]],
  ["table-2", ["5 of 10", "80% (78%)", "60% (78%) †"]],
  ["table-a3", ["5 of 10", "80% (78%)", "60% (78%) †"]],
  ["table-a2", ["10", "0.760 (0.79)", "0.700 (0.80) †", "– (0.88)"]],
  ["table-a1", ["6,920 (6,920)", "10 (872) †", "50% (52%)"]],
  ["table-a4", ["5 of 10", "2, 1", "5.0", "300", "5.0"]],
  ["correlation", ["5 of 10", "1.00", "1.00", "0.90"]],
])("%s is as worked by hand", (name, cells) => {
  expect(linesOf(name)).toEqual([cells]);
});

test("the paper's times stand beside a whole test set", () => {
  const whole = { ...result, facts: { ...result.facts, testRows: 5 } };
  expect(linesOf("table-a4", [whole])).toEqual([["5", "2, 1", "5.0 (5)", "300 (239) †", "5.0"]]);
});

test("the mean of passes that is set beside the paper's leaves word counts out", () => {
  const counts: TaskResults = {
    ...result,
    task: { set: "sst2", features: "counts" },
    runs: { iterative: runOf([1], [9]) },
  };
  expect(linesOf("passes", [counts, result])).toEqual([
    ["1 of 10", "9.00", "9.00"],
    ["5 of 10", "2.60", "3.00"],
    ["5", "2.60 (2.3)", "3.00 (2.3) †"],
  ]);
});

test("methods are compared only on the rows that each has answered", () => {
  const uneven = { ...result, runs: { iterative: runOf([8]), search: result.runs.search } };
  expect(linesOf("table-1-common", [uneven])).toEqual([["– / 1 / 5 of 10", "1", "–", "8.0", "4.0"]]);
  expect(linesOf("search-by-size", [uneven])).toEqual([["5 of 10", "1", "0.50", "0", "–", "0", "–"]]);
  const alone = { ...result, runs: { search: result.runs.search } };
  expect(linesOf("search", [alone])).toEqual([["5 of 10", "100%", "–", "–", "–", "–", "–"]]);
});

test("a cell is marked only beyond 3 points or 15%", () => {
  expect([0.75, 0.749, 0.81, 0.811].map((value) => figure("share", value, 0.78).differs)).toEqual([
    false,
    true,
    false,
    true,
  ]);
  expect([85, 84.9, 115, 115.1].map((value) => figure("size", value, 100).differs)).toEqual([false, true, false, true]);
});

test("CSV gives the paper's figure a column of its own", () => {
  expect(tableCsv(tableOf("table-2"))).toBe(
    "task,test_rows,found,found_paper,found_differs,flipped,flipped_paper,flipped_differs\n" +
      "sst2-vectors,5 of 10,0.8,0.78,false,0.6,0.78,true\n",
  );
});

test("a limit that takes mostly one class is noted", () => {
  expect(notesOn([result])).toContain(
    "Positives are 100% of the first 5 test rows, but 50% of the training rows: sst2-vectors.",
  );
  const fair = { ...result, facts: { ...result.facts, positiveShare: 0.9 } };
  expect(notesOn([fair]).join()).not.toContain("Positives");
});
