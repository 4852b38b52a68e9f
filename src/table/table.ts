import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import { cellText, quoted, quotedList } from "./cells.js";
import type { TableLayout } from "./layout.js";

/** One row, by column name. Cells are strings, numbers, bigints, booleans, dates, null or undefined. */
export type Row = Readonly<Record<string, unknown>>;

/** What a reader knows of a file beyond its rows. */
export interface TableSource {
  /** The file as the user named it, for messages. */
  readonly name: string;
  /** In file order. Without a header they are "1", "2" and so on. */
  readonly columns: readonly string[];
  readonly hasHeader: boolean;
  /** Where each row starts in the file, from 1. */
  readonly lines: ArrayLike<number>;
  /** How the file was read, with a count of whatever was skipped: short phrases for a person. */
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
  /** The first row at which a skipped column of row numbers is not simply a count. */
  readonly skippedIndex?: { readonly row: number; readonly line: number; readonly value: string };
  /** Set when the file as a whole shows which mark its numbers use. */
  readonly decimalMark?: "." | ",";
  readonly layout?: TableLayout;
  /** @internal The file's content, gzipped, unless the rows are no longer as it has them. */
  readonly original?: (rows: Table) => Uint8Array | undefined;
}

/** Any array of rows is a table. One read from a file also has a `source`, which is not enumerable. */
export interface Table extends ReadonlyArray<Row> {
  readonly source?: TableSource;
}

/** "train.csv, line 12", or "row 11" for rows given as values. */
export function placeOf(table: Table, row: number): string {
  return table.source ? `${table.source.name}, line ${table.source.lines[row]}` : `row ${row}`;
}

/** In file order, or for rows given as values, in order of first appearance. */
export function columnsOf(table: Table): string[] {
  if (table.source) return [...table.source.columns];
  const columns = new Set<string>();
  for (const row of table) for (const column of Object.keys(row)) columns.add(column);
  return [...columns];
}

/** A row's own cell, so that a row without a "constructor" column has no such cell. */
export function cellOf(row: Row, column: string): unknown {
  return Object.hasOwn(row, column) ? row[column] : undefined;
}

/** A header without what people vary freely: case, accents, and the spaces, dashes or underscores between words. */
export function columnKey(name: string): string {
  return name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\u200b\s_-]+/g, "");
}

/** The column that `name` means: by its header, exactly or else loosely, or by its position from 1. */
export function findColumn(columns: readonly string[], name: string): string | undefined {
  if (columns.includes(name)) return name;
  const key = columnKey(name);
  const matches = columns.filter((column) => columnKey(column) === key);
  if (matches.length > 1) {
    throw new InputError(
      "ambiguous-file",
      `${quoted(name)} could mean any of the columns ${quotedList(matches)}. Spell it exactly, or rename one.`,
    );
  }
  if (matches.length === 1) return matches[0];
  const namedByPosition = columns.every((column) => /^[1-9]\d*$/.test(column));
  return /^\d+$/.test(name.trim()) && !namedByPosition ? columns[Number(name) - 1] : undefined;
}

/** Where a file lacks a column because its cells may not have been told apart, a sentence that says so. */
export function delimiterAdvice(table: Table): string {
  if (table.source?.columns.length !== 1) return "";
  return ` It was read as one column: if it has more, name the mark between them, as in ${option("delimiter", "space")}.`;
}

/** As `findColumn`, but a missing column is the user's mistake. `given` is the option that named it, such as "label". */
export function requireColumn(table: Table, name: string, given: string): string {
  const columns = columnsOf(table);
  const found = findColumn(columns, name);
  if (found !== undefined) return found;
  const wayOut =
    table.source?.hasHeader === false
      ? `It has no header, so give ${option(given)} a position: ${quotedList(columns, 20)}.`
      : `Give ${option(given)} one of ${quotedList(columns, 20)}.`;
  throw new InputError(
    "missing-column",
    `${table.source?.name ?? "The table"} has no column ${quoted(name)}. ${wayOut}${delimiterAdvice(table)}`,
  );
}

export function checkTable(rows: unknown, what: string): asserts rows is Table {
  if (!Array.isArray(rows)) {
    throw new InputError("bad-value", `The ${what} must be an array of objects, one a row, but got ${shown(rows)}.`);
  }
  for (let row = 0; row < rows.length; row++) {
    if (isRow(rows[row])) continue;
    throw new InputError(
      "bad-value",
      `Row ${row} of the ${what} is ${shown(rows[row])}. Give each row as an object of cells by column name.`,
    );
  }
}

/** A cell as JSON can hold it. */
export type StoredCell = string | number | boolean | null;

export function storedCell(row: Row, column: string): StoredCell {
  const cell = cellOf(row, column);
  if (typeof cell === "boolean") return cell;
  if (cell === null || cell === undefined || Number.isNaN(cell)) return null;
  if (typeof cell === "number") return Number.isFinite(cell) ? cell : String(cell);
  if (typeof cell === "bigint" && Number.isSafeInteger(Number(cell))) return Number(cell);
  try {
    return cellText(cell);
  } catch (error) {
    const message = `A cell in column ${quoted(column)} cannot be written as text. Give a string, number, boolean or date.`;
    throw new InputError("bad-value", message, { cause: error });
  }
}

export function storedColumn(table: Table, column: string): StoredCell[] {
  return table.map((row) => storedCell(row, column));
}
