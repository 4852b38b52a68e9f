import { closeSync, openSync, readSync } from "node:fs";

const NEWLINE = 0x0a;
const CHUNK_BYTES = 1 << 20;

/** A file piece by piece. Synchronous, so that it can feed a writer that takes a plain iterable. */
export function* chunksOf(path: string): Generator<Buffer> {
  const file = openSync(path, "r");
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const size = readSync(file, chunk);
      if (size === 0) return;
      yield chunk.subarray(0, size);
    }
  } finally {
    closeSync(file);
  }
}

/** Each line with its line end, which only the last may lack. */
export function* linesOf(path: string): Generator<Buffer> {
  let pieces: Buffer[] = [];
  for (const chunk of chunksOf(path)) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield Buffer.concat([...pieces, chunk.subarray(start, end + 1)]);
      pieces = [];
      start = end + 1;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  if (pieces.length > 0) yield Buffer.concat(pieces);
}

export function isWhole(line: Buffer): boolean {
  return line.at(-1) === NEWLINE;
}
