// A model keeps the values of one sheet, and never the workbook, whose other sheets may be nobody else's business.

import { linesOf } from "../read-file.js";
import { type Edits, lineOf } from "./edits.js";
import { type Body, Grid } from "./grid.js";

export interface Sheet {
  readonly name: string;
  /** Every row from the first, titles included. */
  readonly data: unknown[][];
  /** What else the workbook has, as phrases. */
  readonly leftOut: readonly string[];
}

const DAY = 86_400_000;
/** The days from Excel's epoch to JavaScript's. */
const EPOCH_DAYS = 25_569;

/** Lines are the sheet's row numbers. */
export function gridOf({ data }: Sheet, name: string): Grid {
  const grid = new Grid(name);
  for (const [row, record] of data.entries()) grid.add(record, row + 1);
  return grid;
}

/** As JSON Lines: a line about the sheet, and then its rows. A date is its milliseconds in a list. */
export function packSheet({ data, ...about }: Sheet): Buffer {
  const line = (value: unknown) => Buffer.from(`${JSON.stringify(value)}\n`);
  const rows = data.map((cells) => line(cells.map((cell) => (cell instanceof Date ? [cell.getTime()] : cell))));
  return Buffer.concat([line(about), ...rows]);
}

export function unpackSheet(bytes: Buffer): Sheet {
  const [about, ...rows] = Array.from(linesOf([bytes]), (line) => JSON.parse(line.toString()));
  const data = rows.map((cells: unknown[]) => cells.map((cell) => (Array.isArray(cell) ? new Date(cell[0]) : cell)));
  return { ...about, data };
}

/** Excel counts days in a float, which the reader rounds down to a millisecond. This count reads back the same. */
function dateCell(time: number) {
  const counts = [Math.round(time / 1000) * 1000, time + 0.25].map((each) => each / DAY + EPOCH_DAYS);
  const value = counts.find((days) => Math.floor((days - EPOCH_DAYS) * DAY) === time) ?? counts[1];
  return { value, format: value < 1 ? "hh:mm:ss" : Number.isInteger(value) ? "yyyy-mm-dd" : "yyyy-mm-dd hh:mm:ss" };
}

export async function editSheet(sheet: Sheet, body: Body, edits: Edits, warnings: string[]): Promise<Buffer> {
  const { default: writeWorkbook } = await import("write-excel-file/universal");
  const data = sheet.data.map((cells) =>
    cells.map((cell) => (cell instanceof Date ? dateCell(cell.getTime()) : (cell as string | number | boolean | null))),
  );
  const cellsOf = (row: number) => data[lineOf(body, row) - 1];
  const copies = [...edits.copies].map(([row, from]) => [cellsOf(row), [...cellsOf(from)]]);
  for (const [cells, from] of copies) for (const at of edits.columns) cells[at] = from[at];
  const removed = new Set([...edits.removed].map(cellsOf));
  const kept = data.filter((cells) => !removed.has(cells));
  warnings.push(`The workbook has the values of the table's sheet. Left out: ${sheet.leftOut.join("; ")}.`);
  return Buffer.from(await (await writeWorkbook(kept, { sheet: sheet.name }).toBlob()).arrayBuffer());
}
