import {
  badOption,
  CALLBACK,
  CHECKED_LATER,
  checkOptions,
  option,
  type Progress,
  type Rules,
  SIGNAL,
  SWITCH,
  wholeFrom,
} from "../base/options.js";
import { isRow } from "../base/wording.js";
import * as z from "../base/zod.js";
import type { MatrixInput } from "../features/ready-made.js";
import type { Embedder } from "../features/recipe.js";
import type { Tokenizer } from "../features/tokens.js";
import type { WordSettings } from "../features/words.js";
import type { Trainer } from "../judge/trainer.js";
import type { FeatureKind } from "../model/summary.js";
import type { Deployed } from "./deployed-settings.js";

/** A column's name, or its position from 1. */
type Column = string | number;

export interface FitOptions {
  /** Columns named label, id and text are found unaided. */
  label?: Column;
  /** Default: the later of the two labels in sort order. Of more, this one is set against the rest, in place of softmax. */
  positive?: string | number | boolean;
  /** The label is a number, to be predicted by least squares. */
  regression?: boolean;
  /** With no id column, a row's id is its position from 0. */
  id?: Column;
  text?: Column;
  /** A column of row weights, each 0 or more. */
  weight?: Column;
  /** Columns to keep out of the features. */
  ignore?: Column | readonly Column[];
  /** For "table": columns to read as categories, even if they hold numbers or dates. */
  categorical?: Column | readonly Column[];
  /** Marks such as "NA" that are a label or a category here, and no missing value. */
  notMissing?: string | readonly string[];

  /** Default: "counts" with a text column, else "table". */
  features?: FeatureKind;
  /** Terms of 1 to this many words, or [fewest, most]. Default 1. */
  ngrams?: number | readonly [number, number];
  /** Keep terms that are in this many rows or more; below 1, in this share of the rows. Default 1. */
  minDf?: number;
  /** Keep only this many of the commonest terms. */
  maxFeatures?: number;
  /** Count a term at most once in a text. */
  binary?: boolean;
  /** Default "sklearn". Chinese, Thai, Hindi and other such scripts need "unicode". */
  tokenizer?: Tokenizer;
  /** Word vectors, from `loadVectors`. */
  vectors?: Embedder;
  /** A transformer, from `loadEncoder`. */
  encoder?: Embedder;
  /** Ready-made features, row for row with the table, used as they are. */
  matrix?: MatrixInput;

  /** The strength of the penalty. Default 1. A regression may have 0, for ordinary least squares. */
  l2?: number;
  /** scikit-learn's name for 1 / l2. */
  C?: number;
  /** Default 0.5. "f1" takes the threshold with the best F1 on the training rows. For a regression, a pass mark. */
  threshold?: number | "f1";
  classWeight?: "balanced";
  penalizeIntercept?: boolean;
  /** A production scikit-learn model to reproduce, as `readDeployed` returns it. */
  deployed?: Deployed;

  /** The user's own training, which then makes the model and judges every flip. It may have any number of classes. */
  trainer?: Trainer;
  /** With a trainer: the trainings to run at once, here and by default from now on. Default 1. */
  jobs?: number;

