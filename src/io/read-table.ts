import { InputError } from "../base/errors.js";
import { checkOptions, option, type Rules, SWITCH } from "../base/options.js";
import * as z from "../base/zod.js";
import { quotedList } from "../table/cells.js";
import type { Table } from "../table/table.js";
import { toUtf8 } from "./encoding.js";
import { LIMITS } from "./limits.js";
import { isNpy } from "./npy.js";
import { nameOf, readInput, startsWith } from "./read-file.js";
import { assembleTable, type CellHabits } from "./tables/assemble.js";
import { findBody } from "./tables/find-body.js";
import type { Remarks } from "./tables/grid.js";
import { textLayoutOf } from "./tables/layout.js";
import { unzipSome, zipNames } from "./zip.js";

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
  /** Keeps the unnamed index that pandas and R write, as the column "id". */
  index?: boolean;
}

const RULES: Rules<ReadTableOptions> = {
  delimiter: z.string().describe('a mark such as ";", or "tab"'),
  encoding: z.string().describe('a name such as "windows-1251"'),
  sheet: z.union([z.string(), z.number()]).describe("a sheet's name, or its position from 1"),
  header: SWITCH,
  index: SWITCH,
};
const TYPED_CELLS: CellHabits = { absent: null, usualMark: "." };
const NOT_TABLES = [
  ["\xd0\xcf\x11\xe0", "an old Excel file, or one with a password. Save it as xlsx without one, or as CSV"],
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

/** Texts that would pass for a table of one column. */
const NOT_DELIMITED = [
  [/^\s*(?:%.*[\r\n]\s*)*@relation\s/i, "ARFF", "Save it as one of those"],
  [
    /^(?:#.*\r?\n)*(?:[+-]?\d[\d.]*(?: +(?:qid|\d+):[\d.e+-]+)+ *(?:#.*)?(?:\r?\n|$)){2}/,
    "LIBSVM",
    "Save its labels as one of those, and its features as a matrix in .npz",
  ],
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
  const text = await toUtf8(bytes, name, { encoding: options.encoding, remarks });
  blankFence(text, remarks);
  if (isJson(text, name)) {
    const { readJson } = await import("./tables/json.js");
    remarks.notes.push("JSON");
    return assembleTable(readJson(text, name, options.header, remarks), TYPED_CELLS, remarks, options.index);
  }
  const opening = options.delimiter === undefined ? text.toString("latin1", 0, 2 ** 16) : "";
  const [, format, wayOut] = NOT_DELIMITED.find(([pattern]) => pattern.test(opening)) ?? [];
  if (format) {
    const known = "flipset reads CSV, TSV, JSON, JSON Lines, xlsx and Parquet";
    throw new InputError("unreadable-file", `${name} is not a table, but ${format}. ${known}. ${wayOut}.`);
  }
  const { readDelimited } = await import("./tables/delimited.js");
  const { grid, delimiter } = await readDelimited(text, name, options.delimiter, remarks);
  // Semicolons are the habit of countries with decimal commas, but not theirs alone.
  const habits: CellHabits = {
    absent: "",
    usualMark: delimiter === ";" ? undefined : ".",
    text: textLayoutOf(bytes, text, delimiter),
  };
  return assembleTable(findBody(grid, options.header, remarks), habits, remarks, options.index);
}

/** A workbook, or an archive that holds one table. */
async function readZip(bytes: Buffer, name: string, options: ReadTableOptions, remarks: Remarks): Promise<Table> {
  const entries = (await zipNames(bytes, name)).filter((entry) => !/\/$|^__MACOSX\/|\.DS_Store$/.test(entry));
  if (entries.includes("xl/workbook.xml")) {
    const { readSheet } = await import("./tables/workbook.js");
    const grid = await readSheet(bytes, name, options.sheet?.toString(), remarks);
    return assembleTable(findBody(grid, options.header, remarks), TYPED_CELLS, remarks, options.index);
  }
  if (entries.length === 1 && /\.(?:csv|tsv|txt|jsonl?)$/i.test(entries[0])) {
    const [file] = (await unzipSome(bytes, name, LIMITS.tableBytes, (entry) => entry === entries[0])).values();
    remarks.notes.push("zip");
    return readText(file, name, options, remarks);
  }
  const wayOut = entries.some((entry) => entry.endsWith(".npy"))
    ? `Give a table here; a matrix goes with ${option("matrix")}.`
    : "Unpack it, or save the table as xlsx or CSV.";
  throw new InputError(
    "unreadable-file",
    `${name} is a zip of ${quotedList(entries, 4) || "nothing"}, not a table. ${wayOut}`,
  );
}

/**
 * Reads CSV, TSV, JSON, JSON Lines, xlsx or Parquet, gzipped or not. "-" is standard input.
 * The cells of a delimited file stay strings. The table's `source` says how it was read and what was skipped.
 */
export async function readTable(path: string, options: ReadTableOptions = {}): Promise<Table> {
  checkOptions("readTable", options, RULES);
  const name = nameOf(path);
  const { bytes, wasGzip } = await readInput(path, LIMITS.tableBytes);
  const remarks: Remarks = { notes: wasGzip ? ["gzip"] : [], warnings: [] };
  if (startsWith(bytes, "PK\x03\x04") || startsWith(bytes, "PK\x05\x06")) return readZip(bytes, name, options, remarks);
  if (startsWith(bytes, "PAR1\x15")) {
    const { readParquet } = await import("./tables/parquet.js");
    return assembleTable(await readParquet(bytes, name, remarks), TYPED_CELLS, remarks, options.index);
  }
  if (isNpy(bytes)) {
    const wayOut = `Pass it with ${option("matrix")}, beside a table of labels.`;
    throw new InputError("unreadable-file", `${name} is a NumPy array. ${wayOut}`);
  }
  const other = NOT_TABLES.find(([signature]) => startsWith(bytes, signature));
  if (other) throw new InputError("unreadable-file", `${name} is ${other[1]}.`);
  return readText(bytes, name, options, remarks);
}
