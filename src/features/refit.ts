// What a second `fit` would make of the features once some rows are gone. It changes a few statistics of the columns,
// so nothing is parsed or tokenised again: each column is rescaled, and each TF-IDF row is brought back to length 1.

import { inLayoutOf, SparseBuilder } from "../linalg/build-matrix.js";
import { forEachInRow, type Matrix, type SparseMatrix } from "../linalg/matrix.js";

export interface Scaling {
  readonly mean: number;
  readonly scale: number;
}

export interface FittedNumbers extends Scaling {
  readonly column: number;
  /** The column that is 1 where this one is missing. */
  readonly flag?: number;
  /** As they were read, and NaN where missing. */
  readonly values: Float64Array;
}

export interface FittedWords {
  readonly kind: "counts" | "tfidf";
  readonly minDf: number;
  readonly maxFeatures: number | null;
  /** The terms are the last columns, from this one on, in code point order. */
  readonly first: number;
  readonly features: SparseMatrix;
  /** For each of those values, how often the term occurs. Only `maxFeatures` needs it. */
  readonly counts?: Float32Array;
  /** By term: the rows that have it, its occurrences, and what its counts were multiplied by. */
  readonly rowsWith: Int32Array;
  readonly totals: Int32Array;
  readonly factors: Float64Array;
}

/** The statistics that `fit` took from the rows. It is plain data, so threads can share it. */
export interface FittedStatistics {
  readonly shape: Matrix["shape"];
  readonly numbers: readonly FittedNumbers[];
  readonly words?: FittedWords;
}

/** Cases in the model's columns, with the values that each of its `numbers` columns was read as. */
export interface RawCases {
  readonly features: Matrix;
  readonly numbers: readonly Float64Array[];
}

/** From the model's features to the refitted ones. */
export interface Refit {
  /** What each column is multiplied by. It is 0 for one that is gone or has become constant. */
  readonly factors: Float64Array;
  /** `shift` is then added to the column wherever it is not missing. */
  readonly numbers: readonly (Scaling & Pick<FittedNumbers, "column" | "flag"> & { readonly shift: number })[];
  readonly normalises: boolean;
}

export const inverseDocumentFrequency = (rows: number, rowsWith: number): number =>
  Math.log((1 + rows) / (1 + rowsWith)) + 1;

/** The mean and standard deviation of the values that are not NaN. */
export function meanAndSpread(values: Float64Array): { mean: number; spread: number; count: number } {
  // Summed from the first value, so that a constant column has exactly no spread.
  const first = values.find((value) => !Number.isNaN(value)) ?? 0;
  let [count, sum, squares] = [0, 0, 0];
  for (let row = 0; row < values.length; row++) {
    if (Number.isNaN(values[row])) continue;
    sum += values[row] - first;
    count++;
  }
  const mean = first + sum / (count || 1);
  for (let row = 0; row < values.length; row++) if (!Number.isNaN(values[row])) squares += (values[row] - mean) ** 2;
  return { mean, spread: Math.sqrt(squares / (count || 1)), count };
}

export function missingIn(values: Float64Array, rows: readonly number[]): Float64Array {
  const copy = values.slice();
  for (const row of rows) copy[row] = Number.NaN;
  return copy;
}

export function refitWithout({ shape, numbers, words }: FittedStatistics, removed: readonly number[]): Refit {
  const factors = new Float64Array(shape[1]).fill(1);
  if (words) refitWords(words, removed, factors.subarray(words.first));
  const refitted = numbers.map(({ column, flag, values, ...old }) => {
    const { mean, spread } = meanAndSpread(missingIn(values, removed));
    // A constant column's coefficient is 0, so it may as well be gone.
    const scale = spread || Number.POSITIVE_INFINITY;
    factors[column] = old.scale / scale;
    return { column, flag, mean, scale, shift: (old.mean - mean) / scale };
  });
  return { factors, numbers: refitted, normalises: words?.kind === "tfidf" };
}

function refitWords(words: FittedWords, removed: readonly number[], factors: Float64Array): void {
  const { kind, minDf, maxFeatures, first, features, counts } = words;
  const [rowsWith, totals] = [words.rowsWith.slice(), words.totals.slice()];
  for (const row of removed) {
    for (let at = features.indptr[row]; at < features.indptr[row + 1]; at++) {
      const term = features.indices[at] - first;
      if (term < 0) continue;
      rowsWith[term]--;
      totals[term] -= counts?.[at] ?? 0;
    }
  }
  const rows = features.shape[0] - removed.length;
  const fewestRows = minDf < 1 ? minDf * rows : minDf;
  // Most terms are rare, and share a few frequencies.
  const idfs = new Float64Array(rows + 1).fill(kind === "tfidf" ? 0 : 1);
  for (let term = 0; term < factors.length; term++) {
    const having = rowsWith[term];
    idfs[having] ||= inverseDocumentFrequency(rows, having);
    factors[term] = having < fewestRows ? 0 : idfs[having] / words.factors[term];
  }
  if (counts && maxFeatures !== null) keepCommonest(factors, totals, maxFeatures);
}

/** Sets the other terms' factors to 0. Ties go to the earlier term. */
function keepCommonest(factors: Float64Array, totals: Int32Array, most: number): void {
  const sorted = totals.filter((_, term) => factors[term] > 0).sort();
  if (sorted.length <= most) return;
  const least = sorted[sorted.length - most];
  let ties = sorted.lastIndexOf(least) + 1 - (sorted.length - most);
  for (let term = 0; term < factors.length; term++)
    if (factors[term] > 0 && (totals[term] < least || (totals[term] === least && ties-- <= 0))) factors[term] = 0;
}

/** Each training row's length once its columns are multiplied by the factors. */
export function rescaledLengths({ data, indices, indptr }: SparseMatrix, factors: Float64Array): Float64Array {
  const lengths = new Float64Array(indptr.length - 1);
  for (let row = 0, at = indptr[0]; row < lengths.length; row++) {
    let squares = 0;
    for (const end = indptr[row + 1]; at < end; at++) {
      const value = data[at] * factors[indices[at]];
      squares += value * value;
    }
    lengths[row] = Math.sqrt(squares);
  }
  return lengths;
}

/** The cases' refitted features. Numbers are standardised afresh, since an outlier may have drowned the others' digits. */
export function applyRefit({ factors, numbers, normalises }: Refit, cases: RawCases): Matrix {
  const { features } = cases;
  const standardised = new Set(numbers.map(({ column }) => column));
  const builder = new SparseBuilder();
  for (let row = 0; row < features.shape[0]; row++) {
    const entries = numbers.map(({ column, mean, scale }, at) => [
      column,
      (cases.numbers[at][row] - mean) / scale || 0,
    ]);
    let squares = 0;
    forEachInRow(features, row, (column, value) => {
      if (value === 0 || standardised.has(column)) return;
      entries.push([column, value * factors[column]]);
      squares += (value * factors[column]) ** 2;
    });
    const length = (normalises && Math.sqrt(squares)) || 1;
    for (const [column, value] of entries.sort(([a], [b]) => a - b)) builder.add(column, value / length);
    builder.endRow();
  }
  return inLayoutOf(features, builder.finish(features.shape[1]));
}
