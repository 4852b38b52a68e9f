import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError } from "../../base/errors.js";
import { integer } from "../../base/wording.js";
import { CHUNK_BYTES, isGzip, isWhole, linesOf, unreadable } from "../read-file.js";

interface LineLimits {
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
    // The pipeline's failures reach the loop that reads its last stream.
    yield* isGzip(first.value)
      ? pipeline(Readable.from(chunks), createGunzip({ chunkSize: CHUNK_BYTES }), () => {})
      : chunks;
  } finally {
    file.destroy();
  }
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
      const lines = [...linesOf([carried, chunk])];
      carried = Buffer.alloc(0);
      for (const line of lines) {
        if (isWhole(line)) visit(checked(line.subarray(0, -1)), number++);
        else carried = checked(line);
      }
    }
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code?.startsWith("Z_")) {
      const message = `${path} is a damaged or unfinished gzip file. Download it again.`;
      throw new InputError("unreadable-file", message, { cause: error });
    }
    throw syscall ? unreadable(path, error) : error;
  }
  if (carried.length > 0) visit(carried, number);
}

// A table can hold a billion numbers, so lines are read from their bytes, without a string for each number.

const [TAB, RETURN, SPACE, MINUS, POINT, ZERO] = [9, 13, 32, 45, 46, 48];
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

function isBlank(byte: number): boolean {
  return byte === SPACE || byte === TAB || byte === RETURN;
}

/** Where the line's content ends, once the blanks before `end` are dropped. */
export function trimmedEnd(line: Buffer, end = line.length): number {
  let at = end;
  while (at > 0 && isBlank(line[at - 1])) at--;
  return at;
}

/** Where the field that ends at `end` starts. */
function fieldStart(line: Buffer, end: number): number {
  let at = end;
  while (at > 0 && !isBlank(line[at - 1])) at--;
  return at;
}

/** The field as a decimal number, or NaN. */
export function numberAt(line: Buffer, start: number, end: number): number {
  const isNegative = line[start] === MINUS;
  let [mantissa, digits, point] = [0, 0, -1];
  let at = isNegative ? start + 1 : start;
  for (; at < end; at++) {
    const digit = line[at] - ZERO;
    if (digit >= 0 && digit <= 9) {
      mantissa = mantissa * 10 + digit;
      digits++;
    } else if (line[at] === POINT && point < 0) point = digits;
    else break;
  }
  if (at === end && digits > 0 && digits <= EXACT_DIGITS) {
    // Both terms are exact, so the quotient is correctly rounded.
    return (isNegative ? -mantissa : mantissa) / POWERS_OF_TEN[point < 0 ? 0 : digits - point];
  }
  const text = line.toString("latin1", start, end);
  return DECIMAL.test(text) ? Number(text) : Number.NaN;
}

/** How many numbers end the line. Its first field is the word, even if that is a number. */
export function countNumbers(line: Buffer): number {
  let count = 0;
  for (let end = trimmedEnd(line); end > 0; count++) {
    const start = fieldStart(line, end);
    if (start === 0 || Number.isNaN(numberAt(line, start, end))) break;
    end = trimmedEnd(line, start);
  }
  return count;
}

/**
 * Fills `vector` and returns the length of the word before it, or what is wrong with the line.
 * It reads from the right, because a few of GloVe's words hold spaces.
 */
export function readVectorLine(line: Buffer, vector: Float32Array): number | { problem: string } {
  const wrongCount = () => ({
    problem: `expected ${vector.length} numbers after the word, found ${countNumbers(line)}`,
  });
  let end = trimmedEnd(line);
  for (let at = vector.length - 1; at >= 0; at--) {
    const start = fieldStart(line, end);
    if (start === 0) return wrongCount();
    vector[at] = numberAt(line, start, end);
    if (!Number.isFinite(vector[at])) {
      const field = line.toString("utf8", start, Math.min(end, start + 30));
      return { problem: `${JSON.stringify(field)} is not a finite number` };
    }
    end = trimmedEnd(line, start);
  }
  const lastPiece = fieldStart(line, end);
  return lastPiece > 0 && !Number.isNaN(numberAt(line, lastPiece, end)) ? wrongCount() : end;
}
