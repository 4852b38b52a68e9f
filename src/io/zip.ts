import zlib from "node:zlib";
import { sizeText, tooLarge } from "./limits.js";
import { damaged } from "./read-file.js";

// Zip libraries neither align entries nor hand them back without a copy, and arrays are used where they lie.

interface Header {
  readonly signature: number;
  readonly size: number;
}

const LOCAL: Header = { signature: 0x04034b50, size: 30 };
const CENTRAL: Header = { signature: 0x02014b50, size: 46 };
const END: Header = { signature: 0x06054b50, size: 22 };
const [STORED, DEFLATED] = [0, 8];

const ZIP64_END: Header = { signature: 0x06064b50, size: 56 };
const ZIP64_LOCATOR: Header = { signature: 0x07064b50, size: 20 };
const ZIP64_FIELD = 1;
const IN_ZIP64_FIELD = 0xffffffff;
const LONGEST_COMMENT = 0xffff;
const MOST_ENTRIES = 100_000;

const ALIGNMENT = 64;
const PADDING_FIELD = 0xd935;
const FIRST_OF_1980 = 0x21;

/** A plain zip ends at 4 GiB. */
export const MOST_ZIP_BYTES = 2 ** 32 - 2;

const CRC_BLOCK_BYTES = 1 << 28;

function crcOf(chunks: readonly Uint8Array[]): number {
  // zlib.crc32 came with Node 20.15.
  const update = zlib.crc32 ?? plainCrc32;
  let crc = 0;
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += CRC_BLOCK_BYTES)
      crc = update(chunk.subarray(at, at + CRC_BLOCK_BYTES), crc);
  }
  return crc;
}

