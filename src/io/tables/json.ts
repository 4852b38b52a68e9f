import { InputError } from "../../base/errors.js";
import { isRow } from "../../base/wording.js";
import { cellText, quoted } from "../../table/cells.js";
import type { ReadOptions } from "../../table/layout.js";
import { JsonError, lineCounter, parseJson, skipSpace } from "../json-values.js";
import { reasonOf } from "../read-file.js";
import type { Editor } from "./edits.js";
import { findBody } from "./find-body.js";
import { type Remarks, RowCollector } from "./grid.js";
import { editJson } from "./json-edit.js";
import { type JsonLayout, rowsIn, wholeRows } from "./json-layouts.js";

type OnRow = (value: unknown, line: number) => void;

/** Hands over each row of JSON Lines, a list or an object, and says where they were. */
function readRows(bytes: Buffer, name: string, sheet: string | undefined, { notes }: Remarks, onRow: OnRow) {
  const lineAt = lineCounter(bytes);
  const itemLines: number[] = [];
  const firstLine = lineAt(skipSpace(bytes, 0));
  let [isListOfObjects, values] = [false, 0];
  // What the first value is depends on whether another follows it.
  let first: unknown;
  parseJson(bytes, name, 2, ({ value, path: [outermost, key], start, release }) => {
    if (outermost === 0 && key === 0) isListOfObjects = isRow(value);
    if (outermost === 0 && typeof key === "number") {
      if (!isListOfObjects) return void itemLines.push(lineAt(start));
      release();
      return onRow(value, lineAt(start));
    }
    if (key !== undefined) return;
    values++;
    if (outermost === 0) {
      first = value;
      return;
    }
    if (isListOfObjects) {
      const message = `${name}, line ${lineAt(start)}: more follows the list of rows. Make it one list.`;
      throw new InputError("unreadable-file", message);
    }
    if (outermost === 1) onRow(first, firstLine);
    onRow(value, lineAt(start));
  });

  if (values === 1 && Array.isArray(first)) {
    for (const [at, value] of first.entries()) onRow(value, itemLines[at]);
    return { layout: wholeRows((row) => `0.${row}`), isLines: false };
  }
  const found = values === 1 && isRow(first) ? rowsIn(first, name, sheet) : undefined;
  if (!found) {
    if (values === 1) onRow(first, firstLine);
    return { layout: wholeRows(String), isLines: true };
  }
  const { rows, keys, ...layout } = found;
  if (keys) notes.push(`rows under ${quoted(keys.join("."))}`);
  notes.push("lines are rows, counted from 1");
  for (const [row, value] of rows.entries()) onRow(value, row + 1);
  return { layout, isLines: false };
}

function explained(error: unknown, bytes: Buffer, name: string): unknown {
  if (error instanceof RangeError) {
    return new InputError("too-large", `${name} is nested too deeply (${reasonOf(error)}). Save it as flat rows.`);
  }
  if (!(error instanceof JsonError)) return error;
  const fault = `line ${lineCounter(bytes)(error.offset)}: this is not valid JSON (${error.message})`;
  return new InputError("unreadable-file", `${name}, ${fault}. Mend it, or save it again.`);
}

export function readJson(bytes: Buffer, name: string, { header, sheet }: ReadOptions, remarks: Remarks) {
  const rows = new RowCollector(name);
  // Each record's place among the text's rows, some of which are empty or titles, and so not the table's.
  const placeOf = new Map<unknown[] | undefined, number>();
  let [kind, count] = ["", 0];
  const add: OnRow = (value, line) => {
    const found = isRow(value) ? "an object" : Array.isArray(value) ? "a list" : "a single value";
    kind ||= found;
    if (found !== kind) {
      const clash = `${quoted(value)} is ${found}, but the first row is ${kind}`;
      throw new InputError("unreadable-file", `${name}, line ${line}: ${clash}. Write every row the same way.`);
    }
    const asCell = (cell: unknown) => (typeof cell === "object" && cell ? cellText(cell) : cell);
    if (isRow(value)) rows.add(value, line);
    else rows.grid.add([value].flat().map(asCell), line);
    if (placeOf.size < rows.grid.records.length) placeOf.set(rows.grid.records.at(-1), count);
    count++;
  };
  try {
    const { layout, isLines } = readRows(bytes, name, sheet?.toString(), remarks, add);
    const body = kind === "an object" ? rows.body(remarks) : findBody(rows.grid, header, remarks);
    const places = [...body.records, body.totals?.record].map((record) => placeOf.get(record) ?? -1);
    placeOf.clear();
    const byRow: JsonLayout = {
      rowPaths: (row) => layout.rowPaths(places[row]),
      cellPath: (row, key) => (kind === "a single value" ? byRow.rowPaths(row)[0] : layout.cellPath(places[row], key)),
    };
    const keyOf = (at: number) => String(kind === "an object" ? body.header?.[at] : at);
    const edit: Editor = async (edits) => editJson(bytes, name, byRow, edits.columns.map(keyOf), edits);
    return { body, edit, isLines };
  } catch (error) {
    throw explained(error, bytes, name);
  }
}
