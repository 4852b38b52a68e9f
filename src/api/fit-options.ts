import { InputError } from "../errors.js";
import type { Embedder } from "../features/embedder.js";
import type { Tokenizer } from "../features/tokens.js";
import type { WordSettings } from "../features/words.js";
import { flagOf } from "../wording.js";
import type { Deployed } from "./deployed-settings.js";
import { isRow, shown } from "./fit-checks.js";
import type { FeatureKind } from "./model-summary.js";
import type { MatrixInput, Progress } from "./options.js";

/** A column's name, or its position from 1. */
type Column = string | number;

export interface FitOptions {
  /** Columns named label, id and text are found unaided. */
  label?: Column;
  /** Default: the later of the two labels in sort order. Among many labels, this one is set against the rest. */
  positive?: string | number | boolean;
  /** With no id column, a row's id is its position from 0. */
  id?: Column;
  text?: Column;
  /** A column of row weights, each 0 or more. */
  weight?: Column;
  /** Columns to keep out of the features. */
  ignore?: Column | readonly Column[];
  /** For "table": columns to read as categories, even if they hold numbers or dates. */
  categorical?: Column | readonly Column[];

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

  /** The strength of the penalty. Default 1. */
  l2?: number;
  /** scikit-learn's name for 1 / l2. */
  C?: number;
  /** Default 0.5. "f1" takes the threshold with the best F1 on the training rows. */
  threshold?: number | "f1";
  classWeight?: "balanced";
  penalizeIntercept?: boolean;
  /** A production scikit-learn model to reproduce, as `readDeployed` returns it. */
  deployed?: Deployed;

