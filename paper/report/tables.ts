import { integer } from "#src/base/wording.js";
import { RANK_METHODS } from "#src/influence/attribution.js";
import type { Method } from "#src/record/record.js";
import { MEAN_PASSES, PAPER_SETS, paperFigures } from "../paper.js";
import { METHODS, nameOf, SETS } from "../tasks.js";
import { figure, type ResultTable } from "./cells.js";
import { commonSizesTable, searchBySizeTable, searchTable } from "./comparisons.js";
import { linesOf, type Results, rowsCell } from "./lines.js";
import type { RowResult, TaskResults } from "./load.js";
import { correlationOf, meanK, shareFlipped, shareFound } from "./measures.js";
import { mean } from "./statistics.js";

type PaperMethod = Exclude<Method, "search">;

const paperOf = ({ task }: TaskResults, method: Method) =>
  method === "search" ? undefined : paperFigures(task)?.[method];

function sizesTable(results: Results): ResultTable {
  return {
    name: "table-1",
    title: "Table 1: mean k",
    note:
      "The paper's way: over every set that a method found, confirmed or not. greedy is Algorithm 1 and iterative is Algorithm 2. " +
      "search also answers the hard rows that they give up on, so the next table is the fair comparison.",
    columns: ["Task", "Test rows", ...METHODS],
    rows: linesOf(results, METHODS, (result) =>
      METHODS.map((method) => figure("size", meanK(result.runs[method]?.rows ?? []), paperOf(result, method)?.meanK)),
    ),
  };
}

function successTable(results: Results, method: PaperMethod): ResultTable {
  const [number, algorithm] = method === "greedy" ? ["A3", 1] : ["2", 2];
  return {
    name: `table-${number.toLowerCase()}`,
    title: `Table ${number}: how often Algorithm ${algorithm} (${method}) succeeds`,
    note: "The share of test rows for which it found a set, and for which retraining without the set flipped the prediction.",
    columns: ["Task", "Test rows", "Found", "Flipped"],
    rows: linesOf(results, [method], (result) => {
      const [rows, paper] = [result.runs[method]?.rows ?? [], paperOf(result, method)];
      return [figure("share", shareFound(rows), paper?.found), figure("share", shareFlipped(rows), paper?.flipped)];
    }),
  };
}

function passesTable(results: Results): ResultTable {
  const cells = (rows: readonly RowResult[], paper?: number) =>
    [rows, rows.filter(({ k }) => k !== null)].map((some) =>
      figure("number", mean(some.map(({ passes }) => passes)), paper),
    );
  const pooled = results.flatMap(({ task, runs }) => (paperFigures(task) && runs.iterative?.rows) ?? []);
  return {
    name: "passes",
    title: "Algorithm 2's mean number of passes",
    note:
      "A pass is one scoring of the training rows. The first, which is Algorithm 1, counts, and so does the last, which no longer " +
      "shrinks the set: a row with no set takes 1, and any other at least 2. The paper gives one mean over all its experiments, " +
      "and does not say how it counts.",
    columns: ["Task", "Test rows", "All rows", "Rows with a set"],
    rows: [
      ...linesOf(results, ["iterative"], ({ runs }) => cells(runs.iterative?.rows ?? [])),
      ...(pooled.length > 0 ? [["all but counts", integer(pooled.length), ...cells(pooled, MEAN_PASSES)]] : []),
    ],
  };
}

function correlationTable(results: Results): ResultTable {
  return {
    name: "correlation",
    title: "Rank correlation of k with confidence",
    note: "Spearman's, over each method's confirmed flips. Confidence is the probability's distance from the threshold.",
    columns: ["Task", "Test rows", ...METHODS],
    rows: linesOf(results, METHODS, ({ runs }) =>
      METHODS.map((method) => figure("number", correlationOf(runs[method]?.rows ?? []))),
    ),
  };
}

function setsTable(results: Results): ResultTable {
  return {
    name: "table-a1",
    title: "Table A1: the data sets",
    note: "“Positive” is the share of the training rows.",
    columns: ["Set", "Training rows", "Test rows", "Positive"],
    rows: SETS.flatMap((set) => {
      const [facts, paper] = [results.find(({ task }) => task.set === set)?.facts, PAPER_SETS[set]];
      if (!facts) return [];
      const sizes = (["trainRows", "testRows"] as const).map((name) => figure("count", facts[name], paper[name]));
      return [[set, ...sizes, figure("share", facts.positiveShare, paper.positiveShare)]];
    }),
  };
}

function accuracyTable(results: Results): ResultTable {
  return {
    name: "table-a2",
    title: "Table A2: the models",
    note: "On the whole test set, even under a limit, except for BERT, which embeds no row past the limit.",
    columns: ["Task", "Test rows", "Accuracy", "F1", "AUC"],
    rows: results.flatMap(({ task, facts: { metrics, testRows } }) => {
      if (!metrics) return [];
      const scores = (["accuracy", "f1", "auc"] as const).map((name) =>
        figure("score", metrics[name], paperFigures(task)?.[name]),
      );
      return [[nameOf(task), rowsCell([metrics.rows], testRows), ...scores]];
    }),
  };
}

function timesTable(results: Results): ResultTable {
  const threadsOf = ({ runs }: TaskResults) => [...new Set(METHODS.flatMap((method) => runs[method]?.threads ?? []))];
  return {
    name: "table-a4",
    title: "Table A4: running time in seconds",
    note:
      "Wall time for the test rows, summed over resumed runs, on at most that many threads. Ours includes the retraining that confirms each set, " +
      "but not embedding or fitting. The paper's is for finding the sets, on an Intel Core i9-9920X, and is shown only beside whole test sets.",
    columns: ["Task", "Test rows", "Threads", ...METHODS],
    rows: linesOf(results, METHODS, (result) => [
      threadsOf(result).join(", ") || "–",
      ...METHODS.map((method) => {
        const run = result.runs[method];
        const comparable = run?.rows.length === result.facts.testRows;
        return figure("seconds", run?.seconds, comparable ? paperOf(result, method)?.seconds : undefined);
      }),
    ]),
  };
}

function attributionTables({ task, facts, attribution }: TaskResults): ResultTable[] {
  if (!attribution) return [];
  const { sizes, results } = attribution;
  const table = {
    name: `attribution-${task.features}`,
    title: `Figure A.1 in numbers: ${nameOf(task)}`,
    note:
      "The mean absolute change in probability after retraining without each method's top rows, by their number. " +
      `Test rows: ${rowsCell([results.length], facts.testRows)}.`,
    columns: ["Method", ...sizes.map(integer)],
    rows: RANK_METHODS.map((method) => [
      method,
      ...sizes.map((_, at) => figure("score", mean(results.map(({ changes }) => changes[method][at])))),
    ]),
  };
  return [table];
}

/** Every table that has a line. */
export function tablesOf(results: Results): ResultTable[] {
  const tables = [
    sizesTable(results),
    commonSizesTable(results),
    searchTable(results),
    searchBySizeTable(results),
    successTable(results, "iterative"),
    passesTable(results),
    correlationTable(results),
    setsTable(results),
    accuracyTable(results),
    successTable(results, "greedy"),
    timesTable(results),
    ...results.flatMap(attributionTables),
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}
