import { type FileHandle, open } from "node:fs/promises";
import { createGunzip } from "node:zlib";
import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { sizeText, tooLarge } from "./limits.js";

const MOST_BYTES_A_READ = 2 ** 30;
const UNPACKED_CHUNK_BYTES = 2 ** 20;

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
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    const stats = await file.stat();
    if (!stats.isFile()) return await readStream(file.createReadStream({ autoClose: false }), path, limit, wayOut);
    if (stats.size > limit) throw tooLarge(path, `is larger than ${sizeText(limit)}`, wayOut);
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
  try {
    return { bytes: await gunzip(bytes, nameOf(path), limit, wayOut), wasGzip: true };
  } catch (error) {
    throw damaged(nameOf(path), "gzip", error);
  }
}

async function readStandardInput(limit: number, wayOut: string): Promise<Buffer> {
  if (process.stdin.isTTY) {
    const message = 'Nothing is piped to standard input. Pipe a file in, or name it instead of "-".';
    throw new InputError("unreadable-file", message);
  }
  return readStream(process.stdin, nameOf("-"), limit, wayOut).catch((error) => {
    throw unreadable(nameOf("-"), error);
  });
}

async function readStream(stream: AsyncIterable<Buffer | string>, name: string, limit: number, wayOut: string) {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const piece of stream) {
    const chunk = typeof piece === "string" ? Buffer.from(piece) : piece;
    size += chunk.length;
    if (size > limit) throw tooLarge(name, `is larger than ${sizeText(limit)}`, wayOut);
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

/** Unpacks twice, first only to count, so that a small file which unpacks to a huge one costs no memory. */
async function gunzip(packed: Buffer, name: string, limit: number, wayOut: string): Promise<Buffer> {
  const chunks = (): AsyncIterable<Buffer> => createGunzip({ chunkSize: UNPACKED_CHUNK_BYTES }).end(packed);
  let size = 0;
  for await (const chunk of chunks()) {
    size += chunk.length;
    if (size > limit) throw tooLarge(name, `unpacks to more than ${sizeText(limit)}`, wayOut);
  }
  const bytes = Buffer.allocUnsafeSlow(size);
  let at = 0;
  for await (const chunk of chunks()) at += chunk.copy(bytes, at);
  return bytes;
}
