import zlib from "node:zlib";
import { type UnzipFileInfo, unzipSync } from "fflate";
import { sizeText, tooLarge } from "../limits.js";
import { damaged } from "./bytes.js";

interface Entry extends UnzipFileInfo {
  /** Where its record starts in the zip's directory. */
  readonly record: number;
}

const [STORED, DEFLATED] = [0, 8];
const MOST_ENTRIES = 100_000;
const IN_ZIP64_FIELD = 0xffffffff;

function listEntries(bytes: Buffer): Entry[] {
  const entries: UnzipFileInfo[] = [];
  unzipSync(bytes, {
    filter: (entry) => {
      if (entries.push(entry) > MOST_ENTRIES) throw new Error("it lists too many files");
      return false;
    },
  });
  // fflate does not say where an entry is, so each record is found again by its signature.
  let record = bytes.length;
  return entries
    .reverse()
    .map((entry) => {
      record = bytes.lastIndexOf("PK\x01\x02", record - 1, "latin1");
      return { ...entry, record };
    })
    .reverse();
}

function dataStart(bytes: Buffer, { record }: Entry): number {
  let header = bytes.readUInt32LE(record + 42);
  if (header === IN_ZIP64_FIELD) {
    let field = record + 46 + bytes.readUInt16LE(record + 28);
    while (bytes.readUInt16LE(field) !== 1) field += 4 + bytes.readUInt16LE(field + 2);
    header = Number(bytes.readBigUInt64LE(field + bytes.readUInt16LE(field + 2) - 4));
  }
  return header + 30 + bytes.readUInt16LE(header + 26) + bytes.readUInt16LE(header + 28);
}

/** fflate checks no checksum, and silently cuts short an entry that understates its size. zlib stops at once. */
function unpack(bytes: Buffer, entry: Entry): Buffer {
  const { name, compression, size, originalSize, record } = entry;
  if (bytes[record + 8] & 1) throw new Error("it has a password");
  if (compression !== STORED && compression !== DEFLATED) throw new Error("its compression is not deflate");
  const start = dataStart(bytes, entry);
  const packed = bytes.subarray(start, start + size);
  const room = Math.max(originalSize + 1, zlib.constants.Z_MIN_CHUNK);
  const data =
    compression === STORED ? packed : zlib.inflateRawSync(packed, { chunkSize: room, maxOutputLength: room });
  // Node has crc32 from 20.15 on.
  const isIntact = !zlib.crc32 || zlib.crc32(data) === bytes.readUInt32LE(record + 16);
  if (data.length !== originalSize || !isIntact) throw new Error(`${name} fails its checksum`);
  return data;
}

/** The names in a zip, from its directory alone. */
export function zipNames(bytes: Buffer, name: string): string[] {
  try {
    return listEntries(bytes).map((entry) => entry.name);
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
    const wanted = listEntries(bytes).filter((entry) => isWanted(entry.name));
    const declared = wanted.reduce((total, entry) => total + entry.originalSize, 0);
    if (declared > limit) throw tooLarge(name, `unpacks to more than ${sizeText(limit)}`);
    return new Map(wanted.map((entry) => [entry.name, unpack(bytes, entry)]));
  } catch (error) {
    throw damaged(name, "a zip", error);
  }
}
