import { type FileHandle, open } from "node:fs/promises";
import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { sizeText, tooLarge } from "./limits.js";

const MOST_BYTES_A_READ = 1 << 30;
const WRONG_FILE = "Check the path.";

/** JavaScript callers are not held to the types. */
export function checkPath(path: unknown, expected = "a file's path"): void {
  if (typeof path === "string" && path !== "" && !path.includes("\0")) return;
  throw new InputError("bad-value", `Expected ${expected}, but got ${shown(path)}.`);
}

/** The file in one buffer of its own. */
export async function readWholeFile(path: string, mostBytes: number): Promise<Uint8Array> {
  checkPath(path);
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    const stats = await file.stat();
    if (stats.isFIFO())
      return await readStream(file.createReadStream({ autoClose: false }), path, mostBytes, WRONG_FILE);
    if (!stats.isFile()) throw new InputError("unreadable-file", `${path} is a folder or a device. Name a file.`);
    if (stats.size > mostBytes) throw tooLarge(path, `is larger than ${sizeText(mostBytes)}`, WRONG_FILE);
    return await readUpTo(file, stats.size);
  } catch (error) {
    throw explained(path, error);
  } finally {
    await file?.close();
  }
}

export async function readStream(
  stream: AsyncIterable<Buffer | string>,
  name: string,
  limit: number,
  wayOut?: string,
): Promise<Buffer> {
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
export async function readUpTo(file: FileHandle, size: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(size);
  for (let at = 0; at < bytes.length; ) {
    const { bytesRead } = await file.read(bytes, at, Math.min(bytes.length - at, MOST_BYTES_A_READ), at);
    if (bytesRead === 0) return bytes.subarray(0, at);
    at += bytesRead;
  }
  return bytes;
}

function explained(path: string, error: unknown): unknown {
  const { code } = error as NodeJS.ErrnoException;
  if (error instanceof InputError || code === undefined) return error;
  if (code === "ENOENT" || code === "ENOTDIR") {
    return new InputError("file-not-found", `${path} does not exist. Check the path.`, { cause: error });
  }
  return new InputError("unreadable-file", `Cannot read ${path} (${code}). Check the path and its permissions.`, {
    cause: error,
  });
}
