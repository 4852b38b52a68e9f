import { InputError } from "../../base/errors.js";
import { badOption, option } from "../../base/options.js";
import { counted } from "../../base/wording.js";
import { cellText, composed, quoted } from "../../table/cells.js";
import type { TableLayout } from "../../table/layout.js";
import { type DecimalMark, markShownBy } from "../../table/numbers.js";
import { columnKey, type Row, type Table, type TableSource } from "../../table/table.js";
import { checkMemory } from "../limits.js";
import { type Body, isEmpty, type Remarks } from "./grid.js";
import { layoutOf } from "./layout.js";

interface Column {
  name: string;
  readonly at: number;
}

const INDEX_NAME = /^(?:|Unnamed: \d+(?:\.\d+)?|__index_level_\d+__)$/;
const ROWS_TO_SNIFF = 2000;

function tidyName(cell: unknown): string {
  return cellText(cell)
    .replace(/[\u200b\ufeff]/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** The first row at which a column stops counting up from 0 or 1, or else -1. */
function breakInCount({ records }: Body, at: number): number {
  const first = Number(records[0][at]) === 1 ? 1 : 0;
  return records.findIndex((record, row) => Number(record[at]) !== first + row);
}

/** Leaves out columns with neither name nor content, and unless `keepsIndex`, the row numbers of pandas and R. */
function chooseColumns(body: Body, keepsIndex: boolean, remarks: Remarks) {
  const { name: file, header, records, lines } = body;
  const names = header ? header.map(tidyName) : records[0].map(() => "");
  const columns: Column[] = [];
  const indexes: { at: number; isNumbers: boolean }[] = [];
  let empty = 0;
  names.forEach((name, at) => {
    const isUnnamed = INDEX_NAME.test(name);
    if (isUnnamed && records.every((record) => isEmpty(record[at]))) {
      empty++;
      return;
    }
    const mayBeIndex = header && isUnnamed && names.length > 1 && (columns.length === 0 || name.startsWith("__"));
    const isNumbers = Boolean(mayBeIndex) && records.every((record) => /^\s*\d+\s*$/.test(cellText(record[at])));
    if (mayBeIndex) indexes.push({ at, isNumbers });
    if (!isNumbers) columns.push({ name: header ? name || `column ${at + 1}` : String(at + 1), at });
  });
  if (empty > 0) remarks.notes.push(`skipped ${counted(empty, "empty column")}`);
  // A frame that was saved twice has two, and the one that is no count is the older.
  const index = indexes.find(({ at }) => breakInCount(body, at) >= 0) ?? indexes[0];
  if (keepsIndex) {
    if (!index) throw badOption(`${file} has no unnamed first column. Leave out ${option("index")}.`);
    const name = columns.some((column) => columnKey(column.name) === "id") ? "index" : "id";
    remarks.notes.push(`read the unnamed index as ${quoted(name)}`);
    const others = columns.filter(({ at }) => at !== index.at);
    return { columns: [{ name, at: index.at }, ...others].sort((a, b) => a.at - b.at) };
  }
  if (indexes.some(({ isNumbers }) => isNumbers)) remarks.notes.push("skipped an unnamed column of row numbers");
  const row = index?.isNumbers ? breakInCount(body, index.at) : -1;
  if (row < 0) return { columns };
  return { columns, skippedIndex: { line: lines[row], row, value: cellText(records[row][index.at]).trim() } };
}

/** A second column of one name is dropped if it is a copy, and otherwise renamed. */
function separateNamesakes(columns: Column[], { name: file, records }: Body, remarks: Remarks): Column[] {
  const taken = new Set(columns.map(({ name }) => name));
  const firsts = new Map<string, Column>();
  return columns.filter((column) => {
    const first = firsts.get(column.name);
    if (!first) return firsts.set(column.name, column);
    if (records.every((record) => cellText(record[column.at]) === cellText(record[first.at]))) {
      remarks.notes.push(`skipped a copy of column ${quoted(column.name)}`);
      return false;
    }
    const clash = `${file}: columns ${first.at + 1} and ${column.at + 1} are both named ${quoted(column.name)}, and differ.`;
    if (["label", "text"].includes(columnKey(column.name))) {
      throw new InputError("ambiguous-file", `${clash} Rename or delete one.`);
    }
    while (taken.has(column.name)) column.name += ` (${column.at + 1})`;
    taken.add(column.name);
    remarks.warnings.push(`${clash} The later one was read as ${quoted(column.name)}.`);
    return true;
  });
}

/** A program that writes 1.5 as "1.500" would write 2 as "2.000". Beside a bare "2", it likely means 1500. */
function hintsAtGroupingPoints(cells: readonly string[]): boolean {
  return cells.some((cell) => /^-?[1-9]\d{0,2}$/.test(cell)) && cells.some((cell) => /\.\d\d0$/.test(cell));
}

/** The decimal mark of the columns that show theirs, or `usual` if none does. Undefined if they disagree. */
function sniffDecimalMark(columns: readonly Column[], { records }: Body, usual?: DecimalMark): DecimalMark | undefined {
  const sample = records.slice(0, Math.min(ROWS_TO_SNIFF, Math.ceil((50 * ROWS_TO_SNIFF) / columns.length)));
  const marks = new Set<DecimalMark>();
  let isInDoubt = false;
  for (const { at } of columns) {
    const shown = new Set<ReturnType<typeof markShownBy>>();
    if (sample.some((record) => shown.add(markShownBy(record[at])).has("other"))) continue;
    for (const mark of [".", ","] as const) if (shown.has(mark)) marks.add(mark);
    isInDoubt ||= shown.has("either") && hintsAtGroupingPoints(sample.map((record) => cellText(record[at]).trim()));
  }
  if (marks.size === 0) return isInDoubt ? undefined : usual;
  return marks.size === 1 ? [...marks][0] : undefined;
}

function toRows(columns: readonly Column[], { name, records }: Body, absent: "" | null): Row[] {
  // Copies of one blank row share their shape in V8, and own every key, "__proto__" included.
  const blank = Object.fromEntries(columns.map((column): [string, unknown] => [column.name, absent]));
  const rowsBetweenChecks = Math.ceil(2 ** 15 / columns.length);
  return records.map((record, index) => {
    const row = { ...blank };
    for (const { name, at } of columns) {
      const cell = record[at];
      row[name] = typeof cell === "string" ? composed(cell) : (cell ?? absent);
    }
    // Let go of each record as its row is made, so that the table is never held twice.
    records[index] = records[0];
    if (index % rowsBetweenChecks === 0) checkMemory(name);
    return row;
  });
}

export interface CellHabits {
  /** What stands for a cell that a row lacks. */
  readonly absent: "" | null;
  /** The decimal mark to assume when no number shows it. */
  readonly usualMark?: DecimalMark;
  readonly text?: TableLayout["text"];
}

/** Names the columns and makes the rows. It uses up the body's records. */
export function assembleTable(body: Body, habits: CellHabits, remarks: Remarks, keepsIndex = false): Table {
  if (body.records.length === 0) {
    throw new InputError(
      "unreadable-file",
      `${body.name} has a header and no rows. Add rows, or pass ${option("header", "false")} if its only line is one.`,
    );
  }
  const { columns: chosen, skippedIndex } = chooseColumns(body, keepsIndex, remarks);
  const columns = separateNamesakes(chosen, body, remarks);
  if (columns.length === 0)
    throw new InputError("unreadable-file", `${body.name} has no columns. Give a file with a table in it.`);
  const decimalMark = sniffDecimalMark(columns, body, habits.usualMark);
  if (decimalMark === ",") remarks.notes.push("decimal commas");
  const source: TableSource = {
    name: body.name,
    columns: columns.map(({ name }) => name),
    hasHeader: body.header !== undefined,
    lines: Uint32Array.from(body.lines),
    layout: layoutOf(body, columns, habits.text),
    ...remarks,
    ...(skippedIndex && { skippedIndex }),
    ...(decimalMark && { decimalMark }),
  };
  return Object.defineProperty(toRows(columns, body, habits.absent), "source", { value: source });
}
