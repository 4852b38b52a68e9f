import zlib from "node:zlib";

// Zip libraries neither align entries nor hand them back without a copy, and a model's arrays are used where they lie.

export interface ZipEntry {
  readonly name: string;
  readonly chunks: readonly Uint8Array[];
}

/** What is wrong with a model file, as a phrase that follows its name. */
export class Damage extends Error {}

const LOCAL = { signature: 0x04034b50, size: 30 };
const CENTRAL = { signature: 0x02014b50, size: 46 };
const END = { signature: 0x06054b50, size: 22 };
const [STORED, DEFLATED] = [0, 8];
const ALIGNMENT = 64;
const PADDING_FIELD = 0xd935;
const FIRST_OF_1980 = 0x21;
const CRC_BLOCK_BYTES = 1 << 28;

/** A plain zip ends at 4 GiB. */
export const MOST_ZIP_BYTES = 2 ** 32 - 2;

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

/** Each entry's reader, by name. A stored entry comes back as a view of `bytes`. */
export function openZip(bytes: Uint8Array): Map<string, () => Uint8Array> {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (!hasHeader(file, 0, LOCAL)) throw new Damage("it is not a zip file");
  let end = file.length - END.size;
  while (end > 0 && end > file.length - 2 ** 16 - END.size && !hasHeader(file, end, END)) end--;
  if (!hasHeader(file, end, END)) throw new Damage("its end is missing");

  const entries = new Map<string, () => Uint8Array>();
  let [at, unpacked] = [file.readUInt32LE(end + 16), 0];
  for (let left = file.readUInt16LE(end + 10); left > 0; left--) {
    if (!hasHeader(file, at, CENTRAL)) throw new Damage("its list of entries is broken");
    const [header, nameEnd] = [at, at + CENTRAL.size + file.readUInt16LE(at + 28)];
    const name = file.toString("utf8", at + CENTRAL.size, nameEnd);
    if (entries.has(name)) throw new Damage("two of its entries have one name");
    entries.set(name, () => readEntry(file, header, name));
    unpacked += file.readUInt32LE(at + 24);
    at = nameEnd + file.readUInt16LE(at + 30) + file.readUInt16LE(at + 32);
  }
  if (unpacked > MOST_ZIP_BYTES) throw new Damage("it would unpack to over 4 GB");
  return entries;
}

function hasHeader(file: Buffer, at: number, header: { signature: number; size: number }): boolean {
  return at >= 0 && at + header.size <= file.length && file.readUInt32LE(at) === header.signature;
}

function readEntry(file: Buffer, central: number, name: string): Uint8Array {
  const method = file.readUInt16LE(central + 10);
  const [crc, packedSize, size, local] = [16, 20, 24, 42].map((field) => file.readUInt32LE(central + field));
  if (!hasHeader(file, local, LOCAL)) throw new Damage(`${name} is not where it should be`);
  if (method !== STORED && method !== DEFLATED) throw new Damage(`${name} is packed by an unknown method`);
  const start = local + LOCAL.size + file.readUInt16LE(local + 26) + file.readUInt16LE(local + 28);
  const packed = file.subarray(start, start + packedSize);
  const content = method === STORED ? packed : inflate(packed, size, name);
  if (content.length !== size || crcOf([content]) !== crc) throw new Damage(`${name} fails its checksum`);
  return new Uint8Array(content.buffer, content.byteOffset, size);
}

function inflate(packed: Uint8Array, size: number, name: string): Uint8Array {
  try {
    return zlib.inflateRawSync(packed, { maxOutputLength: Math.max(size, 1) });
  } catch (error) {
    throw new Damage(`${name} cannot be unpacked`, { cause: error });
  }
}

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
