import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { SparseBuilder } from "../linalg/build-matrix.js";
import { forEachInRow, type Matrix } from "../linalg/matrix.js";
import type { RecordQuery } from "../record/record.js";
import { cellText, isGap, quoted } from "../table/cells.js";
import { parseList } from "../table/numbers.js";
import { valueKey } from "../table/spellings.js";
import { storedCell } from "../table/table.js";
import {
  type CategoryKind,
  type ColumnKind,
  categoryOf,
  categoryReader,
  type ListKind,
  MISSING_CATEGORY,
  type NumericKind,
  numericValue,
} from "./column-kinds.js";
import { meanAndSpread } from "./refit.js";
import { byCodePoint } from "./tokens.js";
import { applyWords, fitWords, type WordRecipe, type WordSettings } from "./words.js";

/** One feature, (value − mean) / scale or 0 if missing; then, with `flagsMissing`, one that is 1 if missing. */
export type NumericColumn = NumericKind & {
  readonly mean: number;
  readonly scale: number;
  readonly flagsMissing: boolean;
};

/** Its numbers as they are, or zeros if missing; then, with `flagsMissing`, a feature that is 1 if missing. */
type ListColumn = ListKind & { readonly flagsMissing: boolean };

type ColumnRecipe = NumericColumn | ListColumn | CategoryKind;

export interface TableRecipe {
  readonly kind: "table";
  readonly columns: readonly ColumnRecipe[];
  /** Its words come after the columns' features. */
  readonly text?: { readonly name: string; readonly words: WordRecipe };
}

/** A table, seen column by column. */
export interface Cells {
  readonly rows: number;
  column(name: string): readonly unknown[];
  placeOf(row: number): string;
}

/** Gives a row's non-zero features for one column, numbered from 0 within it. */
type Encoder = (row: number, put: (feature: number, value: number) => void) => void;
type Warn = (row: number, warning: string) => void;

const MOST_DENSE_COLUMNS = 400;
// Past this many values a mostly one-hot table is far cheaper sparse.
const MOST_DENSE_VALUES = 2 ** 26;
// The search explores in float32, where the square of anything larger overflows.
const MOST_DEVIATIONS = 1e18;

export function fitTable(
  kinds: readonly ColumnKind[],
  text: { readonly name: string; readonly words: WordSettings } | undefined,
  cells: Cells,
): { recipe: TableRecipe; features: Matrix } {
  const fitted = kinds.map((kind) => {
    if (kind.kind === "category") return fitCategories(kind, cells);
    return kind.kind === "list" ? fitLists(kind, cells) : fitNumbers(kind, cells);
  });
  const words = text && fitWords(text.words, textsOf(cells.column(text.name)));
  const recipe: TableRecipe = {
    kind: "table",
    columns: fitted.map(({ column }) => column),
    ...(text && words && { text: { name: text.name, words: words.recipe } }),
  };
  const encoders = fitted.map(({ encode }) => encode);
  return { recipe, features: assemble(recipe, cells.rows, encoders, words?.features) };
}

export function applyTable(recipe: TableRecipe, cells: Cells): { features: Matrix; warnings: string[][] } {
  const warnings = Array.from({ length: cells.rows }, (): string[] => []);
  const warn: Warn = (row, warning) => warnings[row].push(warning);
  const encoders = recipe.columns.map((column) => {
    if (column.kind === "list") return encodeLists(column, cells, warn);
    if (column.kind !== "category") return encodeNumbers(column, readNumbers(column, cells), cells, warn);
    // A record's cells already have the training rows' spelling. Matching them here would change an older record's features.
    const known = new Set(column.categories);
    const values = cells.column(column.name).map((cell) => categoryOf(cell, known));
    return encodeCategories(column, values, warn);
  });
  const { text } = recipe;
  const words = text && applyWords(text.words, textsOf(cells.column(text.name)));
  for (let row = 0; text && words && row < cells.rows; row++) {
    if (words.indptr[row] === words.indptr[row + 1]) warn(row, `The model knows no word of ${quoted(text.name)}.`);
  }
  return { features: assemble(recipe, cells.rows, encoders, words), warnings };
}

export function textsOf(cells: readonly unknown[]): string[] {
  return cells.map(cellText);
}

function assemble(recipe: TableRecipe, rows: number, encoders: readonly Encoder[], words?: Matrix): Matrix {
  const width = tableWidth(recipe);
  const listed = recipe.columns.reduce((sum, column) => sum + (column.kind === "list" ? column.length : 0), 0);
  const isMostlyZeros = width > 4 * (recipe.columns.length + listed);
  const isDense =
    !words && width - listed <= MOST_DENSE_COLUMNS && !(isMostlyZeros && rows * width > MOST_DENSE_VALUES);
  const dense = new Float64Array(isDense ? rows * width : 0);
  const sparse = new SparseBuilder();
  let [row, offset] = [0, 0];
  const put = (feature: number, value: number) => {
    if (isDense) dense[row * width + offset + feature] = value;
    else sparse.add(offset + feature, value);
  };
  for (; row < rows; row++) {
    offset = 0;
    for (let at = 0; at < encoders.length; at++) {
      encoders[at](row, put);
      offset += widthOf(recipe.columns[at]);
    }
    if (words) forEachInRow(words, row, put);
    sparse.endRow();
  }
  return isDense ? { shape: [rows, width], data: dense } : sparse.finish(width);
}

export function readNumbers(column: NumericKind, cells: Cells): Float64Array {
  const values = new Float64Array(cells.rows);
  cells.column(column.name).forEach((cell, row) => {
    const value = numericValue(column, cell);
    if (value === undefined) {
      const wayOut = column.kind === "date" ? "Write it as 2024-01-31" : "Mend it";
      throw badCell(cells, row, column.name, `is not a ${column.kind}. ${wayOut}, or leave it empty if it is unknown`);
    }
    values[row] = value;
  });
  return values;
}

