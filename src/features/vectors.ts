import { counted, integer } from "../base/wording.js";
import { breathe, type Embedded, type EmbedOptions } from "./recipe.js";

export interface WordVectors {
  readonly dimensions: number;
  /** Words are in composed Unicode form (NFC). */
  vectorOf(word: string): Float32Array | undefined;
}

/** A run of letters, with any joining marks inside it; or one other visible character. */
const TOKEN = /[\p{L}\p{M}\p{N}_\u200c\u200d]+(?:['.-][\p{L}\p{M}\p{N}_]+)*|\S/gu;
/** The pieces that GloVe and spaCy cut an English word into: "do" "n't", "it" "'s", "well" "-" "made". */
const JOINT = /(n't$|'(?:s|m|d|re|ve|ll)$|['.-])/iu;
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const LONGEST_SEGMENTED_RUN = /.{1,1000}/gsu;
const TEXTS_BETWEEN_PAUSES = 1000;

let segmenter: Intl.Segmenter | undefined;

function piecesOf(token: string): string[] {
  if (!UNSPACED_SCRIPT.test(token)) return token.split(JOINT).filter(Boolean);
  segmenter ??= new Intl.Segmenter("en", { granularity: "word" });
  const words = segmenter;
  // Intl.Segmenter's cost grows with the square of its input.
  const runs = token.match(LONGEST_SEGMENTED_RUN) ?? [];
  return runs.flatMap((run) => Array.from(words.segment(run), ({ segment }) => segment));
}

/** Visits each token, with its vector if it has one. A token that the table lacks is tried in pieces. */
function forEachToken(table: WordVectors, text: string, visit: (token: string, vector?: Float32Array) => void): void {
  const find = (token: string) => table.vectorOf(token) ?? table.vectorOf(token.toLowerCase());
  for (const token of text.normalize("NFC").replaceAll("’", "'").match(TOKEN) ?? []) {
    const vector = find(token);
    if (vector) visit(token, vector);
    else for (const piece of piecesOf(token)) visit(piece, find(piece));
  }
}

/** Writes the mean of a text's vectors into `row`, and counts its words. Punctuation is in the mean, but is no word. */
function writeMean(table: WordVectors, text: string, row: Float32Array): { words: number; known: number } {
  const sum = new Float64Array(row.length);
  const counts = { words: 0, known: 0 };
  let terms = 0;
  forEachToken(table, text, (token, vector) => {
    const isWord = WORD_CHARACTER.test(token);
    if (isWord) counts.words++;
    if (!vector) return;
    if (isWord) counts.known++;
    terms++;
    for (let at = 0; at < sum.length; at++) sum[at] += vector[at];
  });
  if (terms > 0) for (let at = 0; at < sum.length; at++) row[at] = sum[at] / terms;
  return counts;
}

/** Each text as the mean of its tokens' vectors. Tokens without one are left out of the mean. */
export async function meanVectors(
  table: WordVectors,
  texts: readonly string[],
  options: EmbedOptions = {},
): Promise<Embedded> {
  const { dimensions } = table;
  const data = new Float32Array(texts.length * dimensions);
  const warnings: string[][] = [];
  let [words, known, blank] = [0, 0, 0];
  options.signal?.throwIfAborted();
  for (const [index, text] of texts.entries()) {
    const counts = writeMean(table, text, data.subarray(index * dimensions, (index + 1) * dimensions));
    words += counts.words;
    known += counts.known;
    if (counts.known === 0) blank++;
    warnings.push(counts.known === 0 ? ["No word of this text has a word vector."] : []);
    if ((index + 1) % TEXTS_BETWEEN_PAUSES === 0 && index + 1 < texts.length) {
      options.onProgress?.({ done: index + 1, total: texts.length });
      await breathe(options.signal);
    }
  }
  options.onProgress?.({ done: texts.length, total: texts.length });
  const notes = [];
  if (known < words) notes.push(`no vector for ${integer(words - known)} of ${counted(words, "word")}`);
  if (blank > 0) notes.push(`${counted(blank, "text")} with no known word`);
  return { features: { shape: [texts.length, dimensions], data }, warnings, notes };
}
