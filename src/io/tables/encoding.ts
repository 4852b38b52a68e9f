import { isUtf8 } from "node:buffer";
import { InputError } from "../../base/errors.js";
import { quoted } from "../../table/cells.js";
import { LIMITS, sizeText, tooLarge } from "../limits.js";
import { startsWith } from "./bytes.js";
import type { Remarks } from "./grid.js";

const SAMPLE = 2 ** 16;
const STEP = 2 ** 22;
// UTF-32's mark begins as UTF-16's does, so it is tried first.
const BYTE_ORDER_MARKS = [
  ["\xff\xfe\0\0", "UTF-32LE"],
  ["\0\0\xfe\xff", "UTF-32BE"],
  ["\xff\xfe", "UTF-16LE"],
  ["\xfe\xff", "UTF-16BE"],
  ["\xef\xbb\xbf", "UTF-8"],
] as const;

/** Commas, digits and line ends leave a zero in every other byte of UTF-16. */
function unmarkedUtf16(bytes: Buffer): string | undefined {
  const zeros = [0, 0];
  const length = Math.min(bytes.length, SAMPLE);
  for (let at = 0; at < length; at++) if (bytes[at] === 0) zeros[at % 2]++;
  if (Math.max(...zeros) <= Math.max(length / 50, 10 * Math.min(...zeros), 1)) return undefined;
  return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

function refuseBinary(bytes: Buffer, name: string): void {
  const sample = bytes.subarray(0, SAMPLE);
  const controls = sample.filter((byte) => byte < 9 || (byte > 13 && byte < 26)).length;
  if (controls <= Math.max(sample.length / 50, 1)) return;
  throw new InputError(
    "unreadable-file",
    `${name} is not text. Give a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file.`,
  );
}

/** The first line that is not UTF-8, and a sample of the bytes from its start. */
function firstForeignLine(bytes: Buffer): { line: number; sample: Buffer } {
  let start = 0;
  for (let line = 1; ; line++) {
    const end = bytes.indexOf(10, start) + 1 || bytes.length;
    if (!isUtf8(bytes.subarray(start, end))) return { line, sample: bytes.subarray(start, start + SAMPLE) };
    start = end;
  }
}

function notUtf8(bytes: Buffer, name: string): InputError {
  return new InputError(
    "ambiguous-file",
    `${name}, line ${firstForeignLine(bytes).line}: this line is not UTF-8, though the file is said or seen to be. ` +
      "Mend the line, or name the file's encoding, as in --encoding windows-1252.",
  );
}

/** Western text has its accented letters one or two at a time, where other scripts have whole words of them. */
async function legacyEncoding(bytes: Buffer, name: string, remarks: Remarks): Promise<string> {
  const { line, sample } = firstForeignLine(bytes);
  const around = Buffer.concat([bytes.subarray(0, SAMPLE), sample]).toString("latin1");
  const count = (pattern: RegExp) => (around.match(pattern) ?? []).join("").length;
  const foreign = count(/[\x80-\xff]+/g);
  if (count(/[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f[\x80-\xbf]{2}/g) > foreign / 3)
    throw notUtf8(bytes, name);
  if (count(/[\x80-\xff]{3,}/g) > foreign / 2) {
    const guess = (await import("chardet")).detect(sample) ?? "NAME";
    throw new InputError(
      "ambiguous-file",
      `${name}, line ${line}: the text is neither UTF-8 nor Western European. ` +
        `Save it as UTF-8, or name its encoding, perhaps --encoding ${guess}.`,
    );
  }
  remarks.warnings.push(
    `${name}, line ${line} is not UTF-8, so the file was read as Windows-1252. If letters look wrong, pass --encoding.`,
  );
  return "Windows-1252";
}

export async function transcode(bytes: Buffer, encoding: string, name: string): Promise<Buffer> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(encoding) || /^(?:hex|base64)$/i.test(encoding)) {
    throw new InputError("bad-option", `--encoding ${quoted(encoding)} is unknown. Try utf-8, utf-16 or windows-1252.`);
  }
  const decoder = iconv.getDecoder(encoding);
  const chunks: Buffer[] = [];
  let [size, held] = [0, ""];
  for (let at = 0; at < bytes.length; at += STEP) {
    const text = held + decoder.write(bytes.subarray(at, at + STEP));
    // Half a surrogate pair has no UTF-8, so it waits for its other half.
    held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    chunks.push(Buffer.from(held ? text.slice(0, -1) : text));
    size += chunks[chunks.length - 1].length;
    if (size > LIMITS.tableBytes) throw tooLarge(name, `is, as UTF-8, larger than ${sizeText(LIMITS.tableBytes)}`);
  }
  return Buffer.concat([...chunks, Buffer.from(held + (decoder.end() ?? ""))]);
}

/** The same text as UTF-8 with no byte-order mark. A file that is UTF-8 already is not copied. */
export async function toUtf8(
  bytes: Buffer,
  name: string,
  given: string | undefined,
  remarks: Remarks,
): Promise<Buffer> {
  let encoding = given ?? BYTE_ORDER_MARKS.find(([mark]) => startsWith(bytes, mark))?.[1] ?? unmarkedUtf16(bytes);
  if (encoding === undefined) {
    refuseBinary(bytes, name);
    encoding = isUtf8(bytes) ? "UTF-8" : await legacyEncoding(bytes, name, remarks);
  }
  if (!/^utf[-_]?8(?:[-_]sig)?$/i.test(encoding)) {
    remarks.notes.push(encoding);
    return transcode(bytes, encoding, name);
  }
  if (!isUtf8(bytes)) throw notUtf8(bytes, name);
  return startsWith(bytes, "\xef\xbb\xbf") ? bytes.subarray(3) : bytes;
}
