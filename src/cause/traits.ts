// What a training row can have in common with another: a word, a category, or a range of numbers or dates.

import { InputError } from "../base/errors.js";
import {
  type CategoryKind,
  type ColumnKind,
  categoryReader,
  detectColumn,
  MISSING_CATEGORY,
  type NumericKind,
  numericValue,
} from "../features/column-kinds.js";
import { textsOf } from "../features/columns.js";
import { isWordRecipe } from "../features/recipe.js";
import { needsUnicodeTokenizer, wordsOf } from "../features/tokens.js";
import { fitWords } from "../features/words.js";
import { isSparse } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { RecordQuery, Trait } from "../record/record.js";
import { cellText, quoted, quotedList } from "../table/cells.js";
import { type StoredCell, storedCell } from "../table/table.js";

/** One column's rows, sorted into bins: a row is in one bin, or for a text, in one for each of its words. */
export interface BinnedColumn {
  readonly name: string;
  readonly kind: Trait["kind"];
  /** Row r is in `bins` from `starts[r]` up to `starts[r + 1]`. */
  readonly starts: Int32Array;
  readonly bins: Int32Array;
  /** Each trait that the column offers, as a run of bins. */
  readonly runs: readonly Run[];
  readonly binCount: number;
  /** Whether a case has the trait. Undefined if it does not give this column. */
  isIn(query: RecordQuery, run: Run): boolean | undefined;
}

export interface Run {
  readonly value: string;
  readonly first: number;
  readonly last: number;
}

/** Where numbers are cut, as shares of the rows. The tails are finer, since outliers act together. */
const CUTS = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];
const UNICODE_SHARE = 0.05;

const eachAlone = (values: readonly string[]): Run[] => values.map((value, bin) => ({ value, first: bin, last: bin }));
const oneBinEach = (rows: number): Int32Array => new Int32Array(rows + 1).map((_, row) => row);

const cellIn = ({ values }: RecordQuery, name: string): StoredCell | undefined =>
  values && Object.hasOwn(values, name) ? storedCell(values, name) : undefined;

/** The model's own features where they are every single word, and otherwise the texts cut afresh. */
function wordsIn(model: Model, name: string) {
  const { recipe, problem } = model;
  const isWhole = isWordRecipe(recipe) && recipe.ngrams[1] === 1 && recipe.minDf === 1 && recipe.maxFeatures === null;
  if (isWhole && isSparse(problem.features)) return { recipe, features: problem.features };
  const texts = textsOf(model.columns.get(name) ?? []);
  const tokenizer = texts.filter(needsUnicodeTokenizer).length > UNICODE_SHARE * texts.length ? "unicode" : "sklearn";
  return fitWords({ kind: "counts", tokenizer, ngrams: [1, 1], minDf: 1, maxFeatures: null, binary: true }, texts);
}

function wordColumn(model: Model, name: string): BinnedColumn {
  const { recipe, features } = wordsIn(model, name);
  return {
    name,
    kind: "word",
    starts: features.indptr,
    bins: features.indices,
    runs: eachAlone(recipe.vocabulary),
    binCount: recipe.vocabulary.length,
    isIn: ({ text }, { value }) => (text === undefined ? undefined : wordsOf(text, recipe.tokenizer).includes(value)),
  };
}

function categoryColumn(kind: CategoryKind, cells: readonly StoredCell[]): BinnedColumn {
  const { name } = kind;
  const categoryOf = categoryReader(kind);
  const binOf = new Map<string, number>();
  const bins = Int32Array.from(cells, (cell) => {
    const category = categoryOf(cell);
    if (!binOf.has(category)) binOf.set(category, binOf.size);
    return binOf.get(category) as number;
  });
  return {
    name,
    kind: "category",
    starts: oneBinEach(cells.length),
    bins,
    runs: eachAlone([...binOf.keys()]),
    binCount: binOf.size,
    isIn(query, { value }) {
      const cell = cellIn(query, name);
      return cell === undefined ? undefined : categoryOf(cell) === value;
    },
  };
}

/** The lowest and highest number of each bin. A number that fills a cut's share alone, such as 0, is a bin of its own. */
function rangesOf(numbers: Float64Array): { low: number; high: number }[] {
  const sorted = numbers.filter((number) => !Number.isNaN(number)).sort();
  const atCuts = CUTS.map((share) => sorted[Math.floor(share * sorted.length)]);
  const [opens, closes] = [new Set(atCuts), new Set(atCuts.filter((cut, at) => cut === atCuts[at + 1]))];
  const ranges: { low: number; high: number }[] = [];
  for (const number of sorted) {
    const last = ranges.at(-1);
    if (last && (number === last.high || !(opens.has(number) || closes.has(last.high)))) last.high = number;
    else ranges.push({ low: number, high: number });
  }
  return ranges;
}

