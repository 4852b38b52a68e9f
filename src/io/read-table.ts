import { InputError } from "../base/errors.js";
import { isRow, shown } from "../base/wording.js";
import { quotedList } from "../table/cells.js";
import type { Table } from "../table/table.js";
import { LIMITS } from "./limits.js";
import { assembleTable, type CellHabits } from "./tables/assemble.js";
import { nameOf, readBytes, startsWith } from "./tables/bytes.js";
import { readDelimited } from "./tables/delimited.js";
import { toUtf8 } from "./tables/encoding.js";
import type { Remarks } from "./tables/grid.js";
import { findBody } from "./tables/layout.js";

/** Each option overrides what would be detected. */
export interface ReadTableOptions {
  /** The mark between cells, or its name, such as "tab". */
  delimiter?: string;
  /** Such as "windows-1251". */
  encoding?: string;
  /** A workbook's sheet, by name or by position from 1. */
  sheet?: string | number;
  /** Whether the first row names the columns. */
  header?: boolean;
}

const OPTION_TYPES = new Map<string, readonly string[]>([
  ["delimiter", ["string"]],
  ["encoding", ["string"]],
  ["sheet", ["string", "number"]],
  ["header", ["boolean"]],
]);
const TYPED_CELLS: CellHabits = { absent: null, usualMark: "." };
const NOT_TABLES = [
  ["\xd0\xcf\x11\xe0", "an old Excel file, or one with a password. Save it as xlsx without one, or as CSV"],
  ["\x93NUMPY", "a NumPy array. Pass it with --matrix, beside a table of labels"],
  ["%PDF-", "a PDF. Save the table as CSV or xlsx"],
  ["SQLite format 3", "an SQLite database. Export the table as CSV"],
  ["ARROW1", "an Arrow or Feather file. Save it as Parquet or CSV"],
  ["BZh91AY", "packed with bzip2. Unpack it first"],
  ["\xfd7zXZ", "packed with xz. Unpack it first"],
  ["\x28\xb5\x2f\xfd", "packed with Zstandard. Unpack it first"],
  ["<!DOCTYPE", "a web page. Save the table as CSV or xlsx"],
  ["<!doctype", "a web page. Save the table as CSV or xlsx"],
  ["<html", "a web page. Save the table as CSV or xlsx"],
  ["<?xml", "XML. Save the table as CSV or xlsx"],
  ["version https://git-lfs", "a Git LFS pointer. Fetch the real file with git lfs pull"],
] as const;

