import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { counted } from "../../base/wording.js";
import { cellText, isMissing, quoted, quotedList } from "../../table/cells.js";
import { type DecimalMark, parseNumber } from "../../table/numbers.js";
import { type Body, emptyFile, type Grid, isEmpty, type Remarks } from "./grid.js";
import { countFilled, extentOf, findHeader, isQuantity, isSameHeader } from "./header.js";

const MOST_FOOTER_ROWS = 5;
const TOTAL = /^(?:(?:grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計):?$/i;

function dropRepeatedHeaders({ name, header, records, lines }: Body, remarks: Remarks): void {
  // Under a header of numbers, the same numbers are data.
  if (!header || header.every((cell) => isEmpty(cell) || isQuantity(cell))) return;
  const first = records.findIndex((record) => isSameHeader(record, header));
  if (first < 0) return;
  if (countFilled(header) === 1) {
    remarks.warnings.push(`${name}, line ${lines[first]}: skipped ${quoted(records[first][0])} as a repeated header.`);
  }
  let kept = 0;
  records.forEach((record, row) => {
    if (isSameHeader(record, header)) return;
    lines[kept] = lines[row];
    records[kept++] = record;
  });
  remarks.notes.push(`skipped ${counted(records.length - kept, "repeated header")}`);
  records.length = lines.length = kept;
}

/** Remarks under a table: lone cells, set apart from it by an empty row. */
function dropFooter({ name, header, records, lines }: Body, remarks: Remarks): void {
  const isRemark = (record: unknown[]) => countFilled(record) === 1;
  if (countFilled(header ?? records[0]) < 2) return;
  const start = records.findLastIndex((record) => !isRemark(record)) + 1;
  if (start === 0 || start === records.length || records.length - start > MOST_FOOTER_ROWS) return;
  const linesAbove = records[start - 1].map(cellText).join("").split("\n").length;
  if (lines[start] <= lines[start - 1] + linesAbove) return;
  const first = records[start].find((cell) => !isEmpty(cell));
  remarks.warnings.push(
    `${name}, line ${lines[start]}: skipped ${counted(records.length - start, "row")} under the table (${quoted(first)}).`,
  );
  records.length = lines.length = start;
}

/** The numbers in a column, or undefined if any cell is something else. */
function numbersIn(records: readonly unknown[][], at: number, decimalMark: DecimalMark = "."): number[] | undefined {
  const values = records.map((record) => parseNumber(record[at], { decimalMark }));
  const numbers = values.filter((value): value is number => Number.isFinite(value));
  return numbers.length === 0 || values.includes(undefined) ? undefined : numbers;
}

/** A last row that calls itself a total, and in some column is one. */
function dropTotals({ name, records, lines }: Body, remarks: Remarks): Body["totals"] {
  const last = records.at(-1) ?? [];
  const caption = last.find((cell) => !isEmpty(cell));
  if (records.length < 3 || !TOTAL.test(cellText(caption).trim())) return;
  const isSum = (at: number, decimalMark: DecimalMark) => {
    const sum = numbersIn(records.slice(0, -1), at, decimalMark)?.reduce((total, value) => total + value) ?? 0;
    return Math.abs(sum) > 1 && Math.abs(sum - (parseNumber(last[at], { decimalMark }) ?? 0)) <= 1e-6 * Math.abs(sum);
  };
  if (!last.some((_, at) => isSum(at, ".") || isSum(at, ","))) return;
  const line = lines.pop() ?? 0;
  remarks.warnings.push(`${name}, line ${line}: skipped a row of totals (${quoted(caption)}).`);
  records.pop();
  return { record: last, line };
}

/** A first row with no number in it, whose only cells sit above columns of numbers, gives their units. */
function dropUnits({ name, header, records, lines }: Body, remarks: Remarks): void {
  if (!header || records.length < 3 || countFilled(header) < 2) return;
  const below = records.slice(1, 50);
  const isUnit = (cell: unknown, at: number) =>
    !isMissing(cell) && !Number.isFinite(parseNumber(cell)) && numbersIn(below, at);
  if (!records[0].every((cell, at) => isEmpty(cell) || isUnit(cell, at))) return;
  const units = records.shift()?.filter((cell) => !isEmpty(cell)) ?? [];
  remarks.warnings.push(`${name}, line ${lines.shift()}: skipped a row of units (${quotedList(units, 3)}).`);
}

/** R writes its row numbers with no cell above them. They have gaps where rows were removed. */
function hasRowNumbers({ header, records }: Body): boolean {
  const rises = (cell: unknown, row: number) =>
    /^[1-9]\d*$/.test(String(cell)) && Number(cell) > Number(records[row - 1]?.[0] ?? 0);
  return (
    records.length > 1 &&
    records.every(
      (record, row) => record.length === (header?.length ?? 0) + 1 && !isEmpty(record.at(-1)) && rises(record[0], row),
    )
  );
}

function checkWidths({ name, header, records, lines }: Body, remarks: Remarks): void {
  const model = header ?? records[0];
  const expected = `${header ? "the header" : "the first row"} has ${model.length}`;
  const long = records.findIndex((record) => record.length > model.length && extentOf(record) > model.length);
  if (long >= 0) {
    const extra = records[long].slice(model.length).find((cell) => !isEmpty(cell));
    throw new InputError(
      "ambiguous-file",
      `${name}, line ${lines[long]} has ${counted(extentOf(records[long]), "cell")}, but ${expected}: ${quoted(extra)} ` +
        `is left over. Put quotes around any cell that holds the delimiter, or name the right one with ${option("delimiter")}.`,
    );
  }
  const extent = extentOf(model);
  const short = lines.filter((_, row) => records[row].length < extent);
  if (short.length === 0) return;
  remarks.warnings.push(
    `${name}, line ${short[0]} has too few cells, where ${expected}. In ${counted(short.length, "row")} like it, ` +
      "the last columns were left empty. If a text runs over two lines, put quotes around it.",
  );
}

/** Takes off the rows above the data, and gives the header among them. */
function takeHeader(grid: Grid, given: boolean | undefined, { notes, warnings }: Remarks): unknown[] | undefined {
  const { name, records, lines } = grid;
  const { titleRows, loneRows = 0, hasHeader, doubtful, isNumbering } = findHeader(grid, given);
  const about = (row: number) =>
    `${name}, line ${lines[row]} (${quotedList(
      records[row].filter((cell) => !isEmpty(cell)),
      3,
    )})`;
  if (titleRows > 0) notes.push(`skipped ${counted(titleRows, "title row")}`);
  if (doubtful !== undefined) {
    const more = titleRows > doubtful + 1 ? `, as was the rest above line ${lines[titleRows]}` : "";
    warnings.push(`${about(doubtful)} was skipped as a title${more}. If it is a row, move it among the others.`);
  }
  if (isNumbering === "surely") {
    warnings.push(`${about(titleRows)} was skipped as pandas' column numbers. Name columns by position from 1.`);
  } else if (isNumbering) {
    warnings.push(`${about(titleRows)} was read as a row. If it names the columns, pass ${option("header", "true")}.`);
  }
  notes.push(hasHeader ? `header on line ${lines[titleRows]}` : "no header");
  const header = hasHeader ? records[titleRows] : undefined;
  for (const list of [records, lines]) list.splice(0, titleRows + Number(hasHeader || isNumbering === "surely"));
  // The first row sets the width of a table with no header.
  for (const record of records.slice(0, loneRows)) while (record.length < records[loneRows].length) record.push("");
  return header;
}

/** Finds the table in a grid, whose rows it takes over, and says what it left out. */
export function findBody(grid: Grid, headerOption: boolean | undefined, remarks: Remarks): Body {
  const { name, records, lines } = grid;
  if (records.length === 0) throw emptyFile(name);
  const header = takeHeader(grid, headerOption, remarks);
  if (grid.emptyRows > 0) remarks.notes.push(`skipped ${counted(grid.emptyRows, "empty row")}`);
  const body = { name, header, records, lines };
  dropRepeatedHeaders(body, remarks);
  dropUnits(body, remarks);
  dropFooter(body, remarks);
  const totals = dropTotals(body, remarks);
  if (hasRowNumbers(body)) header?.unshift("");
  checkWidths(body, remarks);
  return { ...body, totals };
}
