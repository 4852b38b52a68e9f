import { isUtf8 } from "node:buffer";
import { InputError } from "../base/errors.js";
import { badOption, option } from "../base/options.js";
import { quoted } from "../table/cells.js";
import { LIMITS, sizeText, tooLarge } from "./limits.js";
import { linesOf, startsWith } from "./read-file.js";

export interface Decoding {
  /** Wins over what the bytes show. */
  readonly encoding?: string;
  /** Told of an encoding other than UTF-8, and of a guess. Without it nothing is guessed: the file must be Unicode. */
  readonly remarks?: { readonly notes: string[]; readonly warnings: string[] };
}

const SAMPLE_BYTES = 2 ** 16;
const CHUNK_BYTES = 2 ** 22;
const UTF8_MARK = "\xef\xbb\xbf";
// UTF-32's mark begins as UTF-16's does, so it is tried first.
const BYTE_ORDER_MARKS = [
  ["\xff\xfe\0\0", "UTF-32LE"],
  ["\0\0\xfe\xff", "UTF-32BE"],
  ["\xff\xfe", "UTF-16LE"],
  ["\xfe\xff", "UTF-16BE"],
  [UTF8_MARK, "UTF-8"],
] as const;
/** Accented letters, typographic marks and emoji, as UTF-8 writes them. */
const COMMON_UTF8 = /[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f[\x80-\xbf]{2}/g;

/** Any text file as UTF-8 with no byte-order mark. One that is UTF-8 already is not copied, and loads no library. */
export async function toUtf8(
  bytes: Buffer,
  name: string,
  { encoding: given, remarks }: Decoding = {},
): Promise<Buffer> {
  let encoding = given ?? BYTE_ORDER_MARKS.find(([mark]) => startsWith(bytes, mark))?.[1] ?? unmarkedUtf16(bytes);
  if (encoding === undefined && remarks) {
    refuseBinary(bytes, name);
    if (!isUtf8(bytes)) encoding = await guessEncoding(bytes, name, remarks.warnings);
  }
  if (encoding !== undefined && !/^utf[-_]?8(?:[-_]sig)?$/i.test(encoding)) {
    remarks?.notes.push(encoding);
    return transcode(bytes, encoding, name);
  }
  if (!isUtf8(bytes)) throw notUtf8(bytes, name, remarks ? mendOrName() : "Get a whole copy, or save it as UTF-8.");
  return startsWith(bytes, UTF8_MARK) ? bytes.subarray(UTF8_MARK.length) : bytes;
}

/** Commas, digits and line ends leave a zero in every other byte of UTF-16. */
function unmarkedUtf16(bytes: Buffer): string | undefined {
  const zeros = [0, 0];
  const length = Math.min(bytes.length, SAMPLE_BYTES);
  for (let at = 0; at < length; at++) if (bytes[at] === 0) zeros[at % 2]++;
  if (Math.max(...zeros) <= Math.max(length / 50, 10 * Math.min(...zeros), 1)) return undefined;
  return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

function refuseBinary(bytes: Buffer, name: string): void {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const controls = sample.filter((byte) => byte < 9 || (byte > 13 && byte < 26)).length;
  if (controls <= Math.max(sample.length / 50, 1)) return;
  throw new InputError(
    "unreadable-file",
    `${name} is not text. Give a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file.`,
  );
}

/** The first line that is not UTF-8, and a sample of the bytes from its start. */
function firstForeignLine(bytes: Buffer): { line: number; sample: Buffer } {
  let [line, start] = [1, 0];
  for (const text of linesOf([bytes])) {
    if (!isUtf8(text)) break;
    line++;
    start += text.length;
  }
  return { line, sample: bytes.subarray(start, start + SAMPLE_BYTES) };
}

const mendOrName = () => `Mend the line, or name the file's encoding, as in ${option("encoding", "windows-1252")}.`;

function notUtf8(bytes: Buffer, name: string, wayOut: string): InputError {
  const { line } = firstForeignLine(bytes);
  const fault = "this line is not UTF-8, though the file is said or seen to be";
  return new InputError("ambiguous-file", `${name}, line ${line}: ${fault}. ${wayOut}`);
}

async function guessEncoding(bytes: Buffer, name: string, warnings: string[]): Promise<string> {
  const { line, sample } = firstForeignLine(bytes);
  const around = Buffer.concat([bytes.subarray(0, SAMPLE_BYTES), sample]).toString("latin1");
  const count = (pattern: RegExp) => (around.match(pattern) ?? []).join("").length;
  const foreign = count(/[\x80-\xff]+/g);
  if (count(COMMON_UTF8) > foreign / 3) throw notUtf8(bytes, name, mendOrName());
  // Latin text has its accented letters one or two at a time, where other scripts have whole words of them.
  if (count(/[\x80-\xff]{3,}/g) > foreign / 2) {
    const guess = (await import("chardet")).detect(sample) ?? "NAME";
    throw new InputError(
      "ambiguous-file",
      `${name}, line ${line}: the text is neither UTF-8 nor Western European. ` +
        `Save it as UTF-8, or name its encoding, perhaps ${option("encoding", guess)}.`,
    );
  }
  const encoding = (await isCentralEuropean(around)) ? "Windows-1250" : "Windows-1252";
  const advice = `If letters look wrong, pass ${option("encoding")}.`;
  warnings.push(`${name}, line ${line} is not UTF-8, so the file was read as ${encoding}. ${advice}`);
  return encoding;
}

/**
 * chardet's first choice is often wrong for short Western text, so its lead must be too large for chance, which
 * shrinks with the root of the length. Each word counts once, or a column of a few categories would decide.
 */
async function isCentralEuropean(latin1: string): Promise<boolean> {
  const words = [...new Set(latin1.match(/[a-z\x80-\xff]+/gi))].join(" ");
  const matches = (await import("chardet")).analyse(Buffer.from(words, "latin1"));
  const confidence = (...names: string[]) => matches.find(({ name }) => names.includes(name))?.confidence ?? 0;
  const lead = confidence("windows-1250", "ISO-8859-2") - confidence("windows-1252", "ISO-8859-1");
  return lead > Math.max(2, 150 / Math.sqrt(words.length));
}

/** A piece at a time, so that V8's longest string is no limit. */
async function transcode(bytes: Buffer, encoding: string, name: string): Promise<Buffer> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(encoding) || /^(?:hex|base64)$/i.test(encoding)) {
    throw badOption(`${option("encoding")} ${quoted(encoding)} is unknown. Try utf-8, utf-16 or windows-1252.`);
  }
  const decoder = iconv.getDecoder(encoding);
  const chunks: Buffer[] = [];
  let [size, held] = [0, ""];
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
    const text = held + decoder.write(bytes.subarray(at, at + CHUNK_BYTES));
    // Half a surrogate pair has no UTF-8, so it waits for its other half.
    held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    chunks.push(Buffer.from(held ? text.slice(0, -1) : text));
    size += chunks[chunks.length - 1].length;
    if (size > LIMITS.tableBytes) throw tooLarge(name, `is, as UTF-8, larger than ${sizeText(LIMITS.tableBytes)}`);
  }
  return Buffer.concat([...chunks, Buffer.from(held + (decoder.end() ?? ""))]);
}
