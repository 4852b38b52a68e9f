import { stringify } from "csv-stringify/sync";
import { inertCell } from "#src/results/csv.js";
import type { Cell, ResultTable } from "./cells.js";

const oursOf = (cell: Cell) => (typeof cell === "string" ? cell : cell.value);
const isCompared = (cell: Cell) => typeof cell !== "string" && cell.paper !== undefined;

function fieldsOf(cell: Cell, withPaper: boolean) {
  const value = oursOf(cell);
  const ours = typeof value === "string" ? inertCell(value) : value;
  if (!withPaper) return [ours];
  return typeof cell === "string" ? [ours, null, null] : [ours, cell.paper, cell.differs?.toString()];
}

/** Unrounded, with shares from 0 to 1. A column that the paper has too is followed by NAME_paper and NAME_differs. */
export function tableCsv({ columns, rows }: ResultTable): string {
  const withPaper = columns.map((_, at) => rows.some((cells) => isCompared(cells[at])));
  const head = columns.flatMap((title, at) => {
    const name = title.toLowerCase().replaceAll(",", "").replaceAll(" ", "_");
    return withPaper[at] ? [name, `${name}_paper`, `${name}_differs`] : [name];
  });
  return stringify([head, ...rows.map((cells) => cells.flatMap((cell, at) => fieldsOf(cell, withPaper[at])))]);
}

/** The settings, limits and cuts, for those who take only the CSV files. */
export function notesCsv(notes: readonly string[]): string {
  return stringify([["note"], ...notes.map((note) => [inertCell(note)])], { quoted: true });
}
