// yauzl lists and unpacks every zip. Those that flipset writes hold their files as they are, behind plain headers.

import { crc32 } from "node:zlib";
import type { Entry, ZipFile } from "yauzl";
import { sizeText, tooLarge } from "./limits.js";
import { damaged, reasonOf, startsWith } from "./read-file.js";

const STORED = 0;
const END_BYTES = 22;
const LONGEST_COMMENT = 0xffff;
const MOST_ENTRIES = 100_000;

const ALIGNMENT = 64;
const PADDING_FIELD = 0xd935;
const ZIP_VERSION = 20;
const UTF8_NAMES = 1 << 11;
/** 1 January 1980, the earliest that a zip can say. */
const DATE = 33;
/** An entry's header and that of its padding field, without the name. */
const HEADER_BYTES = 30 + 4;

/** A plain zip ends at 4 GiB. */
export const MOST_ZIP_BYTES = 2 ** 32 - 2;

export interface ZippedFile {
  readonly name: string;
  /** Unpacked, as the zip declares it. `read` refuses any other size. */
  readonly size: number;
  /** A stored file comes back as a view of the zip's bytes, so that arrays are used where they lie. */
  read(): Promise<Buffer>;
}

/** What is wrong with a zip, as a phrase that follows its name. */
export class ZipError extends Error {}

/** Given an empty buffer, zlib may forget the sum so far. */
const crcOf = (chunks: readonly Uint8Array[]): number =>
  chunks.reduce((crc, chunk) => (chunk.length > 0 ? crc32(chunk, crc) : crc), 0);

/** yauzl refuses bytes after a zip's closing comment, which some servers add to a download. */
function upToEnd(zip: Buffer): Buffer {
  const tail = zip.subarray(-(END_BYTES + LONGEST_COMMENT));
  const end = tail.subarray(0, 4 - END_BYTES).lastIndexOf("PK\x05\x06");
  if (end < 0) throw new ZipError(startsWith(zip, "PK\x03\x04") ? "its end is missing" : "it is not a zip file");
  const comment = end + END_BYTES;
  return zip.subarray(0, zip.length - tail.length + comment + tail.readUInt16LE(comment - 2));
}

/** The files in a zip, none of them unpacked yet. */
export async function listZip(bytes: Uint8Array): Promise<ZippedFile[]> {
  const { fromBufferPromise } = await import("yauzl");
  const whole = upToEnd(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  try {
    const zip = await fromBufferPromise(whole, { decodeStrings: false });
    if (zip.entryCount > MOST_ENTRIES) throw new Error("it lists too many files");
    const files: ZippedFile[] = [];
    for await (const entry of zip.eachEntry()) {
      const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      const name = entry.fileNameRaw.toString();
      const read = () => unpack(zip, entry, name, whole.subarray(start, start + entry.compressedSize));
      files.push({ name, size: entry.uncompressedSize, read });
    }
    return files;
  } catch (cause) {
    throw new ZipError(reasonOf(cause), { cause });
  }
}

async function unpack(zip: ZipFile, entry: Entry, name: string, packed: Buffer): Promise<Buffer> {
  if (entry.isEncrypted()) throw new ZipError("it has a password");
  if (!entry.canDecodeFileData()) throw new ZipError(`${name} is packed by a method other than deflate`);
  const content =
    entry.compressionMethod === STORED
      ? packed
      : await inflated(zip, entry).catch((cause: unknown) => {
          throw new ZipError(`${name} cannot be unpacked`, { cause });
        });
  if (content.length === entry.uncompressedSize && crcOf([content]) === entry.crc32) return content;
  throw new ZipError(`${name} fails its checksum`);
}

/** Into one buffer. yauzl's stream fails unless it has just the size that the entry declares. */
async function inflated(zip: ZipFile, entry: Entry): Promise<Buffer> {
  const content = Buffer.allocUnsafeSlow(entry.uncompressedSize);
  let length = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) length += chunk.copy(content, length);
  return content;
}

/** The names in a zip. */
export async function zipNames(bytes: Buffer, name: string): Promise<string[]> {
  try {
    return (await listZip(bytes)).map((entry) => entry.name);
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}

/** The wanted entries, refused unopened if together they declare more than `limit` bytes. */
export async function unzipSome(
  bytes: Buffer,
  name: string,
  limit: number,
  isWanted: (entry: string) => boolean,
): Promise<Map<string, Buffer>> {
  try {
    const wanted = (await listZip(bytes)).filter((entry) => isWanted(entry.name));
    const declared = wanted.reduce((total, entry) => total + entry.size, 0);
    if (declared > limit) throw tooLarge(name, `unpacks to more than ${sizeText(limit)}`);
    return new Map(await Promise.all(wanted.map(async (entry) => [entry.name, await entry.read()] as const)));
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}

const short = (...values: number[]): Buffer => Buffer.from(Uint16Array.from(values).buffer);
const long = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);

/** The pieces of an uncompressed, aligned zip, the entries' own chunks among them. The same entries give the same bytes. */
export function zipChunks(entries: readonly { name: string; chunks: readonly Uint8Array[] }[]): Uint8Array[] {
  const [pieces, directory]: Uint8Array[][] = [[], []];
  for (const { name: text, chunks } of entries) {
    const [name, size, offset] = [Buffer.from(text), byteLengthOf(chunks), byteLengthOf(pieces)];
    const padding = Buffer.alloc(-(offset + HEADER_BYTES + name.length) & (ALIGNMENT - 1));
    const facts = [
      short(ZIP_VERSION, UTF8_NAMES, STORED, 0, DATE),
      long(crcOf(chunks), size, size),
      short(name.length),
    ];
    const field = [short(PADDING_FIELD, padding.length), padding];
    pieces.push(
      Buffer.concat([Buffer.from("PK\x03\x04"), ...facts, short(byteLengthOf(field)), name, ...field]),
      ...chunks,
    );
    directory.push(Buffer.from("PK\x01\x02"), short(ZIP_VERSION), ...facts, short(0, 0, 0, 0), long(0, offset), name);
  }
  const counts = short(0, 0, entries.length, entries.length);
  const end = [Buffer.from("PK\x05\x06"), counts, long(byteLengthOf(directory), byteLengthOf(pieces)), short(0)];
  return [...pieces, Buffer.concat([...directory, ...end])];
}

export function byteLengthOf(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, 0);
}
