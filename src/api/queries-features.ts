import { InputError } from "../errors.js";
import { applyTable, type Cells, type TableRecipe } from "../features/columns.js";
import type { Embedder } from "../features/embedder.js";
import { isWordRecipe } from "../features/recipe.js";
import { inLayoutOf, SparseBuilder } from "../features/sparse-builder.js";
import { applyWords } from "../features/words.js";
import type { RecordQuery } from "../flip/record.js";
import { forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import { shown } from "./fit-checks.js";
import { toMatrix } from "./matrix-input.js";
import type { ModelParts } from "./model.js";
import { storedCell } from "./model-cells.js";
import type { MatrixInput, Progress } from "./options.js";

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
  parts: ModelParts,
  records: readonly RecordQuery[],
  { onProgress, signal, placeOf }: FeaturiseOptions,
): Promise<Featurised> {
  const { recipe } = parts;
  if (recipe.kind === "table") return applyTable(recipe, cellsOfRecords(recipe, records, placeOf));
  const texts = records.map((record) => record.text ?? "");
  if (!isWordRecipe(recipe)) return (parts.embedder as Embedder).embed(texts, { onProgress, signal });
  const features = applyWords(recipe, texts);
  const { indptr } = features;
  return { features, warnings: texts.map((_, row) => (indptr[row] === indptr[row + 1] ? [NO_KNOWN_WORD] : [])) };
}

export function cellsOfRecords(
  recipe: TableRecipe,
  records: readonly RecordQuery[],
  placeOf = (row: number) => `Query ${shown(records[row].id)}`,
): Cells {
  const cellOf = (record: RecordQuery, name: string) =>
    name === recipe.text?.name ? (record.text ?? null) : storedCell(record.values ?? {}, name);
  return { rows: records.length, column: (name) => records.map((record) => cellOf(record, name)), placeOf };
}

/** Ready-made query features, checked against the model's and laid out like them. */
export function readyMade(parts: ModelParts, input: MatrixInput): Matrix {
  const matrix = toMatrix(input);
  const { features } = parts.problem;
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

export function fromRecordedFeatures(parts: ModelParts, features: RecordQuery["features"]): Matrix {
  const { data = [], indices } = features ?? {};
  const length = data?.length ?? 0;
  if (indices === undefined) return readyMade(parts, { shape: [1, length], data });
  return readyMade(parts, { shape: [1, parts.problem.features.shape[1]], data, indices, indptr: [0, length] });
}

/** One matrix from rows of others, laid out like the model's. */
export function gatherRows(parts: ModelParts, rows: readonly (readonly [Matrix, number])[]): Matrix {
  const builder = new SparseBuilder();
  for (const [matrix, row] of rows) {
    forEachInRow(matrix, row, (column, value) => builder.add(column, value));
    builder.endRow();
  }
  return inLayoutOf(parts.problem.features, builder.finish(parts.problem.features.shape[1]));
}
