import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { dot } from "../linalg/pseudo-inverse.js";
import { isGap, quoted, quotedList } from "../table/cells.js";
import { parseDate } from "../table/dates.js";
import type { Labels } from "../table/labels.js";
import { parseList, parseNumber } from "../table/numbers.js";
import { valueKey } from "../table/spellings.js";
import { type CategoryKind, categoryReader, MISSING_CATEGORY } from "./column-kinds.js";
import { type Cells, type NumericColumn, readNumbers, type TableRecipe } from "./columns.js";

// With fewer rows, honest columns are all distinct or split the classes by chance.
const FEWEST_ROWS = 20;
const ID_LIKE_SHARE = 0.5;
// The mean of the classes' accuracies, so that a rare class cannot pass for a leak.
const LEAK_ACCURACY = 0.99;
const ID_NAME = /(?:^|[^a-z])(?:id|key|index|no|nr|number)$|^id[^a-z]/i;
const MOST_LISTED = 30;
/** Of the variance of a regression's labels. */
const LEAK_SHARE = 0.999;

/** Classes, or a regression's numbers. */
type AnyLabels = Labels["labels"] | Float64Array;

/** Which columns were taken as what, and how many of their cells were missing. */
export function describeColumns({ columns }: TableRecipe, cells: Cells): string[] {
  const notes: string[] = [];
  const kinds = {
    number: "as numbers, standardised",
    date: "as dates, standardised",
    list: "as lists of numbers, unchanged",
    category: "as categories, one-hot",
  };
  for (const [kind, phrase] of Object.entries(kinds)) {
    const names = columns.filter((column) => column.kind === kind).map(({ name }) => name);
    if (names.length > 0) notes.push(`${phrase}: ${quotedList(names, MOST_LISTED)}`);
  }
  const gaps = columns.flatMap((column) => {
    if (column.kind === "category" ? !column.categories.includes(MISSING_CATEGORY) : !column.flagsMissing) return [];
    const values = cells.column(column.name);
    const missing =
      column.kind === "category"
        ? values.map(categoryReader(column)).filter((category) => category === MISSING_CATEGORY)
        : values.filter(isGap);
    return `${missing.length} in ${quoted(column.name)}`;
  });
  const more = gaps.length > MOST_LISTED ? `, and some in ${counted(gaps.length - MOST_LISTED, "other column")}` : "";
  if (gaps.length > 0)
    notes.push(`missing cells, kept and marked as missing: ${gaps.slice(0, MOST_LISTED).join(", ")}${more}`);
  return notes;
}

/** Categories that are kept apart, though they may be one that was typed in several ways. */
export function spellingWarnings({ columns }: TableRecipe): string[] {
  return columns.flatMap((column) => {
    if (column.kind !== "category") return [];
    const spellings = new Map<string, string[]>();
    for (const category of column.categories) {
      const key = valueKey(category);
      spellings.set(key, [...(spellings.get(key) ?? []), category]);
    }
    const [first, ...others] = [...spellings.values()].filter((alike) => alike.length > 1);
    if (!first) return [];
    const more = others.length > 0 ? ` (and ${counted(others.length, "more such set")})` : "";
    return (
      `Column ${quoted(column.name)} has categories that differ only in case or spelling: ${quotedList(first, 4)}${more}. ` +
      "They are kept apart. If they mean the same, write them alike."
    );
  });
}

/** Columns that were taken as categories unasked, though most of their values are numbers, dates or lists. */
export function oddCellWarnings({ columns }: TableRecipe, cells: Cells, asked: ReadonlySet<string>): string[] {
  const isOdd = (cell: string) =>
    (parseNumber(cell) ?? parseDate(cell, { order: "dmy" }) ?? parseList(cell)) === undefined;
  return columns.flatMap((column) => {
    if (column.kind !== "category" || asked.has(column.name)) return [];
    const values = column.categories.filter((category) => !isGap(category));
    const odd = new Set(values.filter(isOdd));
    if (odd.size === 0 || 2 * odd.size >= values.length) return [];
    const categories = cells.column(column.name).map(categoryReader(column));
    const row = categories.findIndex((category) => odd.has(category));
    return (
      `${cells.placeOf(row)}: ${quoted(categories[row])} is unlike most of column ${quoted(column.name)}, which was therefore ` +
      `read as ${values.length} categories. Mend such cells, or confirm it with ${option("categorical")}.`
    );
  });
}

/** Columns that let a model look better than it is. They are only named: leaving one out is the user's choice. */
export function columnWarnings({ columns }: TableRecipe, cells: Cells, labels: AnyLabels): string[] {
  if (cells.rows < FEWEST_ROWS) return [];
  return columns.flatMap((column) => {
    if (column.kind === "list") return [];
    return column.kind === "category" ? categoryWarnings(column, cells, labels) : numberWarnings(column, cells, labels);
  });
}

