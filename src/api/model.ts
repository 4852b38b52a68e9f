import { InputError } from "../errors.js";
import type { Embedder } from "../features/embedder.js";
import { namesOf, type Recipe, tableColumnNames } from "../features/recipe.js";
import { shown } from "./fit-checks.js";
import { type Content, type Description, featuresOf } from "./model-content.js";
import { unpackCells, unpackStrings } from "./model-strings.js";
import type { ModelSummary } from "./model-summary.js";
import type { CoreParts } from "./parts.js";

export type { ModelSummary };

export interface ModelParts extends CoreParts {
  readonly roles: Description["roles"];
  readonly recipe: Recipe;
  /** For "vectors" and "transformer" features. */
  readonly embedder?: Embedder;
  readonly content: Content;
}

interface State {
  parts: ModelParts;
  onDispose: (() => void)[];
}

const states = new WeakMap<Model, State>();
let construct: (content: Content) => Model;

/** A trained model with its training rows. It never changes. Get one from `fit` or `loadModel`. */
export class Model {
  /** "sha256:…" of the training rows, features, weights and settings. Every record names its model by it. */
  readonly hash: string;
  /** Negative, then positive. */
  readonly classes: readonly [string, string];
  /** A prediction is positive when its probability is above this. */
  readonly threshold: number;
  readonly summary: ModelSummary;
  readonly warnings: readonly string[];

  static {
    construct = (content) => new Model(content);
  }

  private constructor(content: Content) {
    this.hash = content.hashes.hash;
    this.classes = content.description.classes;
    this.threshold = content.description.settings.threshold;
    this.summary = summaryOf(content);
    this.warnings = content.description.warnings;
    freezeDeeply(this);
  }

  /** Frees the model's memory and ends its threads. The facts above stay readable. */
  dispose(): void {
    const callbacks = states.get(this)?.onDispose ?? [];
    states.delete(this);
    for (const callback of callbacks) callback();
  }
}

export function createModel(content: Content, embedder?: Embedder): Model {
  const model = construct(content);
  states.set(model, { parts: partsFrom(content, embedder), onDispose: [] });
  return model;
}

export function partsOf(model: Model): ModelParts {
  return stateOf(model).parts;
}

export function onDispose(model: Model, callback: () => void): void {
  stateOf(model).onDispose.push(callback);
}

/** A word, a numeric column's name, or "column=category" for each feature; undefined for vectors and matrices. */
export function featureNames(model: Model): string[] | undefined {
  return namesOf(partsOf(model).recipe);
}

function stateOf(model: Model): State {
  const state = states.get(model);
  if (state) return state;
  if (model instanceof Model) throw new InputError("disposed-model", "This model was disposed. Fit or load it again.");
  throw new InputError("bad-value", `Expected a model, but got ${shown(model)}. Await one from fit or loadModel.`);
}

function partsFrom(content: Content, embedder?: Embedder): ModelParts {
  const { description, hashes, arrays } = content;
  const { l2, threshold, classWeights, penalizeIntercept } = description.settings;
  const features = featuresOf(description.shape, arrays);
  // Text is decoded when it is first wanted: an audit never reads the training rows' content.
  let ids: CoreParts["ids"] | undefined;
  let columns: CoreParts["columns"] | undefined;
  return {
    hash: hashes.hash,
    problem: { features, labels: arrays.labels, weights: arrays.weights, classWeights, l2, penalizeIntercept },
    coefficients: arrays.coefficients,
    threshold,
    classes: description.classes,
    get ids() {
      ids ??= unpackStrings({ bytes: arrays.ids, lengths: arrays.id_lengths });
      return ids;
    },
    get columns() {
      columns ??= unpackCells(arrays, description.columns);
      return columns;
    },
    roles: description.roles,
    deployed: arrays.deployed_coefficients && { coefficients: arrays.deployed_coefficients },
    recipe: description.recipe,
    embedder,
    content,
  };
}

function summaryOf({ description, arrays }: Content): ModelSummary {
  const { shape, classes, roles, recipe, settings } = description;
  const positives = arrays.labels.reduce((sum, label) => sum + label, 0);
  const features = featureColumns(description);
  const used = new Set([...features, ...Object.values(roles)]);
  return {
    rows: shape[0],
    columns: { ...roles, features, unused: description.columns.filter((column) => !used.has(column)) },
    classes: {
      negative: { label: classes[0], rows: shape[0] - positives },
      positive: { label: classes[1], rows: positives },
    },
    features: { kind: recipe.kind, count: shape[1], sparse: arrays.indptr !== undefined },
    settings,
    ...description.summary,
  };
}

function featureColumns({ recipe, roles }: Description): string[] {
  if (recipe.kind === "table") return tableColumnNames(recipe);
  return recipe.kind === "matrix" || roles.text === undefined ? [] : [roles.text];
}

function freezeDeeply(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  Object.freeze(value);
  Object.values(value).forEach(freezeDeeply);
}
