import { cellText, isGap } from "../../table/cells.js";
import { parseDate } from "../../table/dates.js";
import { parseNumber } from "../../table/numbers.js";
import { columnKey } from "../../table/table.js";
import { type Grid, isEmpty } from "./grid.js";

type Cells = readonly unknown[];

const SAMPLE_ROWS = 200;
const MOST_TITLE_ROWS = 30;
const ROLE_NAMES = new Set(["id", "text", "label"]);
const WORDS_IN_PROSE = 5;

/** Whether the cell is one of the column names that are found unaided. */
export function isRoleName(cell: unknown): boolean {
  return typeof cell === "string" && cell.length < 40 && ROLE_NAMES.has(columnKey(cell));
}

/** The commonest of the values. Of two that are as common, the larger. */
export function commonest(values: readonly number[]): { value: number; count: number } {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const [value, count] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
  return { value, count };
}

export function countFilled(record: Cells): number {
  return record.filter((cell) => !isEmpty(cell)).length;
}

/** How far a row reaches, not counting empty cells at its end. */
export function extentOf(record: Cells): number {
  return record.findLastIndex((cell) => !isEmpty(cell)) + 1;
}

/** Whether two rows would name the same columns. */
export function isSameHeader(record: Cells, header: Cells): boolean {
  const isSame = (cell: unknown, at: number) => {
    const [text, name] = [cellText(record[at]), cellText(cell)];
    return text.length <= 2 * name.length + 8 && (text === name || columnKey(text) === columnKey(name));
  };
  return header.every(isSame) && extentOf(record) <= header.length;
}

export function isQuantity(cell: unknown): boolean {
  return (
    typeof cell === "boolean" ||
    (!isGap(cell) && (parseNumber(cell) ?? parseDate(cell, { order: "dmy" })) !== undefined)
  );
}

/** Whether a cell is like those of a column: one of them, or a quantity among quantities. */
export function likenessTo(column: Cells): (cell: unknown) => boolean {
  const known = new Set(column.map(cellText));
  const values = column.slice(0, SAMPLE_ROWS).filter((cell) => !isGap(cell));
  const holdsQuantities = values.length > 0 && values.every(isQuantity);
  return (cell) => known.has(cellText(cell)) || (holdsQuantities && isQuantity(cell));
}

/** Words that do not repeat, among which any cell passes for a value. */
function isFreeText(column: Cells): boolean {
  const words = column.filter((cell) => !isGap(cell) && !isQuantity(cell));
  return new Set(words).size > column.length / 2;
}

/** pandas numbers the columns of a bare array 0, 1, 2. */
function countsColumns(top: Cells): boolean {
  return top.filter((cell) => !isEmpty(cell)).every((cell, at) => cellText(cell).trim() === String(at));
}

function isProse(cell: unknown): boolean {
  return typeof cell === "string" && cell.trim().split(/\s+/, WORDS_IN_PROSE).length === WORDS_IN_PROSE;
}

/** What one column says of its top cell: that it cannot be a value, is a usual name, passes for a value, or nothing. */
function verdictOn(top: unknown, below: Cells): "role" | "name" | "value" | undefined {
  const values = below.filter((cell) => !isGap(cell));
  if (isGap(top)) return undefined;
  const mostly = (holds: (cell: unknown) => boolean) => values.filter(holds).length > 0.9 * values.length;
  const text = cellText(top).trim();
  if (values.some((cell) => cellText(cell).trim() === text) || isQuantity(top)) return "value";
  if (mostly(isQuantity)) return "name";
  if (isRoleName(top)) return "role";
  return isProse(top) && !text.endsWith("?") && values.some(isProse) ? "value" : undefined;
}

/** True or false where the cells show it, and undefined where every column is silent. */
function looksLikeHeader(top: Cells, rest: readonly Cells[]): boolean | undefined {
  const isOneColumn = countFilled(top) === 1;
  // A header that is repeated further down must not pass for a value.
  const below = isOneColumn && !top.some(isRoleName) ? rest : rest.filter((record) => !isSameHeader(record, top));
  const verdicts = top.map((cell, at) =>
    verdictOn(
      cell,
      below.map((record) => record[at]),
    ),
  );
  const votes = (verdict: string) => verdicts.filter((other) => other === verdict).length;
  // A message may be the one word "text", so that alone does not outweigh two columns.
  if (votes("name") > 0 || (votes("role") > 0 && (votes("role") > 1 || votes("value") < 2 || !top.includes("text"))))
    return true;
  const standsOverIndex = isEmpty(top[0]) && rest.length > 1 && rest.every((record) => isQuantity(record[0]));
  if (countsColumns(top) && (countFilled(top) >= 4 || standsOverIndex)) return true;
  return verdicts.includes("value") ? false : undefined;
}

