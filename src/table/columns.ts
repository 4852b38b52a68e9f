import { InputError } from "../errors.js";
import { quoted, quotedList } from "./cells.js";
import type { Row, Table } from "./table.js";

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

/** As `findColumn`, but a missing column is the user's mistake. `flag` is the option that named it, such as "--label". */
export function requireColumn(table: Table, name: string, flag: string): string {
  const columns = columnsOf(table);
  const found = findColumn(columns, name);
  if (found !== undefined) return found;
  const option = flag.startsWith("-") ? flag : `--${flag}`;
  const wayOut =
    table.source?.hasHeader === false
      ? `It has no header, so give ${option} a position: ${quotedList(columns, 20)}.`
      : `Give ${option} one of ${quotedList(columns, 20)}.`;
  throw new InputError(
    "missing-column",
    `${table.source?.name ?? "The table"} has no column ${quoted(name)}. ${wayOut}`,
  );
}
