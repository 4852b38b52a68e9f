// A model with the statistics that its features were fitted with, laid out so that any edit can refit them.

import { isNumeric } from "../features/column-kinds.js";
import {
  applyTable,
  type Cells,
  cellsOfRecords,
  type NumericColumn,
  readNumbers,
  textsOf,
  widthOf,
} from "../features/columns.js";
import { isWordRecipe, type Recipe } from "../features/recipe.js";
import type { FittedNumbers, FittedStatistics, FittedWords, RawCases } from "../features/refit.js";
import { applyWords, fitWords, type WordRecipe } from "../features/words.js";
import { selectRows } from "../linalg/build-matrix.js";
import type { Floats, SparseMatrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Problem } from "../solver/problem.js";

export interface Refittable {
  /** The model's own, unless a removal can let further terms in. It then has a column for each of those too. */
  readonly problem: Problem;
  readonly coefficients: Float64Array;
  readonly statistics?: FittedStatistics;
  casesOf(queries: Queries): RawCases;
  casesOfRows(rows: readonly number[]): RawCases;
}

/** A term outside the vocabulary is stored this small. It moves nothing until a refit scales it up, which is exact. */
const DORMANT = 2 ** -20;

export const wordsOf = (recipe: Recipe): WordRecipe | undefined =>
  recipe.kind === "table" ? recipe.text?.words : isWordRecipe(recipe) ? recipe : undefined;

export const isTrimmed = ({ minDf, maxFeatures }: WordRecipe): boolean => minDf !== 1 || maxFeatures !== null;

/** Whether removing rows can let a term into the vocabulary. */
export const canGainTerms = ({ minDf, maxFeatures, vocabulary }: WordRecipe): boolean =>
  minDf < 1 || vocabulary.length === maxFeatures;

/** A table's standardised columns, each with its place among the features and that of its flag for missing cells. */
export function numberColumnsOf(recipe: Recipe): (NumericColumn & Pick<FittedNumbers, "column" | "flag">)[] {
  let end = 0;
  return (recipe.kind === "table" ? recipe.columns : []).flatMap((each) => {
    const column = end;
    end += widthOf(each);
    return isNumeric(each) ? { ...each, column, flag: each.flagsMissing ? column + 1 : undefined } : [];
  });
}

/** A copy that threads read without copying it again. A page that is not cross-origin isolated has only one. */
function shared<Values extends Floats | Int32Array>(values: Values): Values {
  const Type = values.constructor as new (buffer: ArrayBufferLike) => Values;
  const copy = new Type(new (globalThis.SharedArrayBuffer ?? ArrayBuffer)(values.byteLength));
  copy.set(values);
  return copy;
}

export function refittable(model: Model): Refittable {
  const { recipe } = model;
  const cells: Cells = {
    rows: model.summary.rows,
    column: (name) => model.columns.get(name) ?? [],
    placeOf: (row) => `training row ${row}`,
  };
  const own = wordsOf(recipe);
  const refitsWords = own && (own.kind === "tfidf" || isTrimmed(own));
  const wide = own && canGainTerms(own) && widened(model, own, cells);
  const { problem, coefficients } = wide || model;
  const { shape } = problem.features;
  const words = refitsWords && fittedWords(wide ? wide.words : own, problem.features as SparseMatrix, wide || {});

  const numeric = numberColumnsOf(recipe);
  const numbers = numeric.map((each): FittedNumbers => {
    const { column, flag, mean, scale } = each;
    return { column, flag, mean, scale, values: shared(readNumbers(each, cells)) };
  });
  return {
    problem,
    coefficients,
    statistics: words || numbers.length > 0 ? { shape, numbers, words: words || undefined } : undefined,
    casesOf({ features, records }) {
      const texts = { ...cells, rows: records.length, column: () => records.map(({ text }) => text) };
      const asked = recipe.kind === "table" ? cellsOfRecords(recipe, records) : texts;
      return {
        features: wide ? wide.featuresOf(asked) : features,
        numbers: numeric.map((each) => readNumbers(each, asked)),
      };
    },
    casesOfRows: (rows) => ({
      features: selectRows(problem.features, rows),
      numbers: numbers.map(({ values }) => Float64Array.from(rows, (row) => values[row])),
    }),
  };
}

function fittedWords(
  { kind, minDf, maxFeatures, vocabulary, idf }: WordRecipe,
  { shape, data, indices, indptr }: SparseMatrix,
  { counts, factors }: { counts?: Floats; factors?: Float64Array },
): FittedWords {
  const first = shape[1] - vocabulary.length;
  const [rowsWith, totals] = [new Int32Array(vocabulary.length), new Int32Array(vocabulary.length)];
  for (let at = 0; at < indices.length; at++) {
    if (indices[at] < first) continue;
    rowsWith[indices[at] - first]++;
    totals[indices[at] - first] += counts?.[at] ?? 0;
  }
  return {
    ...{ kind, minDf, maxFeatures, first },
    features: { shape, data: shared(data), indices: shared(indices), indptr: shared(indptr) },
    counts: counts && shared(Float32Array.from(counts)),
    rowsWith: shared(rowsWith),
    totals: shared(totals),
    factors: shared(factors ?? Float64Array.from(vocabulary, (_, term) => idf?.[term] ?? 1)),
  };
}

/** The model with a column for every term that could reach its vocabulary. */
function widened(model: Model, own: WordRecipe, cells: Cells) {
  const { recipe, roles } = model;
  const textsIn = (some: Cells): string[] => textsOf(some.column(roles.text as string));
  const all = fitWords({ ...own, kind: "counts", minDf: Math.max(own.minDf, 1), maxFeatures: null }, textsIn(cells));
  const { vocabulary } = all.recipe;
  const table = recipe.kind === "table" && { ...recipe, text: { name: roles.text as string, words: all.recipe } };
  const countsOf = (some: Cells) =>
    table ? (applyTable(table, some).features as SparseMatrix) : applyWords(all.recipe, textsIn(some));
  const counts = table ? countsOf(cells) : all.features;
  const [width, ownWidth] = [counts.shape[1] + 1, model.problem.features.shape[1] + 1];
  const first = width - 1 - vocabulary.length;

  const factors = new Float64Array(vocabulary.length).fill(DORMANT);
  // Both vocabularies are in the same order.
  const columns = Array.from({ length: first }, (_, column) => column);
  for (const [term, name] of vocabulary.entries()) {
    const known = columns.length - first;
    if (name !== own.vocabulary[known]) continue;
    factors[term] = own.idf?.[known] ?? 1;
    columns.push(first + term);
  }
  columns.push(width - 1);
  const coefficients = new Float64Array((model.coefficients.length / ownWidth) * width);
  for (const [at, value] of model.coefficients.entries())
    coefficients[Math.floor(at / ownWidth) * width + columns[at % ownWidth]] = value;

  const weigh = ({ shape, data: plain, indices, indptr }: SparseMatrix): SparseMatrix => {
    const data = Float64Array.from(
      plain,
      (count, at) => count * (indices[at] < first ? 1 : factors[indices[at] - first]),
    );
    for (let row = 0; own.idf && row < shape[0]; row++) {
      const values = data.subarray(indptr[row], indptr[row + 1]);
      const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
      // Only a row with no word of the vocabulary is shorter than 1.
      for (let at = 0; length > 1 && at < values.length; at++) values[at] /= length;
    }
    return { shape, data, indices, indptr };
  };
  return {
    problem: { ...model.problem, features: weigh(counts) },
    coefficients,
    words: { ...own, vocabulary },
    counts: counts.data,
    factors,
    featuresOf: (some: Cells) => weigh(countsOf(some)),
  };
}