/** The top of a table. */
interface Top {
  /** How many rows stand above it. */
  readonly titleRows: number;
  /** The first of those that might have been data. */
  readonly doubtful?: number;
  readonly hasHeader: boolean;
  /** How many of its first rows have only one cell. */
  readonly loneRows?: number;
  /** Whether the first row is 0, 1, 2, as pandas names columns, and no row of data: surely, or perhaps. */
  readonly isNumbering?: "surely" | "perhaps";
}

/** A row of 0, 1, 2 is no data where one of its numbers stands above words. */
function numberingIn([top, ...rest]: readonly Cells[]): Top["isNumbering"] {
  if (rest.length === 0 || top.some(isEmpty) || !countsColumns(top)) return undefined;
  const columns = top.map((_, at) => rest.map((record) => record[at]));
  if (columns.some((column) => !column.some(isQuantity) && !column.every(isGap))) return "surely";
  const recurs = columns.every((column, at) => column.some((cell) => parseNumber(cell) === at));
  return recurs ? undefined : "perhaps";
}

/** How many rows at the top are titles or comments, and whether the row after them is a header. */
export function findHeader({ records, lines }: Grid, given?: boolean): Top {
  const sample = records.slice(0, SAMPLE_ROWS);
  const judge = (at: number) => looksLikeHeader(sample[at], sample.slice(at + 1));
  const extent = commonest(sample.map(extentOf)).value;
  const isWide = commonest(sample.map(countFilled)).value > 1;
  const isLone = (at: number) => isWide && countFilled(sample[at]) === 1 && extentOf(sample[at]) < extent;
  const isComment = (at: number) => /^#\s/.test(cellText(sample[at][0])) && !sample[at].some(isRoleName);
  const isShort = (at: number) => extentOf(sample[at]) < extent || isComment(at);
  const hasGapBelow = (at: number) => lines[at + 1] > lines[at] + cellText(sample[at][0]).split("\n").length;
  const last = Math.min(MOST_TITLE_ROWS, sample.length - 1);
  let start = 0;
  while (start < last && isLone(start)) start++;
  // Above a plain header there may also be rows of several cells, such as "Exported,2024-01-31".
  for (let at = start; given !== false && at < last && !sample[at].some(isRoleName); at++) {
    const next = sample[at + 1];
    const isSetApart = hasGapBelow(at) && countFilled(next) >= countFilled(sample[at]);
    if (!isShort(at) && !isSetApart && next.filter(isRoleName).length < 2) break;
    const namesColumns = extentOf(next) >= extent && !isComment(at + 1) && judge(at + 1) === true;
    if (!namesColumns || isSameHeader(next, sample[at])) continue;
    const doubtful = [...Array(at + 1).keys()].find((row) => !isShort(row));
    return { titleRows: at + 1, hasHeader: true, doubtful };
  }
  const verdict = given ?? judge(start);
  if (verdict) return { titleRows: start, hasHeader: true };
  const isNumbering = given === undefined && verdict === false ? numberingIn(sample.slice(start)) : undefined;
  // With no header under it, a lone cell may be a row that lacks its last cells, such as a text with no label yet.
  const mayBeRow = (at: number) => {
    const place = extentOf(sample[at]) - 1;
    const column = sample.slice(at + 1).map((record) => record[place]);
    return !isComment(at) && !hasGapBelow(at) && (isFreeText(column) || likenessTo(column)(sample[at][place]));
  };
  let titleRows = start;
  while (verdict === false && isNumbering !== "surely" && titleRows > 0 && mayBeRow(titleRows - 1)) titleRows--;
  // Just one is likelier a title, and the warning names it.
  if (titleRows === start - 1) titleRows = start;
  const doubtful = [...Array(titleRows).keys()].find((row) => !isComment(row));
  const loneRows = start - titleRows;
  return { titleRows, doubtful, hasHeader: verdict ?? true, loneRows, isNumbering: loneRows ? undefined : isNumbering };
}