  /** Called while texts are embedded. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

type Name = keyof FitOptions;
type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];

const LONGEST_NGRAM = 10;
const WORD_OPTIONS = ["ngrams", "minDf", "maxFeatures", "binary", "tokenizer"] as const;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 1;
const isFraction = (value: unknown) => typeof value === "number" && value > 0 && value < 1;
const isColumn = (value: unknown) => typeof value === "string" || isCount(value);
const isEmbedder = (value: unknown, kind: string) =>
  isRow(value) && typeof value.embed === "function" && isRow(value.recipe) && value.recipe.kind === kind;

function isNgrams(value: unknown): boolean {
  const range: unknown[] = Array.isArray(value) ? value : [1, value];
  return range.length === 2 && range.every(isCount) && range[0] <= range[1] && range[1] <= LONGEST_NGRAM;
}

function oneOf(...choices: string[]): Rule {
  return [choices.map((choice) => `"${choice}"`).join(" or "), (value) => choices.includes(value as string)];
}

const COLUMN: Rule = ["a column's name, or its position from 1", isColumn];
const COLUMNS: Rule = ["a list of columns", (value) => [value].flat().every(isColumn)];
const SWITCH: Rule = ["true or false", (value) => typeof value === "boolean"];
const STRENGTH: Rule = [
  "a positive number, from 1e-12 to 1e12",
  (value) => typeof value === "number" && value >= 1e-12 && value <= 1e12,
];

const RULES: Record<Name, Rule> = {
  label: COLUMN,
  positive: ["one of the labels", (value) => ["string", "number", "boolean"].includes(typeof value)],
  id: COLUMN,
  text: COLUMN,
  weight: COLUMN,
  ignore: COLUMNS,
  categorical: COLUMNS,
  features: oneOf("counts", "tfidf", "table", "vectors", "transformer"),
  ngrams: [`a number of words from 1 to ${LONGEST_NGRAM}, or a rising pair of them`, isNgrams],
  minDf: ["a number of rows, or a share between 0 and 1", (value) => isCount(value) || isFraction(value)],
  maxFeatures: ["a whole number, 1 or more", isCount],
  binary: SWITCH,
  tokenizer: oneOf("sklearn", "unicode"),
  vectors: ["what `await loadVectors(path)` returns", (value) => isEmbedder(value, "vectors")],
  encoder: ["what `await loadEncoder(name)` returns", (value) => isEmbedder(value, "transformer")],
  // Its own checks say more than this table could.
  matrix: ["a matrix", () => true],
  l2: STRENGTH,
  C: STRENGTH,
  threshold: ['a number strictly between 0 and 1, or "f1"', (value) => value === "f1" || isFraction(value)],
  classWeight: oneOf("balanced"),
  penalizeIntercept: SWITCH,
  deployed: ["what `await readDeployed(path)` returns", isRow],
  onProgress: ["a function", (value) => typeof value === "function"],
  signal: ["an AbortSignal", (value) => value instanceof AbortSignal],
};

const CONFLICTS: readonly [Name, readonly Name[], string][] = [
  ["l2", ["C"], "C is 1 / l2"],
  ["matrix", ["features", "vectors", "encoder", "categorical", ...WORD_OPTIONS], "the matrix is used as it is"],
  ["vectors", ["encoder"], "a model has one kind of features"],
  ["deployed", ["l2", "C", "classWeight", "penalizeIntercept"], "the deployed model brings its own settings"],
];

export function checkFitOptions(options: unknown): asserts options is FitOptions {
  if (!isRow(options)) throw bad(`The options of fit must be an object, but got ${shown(options)}.`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(RULES, name)) throw unknownOption(name);
    const [expected, accepts] = RULES[name as Name];
    if (!accepts(value)) throw bad(`${flagOf(name)} is ${shown(value)}. It must be ${expected}.`);
  }
  for (const [name, others, why] of CONFLICTS) {
    const other = isGiven(options[name]) && others.find((candidate) => isGiven(options[candidate]));
    if (other) throw bad(`${flagOf(name)} and ${flagOf(other)} cannot go together: ${why}. Leave one out.`);
  }
}

/** The kind of features that the options ask for. An option that it would not use is refused. */
export function featureKindOf(options: FitOptions, hasText: boolean): FeatureKind | "matrix" {
  if (options.matrix !== undefined) return "matrix";
  const implied = options.vectors ? "vectors" : options.encoder ? "transformer" : hasText ? "counts" : "table";
  const kind = options.features ?? implied;
  if (kind === "vectors" && !options.vectors) throw bad("--features vectors needs word vectors. Add --vectors FILE.");
  if (kind === "transformer" && !options.encoder)
    throw bad("--features transformer needs a model. Add --encoder NAME.");

  const splitsWords = kind === "counts" || kind === "tfidf" || (kind === "table" && hasText);
  const unused: Name[] = splitsWords ? [] : [...WORD_OPTIONS];
  if (kind !== "table") unused.push("categorical");
  if (kind !== "vectors") unused.push("vectors");
  if (kind !== "transformer") unused.push("encoder");
  const stray = unused.find((name) => isGiven(options[name]));
  if (stray) throw bad(`${flagOf(stray)} has no use with "${kind}" features. Leave it out, or change --features.`);
  return kind;
}

export function wordSettingsOf(kind: WordSettings["kind"], options: FitOptions): WordSettings {
  const { ngrams = 1, minDf = 1, maxFeatures = null, binary = false, tokenizer = "sklearn" } = options;
  const [fewest, most] = typeof ngrams === "number" ? [1, ngrams] : ngrams;
  return { kind, tokenizer, ngrams: [fewest, most], minDf, maxFeatures, binary };
}

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== false && !(Array.isArray(value) && value.length === 0);
}

function unknownOption(name: string): InputError {
  const plain = (text: string) => text.toLowerCase().replace(/[-_]|s$/g, "");
  const near = Object.keys(RULES).find((known) => plain(known) === plain(name));
  const wayOut = near ? `Did you mean "${near}"?` : `Its options are ${Object.keys(RULES).join(", ")}.`;
  return bad(`fit has no option ${shown(name)}. ${wayOut}`);
}

function bad(message: string): InputError {
  return new InputError("bad-option", message);
}