/** Content decides, as standard input has no name. The name only settles a file that opens with a bracket or a comment. */
function isJson(text: Buffer, name: string): boolean {
  const opening = text.toString("latin1", 0, 4096);
  if (/^\s*(?:\{\s*["}]|\[\s*(?:\{\s*["}]|\[|\]\s*$))/.test(opening)) return true;
  const opensWithList = /^\s*\[\s*["\d-].*\]\s*(?:$|\n\s*\[)/.test(opening);
  return opensWithList || (/^\s*(?:[[{]|\/[/*])/.test(opening) && /\.(?:nd)?jsonl?(?:\.gz)?$/i.test(name));
}

/** Blanks the code fence around text copied from a chat or a README, so that lines keep their numbers. */
function blankFence(text: Buffer, remarks: Remarks): void {
  const opening = /^\s*```\w*(?=[\r\n])/.exec(text.toString("latin1", 0, 64));
  const closing = /(?<=[\r\n])```\s*$/.exec(text.subarray(-64).toString("latin1"));
  if (!opening || !closing) return;
  const closingAt = text.length - closing[0].length;
  text.fill(" ", opening[0].indexOf("`"), opening[0].length).fill(" ", closingAt, closingAt + 3);
  remarks.notes.push("skipped a code fence");
}

/** A table from the bytes of a delimited or JSON file. */
export async function readText(
  bytes: Buffer,
  name: string,
  options: ReadTableOptions,
  remarks: Remarks,
): Promise<Table> {
  const text = await toUtf8(bytes, name, options.encoding, remarks);
  blankFence(text, remarks);
  if (isJson(text, name)) {
    const { readJson } = await import("./tables/json.js");
    remarks.notes.push("JSON");
    return assembleTable(readJson(text, name, options.header, remarks), TYPED_CELLS, remarks);
  }
  const { grid, delimiter } = await readDelimited(text, name, options.delimiter, remarks);
  // Semicolons are the habit of countries with decimal commas, but not theirs alone.
  const habits: CellHabits = { absent: "", usualMark: delimiter === ";" ? undefined : "." };
  return assembleTable(findBody(grid, options.header, remarks), habits, remarks);
}

/** A workbook, or an archive that holds one table. */
async function readZip(bytes: Buffer, name: string, options: ReadTableOptions, remarks: Remarks): Promise<Table> {
  const { unzipSome, zipNames } = await import("./tables/zip.js");
  const entries = zipNames(bytes, name).filter((entry) => !/\/$|^__MACOSX\/|\.DS_Store$/.test(entry));
  if (entries.includes("xl/workbook.xml")) {
    const { readSheet } = await import("./tables/workbook.js");
    const grid = await readSheet(bytes, name, options.sheet?.toString(), remarks);
    return assembleTable(findBody(grid, options.header, remarks), TYPED_CELLS, remarks);
  }
  if (entries.length === 1 && /\.(?:csv|tsv|txt|jsonl?)$/i.test(entries[0])) {
    const [file] = unzipSome(bytes, name, LIMITS.tableBytes, (entry) => entry === entries[0]).values();
    remarks.notes.push("zip");
    return readText(file, name, options, remarks);
  }
  const wayOut = entries.some((entry) => entry.endsWith(".npy"))
    ? "Give a table here; a matrix goes with --matrix."
    : "Unpack it, or save the table as xlsx or CSV.";
  throw new InputError(
    "unreadable-file",
    `${name} is a zip of ${quotedList(entries, 4) || "nothing"}, not a table. ${wayOut}`,
  );
}

/** A misspelt option would silently leave the reading to detection. */
function checkOptions(options: unknown): void {
  const refuse = (message: string) => new InputError("bad-option", message);
  if (!isRow(options)) throw refuse(`The options are ${shown(options)}. Give an object.`);
  for (const [name, value] of Object.entries(options)) {
    const types = OPTION_TYPES.get(name);
    if (value === undefined || types?.includes(typeof value)) continue;
    throw refuse(
      types
        ? `The option ${name} is ${shown(value)}. Give a ${types.join(" or a ")}.`
        : `readTable has no option ${shown(name)}. It takes ${[...OPTION_TYPES.keys()].join(", ")}.`,
    );
  }
}

/**
 * Reads CSV, TSV, JSON, JSON Lines, xlsx or Parquet, gzipped or not. "-" is standard input.
 * The cells of a delimited file stay strings. The table's `source` says how it was read and what was skipped.
 */
export async function readTable(path: string, options: ReadTableOptions = {}): Promise<Table> {
  checkOptions(options);
  const name = nameOf(path);
  const { bytes, wasGzip } = await readBytes(path, LIMITS.tableBytes);
  const remarks: Remarks = { notes: wasGzip ? ["gzip"] : [], warnings: [] };
  if (startsWith(bytes, "PK\x03\x04") || startsWith(bytes, "PK\x05\x06")) return readZip(bytes, name, options, remarks);
  if (startsWith(bytes, "PAR1\x15")) {
    const { readParquet } = await import("./tables/parquet.js");
    return assembleTable(await readParquet(bytes, name, remarks), TYPED_CELLS, remarks);
  }
  const other = NOT_TABLES.find(([signature]) => startsWith(bytes, signature));
  if (other) throw new InputError("unreadable-file", `${name} is ${other[1]}.`);
  return readText(bytes, name, options, remarks);
}
