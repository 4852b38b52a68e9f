import { CENTRAL, crcOf, END, LOCAL, STORED } from "./zip-format.js";

export interface ZipEntry {
  readonly name: string;
  readonly chunks: readonly Uint8Array[];
}

const ALIGNMENT = 64;
const PADDING_FIELD = 0xd935;
const FIRST_OF_1980 = 0x21;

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
