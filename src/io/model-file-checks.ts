import { isRow } from "../base/wording.js";
import { isEmbedderRecipe, isWordRecipe, tableColumnNames, tableWidth } from "../features/recipe.js";
import type { WordRecipe } from "../features/words.js";
import type { Arrays, Manifest } from "../model/manifest.js";

/** What is wrong with a model file, as a phrase that follows its name. */
export class Damage extends Error {}

// The hashes catch accidents. These checks keep a file whose hashes were made to fit from reaching the solver.
// They are written out because loading a schema library would take longer than loading the model.

type Check = (value: unknown) => boolean;

const string: Check = (value) => typeof value === "string";
const boolean: Check = (value) => typeof value === "boolean";
const finite: Check = Number.isFinite;
const positive: Check = (value) => finite(value) && (value as number) > 0;
const count: Check = (value) => Number.isSafeInteger(value) && positive(value);
const oneOf =
  (...choices: unknown[]): Check =>
  (value) =>
    choices.includes(value);
const either =
  (...checks: Check[]): Check =>
  (value) =>
    checks.some((check) => check(value));
const optional = (check: Check) => either(oneOf(undefined), check);
const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const pairOf =
  (check: Check): Check =>
  (value) =>
    listOf(check)(value) && (value as unknown[]).length === 2;
const objectOf =
  (fields: Record<string, Check>): Check =>
  (value) =>
    isRow(value) && wrongField(value, fields) === undefined;

const WORDS = objectOf({
  kind: oneOf("counts", "tfidf"),
  tokenizer: oneOf("sklearn", "unicode"),
  ngrams: pairOf(count),
  minDf: positive,
  maxFeatures: either(oneOf(null), count),
  binary: boolean,
  vocabulary: listOf(string),
  idf: optional(listOf(positive)),
});

const NUMERIC = { name: string, mean: finite, scale: positive, flagsMissing: boolean };
const COLUMN = either(
  objectOf({ ...NUMERIC, kind: oneOf("number"), format: objectOf({ decimalMark: oneOf(".", ",") }) }),
  objectOf({ ...NUMERIC, kind: oneOf("date"), format: objectOf({ order: oneOf("ymd", "dmy", "mdy") }) }),
  objectOf({ name: string, kind: oneOf("category"), categories: listOf(string) }),
);

const MANIFEST: Record<keyof Manifest, Check> = {
  format: oneOf(1),
  hash: string,
  checksum: string,
  shape: pairOf(count),
  classes: pairOf(string),
  settings: objectOf({
    l2: positive,
    threshold: (value) => positive(value) && (value as number) < 1,
    classWeight: oneOf("none", "balanced", "fixed"),
    classWeights: pairOf(positive),
    penalizeIntercept: boolean,
  }),
  columns: listOf(string),
  roles: objectOf({ label: string, id: optional(string), text: optional(string), weight: optional(string) }),
  recipe: either(
    objectOf({ kind: oneOf("matrix", "vectors", "transformer") }),
    WORDS,
    objectOf({
      kind: oneOf("table"),
      columns: listOf(COLUMN),
      text: optional(objectOf({ name: string, words: WORDS })),
    }),
  ),
  summary: objectOf({ metrics: objectOf({ accuracy: finite, f1: finite, auc: finite }), notes: listOf(string) }),
  warnings: listOf(string),
};

function wrongField(value: Readonly<Record<string, unknown>>, fields: Record<string, Check>): string | undefined {
  return Object.keys(fields).find((field) => !fields[field](value[field]));
}

export function checkManifest(json: Readonly<Record<string, unknown>>): Manifest {
  const field = wrongField(json, MANIFEST);
  if (field) throw new Damage(`its manifest has no valid "${field}"`);
  const manifest = json as unknown as Manifest;
  const { columns, roles, recipe, classes } = manifest;
  const known = new Set(columns);
  const named = [...Object.values(roles), ...(recipe.kind === "table" ? tableColumnNames(recipe) : [])];
  demand(known.size === columns.length && named.every((name) => known.has(name)), "its columns do not match");
  demand(classes[0] !== classes[1], "its two classes are the same");
  demand(recipeFits(manifest), "its feature recipe does not match its features");
  return manifest;
}

function recipeFits({ recipe, shape, roles }: Manifest): boolean {
  const weighsEachWord = ({ kind, idf, vocabulary }: WordRecipe) =>
    idf?.length === (kind === "tfidf" ? vocabulary.length : undefined);
  if (recipe.kind === "table") {
    const { text } = recipe;
    return tableWidth(recipe) === shape[1] && text?.name === roles.text && (!text || weighsEachWord(text.words));
  }
  if (recipe.kind === "matrix") return true;
  if (roles.text === undefined) return false;
  if (isWordRecipe(recipe)) return recipe.vocabulary.length === shape[1] && weighsEachWord(recipe);
  return isEmbedderRecipe(recipe) && recipe.dimensions === shape[1];
}

/** The arrays' types and shapes are already checked. */
export function checkArrays({ shape }: Manifest, arrays: Arrays): void {
  const { data, indices, indptr, labels, weights, coefficients, deployed_coefficients: deployed } = arrays;
  demand(allFinite(data) && allFinite(coefficients) && (!deployed || allFinite(deployed)), "it holds NaN or infinity");
  demand(!indices || !indptr || isCompressedRows(indices, indptr, shape[1]), "its sparse matrix is broken");
  demand(
    labels.every((label, row) => label <= 1 && weights[row] >= 0) && allFinite(weights),
    "its labels or weights are out of range",
  );
  const hasClass = (label: number) => labels.some((other, row) => other === label && weights[row] > 0);
  demand(hasClass(0) && hasClass(1), "one of its classes is empty");
  demand(addUpTo(arrays.id_lengths, arrays.ids.length), "its ids are cut short");
  demand(addUpTo(arrays.cell_lengths, arrays.cells.length), "its cells are cut short");
}

function demand(holds: boolean, fault: string): void {
  if (!holds) throw new Damage(fault);
}

function allFinite(values: Float32Array | Float64Array): boolean {
  // Read as integers, which are not boxed while the loop is still cold. Only NaN and infinity fill the exponent.
  const words = new Int32Array(values.buffer, values.byteOffset, values.byteLength / 4);
  const [step, exponent] = values instanceof Float32Array ? [1, 0x7f800000] : [2, 0x7ff00000];
  for (let at = step - 1; at < words.length; at += step) if ((words[at] & exponent) === exponent) return false;
  return true;
}

function isCompressedRows(indices: Int32Array, indptr: Int32Array, columns: number): boolean {
  let at = 0;
  for (let row = 1; row < indptr.length; row++) {
    if (indptr[row] < at || indptr[row] > indices.length) return false;
    for (let previous = -1; at < indptr[row]; previous = indices[at++]) {
      if (indices[at] <= previous || indices[at] >= columns) return false;
    }
  }
  return indptr[0] === 0 && at === indices.length;
}

function addUpTo(lengths: Int32Array, total: number): boolean {
  let sum = 0;
  for (let at = 0; at < lengths.length; at++) sum += lengths[at] < 0 ? Number.NaN : lengths[at];
  return sum === total;
}
