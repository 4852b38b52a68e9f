import { InputError } from "../base/errors.js";
import { Memo } from "../base/memo.js";
import { badOption } from "../base/options.js";
import { shown } from "../base/wording.js";
import { tableColumnNames } from "../features/columns.js";
import type { Embedder, Recipe } from "../features/recipe.js";
import type { Problem } from "../solver/problem.js";
import type { Classes } from "../table/labels.js";
import type { StoredCell } from "../table/table.js";
import { standardised, unitsOf } from "../task/regression.js";
import { type Arrays, featuresOf, type Manifest } from "./manifest.js";
import { rowReader, stringReader, unpackCells, unpackStrings } from "./packed-cells.js";
import type { ModelSummary } from "./summary.js";

interface Held {
  readonly manifest: Manifest;
  readonly arrays: Arrays;
  readonly problem: Problem;
  readonly embedder?: Embedder;
  readonly memo: Memo;
  readonly onDispose: (() => void)[];
}

/** What `fit` gives with `regression: true`. Its results have a `value`, and no `probability`. */
export type RegressionModel = Model & { readonly summary: { readonly settings: { readonly regression: true } } };

/** A trained model with its training rows. It never changes. Get one from `fit` or `loadModel`. */
export class Model {
  /** "sha256:…" of the training rows, features, weights and settings. Every record names its model by it. */
  readonly hash: string;
  /** Negative, then positive. More than two are in sort order. A regression's are "below" and "above". */
  readonly classes: Classes;
  /** Of two classes, a prediction is positive when its probability is above this. A regression's pass mark, or NaN. */
  readonly threshold: number;
  readonly summary: ModelSummary;
  readonly warnings: readonly string[];
  readonly #shared: { held?: Held };

  private constructor(manifest: Manifest, arrays: Arrays, shared: { held?: Held }, threshold?: number) {
    this.hash = manifest.hash;
    this.classes = manifest.classes;
    this.summary = summaryOf(manifest, arrays);
    this.threshold = threshold ?? this.summary.settings.threshold;
    this.warnings = manifest.warnings;
    this.#shared = shared;
    freezeDeeply(this);
  }

  /** @internal A model is what its file holds, so a fitted one and a loaded one cannot differ. */
  static of(manifest: Manifest, arrays: Arrays, embedder?: Embedder): Model {
    const { l2, classWeights, penalizeIntercept, regression } = manifest.settings;
    const { labels, weights } = arrays;
    const features = featuresOf(manifest.shape, arrays);
    const units = regression && { units: unitsOf(labels, weights) };
    const problem: Problem = { features, labels, weights, classWeights, l2, penalizeIntercept, ...units };
    return new Model(manifest, arrays, {
      held: { manifest, arrays, problem, embedder, memo: new Memo(), onDispose: [] },
    });
  }

  /** @internal Another handle on the same model, which can be given another judge, or a regression another threshold. */
  handle(threshold = this.threshold): Model {
    return new Model(this.manifest, this.arrays, this.#shared, threshold);
  }

  /** Frees the model's memory and ends its threads. The facts above stay readable. */
  dispose(): void {
    const callbacks = this.#shared.held?.onDispose ?? [];
    this.#shared.held = undefined;
    for (const callback of callbacks) callback();
  }

  /** @internal */
  onDispose(callback: () => void): void {
    this.#alive.onDispose.push(callback);
  }

  /** @internal */
  get manifest(): Manifest {
    return this.#alive.manifest;
  }

  /** @internal */
  get arrays(): Arrays {
    return this.#alive.arrays;
  }

  /** @internal */
  get problem(): Problem {
    return this.#alive.problem;
  }

  /** @internal For "vectors" and "transformer" features. */
  get embedder(): Embedder | undefined {
    return this.#alive.embedder;
  }

  /** @internal What has been worked out from the model, kept until it is disposed. */
  get memo(): Memo {
    return this.#alive.memo;
  }

  /** @internal Those of the logits, as the solver takes them. */
  get coefficients(): Float64Array {
    const [{ coefficients }, { units }] = [this.arrays, this.problem];
    if (coefficients && units) return this.memo.of(standardised, () => standardised(coefficients, units));
    if (coefficients) return coefficients;
    throw badOption(
      "This needs the coefficients of flipset's own model, and this model is a trainer's. Fit one without it.",
    );
  }

  /** @internal */
  get recipe(): Recipe {
    return this.manifest.recipe;
  }

  /** @internal */
  get roles(): Manifest["roles"] {
    return this.manifest.roles;
  }

  /** @internal Text is decoded when it is first wanted: an audit never reads the training rows' content. */
  get ids(): readonly string[] {
    const { ids: bytes, id_lengths: lengths } = this.arrays;
    return this.memo.of(unpackStrings, () => unpackStrings({ bytes, lengths }));
  }

  /** @internal The training table, column by column in file order. */
  get columns(): ReadonlyMap<string, readonly StoredCell[]> {
    return this.memo.of(unpackCells, () => unpackCells(this.arrays, this.manifest.columns));
  }

  /** @internal Decodes no other row's, unlike `ids`. */
  idOf(row: number): string {
    const { ids: bytes, id_lengths: lengths } = this.arrays;
    return this.memo.of(stringReader, () => stringReader({ bytes, lengths }))(row);
  }

  /** @internal Decodes no other row's, unlike `columns`. */
  cellsOf(row: number): ReadonlyMap<string, StoredCell> {
    return this.memo.of(rowReader, () => rowReader(this.arrays, this.manifest.columns))(row);
  }

  get #alive(): Held {
    if (this.#shared.held) return this.#shared.held;
    throw new InputError("disposed-model", "This model was disposed. Fit or load it again.");
  }
}

export function checkModel(model: unknown): void {
  if (model instanceof Model && model.manifest) return;
  throw new InputError("bad-value", `Expected a model, but got ${shown(model)}. Await one from fit or loadModel.`);
}

function summaryOf(manifest: Manifest, arrays: Arrays): ModelSummary {
  const { shape, classes, roles, recipe, settings } = manifest;
  const { layout, matchesSpellings, tunedThreshold, ...summary } = manifest.summary;
  const all = classes.map((label) => ({ label, rows: 0 }));
  const threshold = settings.threshold ?? Number.NaN;
  for (const label of settings.threshold === null ? [] : arrays.labels)
    all[settings.regression ? Number(label > threshold) : label].rows++;
  const features = featureColumns(manifest);
  const used = new Set([...features, ...Object.values(roles)]);
  return {
    rows: shape[0],
    columns: { ...roles, features, unused: manifest.columns.filter((column) => !used.has(column)) },
    classes: { negative: all[0], positive: all[1], ...(all.length > 2 && { all }) },
    features: { kind: recipe.kind, count: shape[1], sparse: arrays.indptr !== undefined },
    settings: { ...settings, threshold },
    ...summary,
    metrics: { accuracy: Number.NaN, f1: Number.NaN, auc: Number.NaN, ...summary.metrics },
  };
}

function featureColumns({ recipe, roles }: Manifest): string[] {
  if (recipe.kind === "table") return tableColumnNames(recipe);
  return recipe.kind === "matrix" || roles.text === undefined ? [] : [roles.text];
}

function freezeDeeply(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  Object.freeze(value);
  Object.values(value).forEach(freezeDeeply);
}
