import zlib from "node:zlib";
import { CENTRAL, crcOf, DEFLATED, END, type Header, LOCAL, STORED } from "./zip-format.js";

export interface ZippedFile {
  readonly name: string;
  /** Unpacked, as the zip declares it. `read` refuses any other size. */
  readonly size: number;
  /** A stored file comes back as a view of the zip's bytes. */
  read(): Buffer;
}

/** What is wrong with a zip, as a phrase that follows its name. */
export class ZipError extends Error {}

const ZIP64_END: Header = { signature: 0x06064b50, size: 56 };
const ZIP64_LOCATOR: Header = { signature: 0x07064b50, size: 20 };
const ZIP64_FIELD = 1;
const IN_ZIP64_FIELD = 0xffffffff;
const LONGEST_COMMENT = 0xffff;
const MOST_ENTRIES = 100_000;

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
