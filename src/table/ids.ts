import { InputError } from "../errors.js";
import { cellText, quoted } from "./cells.js";
import { cellOf } from "./columns.js";
import { placeOf, type Table } from "./table.js";

const WAY_OUT = "Give each row an id of its own, or name another column with --id.";

/** Each row's id, as a string so that "007" stays "007". With no column, its position from 0. */
export function readIds(table: Table, column?: string): string[] {
  if (column === undefined) return Array.from(table, (_, row) => String(row));
  const ids = Array.from(table, (row) => cellText(cellOf(row, column)).trim());
  const seen = new Set<string>();
  ids.forEach((id, row) => {
    if (id === "") {
      throw new InputError(
        "bad-id",
        `${placeOf(table, row)}: the id in column ${quoted(column)} is missing. ${WAY_OUT}`,
      );
    }
    if (seen.has(id)) {
      const first = placeOf(table, ids.indexOf(id));
      throw new InputError(
        "bad-id",
        `${placeOf(table, row)}: the id ${quoted(id)} is already used at ${first}. ${WAY_OUT}`,
      );
    }
    seen.add(id);
  });
  return ids;
}
