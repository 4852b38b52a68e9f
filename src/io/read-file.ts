import { type FileHandle, open } from "node:fs/promises";
import { shown } from "../api/fit-checks.js";
import { InputError } from "../errors.js";

const MOST_BYTES_A_READ = 1 << 30;

/** The file in one buffer of its own. */
export async function readWholeFile(path: string, mostBytes: number): Promise<Uint8Array> {
  if (typeof path !== "string") throw new InputError("bad-value", `Expected a file's path, but got ${shown(path)}.`);
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    const stats = await file.stat();
    if (stats.isFIFO()) return await file.readFile();
    if (!stats.isFile()) throw new InputError("unreadable-file", `${path} is a folder or a device. Name a file.`);
    if (stats.size > mostBytes) {
      throw new InputError(
        "too-large",
        `${path} has ${stats.size} bytes, and the limit is ${mostBytes}. Check the path.`,
      );
    }
    return await readUpTo(file, stats.size);
  } catch (error) {
    throw explained(path, error);
  } finally {
    await file?.close();
  }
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
