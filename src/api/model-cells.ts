import { cellText } from "../table/cells.js";
import { cellOf } from "../table/columns.js";
import type { Row, Table } from "../table/table.js";
import type { Arrays } from "./model-content.js";
import { packStrings, unpackStrings } from "./model-strings.js";
import type { StoredCell } from "./parts.js";

type PackedCells = Pick<Arrays, "cells" | "cell_lengths" | "cell_types">;

const [STRING, NUMBER, BOOLEAN, NULL] = [0, 1, 2, 3];

/** A row's cell as JSON can hold it. */
export function storedCell(row: Row, column: string): StoredCell {
  const cell = cellOf(row, column);
  if (typeof cell === "boolean") return cell;
  if (cell === null || cell === undefined || Number.isNaN(cell)) return null;
  if (typeof cell === "number") return Number.isFinite(cell) ? cell : String(cell);
  if (typeof cell === "bigint" && Number.isSafeInteger(Number(cell))) return Number(cell);
  return cellText(cell);
}

export function storedColumn(table: Table, column: string): StoredCell[] {
  return table.map((row) => storedCell(row, column));
}

export function packCells(table: Table, columns: readonly string[]): PackedCells {
  const types = new Uint8Array(columns.length * table.length);
  const { bytes, lengths } = packStrings(types.length, (index) => {
    const cell = storedCell(table[index % table.length], columns[Math.floor(index / table.length)]);
    if (typeof cell === "string") return cell;
    types[index] = cell === null ? NULL : typeof cell === "number" ? NUMBER : BOOLEAN;
    return String(cell ?? "");
  });
  return { cells: bytes, cell_lengths: lengths, cell_types: types };
}

export function unpackCells(packed: PackedCells, columns: readonly string[]): Map<string, StoredCell[]> {
  const rows = packed.cell_types.length / columns.length;
  const unpacked = new Map<string, StoredCell[]>();
  let start = 0;
  columns.forEach((column, at) => {
    const lengths = packed.cell_lengths.subarray(at * rows, (at + 1) * rows);
    const texts = unpackStrings({ bytes: packed.cells.subarray(start), lengths });
    start = lengths.reduce((sum, length) => sum + length, start);
    const cells = texts.map((text, row) => typedCell(text, packed.cell_types[at * rows + row]));
    unpacked.set(column, cells);
  });
  return unpacked;
}

function typedCell(text: string, type: number): StoredCell {
  if (type === STRING) return text;
  if (type === NUMBER) return Number(text);
  return type === BOOLEAN ? text === "true" : null;
}