function badCell(cells: Cells, row: number, name: string, fault: string): InputError {
  const cell = quoted(cells.column(name)[row]);
  return new InputError("bad-value", `${cells.placeOf(row)}: ${cell} in column ${quoted(name)} ${fault}.`);
}

function fitNumbers(kind: NumericKind, cells: Cells): { column: ColumnRecipe; encode: Encoder } {
  const values = readNumbers(kind, cells);
  const { mean, spread, count } = meanAndSpread(values);
  if (!Number.isFinite(spread)) {
    const largest = values.reduce((most, value) => (Math.abs(value) > Math.abs(most) ? value : most), 0);
    throw badCell(
      cells,
      values.indexOf(largest),
      kind.name,
      "is too large to standardise. Mend it, or rescale the column",
    );
  }
  const column = { ...kind, mean, scale: spread || 1, flagsMissing: count < values.length };
  return { column, encode: encodeNumbers(column, values, cells) };
}

function encodeNumbers(column: NumericColumn, values: Float64Array, cells: Cells, warn?: Warn): Encoder {
  return (row, put) => {
    const standardised = (values[row] - column.mean) / column.scale;
    if (Math.abs(standardised) > MOST_DEVIATIONS) throw badCell(cells, row, column.name, "is too large. Mend it");
    if (!Number.isNaN(standardised)) put(0, standardised);
    else if (column.flagsMissing) put(1, 1);
    else warn?.(row, `${quoted(column.name)} is missing, as in no training row, so the training mean stands in.`);
  };
}

function fitLists({ name, length }: ListKind, cells: Cells): { column: ColumnRecipe; encode: Encoder } {
  const column = { name, kind: "list", length, flagsMissing: cells.column(name).some(isGap) } as const;
  return { column, encode: encodeLists(column, cells) };
}

function encodeLists({ name, length, flagsMissing }: ListColumn, cells: Cells, warn?: Warn): Encoder {
  const lists = cells.column(name);
  return (row, put) => {
    if (isGap(lists[row])) {
      if (flagsMissing) put(length, 1);
      else warn?.(row, `${quoted(name)} is missing, as in no training row, so zeros stand in.`);
      return;
    }
    const values = parseList(lists[row]);
    if (values?.length !== length) throw badCell(cells, row, name, `is not a list of ${length} numbers. Mend it`);
    values.forEach((value, feature) => {
      if (Math.abs(value) > MOST_DEVIATIONS) throw badCell(cells, row, name, "holds too large a number. Mend it");
      put(feature, value);
    });
  };
}

function fitCategories(kind: CategoryKind, cells: Cells): { column: ColumnRecipe; encode: Encoder } {
  const values = cells.column(kind.name).map(categoryReader(kind));
  const column = { ...kind, categories: [...new Set(values)].sort(byCodePoint) };
  return { column, encode: encodeCategories(column, values) };
}

function encodeCategories({ name, categories }: CategoryKind, values: readonly string[], warn?: Warn): Encoder {
  const features = new Map(categories.map((category, feature) => [category, feature]));
  let spellings: Map<string, string> | undefined;
  return (row, put) => {
    const value = values[row];
    const feature = features.get(value);
    if (feature !== undefined) return put(feature, 1);
    spellings ??= new Map(categories.toReversed().map((known) => [valueKey(known), known]));
    const alike = spellings.get(valueKey(value));
    // One program writes TRUE where another writes true.
    if (alike !== undefined && /^(?:true|false)$/i.test(value)) return put(features.get(alike) as number, 1);
    const fault =
      value === MISSING_CATEGORY
        ? "is missing, as in no training row"
        : `is ${quoted(value)}, which no training row has`;
    const hint = alike === undefined ? "" : ` Did you mean ${quoted(alike)}?`;
    warn?.(row, `${quoted(name)} ${fault}, so it counts as none of the known categories.${hint}`);
  };
}

/** Queries as records hold them. */
export function cellsOfRecords(
  recipe: TableRecipe,
  records: readonly RecordQuery[],
  placeOf = (row: number) => `Query ${shown(records[row].id)}`,
): Cells {
  const cellOf = (record: RecordQuery, name: string) =>
    name === recipe.text?.name ? (record.text ?? null) : storedCell(record.values ?? {}, name);
  return { rows: records.length, column: (name) => records.map((record) => cellOf(record, name)), placeOf };
}

export function tableColumnNames({ columns, text }: TableRecipe): string[] {
  return [...columns, ...(text ? [text] : [])].map(({ name }) => name);
}

export function tableFeatureNames({ columns, text }: TableRecipe): string[] {
  return [...columns.flatMap(featureNamesOf), ...(text?.words.vocabulary ?? [])];
}

export function tableWidth({ columns, text }: TableRecipe): number {
  return columns.reduce((sum, column) => sum + widthOf(column), text?.words.vocabulary.length ?? 0);
}

function featureNamesOf(column: ColumnRecipe): string[] {
  const named = (category: string) => `${column.name}=${category === MISSING_CATEGORY ? "(missing)" : category}`;
  if (column.kind === "category") return column.categories.map(named);
  const names =
    column.kind === "list" ? Array.from({ length: column.length }, (_, at) => `${column.name}[${at}]`) : [column.name];
  return column.flagsMissing ? [...names, named(MISSING_CATEGORY)] : names;
}

export function widthOf(column: ColumnRecipe): number {
  if (column.kind === "category") return column.categories.length;
  return (column.kind === "list" ? column.length : 1) + Number(column.flagsMissing);
}
