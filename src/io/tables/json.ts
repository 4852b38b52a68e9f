import { InputError } from "../../base/errors.js";
import { isRow } from "../../base/wording.js";
import { cellText, quoted } from "../../table/cells.js";
import type { Row } from "../../table/table.js";
import { isOneList, jsonValues, listItems } from "../json-scanner.js";
import { checkMemory, LIMITS, sizeText, tooLarge } from "../limits.js";
import { reasonOf } from "../read-file.js";
import { findBody } from "./find-body.js";
import { type Body, type Remarks, RowCollector } from "./grid.js";

interface JsonValue {
  readonly value: unknown;
  readonly line: number;
}

/** Parsed JSON takes up to about this many times the room of its text. */
const GROWTH = 12;
const MAY_NEED_MENDING = /\d{16}|NaN|Infinity/;
const STRING_OR_ODD_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])|NaN|-?Infinity/g;

/** Keeps every digit of a long integer, which is likely an id, and accepts the NaN and Infinity that Python writes. */
function mendNumber(token: string): string {
  if (token === "NaN") return "null";
  return token.startsWith('"') || Number.isSafeInteger(Number(token)) ? token : `"${token}"`;
}

function parseValue(bytes: Buffer, place: string): unknown {
  if (bytes.length > LIMITS.jsonValueBytes) {
    throw tooLarge(
      `${place}:`,
      `one value is larger than ${sizeText(LIMITS.jsonValueBytes)}`,
      "Save the rows as JSON Lines.",
    );
  }
  if (bytes.length > 2 ** 20) checkMemory(place, GROWTH * bytes.length);
  const text = bytes.toString();
  try {
    return JSON.parse(MAY_NEED_MENDING.test(text) ? text.replace(STRING_OR_ODD_NUMBER, mendNumber) : text);
  } catch (error) {
    throw new InputError(
      "unreadable-file",
      `${place}: this is not valid JSON (${reasonOf(error)}). Mend it, or save it again.`,
    );
  }
}

function* parseValues(bytes: Buffer, name: string, isList: boolean): Generator<JsonValue, undefined> {
  const refusal = (message: string) => new InputError("unreadable-file", message);
  const faults = {
    neverClosed: (line: number) =>
      refusal(`${name} is cut short at line ${line}: its list is never closed. Save it again.`),
    moreFollows: (line: number) => refusal(`${name}, line ${line}: more follows the list of rows. Make it one list.`),
  };
  for (const { bytes: text, line } of isList ? listItems(bytes, faults) : jsonValues(bytes)) {
    yield { value: parseValue(text, `${name}, line ${line}`), line };
  }
}

function isRowList(value: unknown): value is Row[] {
  return Array.isArray(value) && value.length > 0 && value.every(isRow);
}

/** With pandas' row labels, if they are numbers, under the name that they have in Parquet. */
function withIndex(rows: Row[], index: unknown): Row[] {
  if (!Array.isArray(index) || index.length !== rows.length || !index.every((key) => /^\d+$/.test(key))) return rows;
  return rows.map((row, at) => ({ ...row, __index_level_0__: index[at] }));
}

/** The rows of a document that is one object: pandas' layouts, lists by column, or a list of rows under some key. */
function unwrap(document: Row, name: string, remarks: Remarks): unknown[] {
  const entries = Object.entries(document);
  const { columns, data, index, schema } = document;
  if (
    Array.isArray(columns) &&
    Array.isArray(data) &&
    data.every((cells) => Array.isArray(cells) && cells.length === columns.length)
  ) {
    const rows = data.map((cells) => Object.fromEntries(columns.map((column, at) => [cellText(column), cells[at]])));
    return withIndex(rows, index);
  }
  // pandas calls an unnamed index "index" in this layout, and it is no more a feature here than in CSV.
  if (isRow(schema) && schema.pandas_version && isRowList(data) && String(schema.primaryKey) === "index") {
    return data.map(({ index, ...row }) => ({ "": index, ...row }));
  }
  const lists = entries.filter(([, value]) => isRowList(value));
  if (lists.length > 1) {
    const found = lists
      .slice(0, 2)
      .map(([key]) => quoted(key))
      .join(" and ");
    throw new InputError(
      "ambiguous-file",
      `${name} has rows under both ${found}. Save each list as a file of its own.`,
    );
  }
  if (lists.length === 1) {
    remarks.notes.push(`rows under ${quoted(lists[0][0])}`);
    return lists[0][1] as unknown[];
  }
  if (entries.length === 0 || !entries.every(([, value]) => typeof value === "object" && value !== null))
    return [document];
  const parts = entries as [string, Row][];
  const innerKeys = [...new Set(parts.flatMap(([, part]) => Object.keys(part)))];
  if (innerKeys.every((key) => /^\d+$/.test(key))) {
    if (new Set(parts.map(([, part]) => Object.keys(part).length)).size > 1) {
      throw new InputError(
        "unreadable-file",
        `${name} has columns of different lengths. Give each a value for every row.`,
      );
    }
    const rows = innerKeys.map((key) => Object.fromEntries(parts.map(([column, part]) => [column, part[key]])));
    return Array.isArray(parts[0][1]) ? rows : withIndex(rows, innerKeys);
  }
  if (entries.every(([key]) => /^\d+$/.test(key))) {
    const rows = Object.values(document);
    return isRowList(rows) ? withIndex(rows, Object.keys(document)) : rows;
  }
  throw new InputError(
    "ambiguous-file",
    `${name} is an object of objects, whose keys, such as ${quoted(entries[0][0])}, could name rows or columns. ` +
      'Save it as a list of rows: in pandas, to_json(orient="records").',
  );
}

function* rowValues(bytes: Buffer, name: string, remarks: Remarks): Generator<JsonValue> {
  const isList = isOneList(bytes);
  const values = parseValues(bytes, name, isList);
  const [first, second] = [values.next().value, values.next().value];
  if (first && !second && !isList && isRow(first.value)) {
    const rows = unwrap(first.value, name, remarks);
    if (rows[0] !== first.value) remarks.notes.push("lines are rows, counted from 1");
    for (const [row, value] of rows.entries()) yield { value, line: row + 1 };
    return;
  }
  if (first) yield first;
  if (second) yield second;
  yield* values;
}

export function readJson(bytes: Buffer, name: string, header: boolean | undefined, remarks: Remarks): Body {
  const rows = new RowCollector(name);
  let kind: string | undefined;
  try {
    for (const { value, line } of rowValues(bytes, name, remarks)) {
      const found = isRow(value) ? "an object" : Array.isArray(value) ? "a list" : "a single value";
      kind ??= found;
      if (found !== kind) {
        const clash = `${quoted(value)} is ${found}, but the first row is ${kind}`;
        throw new InputError("unreadable-file", `${name}, line ${line}: ${clash}. Write every row the same way.`);
      }
      if (isRow(value)) rows.add(value, line);
      else
        rows.grid.add(
          [value].flat().map((cell) => (typeof cell === "object" && cell ? cellText(cell) : cell)),
          line,
        );
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new InputError("too-large", `${name} is nested too deeply (${reasonOf(error)}). Save it as flat rows.`);
  }
  return kind === "an object" ? rows.body(remarks) : findBody(rows.grid, header, remarks);
}
