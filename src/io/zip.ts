import { createRequire } from "node:module";
import { constants, crc32, inflateRawSync } from "node:zlib";
import type { ZipInputFile } from "fflate";
import type { Entry } from "yauzl";
import { sizeText, tooLarge } from "./limits.js";
import { damaged, reasonOf, startsWith } from "./read-file.js";

// Most commands only read a zip or only write one, so each library is loaded at its first use.
const load = createRequire(import.meta.url);

const STORED = 0;
const END_BYTES = 22;
const LONGEST_COMMENT = 0xffff;
const MOST_ENTRIES = 100_000;

const ALIGNMENT = 64;
const PADDING_FIELD = 0xd935;
/** An entry's header and that of its padding field, without the name. */
const HEADER_BYTES = 30 + 4;

/** A plain zip ends at 4 GiB. */
export const MOST_ZIP_BYTES = 2 ** 32 - 2;

export interface ZippedFile {
  readonly name: string;
  /** Unpacked, as the zip declares it. `read` refuses any other size. */
  readonly size: number;
  /** A stored file comes back as a view of the zip's bytes, so that arrays are used where they lie. */
  read(): Buffer;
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
  const { fromBufferPromise }: typeof import("yauzl") = load("yauzl");
  const whole = upToEnd(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  try {
    const zip = await fromBufferPromise(whole, { decodeStrings: false, validateEntrySizes: false });
    if (zip.entryCount > MOST_ENTRIES) throw new Error("it lists too many files");
    const files: ZippedFile[] = [];
    for await (const entry of zip.eachEntry()) {
      const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      const name = entry.fileNameRaw.toString();
      const read = () => unpack(entry, name, whole.subarray(start, start + entry.compressedSize));
      files.push({ name, size: entry.uncompressedSize, read });
    }
    return files;
  } catch (cause) {
    throw new ZipError(reasonOf(cause), { cause });
  }
}

function unpack(entry: Entry, name: string, packed: Buffer): Buffer {
  if (entry.isEncrypted()) throw new ZipError("it has a password");
  if (!entry.canDecodeFileData()) throw new ZipError(`${name} is packed by a method other than deflate`);
  const content = entry.compressionMethod === STORED ? packed : inflate(packed, entry.uncompressedSize, name);
  if (content.length === entry.uncompressedSize && crcOf([content]) === entry.crc32) return content;
  throw new ZipError(`${name} fails its checksum`);
}

/** Into one buffer, stopping at once if the entry understates its size. */
function inflate(packed: Buffer, size: number, name: string): Buffer {
  const room = Math.max(size + 1, constants.Z_MIN_CHUNK);
  try {
    return inflateRawSync(packed, { chunkSize: room, maxOutputLength: room });
  } catch (error) {
    throw new ZipError(`${name} cannot be unpacked`, { cause: error });
  }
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
    return new Map(wanted.map((entry) => [entry.name, entry.read()]));
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}

/** The pieces of an uncompressed, aligned zip, the entries' own chunks among them. The same entries give the same bytes. */
export function zipChunks(entries: readonly { name: string; chunks: readonly Uint8Array[] }[]): Uint8Array[] {
  const { Zip }: typeof import("fflate") = load("fflate");
  const pieces: Uint8Array[] = [];
  const zip = new Zip((error, piece) => {
    if (error) throw error;
    pieces.push(piece);
  });
  for (const { name, chunks } of entries) {
    const start = byteLengthOf(pieces) + HEADER_BYTES + Buffer.byteLength(name);
    const file: ZipInputFile = {
      filename: name,
      size: byteLengthOf(chunks),
      crc: crcOf(chunks),
      compression: STORED,
      mtime: new Date(1980, 0, 1),
      extra: { [PADDING_FIELD]: new Uint8Array(Math.ceil(start / ALIGNMENT) * ALIGNMENT - start) },
    };
    zip.add(file);
    for (const [at, chunk] of chunks.entries())
      file.ondata?.(null, chunk as Uint8Array<ArrayBuffer>, at === chunks.length - 1);
  }
  zip.end();
  return pieces;
}

export function byteLengthOf(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, 0);
}
