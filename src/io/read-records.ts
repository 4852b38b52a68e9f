import { constants } from "node:buffer";
import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { requireRecord } from "../record/recognise.js";
import { embeddedBlocks } from "../report/embed.js";
import { toUtf8 } from "./encoding.js";
import { JsonError, lineCounter, parseJson as parseValues } from "./json-values.js";
import { checkMemory, sizeText, tooLarge } from "./limits.js";
import { isWhole, linesOf, nameOf, readInput, reasonOf, startsWith } from "./read-file.js";

export interface RecordFile {
  readonly kind: "json" | "lines" | "report";
  /** Each has the look of a record. Whether it is a true one is for `verify` to say. */
  readonly records: readonly unknown[];
  /** For each record, "line 3" or "record 3". */
  readonly places: readonly string[];
}

const MOST_BYTES = 2 ** 31 - 1;
const WAY_OUT = "Split the records among several JSON Lines files, and verify each.";
const RECORDS_BETWEEN_CHECKS = 64;

/** Reads one record or a list as JSON, JSON Lines, or the records in an HTML report. "-" is standard input. */
export async function readRecords(path: string): Promise<RecordFile> {
  const name = nameOf(path);
  const { bytes } = await readInput(path, MOST_BYTES, WAY_OUT);
  if (startsWith(bytes, "PK"))
    throw notRecords(name, "It may be a model, which goes first: flipset verify MODEL RESULTS.");
  const file = parse(await toUtf8(bytes, name), name);
  if (file.records.length === 0)
    throw new InputError("bad-record", `${name} holds no record, so there is nothing to verify.`);
  for (const [at, record] of file.records.entries()) {
    requireRecord(record, file.records.length > 1 ? `${name}, ${file.places[at]},` : name);
  }
  return file;
}

function notRecords(name: string, advice: string): InputError {
  return new InputError("bad-record", `${name} is not JSON, JSON Lines or a flipset report. ${advice}`);
}

/** The bytes from the first that is not blank. */
function trimmed(bytes: Buffer): Buffer {
  const start = bytes.findIndex((byte) => !" \t\r\n".includes(String.fromCharCode(byte)));
  return bytes.subarray(start < 0 ? bytes.length : start);
}

function parse(bytes: Buffer, name: string): RecordFile {
  const content = trimmed(bytes);
  if (content.length === 0) return { kind: "lines", records: [], places: [] };
  const first = String.fromCharCode(content[0]);
  if (first === "<") return parseReport(bytes, name);
  if (first !== "{" && first !== "[") {
    throw notRecords(name, "A CSV table holds too little to verify: write the audit to a .jsonl file.");
  }
  const [firstLine] = first === "{" ? linesOf([content]) : [];
  const inLines = firstLine && isWhole(firstLine) && isJson(textOf(firstLine, name));
  return inLines ? parseLines(bytes, name) : parseDocument("json", bytes, name);
}

function parseLines(bytes: Buffer, name: string): RecordFile {
  const records: unknown[] = [];
  const places: string[] = [];
  let line = 0;
  for (const lineBytes of linesOf([bytes])) {
    const text = textOf(lineBytes, name);
    line++;
    if (text.trim() === "") continue;
    records.push(parseJson(text, `${name}, line ${line},`));
    places.push(`line ${line}`);
    checkRoom(records, name);
  }
  return { kind: "lines", records, places };
}

function parseReport(page: Buffer, name: string): RecordFile {
  const blocks = embeddedBlocks(page);
  if (blocks.length === 1) return parseDocument("report", blocks[0], `The block of records in ${name}`);
  const found = blocks.length === 0 ? "no records" : `${blocks.length} blocks of records, where a report has one`;
  throw new InputError("bad-record", `${name} holds ${found}. Give the report as flipset wrote it.`);
}

function parseDocument(kind: RecordFile["kind"], bytes: Buffer, name: string): RecordFile {
  const isList = startsWith(trimmed(bytes), "[");
  const records = isList ? parseList(bytes, name) : [parseJson(textOf(bytes, name), name)];
  return { kind, records, places: records.map((_, at) => `record ${at + 1}`) };
}

function parseList(bytes: Buffer, name: string): unknown[] {
  const records: unknown[] = [];
  try {
    parseValues(bytes, name, 2, ({ path: [outermost, key], start, end, release }) => {
      if (outermost !== 0) throw notJson(name, "more follows its list");
      if (key === undefined) return;
      release();
      // Parsed again, since a record has none of the long ids and NaNs that a table may have.
      records.push(parseJson(textOf(bytes.subarray(start, end), name), `${name}, record ${records.length + 1},`));
      checkRoom(records, name);
    });
  } catch (error) {
    throw error instanceof JsonError
      ? notJson(`${name}, line ${lineCounter(bytes)(error.offset)},`, error.message)
      : error;
  }
  return records;
}

function checkRoom(records: readonly unknown[], name: string): void {
  if (records.length % RECORDS_BETWEEN_CHECKS === 0) checkMemory(name, 0, WAY_OUT);
}

function textOf(bytes: Buffer, name: string): string {
  const most = constants.MAX_STRING_LENGTH;
  if (bytes.length <= most) return bytes.toString();
  throw tooLarge(
    name,
    `holds a single value of over ${sizeText(most)}`,
    `Write the record again with ${option("redact")}.`,
  );
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function parseJson(text: string, place: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw notJson(place, reasonOf(cause), cause);
  }
}

function notJson(place: string, reason: string, cause?: unknown): InputError {
  const message = `${place} is not valid JSON (${reason}). It may be cut short: get a whole copy.`;
  return new InputError("bad-record", message, { cause });
}
