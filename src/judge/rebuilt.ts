// The built-in model trained from the raw rows, with nothing frozen but l2, the threshold and each column's kind.

import { InputError } from "../base/errors.js";
import { isNumeric } from "../features/column-kinds.js";
import { applyTable, type Cells, cellsOfRecords, fitTable, textsOf } from "../features/columns.js";
import { breathe, isWordRecipe } from "../features/recipe.js";
import { applyWords, fitWords } from "../features/words.js";
import { inLayoutOf, selectRows } from "../linalg/build-matrix.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { featuresOfRecords, gatherRows } from "../model/queries.js";
import type { RecordQuery } from "../record/record.js";
import { balancedWeights, classTotals, type Edit, newLabel, type Problem, rowsAfter } from "../solver/problem.js";
import { train } from "../solver/train.js";
import { outcomeUnder } from "./judge.js";
import type { Case, Trainer } from "./trainer.js";

/** What a retraining leaves as it was, though starting over would change it. */
export function frozenParts({ recipe, manifest: { settings } }: Model): string[] {
  const words = recipe.kind === "table" ? recipe.text?.words : isWordRecipe(recipe) ? recipe : undefined;
  const parts = [
    words?.kind === "tfidf" && "TF-IDF weights",
    words && (words.minDf !== 1 || words.maxFeatures !== null) && "trimmed vocabulary",
    recipe.kind === "table" && recipe.columns.some(isNumeric) && "column scaling",
    settings.classWeight === "balanced" && "balanced class weights",
  ];
  return settings.trainer ? [] : parts.filter((part) => typeof part === "string");
}

/** All that `rebuild` makes again, including what is bound to come out the same. */
export function rebuiltParts(model: Model): string[] {
  const { recipe } = model;
  const frozen = frozenParts(model).filter((part) => part !== "trimmed vocabulary");
  const hasWords = isWordRecipe(recipe) || (recipe.kind === "table" && recipe.text?.words);
  const hasCategories = recipe.kind === "table" && recipe.columns.some(({ kind }) => kind === "category");
  return [...(hasWords ? ["vocabulary"] : []), ...(hasCategories ? ["categories"] : []), ...frozen];
}

export interface Rebuilt {
  /** Removed rows are gone from it, so positions differ from the model's. */
  readonly problem: Problem;
  /** The rebuilt features of other cases. `frozen` gives the model's own, which stand where none were fitted. */
  featuresOf(cases: readonly RecordQuery[], frozen: () => Promise<Matrix>): Promise<Matrix>;
}

/** The problem that `fit` would pose on the edited rows. */
export function rebuild(model: Model, edit: Edit): Rebuilt {
  const { problem, classes } = model;
  const [kept, relabelled] = [rowsAfter(problem, edit), new Set(edit.relabel)];
  const labels = Int32Array.from(kept, (row) =>
    relabelled.has(row) ? newLabel(problem, edit, row) : problem.labels[row],
  );
  const weights = Float64Array.from(kept, (row) => problem.weights[row]);
  const totals = classTotals({ labels, weights }, classes);
  const classWeights =
    model.summary.settings.classWeight === "balanced" ? balancedWeights(totals) : problem.classWeights;
  const { features, apply } = refitFeatures(model, kept);
  return {
    problem: { ...problem, features, labels, weights, classWeights },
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

/** The rebuilt pipeline, as a trainer like any other. */
export function rebuildingTrainer(model: Model): Trainer {
  const { problem, classes, summary } = model;
  const frozenOf = async (cases: readonly Case[]): Promise<Matrix> => {
    const sources: (readonly [Matrix, number])[] = [];
    for (const each of cases)
      sources.push(
        each.row === undefined ? [(await featuresOfRecords(model, [each])).features, 0] : [problem.features, each.row],
      );
    return gatherRows(model, sources);
  };
  return async ({ rows, labels, signal }) => {
    await breathe(signal);
    const labelOfRow = new Map(rows.map(({ row }, at) => [row, labels[at]]));
    const all = [...problem.labels.keys()];
    const times = new Uint8Array(all.length);
    for (const { row } of rows) times[row as number]++;
    const relabel = all.filter((row) => labelOfRow.has(row) && labelOfRow.get(row) !== classes[problem.labels[row]]);
    const to = Object.fromEntries(relabel.map((row) => [row, classes.indexOf(labelOfRow.get(row) as string)]));
    const rebuilt = rebuild(model, { times, relabel, to });
    const coefficients = train(rebuilt.problem);
    const featuresOf = (cases: readonly Case[]) => rebuilt.featuresOf(cases, () => frozenOf(cases));
    return {
      async predict(cases) {
        const features = await featuresOf(cases);
        return {
          probabilities: cases.map((_, at) => outcomeUnder(model, coefficients, features, at).probabilities ?? []),
        };
      },
      features: async (cases) => ({
        ...(await featuresOf(cases)),
        l2: problem.l2,
        balanced: summary.settings.classWeight === "balanced",
      }),
    };
  };
}