export function plainCrc32(bytes: Uint8Array, previous: number): number {
  const table = Int32Array.from({ length: 256 }, (_, byte) => {
    let remainder = byte;
    for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (remainder & 1 ? 0xedb88320 : 0);
    return remainder;
  });
  let crc = ~previous;
  for (let at = 0; at < bytes.length; at++) crc = table[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

export interface ZippedFile {
  readonly name: string;
  /** Unpacked, as the zip declares it. `read` refuses any other size. */
  readonly size: number;
  /** A stored file comes back as a view of the zip's bytes. */
  read(): Buffer;
}

/** What is wrong with a zip, as a phrase that follows its name. */
export class ZipError extends Error {}

/** The files in a zip, from its directory alone. */
export function listZip(bytes: Uint8Array): ZippedFile[] {
  const zip = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const { start, count } = directoryOf(zip);
  if (count > MOST_ENTRIES) throw new ZipError("it lists too many files");
  const files: ZippedFile[] = [];
  for (let at = start; files.length < count; ) {
    if (!hasHeader(zip, at, CENTRAL)) throw new ZipError("its list of entries is broken");
    const nameEnd = at + CENTRAL.size + zip.readUInt16LE(at + 28);
    const fieldsEnd = nameEnd + zip.readUInt16LE(at + 30);
    files.push(fileAt(zip, at, zip.toString("utf8", at + CENTRAL.size, nameEnd), zip.subarray(nameEnd, fieldsEnd)));
    at = fieldsEnd + zip.readUInt16LE(at + 32);
  }
  return files;
}

function hasHeader(zip: Buffer, at: number, header: Header): boolean {
  return at >= 0 && at + header.size <= zip.length && zip.readUInt32LE(at) === header.signature;
}

const readLong = (bytes: Buffer, at: number) => Number(bytes.readBigUInt64LE(at));

function directoryOf(zip: Buffer): { start: number; count: number } {
  const last = zip.length - END.size;
  let end = last;
  while (end > 0 && end > last - LONGEST_COMMENT && !hasHeader(zip, end, END)) end--;
  if (!hasHeader(zip, end, END)) {
    throw new ZipError(hasHeader(zip, 0, LOCAL) ? "its end is missing" : "it is not a zip file");
  }
  const locator = end - ZIP64_LOCATOR.size;
  const longEnd = hasHeader(zip, locator, ZIP64_LOCATOR) ? readLong(zip, locator + 8) : -1;
  return hasHeader(zip, longEnd, ZIP64_END)
    ? { start: readLong(zip, longEnd + 48), count: readLong(zip, longEnd + 32) }
    : { start: zip.readUInt32LE(end + 16), count: zip.readUInt16LE(end + 10) };
}

/** The 64-bit values among an entry's extra fields. */
function longValues(fields: Buffer): number[] {
  for (let at = 0; at + 4 <= fields.length; at += 4 + fields.readUInt16LE(at + 2)) {
    if (fields.readUInt16LE(at) !== ZIP64_FIELD) continue;
    const field = fields.subarray(at + 4, at + 4 + fields.readUInt16LE(at + 2));
    return Array.from({ length: field.length >> 3 }, (_, value) => readLong(field, 8 * value));
  }
  return [];
}

function fileAt(zip: Buffer, central: number, name: string, fields: Buffer): ZippedFile {
  const long = longValues(fields);
  // In the order that the zip64 field holds those that do not fit.
  const [size, packedSize, local] = [24, 20, 42].map((field) => {
    const value = zip.readUInt32LE(central + field);
    return value === IN_ZIP64_FIELD ? (long.shift() ?? value) : value;
  });
  const read = () => {
    const method = zip.readUInt16LE(central + 10);
    if (zip[central + 8] & 1) throw new ZipError("it has a password");
    if (method !== STORED && method !== DEFLATED)
      throw new ZipError(`${name} is packed by a method other than deflate`);
    if (!hasHeader(zip, local, LOCAL)) throw new ZipError(`${name} is not where it should be`);
    const start = local + LOCAL.size + zip.readUInt16LE(local + 26) + zip.readUInt16LE(local + 28);
    const packed = zip.subarray(start, start + packedSize);
    const content = method === STORED ? packed : inflate(packed, size, name);
    if (content.length === size && crcOf([content]) === zip.readUInt32LE(central + 16)) return content;
    throw new ZipError(`${name} fails its checksum`);
  };
  return { name, size, read };
}

/** Into one buffer, stopping at once if the entry understates its size. */
function inflate(packed: Buffer, size: number, name: string): Buffer {
  const room = Math.max(size + 1, zlib.constants.Z_MIN_CHUNK);
  try {
    return zlib.inflateRawSync(packed, { chunkSize: room, maxOutputLength: room });
  } catch (error) {
    throw new ZipError(`${name} cannot be unpacked`, { cause: error });
  }
}

/** The names in a zip. */
export function zipNames(bytes: Buffer, name: string): string[] {
  try {
    return listZip(bytes).map((entry) => entry.name);
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}

/** The wanted entries, refused unopened if together they declare more than `limit` bytes. */
export function unzipSome(
  bytes: Buffer,
  name: string,
  limit: number,
  isWanted: (entry: string) => boolean,
): Map<string, Buffer> {
  try {
    const wanted = listZip(bytes).filter((entry) => isWanted(entry.name));
    const declared = wanted.reduce((total, entry) => total + entry.size, 0);
    if (declared > limit) throw tooLarge(name, `unpacks to more than ${sizeText(limit)}`);
    return new Map(wanted.map((entry) => [entry.name, entry.read()]));
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}

interface ZipEntry {
  readonly name: string;
  readonly chunks: readonly Uint8Array[];
}

/** The pieces of an uncompressed zip, the entries' own chunks among them. The same entries give the same bytes. */
export function zipChunks(entries: readonly ZipEntry[]): Uint8Array[] {
  const [chunks, directory]: Uint8Array[][] = [[], []];
  for (const entry of entries) {
    const offset = byteLengthOf(chunks);
    const name = Buffer.from(entry.name);
    const shared = sharedFields(entry, name.length);

    const padding = 4 + ((ALIGNMENT - ((offset + LOCAL.size + name.length + 4) % ALIGNMENT)) % ALIGNMENT);
    const local = Buffer.alloc(LOCAL.size + name.length + padding);
    local.writeUInt32LE(LOCAL.signature, 0);
    local.set(shared, 4);
    local.writeUInt16LE(padding, 28);
    local.set(name, LOCAL.size);
    local.writeUInt16LE(PADDING_FIELD, LOCAL.size + name.length);
    local.writeUInt16LE(padding - 4, LOCAL.size + name.length + 2);
    chunks.push(local, ...entry.chunks);

    const central = Buffer.alloc(CENTRAL.size + name.length);
    central.writeUInt32LE(CENTRAL.signature, 0);
    central.writeUInt16LE(20, 4);
    central.set(shared, 6);
    central.writeUInt32LE(offset, 42);
    central.set(name, CENTRAL.size);
    directory.push(central);
  }
  const end = Buffer.alloc(END.size);
  end.writeUInt32LE(END.signature, 0);
  end.writeUInt16LE(entries.length, 8);
  end.writeUInt16LE(entries.length, 10);
  end.writeUInt32LE(byteLengthOf(directory), 12);
  end.writeUInt32LE(byteLengthOf(chunks), 16);
  return [...chunks, ...directory, end];
}

export function byteLengthOf(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, 0);
}

/** From "version needed" to "name length", which both of an entry's headers hold. */
function sharedFields({ chunks }: ZipEntry, nameLength: number): Buffer {
  const fields = Buffer.alloc(24);
  fields.writeUInt16LE(20, 0);
  fields.writeUInt16LE(STORED, 4);
  fields.writeUInt16LE(FIRST_OF_1980, 8);
  fields.writeUInt32LE(crcOf(chunks), 10);
  fields.writeUInt32LE(byteLengthOf(chunks), 14);
  fields.writeUInt32LE(byteLengthOf(chunks), 18);
  fields.writeUInt16LE(nameLength, 22);
  return fields;
}
