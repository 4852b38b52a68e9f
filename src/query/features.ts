import { InputError } from "../base/errors.js";
import type { Progress } from "../base/options.js";
import { applyTable, cellsOfRecords } from "../features/columns.js";
import { type MatrixInput, toMatrix } from "../features/ready-made.js";
import { type Embedder, isWordRecipe } from "../features/recipe.js";
import { applyWords } from "../features/words.js";
import { inLayoutOf, SparseBuilder } from "../linalg/build-matrix.js";
import { forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";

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

export function recordedFeatures(matrix: Matrix, row: number): NonNullable<RecordQuery["features"]> {
  if (!isSparse(matrix)) {
    return { data: Array.from(matrix.data.subarray(row * matrix.shape[1], (row + 1) * matrix.shape[1])) };
  }
  const [start, end] = [matrix.indptr[row], matrix.indptr[row + 1]];
  return {
    data: Array.from(matrix.data.subarray(start, end)),
    indices: Array.from(matrix.indices.subarray(start, end)),
  };
}

export function fromRecordedFeatures(model: Model, features: RecordQuery["features"]): Matrix {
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
