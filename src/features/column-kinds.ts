import { InputError } from "../base/errors.js";
import { counted } from "../base/wording.js";
import { cellText, isMissing, quoted, quotedList } from "../table/cells.js";
import { type DateFormat, detectDateFormat, parseDate } from "../table/dates.js";
import { detectListLength, detectNumberFormat, type NumberFormat, parseNumber } from "../table/numbers.js";
import { casedKey, groupSpellings, nameFinder } from "../table/spellings.js";
import { type StoredCell, storedColumn, type Table } from "../table/table.js";

export type NumericKind =
  | { readonly name: string; readonly kind: "number"; readonly format: NumberFormat }
  | { readonly name: string; readonly kind: "date"; readonly format: DateFormat };

/** Each cell is a list of `length` numbers, such as an embedding. */
export interface ListKind {
  readonly name: string;
  readonly kind: "list";
  readonly length: number;
}

/** One feature a category. A missing cell is the category "". */
export interface CategoryKind {
  readonly name: string;
  readonly kind: "category";
  readonly categories: readonly string[];
}

export type ColumnKind = NumericKind | ListKind | CategoryKind;

/** What a column holds, unless that is categories. */
export function detectColumn(table: Table, name: string): NumericKind | ListKind | undefined {
  const numbers = detectNumberFormat(table, name);
  if (numbers) return { name, kind: "number", format: numbers };
  const dates = detectDateFormat(table, name);
  if (dates) return { name, kind: "date", format: dates };
  const length = detectListLength(table, name);
  return length === undefined ? undefined : { name, kind: "list", length };
}

export function isNumeric<Column extends ColumnKind>(column: Column): column is Column & NumericKind {
  return column.kind === "number" || column.kind === "date";
}

/**
 * A column's categories, and a note on each that is spelt in several ways. Spellings that may be two codes stay apart,
 * such as "a" and "A" or "7" and "007", and with `asWritten` all do.
 */
export function findCategories(table: Table, name: string, notMissing: readonly string[], asWritten: boolean) {
  const kept = new Set(notMissing);
  const cells = storedColumn(table, name).map((cell) => categoryOf(cell, kept));
  const present = cells.filter((cell) => cell !== MISSING_CATEGORY);
  const values = asWritten ? [] : groupSpellings(present, casedKey).values.filter((each) => each.spellings.length > 1);
  const categories = new Set(cells);
  for (const value of values) for (const other of value.spellings) if (other !== value.name) categories.delete(other);
  const more = values.length > 1 ? `, and likewise ${counted(values.length - 1, "other")}` : "";
  const notes = values
    .slice(0, 1)
    .map((value) => `in ${quoted(name)}, took ${quotedList(value.spellings, 4)} as one category${more}`);
  return { column: { name, kind: "category", categories: [...categories] } as CategoryKind, notes };
}

/** Gives the known category that a cell spells, or else the cell's own. */
export function categoryReader({ categories }: CategoryKind): (cell: unknown) => string {
  const known = new Set(categories);
  let find: ReturnType<typeof nameFinder> | undefined;
  return (cell) => {
    const category = categoryOf(cell, known);
    if (category === MISSING_CATEGORY || known.has(category)) return category;
    find ??= nameFinder(categories.filter((name) => name !== MISSING_CATEGORY));
    return find(category) ?? category;
  };
}

/** A training column's kind in the format of another table, which may write its numbers or dates another way. */
export function inFormatOf(table: Table, column: string, trained: NumericKind): NumericKind {
  try {
    return trained.kind === "number"
      ? { ...trained, format: detectNumberFormat(table, column, trained.format) ?? trained.format }
      : { ...trained, format: detectDateFormat(table, column, trained.format) ?? trained.format };
  } catch (error) {
    // A stray cell is reported when it is read, with advice that suits a query.
    if (error instanceof InputError && error.code === "bad-value") return trained;
    throw error;
  }
}

/** NaN if the cell is missing, and undefined if it is not of the column's kind. */
export function numericValue(column: NumericKind, cell: unknown): number | undefined {
  return column.kind === "number" ? parseNumber(cell, column.format) : parseDate(cell, column.format);
}

/** A mark for "no value" is a category where it is `known` as one. */
export function categoryOf(cell: unknown, known: ReadonlySet<string>): string {
  const text = cellText(cell).trim();
  return isMissing(text) && !known.has(text) ? MISSING_CATEGORY : text;
}

export const MISSING_CATEGORY = "";

/** Numbers as numbers and dates in ISO form, so that a cell reads the same whichever way its file wrote it. */
export function plainCell(column: ColumnKind, cell: StoredCell): StoredCell {
  if (!isNumeric(column)) return typeof cell === "string" ? cell.trim() : cell;
  const value = numericValue(column, cell);
  if (value === undefined) return cell;
  if (Number.isNaN(value)) return null;
  return column.kind === "date" ? cellText(new Date(value)) : value;
}
