// The tables that the paper lacks: the methods against each other, on the same rows.
import { METHODS } from "../tasks.js";
import { figure, type ResultTable } from "./cells.js";
import { linesOf, type Results } from "./lines.js";
import type { TaskResults } from "./load.js";
import { countLarger, flippedByAll, meanK, shareFlipped, sizeRatio } from "./measures.js";

/** Of iterative's set. */
const SIZE_BANDS = [
  { name: "k to 10", least: 1, most: 10 },
  { name: "k 11 to 100", least: 11, most: 100 },
  { name: "k over 100", least: 101, most: Number.POSITIVE_INFINITY },
];

const methodsOf = ({ runs }: TaskResults) => METHODS.filter((method) => runs[method]);

export function commonSizesTable(results: Results): ResultTable {
  const compared = results.filter((result) => methodsOf(result).length > 1);
  return {
    name: "table-1-common",
    title: "Mean k on the rows that all methods flip",
    note: "Every flip is confirmed by retraining. A method that has not been run is not counted.",
    columns: ["Task", "Test rows", "All flip", ...METHODS],
    rows: linesOf(compared, METHODS, (result) => {
      const ran = methodsOf(result);
      const common = flippedByAll(ran.map((method) => result.runs[method]?.rows ?? []));
      const sizes = METHODS.map((method) => figure("size", meanK(common[ran.indexOf(method)] ?? [])));
      return [figure("count", common[0].length), ...sizes];
    }),
  };
}

export function searchTable(results: Results): ResultTable {
  return {
    name: "search",
    title: "The search against the paper's algorithms",
    note:
      "“Both” counts the rows that search and iterative both flip. The mean k of each, and their ratio, are on those rows. " +
      "“Larger” counts the search's sets that are larger than a flipping set of greedy or iterative.",
    columns: ["Task", "Test rows", "Flipped", "Both", "search", "iterative", "Ratio", "Larger"],
    rows: linesOf(results, ["search"], ({ runs }) => {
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

export function searchBySizeTable(results: Results): ResultTable {
  const compared = results.filter(({ runs }) => runs.search && runs.iterative);
  return {
    name: "search-by-size",
    title: "The same ratio, by the size of iterative's set",
    note: "The number of rows that both flip, and the search's mean k over iterative's on them.",
    columns: ["Task", "Test rows", ...SIZE_BANDS.flatMap(({ name }) => [`Rows, ${name}`, `Ratio, ${name}`])],
    rows: linesOf(compared, ["search"], ({ runs }) => {
      const both = flippedByAll([runs.search?.rows ?? [], runs.iterative?.rows ?? []]);
      const sizes = both[1].map(({ k }) => Number(k));
      return SIZE_BANDS.flatMap(({ least, most }) => {
        const band = both.map((rows) => rows.filter((_, at) => sizes[at] >= least && sizes[at] <= most));
        return [figure("count", band[0].length), figure("number", sizeRatio(band))];
      });
    }),
  };
}
