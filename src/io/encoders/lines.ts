import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError } from "../../base/errors.js";
import { integer } from "../../base/wording.js";

const CHUNK_BYTES = 1 << 20;
const NEWLINE = 10;

export interface LineLimits {
  readonly lineBytes: number;
  readonly unpackedBytes: number;
}

/** Gzip is known by its first bytes. They are looked at in passing, so that a pipe can be read too. */
async function* unpackedChunks(path: string): AsyncGenerator<Buffer> {
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  try {
    const rest: AsyncIterableIterator<Buffer> = file[Symbol.asyncIterator]();
    const first = await rest.next();
    if (first.done) return;
    const chunks = (async function* () {
      yield first.value;
      yield* rest;
    })();
    const isGzip = first.value[0] === 0x1f && first.value[1] === 0x8b;
    // The pipeline's failures reach the loop that reads its last stream.
    yield* isGzip ? pipeline(Readable.from(chunks), createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : chunks;
  } finally {
    file.destroy();
  }
}

function explained(error: unknown, path: string): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  const failure = (message: string) => new InputError("unreadable-file", message, { cause: error });
  if (code === "ENOENT" || code === "ENOTDIR") {
    return new InputError("file-not-found", `There is no file ${path}. Check the path.`, { cause: error });
  }
  if (code === "EISDIR") return failure(`${path} is a folder. Name the file of word vectors in it.`);
  if (code?.startsWith("Z_")) return failure(`${path} is a damaged or unfinished gzip file. Download it again.`);
  return syscall ? failure(`${path} cannot be read (${code}). Check its permissions.`) : error;
}

/** Streams a plain or gzipped file. Lines are counted from 1. */
export async function forEachLine(
  path: string,
  limits: LineLimits,
  visit: (line: Buffer, number: number) => void,
): Promise<void> {
  let carried: Buffer = Buffer.alloc(0);
  let [number, size] = [1, 0];
  const checked = (line: Buffer) => {
    if (line.length <= limits.lineBytes) return line;
    const limit = `${integer(limits.lineBytes)} bytes`;
    throw new InputError(
      "too-large",
      `${path}, line ${number} is over ${limit}. Give a text file with one word a line.`,
    );
  };
  try {
    for await (const chunk of unpackedChunks(path)) {
      size += chunk.length;
      if (size > limits.unpackedBytes) {
        const limit = `${integer(limits.unpackedBytes)} bytes`;
        throw new InputError("too-large", `${path} unpacks to over ${limit}. Keep only its commonest words.`);
      }
      const bytes = Buffer.concat([carried, chunk]);
      let start = 0;
      for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
        if (end > start) visit(checked(bytes.subarray(start, end)), number);
        number++;
        start = end + 1;
      }
      carried = checked(bytes.subarray(start));
    }
  } catch (error) {
    throw explained(error, path);
  }
  if (carried.length > 0) visit(carried, number);
}
