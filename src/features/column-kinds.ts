import { InputError } from "../base/errors.js";
import { cellText, isMissing } from "../table/cells.js";
import { type DateFormat, detectDateFormat, parseDate } from "../table/dates.js";
import { detectNumberFormat, type NumberFormat, parseNumber } from "../table/numbers.js";
import type { StoredCell, Table } from "../table/table.js";

export type NumericKind =
  | { readonly name: string; readonly kind: "number"; readonly format: NumberFormat }
  | { readonly name: string; readonly kind: "date"; readonly format: DateFormat };

export type ColumnKind = NumericKind | { readonly name: string; readonly kind: "category" };

export function detectColumn(table: Table, name: string): ColumnKind {
  const numbers = detectNumberFormat(table, name);
  if (numbers) return { name, kind: "number", format: numbers };
  const dates = detectDateFormat(table, name);
  return dates ? { name, kind: "date", format: dates } : { name, kind: "category" };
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

export function categoryOf(cell: unknown): string {
  return isMissing(cell) ? MISSING_CATEGORY : cellText(cell).trim();
}

/** The same for categories that differ only in case or spacing. They are not merged, since "a" and "A" may be two grades. */
export function spellingKey(category: string): string {
  return category.toLowerCase().replace(/\s+/g, " ");
}

export const MISSING_CATEGORY = "";

/** Numbers as numbers and dates in ISO form, so that a cell reads the same whichever way its file wrote it. */
export function plainCell(column: ColumnKind, cell: StoredCell): StoredCell {
  if (column.kind === "category") return typeof cell === "string" ? cell.trim() : cell;
  const value = numericValue(column, cell);
  if (value === undefined) return cell;
  if (Number.isNaN(value)) return null;
  return column.kind === "date" ? cellText(new Date(value)) : value;
}
