import { integer } from "#src/base/wording.js";
import { RANK_METHODS } from "#src/influence/attribution.js";
import type { Method } from "#src/record/record.js";
import { METHODS, nameOf, SETS } from "../experiments.js";
import { MEAN_PASSES, PAPER_SETS, paperFigures } from "../published.js";
import { type Cell, figure, type ResultTable } from "./cells.js";
import { methodsOf, type RowResult, rowsOf, type TaskResults } from "./load.js";
import {
  correlationOf,
  countLarger,
  flippedByAll,
  mean,
  meanChanges,
  meanK,
  shareFlipped,
  shareFound,
  sizeRatio,
} from "./statistics.js";

type Results = readonly TaskResults[];

/** "872", "200 of 1,298", or a count for each method where they differ. */
function rowsCell(counts: readonly (number | undefined)[], total: number): string {
  const known = [...new Set(counts)].filter((count) => count !== undefined);
  const listed = (known.length === 1 ? known : counts).map((count) => (count === undefined ? "–" : integer(count)));
  return listed.join(" / ") + (known.every((count) => count === total) ? "" : ` of ${integer(total)}`);
}

/** A line for each task that has run any of the methods. Its name and its number of test rows precede `columns`. */
function byTask(
  results: Results,
  methods: readonly Method[],
  columns: readonly string[],
  cells: (result: TaskResults) => Cell[],
) {
  const rows = results.flatMap((result) => {
    const counts = methods.map((method) => result.runs[method]?.rows.length);
    return counts.some(Boolean)
      ? [[nameOf(result.task), rowsCell(counts, result.facts.testRows), ...cells(result)]]
      : [];
  });
  return { columns: ["Task", "Test rows", ...columns], rows };
}

/** A column for each method. */
function byMethod(results: Results, cell: (result: TaskResults, method: Method) => Cell) {
  return byTask(results, METHODS, METHODS, (result) => METHODS.map((method) => cell(result, method)));
}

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
    ...byMethod(results, (result, method) =>
      figure("size", meanK(rowsOf(result, method)), paperOf(result, method)?.meanK),
    ),
  };
}

function successTable(results: Results, method: PaperMethod): ResultTable {
  const [number, algorithm] = method === "greedy" ? ["A3", 1] : ["2", 2];
  return {
    name: `table-${number.toLowerCase()}`,
    title: `Table ${number}: how often Algorithm ${algorithm} (${method}) succeeds`,
    note: "The share of test rows for which it found a set, and for which retraining without the set flipped the prediction.",
    ...byTask(results, [method], ["Found", "Flipped"], (result) => {
      const [rows, paper] = [rowsOf(result, method), paperOf(result, method)];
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
  const { columns, rows } = byTask(results, ["iterative"], ["All rows", "Rows with a set"], (result) =>
    cells(rowsOf(result, "iterative")),
  );
  return {
    name: "passes",
    title: "Algorithm 2's mean number of passes",
    note:
      "A pass is one scoring of the training rows. The first, which is Algorithm 1, counts, and so does the last, which no longer " +
      "shrinks the set: a row with no set takes 1, and any other at least 2. The paper gives one mean over all its experiments, " +
      "and does not say how it counts.",
    columns,
    rows:
      pooled.length > 0 ? [...rows, ["all but counts", integer(pooled.length), ...cells(pooled, MEAN_PASSES)]] : rows,
  };
}

function correlationTable(results: Results): ResultTable {
  return {
    name: "correlation",
    title: "Rank correlation of k with confidence",
    note: "Spearman's, over each method's confirmed flips. Confidence is the probability's distance from the threshold.",
    ...byMethod(results, (result, method) => figure("number", correlationOf(rowsOf(result, method)))),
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
    ...byTask(results, METHODS, ["Threads", ...METHODS], (result) => [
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
      ...meanChanges(results, method).map((change) => figure("score", change)),
    ]),
  };
  return [table];
}

// The tables that the paper lacks: the methods against each other, on the same rows.

/** Of iterative's set. */
const SIZE_BANDS = [
  { name: "k to 10", least: 1, most: 10 },
  { name: "k 11 to 100", least: 11, most: 100 },
  { name: "k over 100", least: 101, most: Number.POSITIVE_INFINITY },
];

function commonSizesTable(results: Results): ResultTable {
  const compared = results.filter((result) => methodsOf(result).length > 1);
  return {
    name: "table-1-common",
    title: "Mean k on the rows that all methods flip",
    note: "Every flip is confirmed by retraining. A method that has not been run is not counted.",
    ...byTask(compared, METHODS, ["All flip", ...METHODS], (result) => {
      const ran = methodsOf(result);
      const common = flippedByAll(ran.map((method) => rowsOf(result, method)));
      const sizes = METHODS.map((method) => figure("size", meanK(common[ran.indexOf(method)] ?? [])));
      return [figure("count", common[0].length), ...sizes];
    }),
  };
}

function searchTable(results: Results): ResultTable {
  return {
    name: "search",
    title: "The search against the paper's algorithms",
    note:
      "“Both” counts the rows that search and iterative both flip. The mean k of each, and their ratio, are on those rows. " +
      "“Larger” counts the search's sets that are larger than a flipping set of greedy or iterative.",
    ...byTask(results, ["search"], ["Flipped", "Both", "search", "iterative", "Ratio", "Larger"], ({ runs }) => {
      const [greedy, iterative, search] = METHODS.map((method) => runs[method]?.rows ?? []);
      const both = flippedByAll([search, iterative]);
      const [ours, theirs] = both.map(meanK);
      return [
        figure("share", shareFlipped(search)),
        figure("count", runs.iterative && both[0].length),
        figure("size", ours),
        figure("size", theirs),
        figure("number", sizeRatio(both)),
        figure("count", (runs.greedy ?? runs.iterative) && countLarger(search, [greedy, iterative])),
      ];
    }),
  };
}

function searchBySizeTable(results: Results): ResultTable {
  const compared = results.filter(({ runs }) => runs.search && runs.iterative);
  const columns = SIZE_BANDS.flatMap(({ name }) => [`Rows, ${name}`, `Ratio, ${name}`]);
  return {
    name: "search-by-size",
    title: "The same ratio, by the size of iterative's set",
    note: "The number of rows that both flip, and the search's mean k over iterative's on them.",
    ...byTask(compared, ["search"], columns, (result) => {
      const both = flippedByAll([rowsOf(result, "search"), rowsOf(result, "iterative")]);
      const sizes = both[1].map(({ k }) => Number(k));
      return SIZE_BANDS.flatMap(({ least, most }) => {
        const band = both.map((rows) => rows.filter((_, at) => sizes[at] >= least && sizes[at] <= most));
        return [figure("count", band[0].length), figure("number", sizeRatio(band))];
      });
    }),
  };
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
