import { closeSync, openSync, readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { createGunzip } from "node:zlib";
import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { sizeText, tooLarge } from "./limits.js";

const MOST_BYTES_A_READ = 2 ** 30;
export const CHUNK_BYTES = 2 ** 20;
const NEWLINE = 10;

/** JavaScript callers are not held to the types. */
export function checkPath(path: unknown, expected = "a file's path"): void {
  if (typeof path === "string" && path !== "" && !path.includes("\0")) return;
  throw new InputError("bad-value", `Expected ${expected}, but got ${shown(path)}.`);
}

export function nameOf(path: string): string {
  return path === "-" ? "standard input" : path;
}

export function startsWith(bytes: Uint8Array, signature: string): boolean {
  return [...signature].every((character, at) => bytes[at] === character.charCodeAt(0));
}

export function isGzip(bytes: Uint8Array): boolean {
  return startsWith(bytes, "\x1f\x8b");
}

export function reasonOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).split("\n")[0].slice(0, 160);
}

/** For a library's failure on a file's content. Our own errors pass through. */
export function damaged(name: string, kind: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const message = `${name} cannot be read as ${kind}: it is damaged or cut short (${reasonOf(error)}). Save it again.`;
  return new InputError("unreadable-file", message, { cause: error });
}

/** For the system's failure to read a file. Our own errors pass through. */
export function unreadable(name: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOENT" || code === "ENOTDIR") {
    return new InputError("file-not-found", `There is no file ${name}. Check the path.`, { cause: error });
  }
  if (code === "EISDIR") return new InputError("unreadable-file", `${name} is a folder. Name a file in it.`);
  const reason = code === "EACCES" ? "permission is denied" : reasonOf(error);
  return new InputError("unreadable-file", `${name} cannot be read: ${reason}.`, { cause: error });
}

/** A file or a pipe, as it is saved, in one buffer. */
export async function readWholeFile(path: string, limit: number, wayOut = "Check the path."): Promise<Buffer> {
  checkPath(path);
  const refusal = () => tooLarge(path, `is larger than ${sizeText(limit)}`, wayOut);
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    const stats = await file.stat();
    if (!stats.isFile()) return await readStream(file.createReadStream({ autoClose: false }), limit, refusal);
    if (stats.size > limit) throw refusal();
    return await readUpTo(file, stats.size);
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    await file?.close();
  }
}

/** A file's bytes, or for "-" those of standard input, with gzip undone. */
export async function readInput(
  path: string,
  limit: number,
  wayOut = "Use a sample of the rows.",
): Promise<{ bytes: Buffer; wasGzip: boolean }> {
  const bytes = await (path === "-" ? readStandardInput(limit, wayOut) : readWholeFile(path, limit, wayOut));
  if (!isGzip(bytes)) return { bytes, wasGzip: false };
  const refusal = () => tooLarge(nameOf(path), `unpacks to more than ${sizeText(limit)}`, wayOut);
  try {
    return {
      bytes: await readStream(createGunzip({ chunkSize: CHUNK_BYTES }).end(bytes), limit, refusal),
      wasGzip: true,
    };
  } catch (error) {
    throw damaged(nameOf(path), "gzip", error);
  }
}

async function readStandardInput(limit: number, wayOut: string): Promise<Buffer> {
  if (process.stdin.isTTY) {
    const message = 'Nothing is piped to standard input. Pipe a file in, or name it instead of "-".';
    throw new InputError("unreadable-file", message);
  }
  const refusal = () => tooLarge(nameOf("-"), `is larger than ${sizeText(limit)}`, wayOut);
  return readStream(process.stdin, limit, refusal).catch((error) => {
    throw unreadable(nameOf("-"), error);
  });
}

/** A stream in one buffer. It throws the refusal as soon as more than `limit` bytes have come. */
export async function readStream(stream: AsyncIterable<Uint8Array | string>, limit: number, refusal: () => Error) {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const piece of stream) {
    const chunk = typeof piece === "string" ? Buffer.from(piece) : piece;
    size += chunk.length;
    if (size > limit) throw refusal();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** Node's `readFile` stops at 2 GiB. */
async function readUpTo(file: FileHandle, size: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(size);
  for (let at = 0; at < bytes.length; ) {
    const { bytesRead } = await file.read(bytes, at, Math.min(bytes.length - at, MOST_BYTES_A_READ), at);
    if (bytesRead === 0) return bytes.subarray(0, at);
    at += bytesRead;
  }
  return bytes;
}

/** A file piece by piece. Synchronous, so that it can feed a writer that takes a plain iterable. */
export function* chunksOf(path: string, chunkBytes = CHUNK_BYTES): Generator<Buffer> {
  const file = openSync(path, "r");
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(chunkBytes);
      const size = readSync(file, chunk);
      if (size === 0) return;
      yield chunk.subarray(0, size);
    }
  } finally {
    closeSync(file);
  }
}

/** Each line with its line end, which only the last may lack. Unlike `readline`, it keeps the bytes as they are. */
export function* linesOf(chunks: Iterable<Buffer>): Generator<Buffer> {
  let pieces: Buffer[] = [];
  for (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const rest = chunk.subarray(start, end + 1);
      yield pieces.length > 0 ? Buffer.concat([...pieces, rest]) : rest;
      pieces = [];
      start = end + 1;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  if (pieces.length > 0) yield Buffer.concat(pieces);
}

export function fileLines(path: string): Generator<Buffer> {
  return linesOf(chunksOf(path));
}

export function isWhole(line: Buffer): boolean {
  return line.at(-1) === NEWLINE;
}