function categoryWarnings(column: CategoryKind, cells: Cells, labels: AnyLabels): string[] {
  const { name, categories } = column;
  const values = cells.column(name).map(categoryReader(column));
  if (categories.length > cells.rows * ID_LIKE_SHARE) {
    const words = values.reduce((sum, value) => sum + value.split(" ").length, 0);
    return [idWarning(name, categories.length, cells.rows, words >= 3 * cells.rows ? "text" : "id")];
  }
  if (labels instanceof Float64Array) return [];
  return categoryAccuracy(values, labels) >= LEAK_ACCURACY ? [leakWarning(name)] : [];
}

function numberWarnings(column: NumericColumn, cells: Cells, labels: AnyLabels): string[] {
  const values = readNumbers(column, cells);
  if (column.kind === "number" && isSerial(column.name, values)) {
    return [idWarning(column.name, cells.rows, cells.rows, "id")];
  }
  if (labels instanceof Float64Array)
    return explainedShare(values, labels) >= LEAK_SHARE
      ? [leakWarning(column.name, "it explains 99.9% of its variance")]
      : [];
  return rangeAccuracy(values, labels) >= LEAK_ACCURACY ? [leakWarning(column.name)] : [];
}

/** Distinct whole numbers that run on with few gaps, or that are named as ids are. */
function isSerial(name: string, values: Float64Array): boolean {
  if (!values.every(Number.isInteger)) return false;
  const sorted = values.toSorted();
  if (sorted.some((value, at) => value === sorted[at + 1])) return false;
  const span = sorted[sorted.length - 1] - sorted[0];
  return span < 2 * sorted.length || ID_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, " "));
}

/** The squared correlation. NaN if a cell is missing. */
function explainedShare(...columns: [Float64Array, Float64Array]): number {
  const [x, y] = columns.map((values) => {
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return values.map((value) => value - mean);
  });
  return dot(x, y) ** 2 / (dot(x, x) * dot(y, y));
}

function classSizes(labels: Labels["labels"]): number[] {
  const sizes: number[] = [];
  for (const label of labels) sizes[label] = (sizes[label] ?? 0) + 1;
  return sizes;
}

/** How well each row's label follows from the other rows of its category. */
function categoryAccuracy(values: readonly string[], labels: Labels["labels"]): number {
  const sizes = classSizes(labels);
  const tallies = new Map<string, Map<number, number>>();
  values.forEach((value, row) => {
    const tally = tallies.get(value) ?? new Map<number, number>();
    tallies.set(value, tally.set(labels[row], (tally.get(labels[row]) ?? 0) + 1));
  });
  let accuracy = 0;
  for (const tally of tallies.values()) {
    const [first, second] = [...tally]
      .map(([label, count]) => ({ share: count / sizes[label], withoutOne: (count - 1) / sizes[label] }))
      .sort((a, b) => b.share - a.share);
    if (first.withoutOne > (second?.share ?? 0)) accuracy += first.share / sizes.length;
  }
  return accuracy;
}

/** How well cuts split each class from the next, in order of their medians, at the worst. */
function rangeAccuracy(values: Float64Array, labels: Labels["labels"]): number {
  const members = classSizes(labels).map((): number[] => []);
  for (const [row, label] of labels.entries()) members[label].push(values[row]);
  const classes = members.map((each) => Float64Array.from(each).sort());
  const medianOf = (sorted: Float64Array) => sorted[sorted.length >> 1];
  // A class of mostly missing cells has NaN as its median, and goes last.
  const rankOf = (sorted: Float64Array) => (Number.isNaN(medianOf(sorted)) ? Number.MAX_VALUE : medianOf(sorted));
  classes.sort((a, b) => rankOf(a) - rankOf(b));
  return Math.min(...classes.slice(1).map((next, at) => cutAccuracy(classes[at], next)));
}

/** How well the best single cut splits two classes' sorted values, with the missing cells on whichever side suits. */
function cutAccuracy(...classes: [Float64Array, Float64Array]): number {
  const sizes = classes.map(({ length }) => length);
  const [negatives, positives] = classes.map((values) => values.filter((value) => !Number.isNaN(value)));
  const missingLead = negatives.length / sizes[0] - positives.length / sizes[1];
  let [negative, positive, widest] = [0, 0, Math.abs(missingLead)];
  while (negative < negatives.length || positive < positives.length) {
    const cut = Math.min(
      negatives[negative] ?? Number.POSITIVE_INFINITY,
      positives[positive] ?? Number.POSITIVE_INFINITY,
    );
    while (negatives[negative] === cut) negative++;
    while (positives[positive] === cut) positive++;
    const lead = negative / sizes[0] - positive / sizes[1];
    widest = Math.max(widest, Math.abs(lead), Math.abs(lead - missingLead));
  }
  return (1 + widest) / 2;
}

function idWarning(name: string, distinct: number, rows: number, role: string): string {
  return (
    `Column ${quoted(name)} looks like an id: it has ${counted(distinct, "distinct value")} in ${counted(rows, "row")}. ` +
    `It is used as a feature. Leave it out with ${option("ignore")}, or give it to ${option(role)}.`
  );
}

function leakWarning(name: string, how = "it tells the classes apart in 99% of rows"): string {
  return (
    `Column ${quoted(name)} gives the label away: alone, ${how} or more. ` +
    `If it is not known when the decision is made, leave it out with ${option("ignore")}.`
  );
}
