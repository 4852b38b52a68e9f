import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { cellText, quoted } from "./cells.js";
import { cellOf, placeOf, type Table } from "./table.js";

const wayOut = (): string => `Give each row an id of its own, or name another column with ${option("id")}.`;

/** Each row's id, as a string so that "007" stays "007". With no column, its position from 0. */
export function readIds(table: Table, column?: string): string[] {
  if (column === undefined) return Array.from(table, (_, row) => String(row));
  const ids = Array.from(table, (row) => cellText(cellOf(row, column)).trim());
  const seen = new Set<string>();
  ids.forEach((id, row) => {
    if (id === "") {
      throw new InputError(
        "bad-id",
        `${placeOf(table, row)}: the id in column ${quoted(column)} is missing. ${wayOut()}`,
      );
    }
    if (seen.has(id)) {
      const first = placeOf(table, ids.indexOf(id));
      throw new InputError(
        "bad-id",
        `${placeOf(table, row)}: the id ${quoted(id)} is already used at ${first}. ${wayOut()}`,
      );
    }
    seen.add(id);
  });
  return ids;
}

/** A file's warnings. With no id column, they say if its own row numbers were skipped for positions that differ. */
export function fileWarnings({ source }: Table, idColumn: string | undefined): readonly string[] {
  if (!source?.skippedIndex || idColumn !== undefined) return source?.warnings ?? [];
  const { row, line, value } = source.skippedIndex;
  return [
    ...source.warnings,
    `${source.name} has an unnamed index that is not simply a count. Ids are positions, so line ${line} has the id ` +
      `${row}, not ${value}. To use the index as ids, read the file with ${option("index", "true")}.`,
  ];
}
