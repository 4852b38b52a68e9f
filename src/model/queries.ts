import { InputError } from "../base/errors.js";
import type { Progress } from "../base/options.js";
import { applyTable, cellsOfRecords } from "../features/columns.js";
import { type MatrixInput, toMatrix } from "../features/ready-made.js";
import { type Embedder, isWordRecipe } from "../features/recipe.js";
import { applyWords } from "../features/words.js";
import { inLayoutOf, SparseBuilder } from "../linalg/build-matrix.js";
import { forEachInRow, type Matrix, sliceRows } from "../linalg/matrix.js";
import type { FlipRecord, RecordQuery } from "../record/record.js";
import type { Outcome } from "../task/outcome.js";
import type { Model } from "./model.js";

/** Cases for a model to decide. The fields go row for row. */
export interface Queries {
  readonly features: Matrix;
  readonly records: readonly RecordQuery[];
  readonly warnings: readonly (readonly string[])[];
  /** What a trainer's model says of each. A built-in model needs only the features. */
  readonly outcomes?: readonly Outcome[];
  readonly resampled?: readonly NonNullable<FlipRecord["resampled"]>[];
}

export function sliceQueries(queries: Queries, start: number, end: number): Queries {
  const { features, records, warnings, outcomes, resampled } = queries;
  const last = Math.min(end, records.length);
  const first = Math.min(start, last);
  return {
    features: sliceRows(features, first, last),
    records: records.slice(first, last),
    warnings: warnings.slice(first, last),
    ...(outcomes && { outcomes: outcomes.slice(first, last) }),
    ...(resampled && { resampled: resampled.slice(first, last) }),
  };
}

export interface Featurised {
  readonly features: Matrix;
  readonly warnings: readonly (readonly string[])[];
}

export interface FeaturiseOptions {
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
  placeOf?: (row: number) => string;
}

const NO_KNOWN_WORD = "The model knows no word of this text, so the prediction rests on the intercept alone.";

/** Features come from records alone, so that whatever is answered can be rebuilt from its record. */
export async function featurise(
  model: Model,
  records: readonly RecordQuery[],
  options: FeaturiseOptions,
): Promise<Featurised> {
  const made = await applyRecipe(model, records, options);
  // What flipset's features miss says nothing of what a trainer sees.
  return model.summary.trainer ? { ...made, warnings: records.map(() => []) } : made;
}

async function applyRecipe(
  model: Model,
  records: readonly RecordQuery[],
  { onProgress, signal, placeOf }: FeaturiseOptions,
): Promise<Featurised> {
  const { recipe } = model;
  if (recipe.kind === "table") return applyTable(recipe, cellsOfRecords(recipe, records, placeOf));
  const texts = records.map((record) => record.text ?? "");
  if (!isWordRecipe(recipe)) return (model.embedder as Embedder).embed(texts, { onProgress, signal });
  const features = applyWords(recipe, texts);
  const { indptr } = features;
  return { features, warnings: texts.map((_, row) => (indptr[row] === indptr[row + 1] ? [NO_KNOWN_WORD] : [])) };
}

/** Ready-made query features, checked against the model's and laid out like them. */
export function readyMade(model: Model, input: MatrixInput): Matrix {
  const matrix = toMatrix(input);
  const { features } = model.problem;
  if (matrix.shape[1] === features.shape[1]) return inLayoutOf(features, matrix);
  throw new InputError(
    "bad-matrix",
    `The query has ${matrix.shape[1]} features, but the model has ${features.shape[1]}. ` +
      "Make them as the training features were made.",
  );
}

function fromRecordedFeatures(model: Model, features: RecordQuery["features"]): Matrix {
  const { data = [], indices } = features ?? {};
  const length = data?.length ?? 0;
  if (indices === undefined) return readyMade(model, { shape: [1, length], data });
  return readyMade(model, { shape: [1, model.problem.features.shape[1]], data, indices, indptr: [0, length] });
}

/** One matrix from rows of others, laid out like the model's. */
export function gatherRows(model: Model, rows: readonly (readonly [Matrix, number])[]): Matrix {
  const builder = new SparseBuilder();
  for (const [matrix, row] of rows) {
    forEachInRow(matrix, row, (column, value) => builder.add(column, value));
    builder.endRow();
  }
  return inLayoutOf(model.problem.features, builder.finish(model.problem.features.shape[1]));
}

/** Each from its ready-made features if it has them, and otherwise from its content. */
export async function featuresOfRecords(model: Model, records: readonly RecordQuery[]): Promise<Featurised> {
  const unmade = records.filter((record) => record.features === undefined);
  const made = unmade.length > 0 ? await featurise(model, unmade, {}) : undefined;
  if (made && unmade.length === records.length) return made;

  let next = 0;
  const rows = records.map((record) =>
    made && record.features === undefined
      ? { from: [made.features, next] as const, warnings: made.warnings[next++] }
      : { from: [fromRecordedFeatures(model, record.features), 0] as const, warnings: [] },
  );
  const sources = rows.map((row) => row.from);
  return { features: gatherRows(model, sources), warnings: rows.map((row) => row.warnings) };
}
