import { InputError } from "../base/errors.js";
import { requireMemory } from "../base/memory.js";
import { option } from "../base/options.js";
import { integer } from "../base/wording.js";
import { grown } from "../linalg/build-matrix.js";
import type { SparseMatrix } from "../linalg/matrix.js";
import { inverseDocumentFrequency } from "./refit.js";
import { TermTable } from "./term-table.js";
import { byCodePoint, forEachTerm, needsUnicodeTokenizer, type TermSettings } from "./tokens.js";

export interface WordSettings extends TermSettings {
  readonly kind: "counts" | "tfidf";
  /** A number of rows, or below 1 a share of them. */
  readonly minDf: number;
  readonly maxFeatures: number | null;
  readonly binary: boolean;
}

export interface WordRecipe extends WordSettings {
  /** One term a column, in code point order. */
  readonly vocabulary: readonly string[];
  /** For "tfidf", each term's ln((1 + n) / (1 + df)) + 1. */
  readonly idf?: readonly number[];
}

/** Each row's terms as numbers, repeats included. A negative number is a term to leave out. */
interface Occurrences {
  readonly terms: Int32Array;
  readonly starts: Int32Array;
}

// One Map holds no more.
const MOST_TERMS = 2 ** 24;
const CHARACTERS_BETWEEN_CHECKS = 2 ** 19;
const NEEDS_UNICODE_SHARE = 0.05;

const columnsByRecipe = new WeakMap<WordRecipe, Map<string, number>>();

export function fitWords(
  settings: WordSettings,
  texts: readonly string[],
): { recipe: WordRecipe; features: SparseMatrix } {
  const table = new TermTable();
  const { terms } = table;
  let charactersAtCheck = CHARACTERS_BETWEEN_CHECKS;
  const occurrences = findOccurrences(texts, settings, (text, start, end) => {
    const number = withinLimit(table.numberOf(text, start, end));
    if (table.characters > charactersAtCheck) {
      charactersAtCheck = table.characters + CHARACTERS_BETWEEN_CHECKS;
      requireRoom(0);
    }
    return number;
  });
  const { rowsWith, totals } = countTerms(occurrences, terms.length);
  const kept = chooseTerms(settings, texts.length, terms, rowsWith, settings.binary ? rowsWith : totals);
  // For the vocabulary's JSON, which is hashed and saved.
  requireRoom(kept.reduce((bytes, term) => bytes + terms[term].length, 0));

  const columns = new Int32Array(terms.length).fill(-1);
  kept.forEach((term, column) => {
    columns[term] = column;
  });
  for (let at = 0; at < occurrences.terms.length; at++) occurrences.terms[at] = columns[occurrences.terms[at]];

  const { kind, tokenizer, ngrams, minDf, maxFeatures, binary } = settings;
  const recipe: WordRecipe = {
    ...{ kind, tokenizer, ngrams, minDf, maxFeatures, binary },
    vocabulary: kept.map((term) => terms[term]),
    ...(kind === "tfidf" && { idf: kept.map((term) => inverseDocumentFrequency(texts.length, rowsWith[term])) }),
  };
  return { recipe, features: toMatrix(recipe, occurrences) };
}

export function applyWords(recipe: WordRecipe, texts: readonly string[]): SparseMatrix {
  const columns = columnsByRecipe.get(recipe) ?? indexVocabulary(recipe);
  return toMatrix(
    recipe,
    findOccurrences(texts, recipe, (text, start, end) => columns.get(text.slice(start, end)) ?? -1),
  );
}

/** What a person should know about how the training texts were split. */
export function tokenizerWarnings(settings: WordSettings, texts: readonly string[]): string[] {
  if (settings.tokenizer === "unicode") return [];
  const affected = texts.reduce((count, text) => count + Number(needsUnicodeTokenizer(text)), 0);
  if (affected < texts.length * NEEDS_UNICODE_SHARE) return [];
  return [
    `${affected} of ${texts.length} texts are in a script, such as Chinese, Thai or Hindi, that scikit-learn's ` +
      `word pattern cannot split into words. Use ${option("tokenizer", "unicode")}.`,
  ];
}

function indexVocabulary(recipe: WordRecipe): Map<string, number> {
  const columns = new Map<string, number>();
  for (let column = 0; column < recipe.vocabulary.length; column++) columns.set(recipe.vocabulary[column], column);
  columnsByRecipe.set(recipe, columns);
  return columns;
}