function rangeColumn(kind: NumericKind, cells: readonly StoredCell[]): BinnedColumn {
  const numberOf = (cell: StoredCell): number => numericValue(kind, cell) ?? Number.NaN;
  const written = (number: number): string => cellText(kind.kind === "date" ? new Date(number) : number);
  const numbers = Float64Array.from(cells, numberOf);
  const ranges = rangesOf(numbers);
  const missing = ranges.length;
  const runs = ranges.flatMap(({ low }, first) =>
    ranges.slice(first).map(({ high }, further) => ({
      value: low === high ? written(low) : `${written(low)} to ${written(high)}`,
      first,
      last: first + further,
    })),
  );
  return {
    name: kind.name,
    kind: "range",
    starts: oneBinEach(cells.length),
    bins: Int32Array.from(numbers, (number) =>
      Number.isNaN(number) ? missing : ranges.findIndex(({ high }) => number <= high),
    ),
    runs: [...runs, { value: MISSING_CATEGORY, first: missing, last: missing }],
    binCount: missing + 1,
    isIn(query, { first, last }) {
      const cell = cellIn(query, kind.name);
      if (cell === undefined) return undefined;
      const number = numberOf(cell);
      return first === missing ? Number.isNaN(number) : number >= ranges[first].low && number <= ranges[last].high;
    },
  };
}

/** A column that the model does not use can still give a cause away, as a source or an annotator does. */
function kindOf({ recipe }: Model, name: string, cells: readonly StoredCell[]): ColumnKind {
  const used = recipe.kind === "table" && recipe.columns.find((column) => column.name === name);
  return (
    used ||
    unlessUnreadable(() =>
      detectColumn(
        cells.map((cell) => ({ [name]: cell })),
        name,
      ),
    ) || { name, kind: "category", categories: [] }
  );
}

/** Fitting never read these cells, so they may be anything: numbers with mistakes among them, or texts with no word. */
function unlessUnreadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Every column but the id and the label. */
export function binnedColumns(model: Model): BinnedColumn[] {
  const { manifest, roles, memo } = model;
  return memo.of(binnedColumns, () =>
    manifest.columns.flatMap((name) => {
      if (name === roles.id || name === roles.label) return [];
      if (name === roles.text) return unlessUnreadable(() => wordColumn(model, name)) ?? [];
      const cells = model.columns.get(name) ?? [];
      const kind = kindOf(model, name, cells);
      if (kind.kind === "list") return [];
      return kind.kind === "category" ? categoryColumn(kind, cells) : rangeColumn(kind, cells);
    }),
  );
}

/** A trait by the names that a record gives it. */
export function findTrait(model: Model, { column: name, value }: Pick<Trait, "column" | "value">) {
  const columns = binnedColumns(model);
  const column = columns.find((each) => each.name === name);
  const run = column?.runs.find((each) => each.value === value);
  if (column && run) return { column, run };
  const fault = column
    ? `Column ${quoted(name)} has no trait ${quoted(value)}`
    : `No trait is in a column ${quoted(name)}, only in ${quotedList(columns.map((each) => each.name)) || "none"}`;
  throw new InputError("bad-value", `${fault}. Give a column and a value from a record's "common".`);
}

/** All the training rows that have a trait, in order. */
export function rowsWithTrait(model: Model, trait: Pick<Trait, "column" | "value">): number[] {
  const { column, run } = findTrait(model, trait);
  const rows: number[] = [];
  for (let row = 0; row + 1 < column.starts.length; row++) {
    for (let at = column.starts[row]; at < column.starts[row + 1]; at++) {
      if (column.bins[at] >= run.first && column.bins[at] <= run.last) rows.push(row);
    }
  }
  return rows;
}

/** How many of the cases have a trait. Undefined if they do not give its column. */
export function casesWith(column: BinnedColumn, run: Run, cases: readonly RecordQuery[]): number | undefined {
  const answers = cases.map((query) => column.isIn(query, run));
  return answers.length === 0 || answers.includes(undefined) ? undefined : answers.filter(Boolean).length;
}
