import { stringify } from "csv-stringify/sync";
import { integer } from "#src/base/wording.js";
import { percent } from "#src/cli/format.js";
import { inertCell } from "#src/results/csv.js";

export type Unit = "count" | "share" | "score" | "size" | "number" | "seconds";

export interface Figure {
  readonly unit: Unit;
  readonly value: number | null;
  readonly paper?: number;
  /** Given with `paper`: the two are more than 3 points or 15% apart. */
  readonly differs?: boolean;
}

export type Cell = string | Figure;

export interface ResultTable {
  /** Also the name of its CSV file. */
  readonly name: string;
  readonly title: string;
  readonly note: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

export const MARK = "†";
export const LEGEND =
  `The paper's figure is in brackets. ${MARK} marks a difference beyond 3 points (shares, accuracy, F1 and AUC) or 15% (the rest). ` +
  "“vectors” is the mean of word vectors, the paper's “BoW”. It did not try word counts.";

const POINTS = 0.03;
const RELATIVE = 0.15;
const ROUNDING = 1e-9;

export function figure(unit: Unit, value: number | null | undefined, paper?: number): Figure {
  if (paper === undefined) return { unit, value: value ?? null };
  const allowed = unit === "share" || unit === "score" ? POINTS : RELATIVE * paper;
  const differs = typeof value === "number" && Math.abs(value - paper) > allowed + ROUNDING;
  return { unit, value: value ?? null, paper, differs };
}

const tenthsIfSmall = (value: number) => (value < 99.95 ? value.toFixed(1) : integer(value));

/** Ours, and the paper's to the digits that it prints. */
const FORMATS: Record<Unit, readonly [ours: (value: number) => string, paper: (value: number) => string]> = {
  count: [integer, integer],
  share: [percent, percent],
  score: [(value) => value.toFixed(3), (value) => value.toFixed(2)],
  size: [tenthsIfSmall, integer],
  number: [(value) => value.toFixed(2), String],
  seconds: [tenthsIfSmall, integer],
};

export function formatFigure({ unit, value, paper, differs }: Figure): { ours: string; paper: string; mark: string } {
  const [formatOurs, formatPaper] = FORMATS[unit];
  return {
    ours: value === null ? "–" : formatOurs(value),
    paper: paper === undefined ? "" : ` (${formatPaper(paper)})`,
    mark: differs ? ` ${MARK}` : "",
  };
}

export function textOf(cell: Cell): string {
  if (typeof cell === "string") return cell;
  const { ours, paper, mark } = formatFigure(cell);
  return ours + paper + mark;
}

const isCompared = (cell: Cell) => typeof cell !== "string" && cell.paper !== undefined;

function fieldsOf(cell: Cell, withPaper: boolean) {
  const fields =
    typeof cell === "string" ? [inertCell(cell), null, null] : [cell.value, cell.paper, cell.differs?.toString()];
  return withPaper ? fields : fields.slice(0, 1);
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
