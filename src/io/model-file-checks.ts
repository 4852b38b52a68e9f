import * as z from "../base/zod.js";
import { tableColumnNames, tableWidth } from "../features/columns.js";
import { isEmbedderRecipe, isWordRecipe } from "../features/recipe.js";
import type { WordRecipe } from "../features/words.js";
import type { Arrays, Manifest } from "../model/manifest.js";
import { SIDES } from "../record/classes.js";

/** What is wrong with a model file, as a phrase that follows its name. */
export class Damage extends Error {}

// The hashes catch accidents. These checks keep a file whose hashes were made to fit from reaching the solver.

const POSITIVE = z.number().positive();
const COUNT = z.int().positive();
const STRINGS = z.array(z.string());
const pairOf = (item: z.ZodType) => z.tuple([item, item]);

const WORDS = z.object({
  kind: z.enum(["counts", "tfidf"]),
  tokenizer: z.enum(["sklearn", "unicode"]),
  ngrams: pairOf(COUNT),
  minDf: POSITIVE,
  maxFeatures: COUNT.nullable(),
  binary: z.boolean(),
  vocabulary: STRINGS,
  idf: z.array(POSITIVE).optional(),
});

const NUMERIC = z.object({ name: z.string(), mean: z.number(), scale: POSITIVE, flagsMissing: z.boolean() });
const COLUMN = z.discriminatedUnion("kind", [
  NUMERIC.extend({ kind: z.literal("number"), format: z.object({ decimalMark: z.enum([".", ","]) }) }),
  NUMERIC.extend({ kind: z.literal("date"), format: z.object({ order: z.enum(["ymd", "dmy", "mdy"]) }) }),
  z.object({ kind: z.literal("list"), name: z.string(), length: COUNT, flagsMissing: z.boolean() }),
  z.object({ kind: z.literal("category"), name: z.string(), categories: STRINGS }),
]);

const EMBEDDER = z.object({
  source: z.string().min(1),
  fingerprint: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  dimensions: COUNT,
});

const RECIPE = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("matrix") }),
  WORDS,
  z.object({
    kind: z.literal("table"),
    columns: z.array(COLUMN),
    text: z.object({ name: z.string(), words: WORDS }).optional(),
  }),
  EMBEDDER.extend({ kind: z.literal("vectors") }),
  EMBEDDER.extend({
    kind: z.literal("transformer"),
    pooling: z.enum(["mean", "first"]),
    maxTokens: COUNT,
    normalize: z.literal(true).optional(),
    revision: z
      .string()
      .regex(/^[0-9a-f]{40}$/)
      .optional(),
  }),
]);

const LAYOUT = z.object({
  file: z.string(),
  original: z
    .object({
      kind: z.string(),
      options: z.object({ delimiter: z.string().optional(), encoding: z.string().optional() }),
    })
    .optional(),
  header: STRINGS.optional(),
  skipped: z.array(
    z.object({ at: z.int().min(0), copyOf: z.string().optional(), numbers: z.union([STRINGS, z.number()]).optional() }),
  ),
  text: z.object({ delimiter: z.string().min(1), lineEnd: z.enum(["\n", "\r\n"]), marked: z.boolean() }).optional(),
});

const MANIFEST = z.object({
  format: z.literal([1, 2, 3]),
  hash: z.string(),
  checksum: z.string(),
  shape: pairOf(COUNT),
  classes: STRINGS.min(2),
  settings: z.object({
    l2: z.number().min(0),
    threshold: z.number().nullable(),
    regression: z.literal(true).optional(),
    classWeight: z.enum(["none", "balanced", "fixed"]),
    classWeights: z.array(POSITIVE).min(2),
    softmax: z.literal(true).optional(),
    penalizeIntercept: z.boolean(),
    trainer: z.literal(true).optional(),
  }),
  columns: STRINGS,
  roles: z.object({
    label: z.string(),
    id: z.string().optional(),
    text: z.string().optional(),
    weight: z.string().optional(),
  }),
  recipe: RECIPE,
  summary: z.object({
    metrics: z.union([
      z.object({ accuracy: z.number(), f1: z.number(), auc: z.number() }),
      z.object({ r2: z.number(), rmse: z.number() }),
    ]),
    notes: STRINGS,
    layout: LAYOUT.optional(),
    matchesSpellings: z.literal(true).optional(),
    tunedThreshold: z.literal(true).optional(),
    trainer: z
      .object({
        gives: z.enum(["probabilities", "scores", "values"]),
        repeatable: z.boolean(),
        smooth: z.boolean().optional(),
        noise: z.number().min(0).optional(),
      })
      .optional(),
  }),
  warnings: STRINGS,
} satisfies Record<keyof Manifest, z.ZodType>);

export function checkManifest(json: object): Manifest {
  const { error } = MANIFEST.safeParse(json);
  if (error) throw new Damage(`its manifest has no valid "${String(error.issues[0].path[0])}"`);
  // Not the parsed copy, which lacks the fields that the schema does not name: the hashes cover those too.
  const manifest = json as Manifest;
  const { format, columns, roles, recipe, classes, settings, summary } = manifest;
  const known = new Set(columns);
  const named = [...Object.values(roles), ...(recipe.kind === "table" ? tableColumnNames(recipe) : [])];
  demand(known.size === columns.length && named.every((name) => known.has(name)), "its columns do not match");
  demand(new Set(classes).size === classes.length, "two of its classes are the same");
  const { trainer = false, softmax = false, regression = false, classWeights, l2, threshold } = settings;
  const suitsTask = regression
    ? String(classes) === String(SIDES) && !settings.penalizeIntercept && settings.classWeight === "none"
    : l2 > 0 && threshold !== null && threshold > 0 && threshold < 1;
  demand(suitsTask, 'its manifest has no valid "settings"');
  demand(
    trainer === Boolean(summary.trainer) &&
      softmax === (!trainer && classes.length > 2) &&
      (trainer || classWeights.length === classes.length) &&
      regression === "r2" in summary.metrics &&
      format === (regression ? 3 : trainer || softmax ? 2 : 1),
    "it does not match its format",
  );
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
export function checkArrays({ shape, classes, settings }: Manifest, arrays: Arrays): void {
  const regression = settings.regression ?? false;
  const { data, indices, indptr, labels, weights, coefficients, deployed_coefficients: deployed } = arrays;
  demand(
    [data, coefficients, deployed, arrays.probe].every((values) => !values || allFinite(values)),
    "it holds NaN or infinity",
  );
  demand(!indices || !indptr || isCompressedRows(indices, indptr, shape[1]), "its sparse matrix is broken");
  const isLabel = (label: number) => (regression ? Number.isFinite(label) : label >= 0 && label < classes.length);
  demand(
    regression === labels instanceof Float64Array &&
      labels.every((label, row) => isLabel(label) && weights[row] >= 0) &&
      allFinite(weights),
    "its labels or weights are out of range",
  );
  const hasClass = (label: number) => labels.some((other, row) => (regression || other === label) && weights[row] > 0);
  demand(
    classes.every((_, label) => hasClass(label)),
    "one of its classes is empty",
  );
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
