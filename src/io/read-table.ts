import { crc32, gzipSync } from "node:zlib";
import { InputError } from "../base/errors.js";
import { checkOptions, option, type Rules, SWITCH } from "../base/options.js";
import * as z from "../base/zod.js";
import { quotedList } from "../table/cells.js";
import type { ReadOptions } from "../table/layout.js";
import type { Table, TableSource } from "../table/table.js";
import { LIMITS } from "./limits.js";
import { isNpy } from "./npy.js";
import { nameOf, readInput, startsWith } from "./read-file.js";
import { assembleTable } from "./tables/assemble.js";
import type { Remarks } from "./tables/grid.js";
import { type OpenedTable, openParquet, openSheet, openText } from "./tables/open.js";
import { unzipSome, zipNames } from "./zip.js";

export type ReadTableOptions = ReadOptions;

const RULES: Rules<ReadTableOptions> = {
  delimiter: z.string().describe('a mark such as ";", or "tab"'),
  encoding: z.string().describe('a name such as "windows-1251"'),
  sheet: z.union([z.string(), z.number()]).describe("a sheet's name or a JSON key, or its position from 1"),
  header: SWITCH,
  index: SWITCH,
};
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

/** Tells whether a program has changed a table's rows in place. */
function fingerprintOf(table: Table): number {
  return table.reduce((crc, row) => crc32(`${Object.values(row).join("\0")}\n`, crc), 0);
}

/** A workbook, or an archive that holds one table. */
async function openZip(bytes: Buffer, name: string, options: ReadOptions, remarks: Remarks): Promise<OpenedTable> {
  const entries = (await zipNames(bytes, name)).filter((entry) => !/\/$|^__MACOSX\/|\.DS_Store$/.test(entry));
  if (entries.includes("xl/workbook.xml")) {
    const { readSheet } = await import("./tables/workbook.js");
    return openSheet(await readSheet(bytes, name, options.sheet?.toString(), remarks), name, options, remarks);
  }
  if (entries.length === 1 && /\.(?:csv|tsv|txt|jsonl?)$/i.test(entries[0])) {
    const [file] = (await unzipSome(bytes, name, LIMITS.tableBytes, (entry) => entry === entries[0])).values();
    remarks.notes.push("zip");
    return openText(file, name, options, remarks);
  }
  const wayOut = entries.some((entry) => entry.endsWith(".npy"))
    ? `Give a table here; a matrix goes with ${option("matrix")}.`
    : "Unpack it, or save the table as xlsx or CSV.";
  throw new InputError(
    "unreadable-file",
    `${name} is a zip of ${quotedList(entries, 4) || "nothing"}, not a table. ${wayOut}`,
  );
}

async function openTable(bytes: Buffer, name: string, options: ReadOptions, remarks: Remarks): Promise<OpenedTable> {
  if (startsWith(bytes, "PK\x03\x04") || startsWith(bytes, "PK\x05\x06")) return openZip(bytes, name, options, remarks);
  if (startsWith(bytes, "PAR1\x15")) return openParquet(bytes, name, remarks);
  if (isNpy(bytes)) {
    const wayOut = `Pass it with ${option("matrix")}, beside a table of labels.`;
    throw new InputError("unreadable-file", `${name} is a NumPy array. ${wayOut}`);
  }
  const other = NOT_TABLES.find(([signature]) => startsWith(bytes, signature));
  if (other) throw new InputError("unreadable-file", `${name} is ${other[1]}.`);
  return openText(bytes, name, options, remarks);
}

export async function tableFromBytes(
  bytes: Buffer,
  name: string,
  options: ReadOptions,
  notes: string[] = [],
): Promise<Table> {
  const remarks: Remarks = { notes, warnings: [] };
  const { kind, body, habits, content } = await openTable(bytes, name, options, remarks);
  const table = assembleTable(body, habits, remarks, options.index);
  const fingerprint = fingerprintOf(table);
  const source: Partial<TableSource> = {
    layout: table.source?.layout && { ...table.source.layout, original: { kind, options: { ...options } } },
    // A program may have scrubbed the rows, and then the model must not keep what they were.
    original: (rows) => (fingerprintOf(rows) === fingerprint ? gzipSync(content(), { level: 1 }) : undefined),
  };
  Object.assign(table.source ?? {}, source);
  return table;
}

/**
 * Reads CSV, TSV, JSON, JSON Lines, xlsx or Parquet, gzipped or not. "-" is standard input.
 * The cells of a delimited file stay strings. The table's `source` says how it was read and what was skipped.
 */
export async function readTable(path: string, options: ReadTableOptions = {}): Promise<Table> {
  checkOptions("readTable", options, RULES);
  const { bytes, wasGzip } = await readInput(path, LIMITS.tableBytes);
  return tableFromBytes(bytes, nameOf(path), options, wasGzip ? ["gzip"] : []);
}
