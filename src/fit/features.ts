import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { shown } from "../base/wording.js";
import { columnWarnings, describeColumns, oddCellWarnings, spellingWarnings } from "../features/column-advice.js";
import { detectColumn, findCategories } from "../features/column-kinds.js";
import { type Cells, fitTable, textsOf } from "../features/columns.js";
import { checkRowForRow, type MatrixInput, toMatrix } from "../features/ready-made.js";
import type { Embedder, Recipe } from "../features/recipe.js";
import { fitWords, tokenizerWarnings, type WordRecipe } from "../features/words.js";
import type { Matrix, SparseMatrix } from "../linalg/matrix.js";
import type { Arrays } from "../model/manifest.js";
import { placeOf, storedColumn, type Table } from "../table/table.js";
import { noColumnFor, type Roles } from "./columns.js";
import { type FitOptions, featureKindOf, notMissingOf, wordSettingsOf } from "./options.js";

export interface Featured {
  readonly recipe: Recipe;
  readonly features: Matrix;
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
}

export async function fitFeatures(table: Table, roles: Roles, labels: Arrays["labels"], options: FitOptions) {
  const { text } = roles.roles;
  const kind = featureKindOf(options, text !== undefined, roles.others.length > 0);
  if (kind === "matrix") return fromMatrix(table, options.matrix as MatrixInput);
  if (kind === "table") return fromColumns(table, roles, labels, options);
  if (text === undefined) throw noColumnFor("text", table, roles.claims);
  if (kind === "counts" || kind === "tfidf") return fromWords(table, text, kind, options);
  return fromEmbedder(table, text, (options.vectors ?? options.encoder) as Embedder, options);
}

function fromMatrix(table: Table, matrix: MatrixInput): Featured {
  const features = toMatrix(matrix);
  checkRowForRow(features, table.length, table.source?.name ?? "the table");
  return { recipe: { kind: "matrix" }, features, notes: [], warnings: [] };
}

function fromWords(table: Table, column: string, kind: WordRecipe["kind"], options: FitOptions): Featured {
  const texts = textsOf(storedColumn(table, column));
  const { recipe, features } = fitWords(wordSettingsOf(kind, options), texts);
  if (recipe.vocabulary.length === 0) throw noWords(column, recipe);
  const warnings = [...tokenizerWarnings(recipe, texts), ...wordlessWarnings(table, features)];
  return { recipe, features, notes: [], warnings };
}

function noWords(column: string, { minDf, tokenizer }: WordRecipe): InputError {
  const wayOut =
    minDf !== 1
      ? `No term reaches ${option("minDf", String(minDf))}: lower it`
      : tokenizer === "sklearn"
        ? `A word is two or more letters or digits. Check ${option("text")}, or try ${option("tokenizer", "unicode")}`
        : `Check ${option("text")}`;
  return new InputError("no-features", `Column ${shown(column)} has no usable words. ${wayOut}.`);
}

function wordlessWarnings(table: Table, { indptr }: SparseMatrix): string[] {
  const rows = [...table.keys()].filter((row) => indptr[row] === indptr[row + 1]);
  if (rows.length === 0) return [];
  return [
    `No usable word in ${rows.length} of ${table.length} training texts (first: ${placeOf(table, rows[0])}). ` +
      "Such rows are kept, and move only the intercept.",
  ];
}

async function fromEmbedder(table: Table, column: string, embedder: Embedder, options: FitOptions): Promise<Featured> {
  const { onProgress, signal } = options;
  const embedded = await embedder.embed(textsOf(storedColumn(table, column)), { onProgress, signal });
  if (embedded.features.data.every((value) => value === 0)) {
    throw new InputError(
      "no-features",
      `No word in column ${shown(column)} has a vector. Check ${option("text")} and ${option("vectors")}.`,
    );
  }
  const warned = [...table.keys()].filter((row) => embedded.warnings[row].length > 0);
  const warnings = warned.slice(0, 1).map((row) => {
    const first = `${placeOf(table, row)}: ${embedded.warnings[row].join(" ")}`;
    return `${warned.length} of ${table.length} training texts drew a warning. The first is ${first}`;
  });
  return { recipe: embedder.recipe, features: embedded.features, notes: embedded.notes, warnings };
}

function fromColumns(
  table: Table,
  { roles, others, categorical }: Roles,
  labels: Arrays["labels"],
  options: FitOptions,
) {
  if (others.length === 0 && roles.text === undefined) {
    throw new InputError(
      "no-features",
      `${table.source?.name ?? "The table"} has no column left to learn from. Add some, or give ${option("matrix", "FILE")}.`,
    );
  }
  const cells: Cells = {
    rows: table.length,
    column: (name) => storedColumn(table, name),
    placeOf: (row) => placeOf(table, row),
  };
  const merges: string[] = [];
  const kinds = others.map((name) => {
    const kind = categorical.has(name) ? undefined : detectColumn(table, name);
    if (kind) return kind;
    // A trainer has its own rule for which cells are equal.
    const { column, notes } = findCategories(table, name, notMissingOf(options), options.trainer !== undefined);
    merges.push(...notes);
    return column;
  });
  const text = roles.text === undefined ? undefined : { name: roles.text, words: wordSettingsOf("counts", options) };
  const { recipe, features } = fitTable(kinds, text, cells);
  if (recipe.text?.words.vocabulary.length === 0) throw noWords(recipe.text.name, recipe.text.words);
  const warnings = [
    ...oddCellWarnings(recipe, cells, categorical),
    ...spellingWarnings(recipe),
    ...columnWarnings(recipe, cells, labels),
    ...(text ? tokenizerWarnings(text.words, textsOf(cells.column(text.name))) : []),
  ];
  return { recipe, features, notes: [...describeColumns(recipe, cells), ...merges], warnings } satisfies Featured;
}
