import { open } from "node:fs/promises";
import { InputError } from "../../base/errors.js";
import { sizeText, tooLarge } from "../limits.js";
import { checkPath, readStream, readUpTo } from "../read-file.js";

const STEP = 2 ** 20;

export function nameOf(path: string): string {
  return path === "-" ? "standard input" : path;
}

export function startsWith(bytes: Uint8Array, signature: string): boolean {
  return [...signature].every((character, at) => bytes[at] === character.charCodeAt(0));
}

export function reasonOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).split("\n")[0].slice(0, 160);
}

/** For a library's failure on a file. Our own errors pass through. */
export function damaged(name: string, kind: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const message = `${name} cannot be read as ${kind}: it is damaged or cut short (${reasonOf(error)}). Save it again.`;
  return new InputError("unreadable-file", message, { cause: error });
}

async function readPath(path: string, limit: number, wayOut?: string): Promise<Buffer> {
  const file = await open(path);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return await readStream(file.createReadStream({ autoClose: false }), path, limit, wayOut);
    if (stats.size > limit) throw tooLarge(path, `is larger than ${sizeText(limit)}`, wayOut);
    return await readUpTo(file, stats.size);
  } finally {
    await file.close();
  }
}

function explainFailure(name: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOENT" || code === "ENOTDIR") {
    return new InputError("file-not-found", `There is no file ${name}. Check the path.`, { cause: error });
  }
  if (code === "EISDIR") return new InputError("unreadable-file", `${name} is a folder. Name a file in it.`);
  const reason = code === "EACCES" ? "permission is denied" : reasonOf(error);
  return new InputError("unreadable-file", `${name} cannot be read: ${reason}.`, { cause: error });
}

/** Unpacks twice, first only to count, so that a small file which unpacks to a huge one costs no memory. */
async function gunzip(packed: Buffer, name: string, limit: number, wayOut?: string): Promise<Buffer> {
  const zlib = await import("node:zlib");
  const chunks = (): AsyncIterable<Buffer> => zlib.createGunzip({ chunkSize: STEP }).end(packed);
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

/** A file's bytes, or for "-" those of standard input, with gzip undone. No string is ever made of them all. */
export async function readBytes(
  path: string,
  limit: number,
  wayOut?: string,
): Promise<{ bytes: Buffer; wasGzip: boolean }> {
  checkPath(path);
  const name = nameOf(path);
  if (path === "-" && process.stdin.isTTY) {
    throw new InputError(
      "unreadable-file",
      'Nothing is piped to standard input. Pipe a file in, or name it instead of "-".',
    );
  }
  const bytes = await (path === "-"
    ? readStream(process.stdin, name, limit, wayOut)
    : readPath(path, limit, wayOut)
  ).catch((error) => {
    throw explainFailure(name, error);
  });
  if (!startsWith(bytes, "\x1f\x8b")) return { bytes, wasGzip: false };
  try {
    return { bytes: await gunzip(bytes, name, limit, wayOut), wasGzip: true };
  } catch (error) {
    throw damaged(name, "gzip", error);
  }
}
