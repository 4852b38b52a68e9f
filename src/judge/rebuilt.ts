// What a second `fit` changes, and that fit's problem made from the raw cells by `fit`'s own code, for `verify`.

import { InputError } from "../base/errors.js";
import { isNumeric } from "../features/column-kinds.js";
import { applyTable, type Cells, cellsOfRecords, fitTable, textsOf } from "../features/columns.js";
import { isWordRecipe } from "../features/recipe.js";
import { applyWords, fitWords } from "../features/words.js";
import { bestF1Threshold } from "../goal/tuned-threshold.js";
import { inLayoutOf, selectRows } from "../linalg/build-matrix.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";
import { balancedWeights, classTotals, type Edit, newLabel, type Problem, rowsAfter } from "../solver/problem.js";
import { isTrimmed, wordsOf } from "./refittable.js";

/** What a second `fit` would change, and a retraining on frozen features does not. */
export function frozenParts({ recipe, manifest: { settings, summary } }: Model): string[] {
  const words = wordsOf(recipe);
  const parts = [
    words?.kind === "tfidf" && "TF-IDF weights",
    words && isTrimmed(words) && "trimmed vocabulary",
    // Only a penalty can tell one scale from another.
    recipe.kind === "table" && recipe.columns.some(isNumeric) && settings.l2 > 0 && "column scaling",
    settings.classWeight === "balanced" && "balanced class weights",
    summary.tunedThreshold && "tuned threshold",
  ];
  return settings.trainer ? [] : parts.filter((part) => typeof part === "string");
}

/** All that `rebuild` makes again, including what is bound to come out the same. */
export function rebuiltParts(model: Model): string[] {
  const { recipe } = model;
  const frozen = frozenParts(model).filter((part) => part !== "trimmed vocabulary" && part !== "tuned threshold");
  const hasCategories = recipe.kind === "table" && recipe.columns.some(({ kind }) => kind === "category");
  return [...(wordsOf(recipe) ? ["vocabulary"] : []), ...(hasCategories ? ["categories"] : []), ...frozen];
}

export interface Rebuilt {
  /** Removed rows are gone from it, so positions differ from the model's. */
  readonly problem: Problem;
  /** The rebuilt features of other cases. `frozen` gives the model's own, which stand where none were fitted. */
  featuresOf(cases: readonly RecordQuery[], frozen: () => Promise<Matrix>): Promise<Matrix>;
  /** If the threshold is tuned: the one that `fit` would take, given its probabilities for these rows. */
  readonly tune?: (probabilities: Float64Array) => number;
}

/** The problem that `fit` would pose on the edited rows. */
export function rebuild(model: Model, edit: Edit): Rebuilt {
  const { problem, classes } = model;
  const [kept, relabelled] = [rowsAfter(problem, edit), new Set(edit.relabel)];
  const labels = Float64Array.from(kept, (row) =>
    relabelled.has(row) ? newLabel(problem, edit, row) : problem.labels[row],
  );
  const weights = Float64Array.from(kept, (row) => problem.weights[row]);
  const totals = problem.units ? [] : classTotals({ labels, weights }, classes);
  const classWeights =
    model.summary.settings.classWeight === "balanced" ? balancedWeights(totals) : problem.classWeights;
  const { features, apply } = refitFeatures(model, kept);
  return {
    problem: { ...problem, features, labels, weights, classWeights },
    tune:
      model.manifest.summary.tunedThreshold && ((probabilities) => bestF1Threshold({ probabilities, labels, weights })),
    async featuresOf(cases, frozen) {
      if (apply && cases.some((query) => query.features)) {
        throw new InputError(
          "bad-query",
          "The query was given as ready-made features, so they cannot be rebuilt. Give it as a text or a row instead.",
        );
      }
      return inLayoutOf(features, apply ? apply(cases) : await frozen());
    },
  };
}

function refitFeatures(
  model: Model,
  kept: number[],
): { features: Matrix; apply?: (cases: readonly RecordQuery[]) => Matrix } {
  const { recipe } = model;
  const cells: Cells = {
    rows: kept.length,
    column: (name) => kept.map((row) => model.columns.get(name)?.[row] ?? null),
    placeOf: (row) => `training row ${kept[row]}`,
  };
  if (isWordRecipe(recipe)) {
    const fitted = fitWords(recipe, textsOf(cells.column(model.roles.text as string)));
    return {
      ...fitted,
      apply: (cases) =>
        applyWords(
          fitted.recipe,
          cases.map(({ text }) => text ?? ""),
        ),
    };
  }
  if (recipe.kind !== "table") return { features: selectRows(model.problem.features, kept) };
  const fitted = fitTable(recipe.columns, recipe.text, cells);
  return { ...fitted, apply: (cases) => applyTable(fitted.recipe, cellsOfRecords(recipe, cases)).features };
}
