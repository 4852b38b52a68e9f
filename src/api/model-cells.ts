import { InputError } from "../errors.js";
import { cellText, quoted } from "../table/cells.js";
import { cellOf } from "../table/columns.js";
import type { Row, Table } from "../table/table.js";
import { CELL_TYPES, type PackedCells, packStrings } from "./model-strings.js";
import type { StoredCell } from "./parts.js";

/** A row's cell as JSON can hold it. */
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

export function packCells(table: Table, columns: readonly string[]): PackedCells {
  const types = new Uint8Array(columns.length * table.length);
  const { bytes, lengths } = packStrings(types.length, (index) => {
    const cell = storedCell(table[index % table.length], columns[Math.floor(index / table.length)]);
    if (typeof cell === "string") return cell;
    types[index] = CELL_TYPES.indexOf(cell === null ? "null" : typeof cell);
    return String(cell ?? "");
  });
  return { cells: bytes, cell_lengths: lengths, cell_types: types };
}
