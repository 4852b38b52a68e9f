import { InputError } from "../base/errors.js";
import { option, type Progress } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import type { RunOptions } from "../engine/engine.js";
import { checkRowForRow, isArrayLike, type MatrixInput, recordedFeatures } from "../features/ready-made.js";
import { isEmbedderRecipe } from "../features/recipe.js";
import { judgeOf } from "../judge/choose.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import { checkModel, type Model } from "../model/model.js";
import { featuresOfRecords, featurise, gatherRows, type Queries, readyMade } from "../model/queries.js";
import type { RecordQuery } from "../record/record.js";
import { checkTable, placeOf, type Table } from "../table/table.js";
import type { Query } from "./options.js";
import { recordsOfRows } from "./rows.js";

interface PrepareOptions {
  matrix?: MatrixInput;
  /** The option that gives `matrix`, where a call takes two tables. */
  matrixOption?: string;
  limit?: number;
  /** Called while texts are embedded. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

const LONE_ID = "query";

export async function prepareQueries(model: Model, rows: Table, options: PrepareOptions = {}): Promise<Queries> {
  checkModel(model);
  return judgeOf(model).prepare(await readQueries(model, rows, options), options);
}

/** The rows as queries that no judge has seen yet, which takes no training. */
export async function readQueries(model: Model, rows: Table, options: PrepareOptions): Promise<Queries> {
  checkTable(rows, "test rows");
  const { limit = Number.POSITIVE_INFINITY } = options;
  if (options.limit !== undefined && !(Number.isSafeInteger(limit) && limit >= 0)) {
    throw new InputError("bad-option", `${option("limit")} is ${shown(limit)}. It must be a whole number of rows.`);
  }
  const matrix = matrixFor(model, rows, options);
  if (Math.min(limit, rows.length) === 0) return { features: gatherRows(model, []), records: [], warnings: [] };
  const table = limit < rows.length ? Object.assign(rows.slice(0, limit), { source: rows.source }) : rows;
  const { records, warnings } = recordsOfRows(model, table, matrix !== undefined);
  if (matrix) warnOfUnusedCells(model, warnings);
  if (matrix) return withMatrix(records, warnings, table === rows ? matrix : sliceRows(matrix, 0, limit));
  const featurised = await featurise(model, records, { ...options, placeOf: (row) => placeOf(table, row) });
  const merged = warnings.map((list, row) => [...list, ...featurised.warnings[row]]);
  return { features: featurised.features, records, warnings: merged };
}

export async function prepareQuery(
  model: Model,
  query: Query,
  options: Pick<PrepareOptions, "matrix" | "signal"> = {},
): Promise<Queries> {
  checkModel(model);
  return judgeOf(model).prepare(await readQuery(model, query, options), options);
}

async function readQuery(model: Model, query: Query, options: PrepareOptions): Promise<Queries> {
  const given = featuresIn(query);
  if (given && options.matrix !== undefined) throw bad("The query is already features. Leave the matrix out.");
  const table = [given ? {} : rowOf(model, query, options.matrix !== undefined)];
  const matrix = matrixFor(model, table, { matrix: given ?? options.matrix }, "the query");
  const { records, warnings, hasIds } = recordsOfRows(model, table, matrix !== undefined);
  if (!hasIds) records[0].id = LONE_ID;
  if (options.matrix !== undefined) warnOfUnusedCells(model, warnings);
  if (matrix) return withMatrix(records, warnings, matrix);
  const featurised = await featurise(model, records, { signal: options.signal, placeOf: () => "The query" });
  return { features: featurised.features, records, warnings: [[...warnings[0], ...featurised.warnings[0]]] };
}

/** Rebuilds the queries that earlier records answered. */
export async function queriesFromRecords(
  model: Model,
  records: readonly RecordQuery[],
  options: RunOptions = {},
): Promise<Queries> {
  for (const record of records) checkRecordQuery(model, record);
  return judgeOf(model).prepare({ ...(await featuresOfRecords(model, records)), records }, options);
}

function matrixFor(model: Model, rows: Table, options: PrepareOptions, name = "the table"): Matrix | undefined {
  const { matrix: input, matrixOption = "matrix" } = options;
  if (input === undefined) {
    if (model.recipe.kind !== "matrix") return undefined;
    throw bad(
      `This model was fitted on ready-made features, so its queries need them too. Give them with ${option(matrixOption)}.`,
    );
  }
  const matrix = readyMade(model, input);
  checkRowForRow(matrix, rows.length, rows.source?.name ?? name);
  return matrix;
}

/** Embeddings can be made elsewhere, but a matrix beside a vocabulary or scales fitted here is more often a slip. */
function warnOfUnusedCells({ recipe }: Model, warnings: string[][]): void {
  if (recipe.kind === "matrix" || isEmbedderRecipe(recipe)) return;
  const warning = `This model makes its own "${recipe.kind}" features, but ${option("matrix")} was used in place of the row's content.`;
  for (const list of warnings) list.push(warning);
}

function withMatrix(records: RecordQuery[], warnings: string[][], features: Matrix): Queries {
  records.forEach((record, row) => {
    record.features = recordedFeatures(features, row);
  });
  return { features, records, warnings };
}

function featuresIn(query: unknown): MatrixInput | undefined {
  if (isArrayLike(query)) return { shape: [1, query.length], data: query };
  if (!isRow(query) || !isArrayLike(query.shape) || !isArrayLike(query.data)) return undefined;
  const matrix = query as unknown as MatrixInput;
  return matrix.shape.length === 1 ? { ...matrix, shape: [1, matrix.shape[0]] } : matrix;
}

function rowOf({ recipe, roles }: Model, query: unknown, hasMatrix: boolean): Table[number] {
  if (isRow(query)) return query;
  if (typeof query !== "string") throw bad(`The query is ${shown(query)}. Give a text, a row, or a row of features.`);
  if (recipe.kind === "table" && roles.text === undefined && !hasMatrix) {
    const example = `{${JSON.stringify(recipe.columns[0].name)}: …}`;
    throw bad(`This model reads a table's columns, not a text. Give a row, as in ${option("query", `'${example}'`)}.`);
  }
  return { [roles.text ?? "text"]: query };
}

/** A record must hold what its features are made from, and nothing else that could pass for it. */
export function checkRecordQuery({ recipe }: Model, record: RecordQuery): void {
  if (!isRow(record)) throw bad(`A record's query is ${shown(record)}. It must be an object.`);
  const fault = (what: string) => bad(`Query ${shown(record.id)} ${what}. Check that it is this model's record.`);
  if (record.text !== undefined && typeof record.text !== "string") throw fault("has a text that is not a string");
  if (record.features !== undefined) {
    const hasOther = record.values !== undefined || (record.text !== undefined && recipe.kind !== "matrix");
    if (hasOther) throw fault("has both ready-made features and cells");
  } else if (recipe.kind === "matrix") throw fault("has no features");
  else if (recipe.kind !== "table") {
    if (record.text === undefined) throw fault("has no text");
  } else {
    const { values } = record;
    if (!isRow(values)) throw fault("has no values");
    const absent = recipe.columns.find(({ name }) => !Object.hasOwn(values, name));
    if (absent) throw fault(`has no value for ${shown(absent.name)}`);
  }
}

function bad(message: string): InputError {
  return new InputError("bad-query", message);
}
