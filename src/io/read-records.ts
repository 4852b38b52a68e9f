import { constants } from "node:buffer";
import { InputError } from "../errors.js";
import { embeddedBlocks } from "../report/embed.js";
import { requireRecord } from "../verify/recognise.js";
import { tooLarge } from "./limits.js";
import { nameOf, readBytes, reasonOf, startsWith } from "./tables/bytes.js";

export interface RecordFile {
  readonly kind: "json" | "lines" | "report";
  /** Each has the look of a record. Whether it is a true one is for `verify` to say. */
  readonly records: readonly unknown[];
  /** For each record, "line 3" or "record 3". */
  readonly places: readonly string[];
}

const MOST_BYTES = 2 ** 31 - 1;
const NEWLINE = 10;

/** Reads one record or a list as JSON, JSON Lines, or the records in an HTML report. "-" is standard input. */
export async function readRecords(path: string): Promise<RecordFile> {
  const name = nameOf(path);
  const bytes = asUtf8((await readBytes(path, MOST_BYTES)).bytes);
  const file = parse(bytes, name);
  if (file.records.length === 0)
    throw new InputError("bad-record", `${name} holds no record, so there is nothing to verify.`);
  for (const [at, record] of file.records.entries()) {
    requireRecord(record, file.records.length > 1 ? `${name}, ${file.places[at]},` : name);
  }
  return file;
}

function asUtf8(bytes: Buffer): Buffer {
  // PowerShell's ">" writes UTF-16.
  if (startsWith(bytes, "\xff\xfe")) return Buffer.from(bytes.toString("utf16le", 2));
  return startsWith(bytes, "\xef\xbb\xbf") ? bytes.subarray(3) : bytes;
}

function parse(bytes: Buffer, name: string): RecordFile {
  const start = bytes.findIndex((byte) => !" \t\r\n".includes(String.fromCharCode(byte)));
  if (start < 0) return { kind: "lines", records: [], places: [] };
  const first = String.fromCharCode(bytes[start]);
  if (first === "<") return parseReport(textOf(bytes, name), name);
  if (first !== "{" && first !== "[") {
    const advice = startsWith(bytes, "PK")
      ? "It may be a model, which goes first: flipset verify MODEL RESULTS."
      : "A CSV table holds too little to verify: write the audit to a .jsonl file.";
    throw new InputError("bad-record", `${name} is not JSON, JSON Lines or a flipset report. ${advice}`);
  }
  const lineEnd = bytes.indexOf(NEWLINE, start);
  const inLines = first === "{" && lineEnd >= 0 && isJson(textOf(bytes.subarray(start, lineEnd), name));
  return inLines ? parseLines(bytes, name) : listed("json", parseJson(textOf(bytes, name), name));
}

function parseLines(bytes: Buffer, name: string): RecordFile {
  const records: unknown[] = [];
  const places: string[] = [];
  for (let start = 0, line = 1; start < bytes.length; line++) {
    const found = bytes.indexOf(NEWLINE, start);
    const end = found < 0 ? bytes.length : found;
    const text = textOf(bytes.subarray(start, end), name);
    start = end + 1;
    if (text.trim() === "") continue;
    records.push(parseJson(text, `${name}, line ${line},`));
    places.push(`line ${line}`);
  }
  return { kind: "lines", records, places };
}

function parseReport(page: string, name: string): RecordFile {
  const blocks = embeddedBlocks(page);
  if (blocks.length === 1) return listed("report", parseJson(blocks[0], `The block of records in ${name}`));
  const found = blocks.length === 0 ? "no records" : `${blocks.length} blocks of records, where a report has one`;
  throw new InputError("bad-record", `${name} holds ${found}. Give the report as flipset wrote it.`);
}

function listed(kind: RecordFile["kind"], value: unknown): RecordFile {
  const records: unknown[] = Array.isArray(value) ? value : [value];
  return { kind, records, places: records.map((_, at) => `record ${at + 1}`) };
}

function textOf(bytes: Buffer, name: string): string {
  if (bytes.length > constants.MAX_STRING_LENGTH) throw tooLarge(name, "holds a single value of over 512 MB");
  return bytes.toString();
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
    const message = `${place} is not valid JSON (${reasonOf(cause)}). It may be cut short: get a whole copy.`;
    throw new InputError("bad-record", message, { cause });
  }
}
