import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { InputError } from "../../base/errors.js";
import { counted, integer } from "../../base/wording.js";
import type { WordVectors } from "../../features/vectors.js";
import { countNumbers, forEachLine, readVectorLine, trimmedEnd } from "./vector-lines.js";

/** The largest well-known table, word2vec's Google News, has 3,000,000 words of 300 numbers. */
export const VECTOR_LIMITS = {
  words: 5_000_000,
  dimensions: 10_000,
  numbers: 1_000_000_000,
  wordBytes: 2048,
  lineBytes: 1 << 20,
  unpackedBytes: 2 ** 34,
};

type Limits = typeof VECTOR_LIMITS;

const PAGE_NUMBERS = 1 << 18;
const BYTE_ORDER_MARK = Buffer.from("\ufeff");
const KEEP_FEWER = "Keep only the commonest words, which come first.";

/** Grows by pages, so that nothing is copied and no size need be known beforehand. */
class VectorTable implements WordVectors {
  readonly dimensions: number;
  readonly #rows = new Map<string, number>();
  readonly #pages: Float32Array[] = [];
  readonly #rowsAPage: number;

  constructor(dimensions: number) {
    this.dimensions = dimensions;
    this.#rowsAPage = Math.ceil(PAGE_NUMBERS / dimensions);
  }

  get size(): number {
    return this.#rows.size;
  }

  /** False if the word is there already. */
  add(word: string, vector: Float32Array): boolean {
    if (this.#rows.has(word)) return false;
    const row = this.size;
    if (row % this.#rowsAPage === 0) this.#pages.push(new Float32Array(this.#rowsAPage * this.dimensions));
    this.#rows.set(word, row);
    this.#vectorAt(row).set(vector);
    return true;
  }

  vectorOf(word: string): Float32Array | undefined {
    const row = this.#rows.get(word);
    return row === undefined ? undefined : this.#vectorAt(row);
  }

  /** Of the words and numbers, so that packing, line ends and the header make no difference. */
  fingerprint(): string {
    const hash = createHash("sha256").update(`${this.size} ${this.dimensions}\n`);
    for (const word of this.#rows.keys()) hash.update(`${word}\n`);
    let left = this.size * this.dimensions;
    for (const page of this.#pages) {
      hash.update(page.subarray(0, left));
      left -= page.length;
    }
    return `sha256:${hash.digest("hex")}`;
  }

  #vectorAt(row: number): Float32Array {
    const start = (row % this.#rowsAPage) * this.dimensions;
    return this.#pages[Math.floor(row / this.#rowsAPage)].subarray(start, start + this.dimensions);
  }
}

function badLine(path: string, number: number, line: Buffer, problem: string): InputError {
  const failure = (message: string) => new InputError("unreadable-file", message);
  if (number === 1 && line.toString("latin1", 0, 4) === "PK\x03\x04") {
    return failure(`${path} is a zip archive. Unpack it, and name one text file of word vectors.`);
  }
  if (line.includes(0) || !isUtf8(line)) {
    return failure(
      `${path}, line ${number} is not UTF-8 text. For a binary model, use its text form: fastText's .vec file, ` +
        "or gensim's save_word2vec_format(path, binary=False).",
    );
  }
  return failure(`${path}, line ${number}: ${problem}. Each line must be a word and its numbers, separated by spaces.`);
}

function checkSize(path: string, words: number, dimensions: number, limits: Limits): void {
  const over = (limit: string, advice: string) => new InputError("too-large", `${path} has over ${limit}. ${advice}`);
  if (dimensions > limits.dimensions) throw over(counted(limits.dimensions, "dimension"), "Use shorter vectors.");
  if (words > limits.words) throw over(counted(limits.words, "word"), KEEP_FEWER);
  if (words * dimensions > limits.numbers) throw over(counted(limits.numbers, "number"), KEEP_FEWER);
}

/** word2vec and fastText open with "words dimensions". GloVe starts at its first word. */
function shapeOf(firstLine: Buffer): { declaredWords?: number; dimensions: number } {
  const header = /^\s*(\d+)[ \t]+(\d+)\s*$/.exec(firstLine.toString("latin1"));
  return header
    ? { declaredWords: Number(header[1]), dimensions: Number(header[2]) }
    : { dimensions: countNumbers(firstLine) };
}

export interface VectorFile {
  table: WordVectors;
  fingerprint: string;
  notes: string[];
}

export async function readVectors(path: string, limits = VECTOR_LIMITS): Promise<VectorFile> {
  let table: VectorTable | undefined;
  let declaredWords: number | undefined;
  let vector = new Float32Array(0);
  let [words, repeated, unusable] = [0, 0, 0];

  await forEachLine(path, limits, (bytes, number) => {
    const line = number === 1 && BYTE_ORDER_MARK.equals(bytes.subarray(0, 3)) ? bytes.subarray(3) : bytes;
    if (trimmedEnd(line) === 0) return;
    if (!table) {
      const shape = shapeOf(line);
      if (shape.dimensions === 0) throw badLine(path, number, line, "found no vector");
      checkSize(path, shape.declaredWords ?? 0, shape.dimensions, limits);
      table = new VectorTable(shape.dimensions);
      vector = new Float32Array(shape.dimensions);
      declaredWords = shape.declaredWords;
      if (declaredWords !== undefined) return;
    }
    checkSize(path, ++words, table.dimensions, limits);
    const length = readVectorLine(line, vector);
    if (typeof length !== "number") throw badLine(path, number, line, length.problem);
    // word2vec's own tool cuts long words in the middle of a character. No text can match those.
    if (length === 0 || length > limits.wordBytes || !isUtf8(line.subarray(0, length))) unusable++;
    else if (!table.add(line.toString("utf8", 0, length).normalize("NFC"), vector)) repeated++;
  });

  if (declaredWords !== undefined && declaredWords !== words) {
    throw new InputError(
      "unreadable-file",
      `${path} announces ${counted(declaredWords, "word")} but holds ${integer(words)}. ` +
        "Download it again or, if you shortened it, delete its first line.",
    );
  }
  if (!table || table.size === 0) {
    throw new InputError(
      "unreadable-file",
      `${path} holds no word vectors. Give a GloVe, word2vec or fastText text file.`,
    );
  }
  const notes = [];
  if (repeated > 0) notes.push(`skipped ${counted(repeated, "repeated word")} among the vectors`);
  if (unusable > 0) notes.push(`skipped ${counted(unusable, "vector")} whose word is blank, too long or not UTF-8`);
  return { table, fingerprint: table.fingerprint(), notes };
}
