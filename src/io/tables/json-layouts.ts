// Where the rows are in a JSON document that is one object.

import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { isRow } from "../../base/wording.js";
import { cellText, quoted, quotedList } from "../../table/cells.js";
import { findColumn, type Row } from "../../table/table.js";

/** Where a text has its rows. A path is the keys that lead to a value, joined by full stops as nested columns are. */
export interface JsonLayout {
  /** The values that go when a row is removed. */
  rowPaths(row: number): string[];
  cellPath(row: number, column: string): string;
}

export interface JsonRows extends JsonLayout {
  readonly rows: readonly unknown[];
  /** The keys that they are under. */
  readonly keys?: readonly string[];
}

/** Rows that are each one value. */
export function wholeRows(pathOf: (row: number) => string): JsonLayout {
  return { rowPaths: (row) => [pathOf(row)], cellPath: (row, column) => `${pathOf(row)}.${column}` };
}

/** For a column such as "user.age": which of the names it is nested in, and the rest of its path. */
function nestingIn(names: readonly string[], column: string): { at: number; rest: string } {
  const at = names.includes(column) ? names.indexOf(column) : names.findIndex((name) => column.startsWith(`${name}.`));
  return { at, rest: column.slice(names[at].length) };
}

function isListOf<Item>(value: unknown, isItem: (item: unknown) => item is Item): value is Item[] {
  return Array.isArray(value) && value.length > 0 && value.every(isItem);
}

/** With pandas' row labels, if they are numbers, under the name that they have in Parquet. */
function withIndex(rows: Row[], index: unknown): Row[] {
  if (!Array.isArray(index) || index.length !== rows.length || !index.every((key) => /^\d+$/.test(key))) return rows;
  return rows.map((row, at) => ({ ...row, __index_level_0__: index[at] }));
}

/** pandas' layouts "split" and "table". */
function pandasRows({ columns, data, index, schema }: Row, path: string): JsonRows | undefined {
  if (
    Array.isArray(columns) &&
    isListOf(data, Array.isArray) &&
    data.every(({ length }) => length === columns.length)
  ) {
    const names = columns.map(cellText);
    const rows = data.map((cells) => Object.fromEntries(names.map((name, at) => [name, cells[at]])));
    return {
      rows: withIndex(rows, index),
      rowPaths: (row) => [`${path}.data.${row}`, `${path}.index.${row}`],
      cellPath(row, column) {
        const { at, rest } = nestingIn(names, column);
        return `${path}.data.${row}.${at}${rest}`;
      },
    };
  }
  if (!isRow(schema) || !schema.pandas_version || !isListOf(data, isRow) || String(schema.primaryKey) !== "index")
    return;
  // pandas calls an unnamed index "index" in this layout, and it is no more a feature here than in CSV.
  return {
    rows: data.map(({ index, ...row }) => ({ "": index, ...row })),
    ...wholeRows((row) => `${path}.data.${row}`),
  };
}

/** The keys that hold a list of rows. A list of lists is instead a column, if a list of plain cells is as long. */
function keysWithRows(document: Row): string[] {
  const entries = Object.entries(document);
  const ofObjects = entries.filter(([, value]) => isListOf(value, isRow));
  const columnLengths = entries.map(([, value]) => Array.isArray(value) && !value.some(Array.isArray) && value.length);
  const ofLists = entries.filter(
    ([, value]) => isListOf(value, Array.isArray) && !columnLengths.includes(value.length),
  );
  return (ofObjects.length > 0 ? ofObjects : ofLists).map(([key]) => key);
}

function rowsByColumn(document: Record<string, Row>, keys: readonly string[], path: string, name: string): JsonRows {
  const names = Object.keys(document);
  const lengths = names.map((column) => Object.keys(document[column]).length);
  const odd = lengths.findIndex((length) => length !== lengths[0]);
  if (odd >= 0) {
    const found = `${quoted(names[0])} has ${lengths[0]} and ${quoted(names[odd])} has ${lengths[odd]}`;
    const message = `${name} has columns of different lengths: ${found}. Give each a value for every row.`;
    throw new InputError("unreadable-file", message);
  }
  const rows = keys.map((key) => Object.fromEntries(names.map((column) => [column, document[column][key]])));
  return {
    rows: Array.isArray(document[names[0]]) ? rows : withIndex(rows, keys),
    rowPaths: (row) => names.map((column) => `${path}.${column}.${keys[row]}`),
    cellPath(row, column) {
      const { at, rest } = nestingIn(names, column);
      return `${path}.${names[at]}.${keys[row]}${rest}`;
    },
  };
}

/** Undefined if the object is itself a row. `wanted` picks the key where several hold rows. */
export function rowsIn(document: Row, name: string, wanted?: string, path = "0"): JsonRows | undefined {
  const under = (key: string): JsonRows | undefined => {
    const value = document[key];
    const found: JsonRows | undefined = Array.isArray(value)
      ? { rows: value, ...wholeRows((row) => `${path}.${key}.${row}`) }
      : rowsIn(value as Row, name, wanted, `${path}.${key}`);
    return found && { ...found, keys: [key, ...(found.keys ?? [])] };
  };
  const pick = (keys: readonly string[], message: string) => {
    const key = wanted === undefined ? undefined : findColumn(keys, wanted);
    if (key !== undefined) return under(key);
    throw new InputError("ambiguous-file", `${message} one with ${option("sheet", quoted(keys[0]))}.`);
  };

  const ofPandas = pandasRows(document, path);
  if (ofPandas) return ofPandas;
  const lists = keysWithRows(document);
  if (lists.length === 1) return under(lists[0]);
  if (lists.length > 1) return pick(lists, `${name} has rows under the keys ${quotedList(lists, 20)}. Pick`);

  const [keys, parts] = [Object.keys(document), Object.values(document)];
  if (!isListOf(parts, (part): part is Row => typeof part === "object" && part !== null)) return undefined;
  const areNumbers = (names: readonly string[]) => names.every((key) => /^\d+$/.test(key));
  const innerKeys = [...new Set(parts.flatMap((part) => Object.keys(part)))];
  if (areNumbers(innerKeys)) return rowsByColumn(document as Record<string, Row>, innerKeys, path, name);
  if (areNumbers(keys)) {
    return { rows: parts.every(isRow) ? withIndex(parts, keys) : parts, ...wholeRows((row) => `${path}.${keys[row]}`) };
  }
  return pick(
    keys,
    `${name} is an object of objects, whose keys (${quotedList(keys, 4)}) could name rows, columns or tables. ` +
      'Save it as a list of rows: in pandas, to_json(orient="records"). If they name tables, pick',
  );
}
