import zlib from "node:zlib";

// Zip libraries neither align entries nor hand them back without a copy, and arrays are used where they lie.

export interface Header {
  readonly signature: number;
  readonly size: number;
}

export const LOCAL: Header = { signature: 0x04034b50, size: 30 };
export const CENTRAL: Header = { signature: 0x02014b50, size: 46 };
export const END: Header = { signature: 0x06054b50, size: 22 };
export const [STORED, DEFLATED] = [0, 8];

const CRC_BLOCK_BYTES = 1 << 28;

export function crcOf(chunks: readonly Uint8Array[]): number {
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
