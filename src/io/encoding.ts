import { isUtf8 } from "node:buffer";
import { InputError } from "../base/errors.js";
import { badOption, option } from "../base/options.js";
import { quoted } from "../table/cells.js";
import { LIMITS, sizeText, tooLarge } from "./limits.js";
import { CHUNK_BYTES, linesOf, startsWith } from "./read-file.js";

export interface Decoding {
  /** Wins over what the bytes show. */
  readonly encoding?: string;
  /** Told of an encoding other than UTF-8, and of a guess. Without it the file must be Unicode. */
  readonly remarks?: { readonly notes: string[]; readonly warnings: string[] };
}

const SAMPLE_BYTES = 2 ** 16;
const UTF8_MARK = "\xef\xbb\xbf";
const UTF8 = /^utf[-_]?8(?:[-_]sig)?$/i;
/** What iconv-lite puts for bytes that mean nothing in their encoding. */
const REPLACEMENT = "\ufffd";

/** Any text file as UTF-8 with no byte-order mark. */
export async function toUtf8(bytes: Buffer, name: string, decoding: Decoding = {}): Promise<Buffer> {
  return (await decode(bytes, name, decoding)).text;
}

/** As `toUtf8`, with the way back to the file's own encoding and mark. A file in UTF-8 is not copied. */
export async function decode(bytes: Buffer, name: string, { encoding: given, remarks }: Decoding) {
  const encoding = given ?? (isUtf8(bytes) ? "UTF-8" : await detect(bytes, Boolean(remarks)));
  const whole = UTF8.test(encoding) ? bytes : await recode(bytes, encoding, "UTF-8", name);
  if (given === undefined && remarks) refuseBinary(whole, name);
  const otherEncoding = `name the file's encoding, as in ${option("encoding", "windows-1252")}`;
  const bad = await firstBadLine(bytes, whole, encoding);
  if (bad) {
    const wayOut = remarks ? `Mend the line, or ${otherEncoding}.` : "Get a whole copy, or save it as UTF-8.";
    throw new InputError("ambiguous-file", `${name}, line ${bad.line}: this line is not ${encoding}. ${wayOut}`);
  }
  if (whole !== bytes) remarks?.notes.push(encoding);
  if (given === undefined && !encoding.startsWith("UTF")) {
    const { line, text } = findLine(whole, (each) => each.some((byte) => byte > 127)) ?? {};
    const sample = quoted(/.{0,30}[^\0-\x7f].{0,25}/.exec(String(text))?.[0]);
    remarks?.warnings.push(
      `${name}, line ${line} is not UTF-8, so the file was read as ${encoding}: ${sample}. ` +
        `If those letters are wrong, ${otherEncoding}.`,
    );
  }
  const mark = whole.subarray(0, startsWith(whole, UTF8_MARK) ? UTF8_MARK.length : 0);
  const encode = async (text: Buffer): Promise<Buffer> => {
    const marked = Buffer.concat([mark, text]);
    return whole === bytes ? marked : recode(marked, "UTF-8", encoding, name);
  };
  return { text: whole.subarray(mark.length), encode };
}

function findLine(bytes: Buffer, passes: (line: Buffer) => boolean) {
  let [line, start] = [1, 0];
  for (const text of linesOf([bytes])) {
    if (passes(text)) return { line, start, text };
    line++;
    start += text.length;
  }
  return undefined;
}

/** chardet is slow, so it sees only the part around the first line that is not UTF-8. */
async function detect(bytes: Buffer, mayGuess: boolean): Promise<string> {
  const start = Math.max(0, (findLine(bytes, (line) => !isUtf8(line))?.start ?? 0) - SAMPLE_BYTES / 2);
  const matches = (await import("chardet")).analyse(bytes.subarray(start, start + SAMPLE_BYTES));
  // Damaged UTF-8 must be refused, though any code page would take it. chardet gives it a confidence of 25.
  const isDamaged = matches.some(({ name, confidence }) => name === "UTF-8" && confidence >= 25);
  const name = isDamaged || startsWith(bytes, UTF8_MARK) ? "UTF-8" : (matches[0]?.name ?? "UTF-8");
  if (!mayGuess && !name.startsWith("UTF")) return "UTF-8";
  // As in browsers: the two differ only in signs such as €, which may come after the sample.
  return name === "ISO-8859-1" ? "windows-1252" : name;
}

async function firstBadLine(bytes: Buffer, utf8: Buffer, encoding: string) {
  if (utf8 === bytes) return isUtf8(bytes) ? undefined : findLine(bytes, (line) => !isUtf8(line));
  // UTF-16 and its kin can hold the replacement character as text.
  const own = await recode(Buffer.from(REPLACEMENT), "UTF-8", encoding, "");
  if (!utf8.includes(REPLACEMENT) || (own.length > 1 && bytes.includes(own))) return undefined;
  return findLine(utf8, (line) => line.includes(REPLACEMENT));
}

function refuseBinary(bytes: Buffer, name: string): void {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const controls = sample.filter((byte) => byte < 9 || (byte > 13 && byte < 26)).length;
  if (controls <= Math.max(sample.length / 50, 1)) return;
  throw new InputError(
    "unreadable-file",
    `${name} is not text. Give a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file. ` +
      `If it is UTF-16 with no byte-order mark, name that encoding, as in ${option("encoding", "utf-16")}.`,
  );
}

/** A piece at a time, so that V8's longest string is no limit. A byte-order mark stays, and none is added. */
async function recode(bytes: Buffer, from: string, to: string, name: string): Promise<Buffer> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(from) || /^(?:hex|base64)$/i.test(from)) {
    throw badOption(`${name}: the encoding ${quoted(from)} is unknown. Give ${option("encoding")} one such as utf-16.`);
  }
  const [decoder, encoder] = [iconv.getDecoder(from, { stripBOM: false }), iconv.getEncoder(to, { addBOM: false })];
  const chunks: Buffer[] = [];
  for (let at = 0, size = 0; at < bytes.length; at += CHUNK_BYTES) {
    chunks.push(encoder.write(decoder.write(bytes.subarray(at, at + CHUNK_BYTES))));
    size += chunks[chunks.length - 1].length;
    if (size > LIMITS.tableBytes) throw tooLarge(name, `is, as ${to}, larger than ${sizeText(LIMITS.tableBytes)}`);
  }
  return Buffer.concat([...chunks, encoder.write(decoder.end() ?? ""), encoder.end() ?? Buffer.of()]);
}