  /** Called while texts are embedded. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

type Name = keyof FitOptions;

const LONGEST_NGRAM = 10;
const WORD_OPTIONS = ["ngrams", "minDf", "maxFeatures", "binary", "tokenizer"] as const;

const COUNT = z.int().min(1);
const FRACTION = z.number().gt(0).lt(1);
const NGRAM = COUNT.max(LONGEST_NGRAM);
const COLUMN = z.union([z.string(), COUNT]).describe("a column's name, or its position from 1");
const COLUMNS = z.union([COLUMN, z.array(COLUMN)]).describe("a list of columns");
const MARK = z.string().trim().min(1);
const STRENGTH = z.number().min(1e-12).max(1e12).describe("a positive number, from 1e-12 to 1e12");
const choice = (...names: string[]) => z.enum(names).describe(names.map((name) => `"${name}"`).join(" or "));
const embedder = (kind: string, loader: string) =>
  z
    .object({ embed: CALLBACK, recipe: z.object({ kind: z.literal(kind) }) })
    .describe(`what \`await ${loader}\` returns`);

const RULES: Rules<FitOptions> = {
  label: COLUMN,
  positive: z.union([z.string(), z.number(), z.boolean()]).describe("one of the labels"),
  regression: SWITCH,
  id: COLUMN,
  text: COLUMN,
  weight: COLUMN,
  ignore: COLUMNS,
  categorical: COLUMNS,
  notMissing: z.union([MARK, z.array(MARK)]).describe('a mark such as "NA", or a list of them'),
  features: choice("counts", "tfidf", "table", "vectors", "transformer"),
  ngrams: z
    .union([NGRAM, z.tuple([NGRAM, NGRAM]).refine(([fewest, most]) => fewest <= most)])
    .describe(`a number of words from 1 to ${LONGEST_NGRAM}, or a rising pair of them`),
  minDf: z.union([COUNT, FRACTION]).describe("a number of rows, or a share between 0 and 1"),
  maxFeatures: COUNT.describe("a whole number, 1 or more"),
  binary: SWITCH,
  tokenizer: choice("sklearn", "unicode"),
  vectors: embedder("vectors", "loadVectors(path)"),
  encoder: embedder("transformer", "loadEncoder(name)"),
  matrix: CHECKED_LATER,
  l2: STRENGTH,
  C: STRENGTH,
  threshold: z.union([FRACTION, z.literal("f1")]).describe('a number strictly between 0 and 1, or "f1"'),
  classWeight: choice("balanced"),
  penalizeIntercept: SWITCH,
  deployed: z.custom(isRow).describe("what `await readDeployed(path)` returns"),
  trainer: CALLBACK,
  jobs: wholeFrom(1),
  onProgress: CALLBACK,
  signal: SIGNAL,
};

const REGRESSION_RULES: Rules<FitOptions> = {
  ...RULES,
  l2: z.union([z.literal(0), STRENGTH]).describe("0, or a positive number from 1e-12 to 1e12"),
  threshold: z.number().describe("a pass mark: a number in the label's units"),
};

const CONFLICTS: readonly [Name, readonly Name[], string][] = [
  ["regression", ["positive", "classWeight"], "a number has no classes"],
  ["regression", ["C", "penalizeIntercept", "deployed"], "that is a setting of logistic regression"],
  ["l2", ["C"], "C is 1 / l2"],
  ["matrix", ["features", "vectors", "encoder", "categorical", ...WORD_OPTIONS], "the matrix is used as it is"],
  ["vectors", ["encoder"], "a model has one kind of features"],
  ["trainer", ["l2", "C", "classWeight", "penalizeIntercept", "deployed"], "the trainer has its own settings"],
  ["deployed", ["l2", "C", "classWeight", "penalizeIntercept"], "the deployed model brings its own settings"],
];

export function checkFitOptions(options: FitOptions): void {
  checkOptions("fit", options, options?.regression === true ? REGRESSION_RULES : RULES);
  for (const [name, others, why] of CONFLICTS) {
    const other = isGiven(options[name]) && others.find((candidate) => isGiven(options[candidate]));
    if (other) throw badOption(`${option(name)} and ${option(other)} cannot go together: ${why}. Leave one out.`);
  }
}

/** The kind of features that the options ask for. An option that it would not use is refused. */
export function featureKindOf(options: FitOptions, hasText: boolean, hasOthers: boolean): FeatureKind | "matrix" {
  if (options.matrix !== undefined) return "matrix";
  // A trainer is given the columns that the features are made from, so by default that is all of them.
  const textAlone = hasText && !(options.trainer && hasOthers);
  const implied = options.vectors ? "vectors" : options.encoder ? "transformer" : textAlone ? "counts" : "table";
  const kind = options.features ?? implied;
  if (kind === "vectors" && !options.vectors)
    throw badOption(`${option("features", "vectors")} needs word vectors. Add ${option("vectors", "FILE")}.`);
  if (kind === "transformer" && !options.encoder)
    throw badOption(`${option("features", "transformer")} needs a model. Add ${option("encoder", "NAME")}.`);

  const splitsWords = kind === "counts" || kind === "tfidf" || (kind === "table" && hasText);
  const unused: Name[] = splitsWords ? [] : [...WORD_OPTIONS];
  if (kind !== "table") unused.push("categorical");
  if (kind !== "vectors") unused.push("vectors");
  if (kind !== "transformer") unused.push("encoder");
  const stray = unused.find((name) => isGiven(options[name]));
  if (stray)
    throw badOption(
      `${option(stray)} has no use with "${kind}" features. Leave it out, or change ${option("features")}.`,
    );
  return kind;
}

export function notMissingOf({ notMissing = [] }: FitOptions): string[] {
  return [notMissing].flat().map((mark) => mark.trim());
}

export function wordSettingsOf(kind: WordSettings["kind"], options: FitOptions): WordSettings {
  const { ngrams = 1, minDf = 1, maxFeatures = null, binary = false, tokenizer = "sklearn" } = options;
  const [fewest, most] = typeof ngrams === "number" ? [1, ngrams] : ngrams;
  return { kind, tokenizer, ngrams: [fewest, most], minDf, maxFeatures, binary };
}

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== false && !(Array.isArray(value) && value.length === 0);
}