function requireRoom(bytesToCome: number): void {
  requireMemory("The vocabulary", bytesToCome, `Use a smaller ${option("ngrams")}, or fewer rows.`);
}

function withinLimit(number: number): number {
  if (number === MOST_TERMS) {
    throw new InputError(
      "too-large",
      `The texts have over ${integer(MOST_TERMS)} distinct terms. Use a smaller ${option("ngrams")}, or fewer rows.`,
    );
  }
  return number;
}

function findOccurrences(
  texts: readonly string[],
  settings: TermSettings,
  numberOf: (text: string, start: number, end: number) => number,
): Occurrences {
  let terms = new Int32Array(1024);
  let size = 0;
  const starts = new Int32Array(texts.length + 1);
  const add = (text: string, start: number, end: number): void => {
    if (size === terms.length) terms = grown(terms, (length) => new Int32Array(length));
    terms[size++] = numberOf(text, start, end);
  };
  for (let row = 0; row < texts.length; row++) {
    forEachTerm(texts[row], settings, add);
    starts[row + 1] = size;
  }
  return { terms: terms.subarray(0, size), starts };
}

function countTerms({ terms, starts }: Occurrences, distinct: number): { rowsWith: Int32Array; totals: Int32Array } {
  const rowsWith = new Int32Array(distinct);
  const totals = new Int32Array(distinct);
  const lastRow = new Int32Array(distinct).fill(-1);
  for (let row = 0; row + 1 < starts.length; row++) {
    for (let at = starts[row]; at < starts[row + 1]; at++) {
      const term = terms[at];
      totals[term]++;
      if (lastRow[term] !== row) rowsWith[term]++;
      lastRow[term] = row;
    }
  }
  return { rowsWith, totals };
}

/** The terms to keep, in column order. Under a cap the commonest stay, and ties go to the earlier in sort order. */
function chooseTerms(
  { minDf, maxFeatures }: WordSettings,
  rows: number,
  terms: readonly string[],
  rowsWith: Int32Array,
  frequencies: Int32Array,
): number[] {
  const fewestRows = minDf < 1 ? minDf * rows : minDf;
  const alphabetically = (left: number, right: number) => byCodePoint(terms[left], terms[right]);
  const kept = [...terms.keys()].filter((term) => rowsWith[term] >= fewestRows);
  if (maxFeatures !== null && kept.length > maxFeatures) {
    kept.sort((left, right) => frequencies[right] - frequencies[left] || alphabetically(left, right));
    kept.length = maxFeatures;
  }
  return kept.sort(alphabetically);
}

/** Uses up `occurrences`: the columns are sorted and merged in place. */
function toMatrix(recipe: WordRecipe, { terms, starts }: Occurrences): SparseMatrix {
  const rows = starts.length - 1;
  const counts = new Float32Array(terms.length);
  const indptr = new Int32Array(rows + 1);
  let size = 0;
  for (let row = 0; row < rows; row++) {
    terms.subarray(starts[row], starts[row + 1]).sort();
    for (let at = starts[row]; at < starts[row + 1]; at++) {
      if (terms[at] < 0) continue;
      if (size === indptr[row] || terms[size - 1] !== terms[at]) terms[size++] = terms[at];
      counts[size - 1] = recipe.binary ? 1 : counts[size - 1] + 1;
    }
    indptr[row + 1] = size;
  }
  const indices = terms.slice(0, size);
  const data = recipe.idf ? weighByIdf(counts, indices, indptr, recipe.idf) : counts.slice(0, size);
  return { shape: [rows, recipe.vocabulary.length], data, indices, indptr };
}

function weighByIdf(counts: Float32Array, indices: Int32Array, indptr: Int32Array, idf: readonly number[]) {
  const data = new Float64Array(indices.length);
  for (let row = 0; row + 1 < indptr.length; row++) {
    let squares = 0;
    for (let at = indptr[row]; at < indptr[row + 1]; at++) {
      data[at] = counts[at] * idf[indices[at]];
      squares += data[at] * data[at];
    }
    const length = Math.sqrt(squares);
    for (let at = indptr[row]; at < indptr[row + 1]; at++) data[at] /= length;
  }
  return data;
}
