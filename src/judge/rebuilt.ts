import { InputError } from "../base/errors.js";
import { applyTable, type Cells, cellsOfRecords, fitTable, textsOf } from "../features/columns.js";
import { isWordRecipe } from "../features/recipe.js";
import { applyWords, fitWords } from "../features/words.js";
import { inLayoutOf, selectRows } from "../linalg/build-matrix.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model, Queries } from "../model/model.js";
import { balancedWeights, classTotals, type Edit, type Problem } from "../solver/problem.js";

/**
 * The problem that `fit` would pose on the edited rows, with nothing frozen but l2, the threshold and each column's
 * kind. Removed rows are gone from it, so positions differ from the model's.
 */
export function rebuildProblem(model: Model, edit: Edit, queries: Queries): { problem: Problem; query: Matrix } {
  const { problem, classes } = model;
  const [removed, relabelled] = [new Set(edit.remove), new Set(edit.relabel)];
  const kept = [...problem.labels.keys()].filter((row) => !removed.has(row));
  const labels = Uint8Array.from(kept, (row) => problem.labels[row] ^ Number(relabelled.has(row)));
  const weights = Float64Array.from(kept, (row) => problem.weights[row]);
  const totals = classTotals(labels, weights, classes);
  const isBalanced = model.summary.settings.classWeight === "balanced";
  const classWeights = isBalanced ? balancedWeights(totals) : problem.classWeights;

  const [features, queryFeatures] = rebuildFeatures(model, kept, queries);
  return {
    problem: { ...problem, features, labels, weights, classWeights },
    query: inLayoutOf(features, queryFeatures),
  };
}

function rebuildFeatures(model: Model, kept: number[], { features, records }: Queries): [Matrix, Matrix] {
  const { recipe } = model;
  if (!isWordRecipe(recipe) && recipe.kind !== "table") return [selectRows(model.problem.features, kept), features];
  if (records.some((query) => query.features)) {
    throw new InputError(
      "bad-query",
      "The query was given as ready-made features, so they cannot be rebuilt. Give it as a text or a row instead.",
    );
  }
  const cells: Cells = {
    rows: kept.length,
    column: (name) => kept.map((row) => model.columns.get(name)?.[row] ?? null),
    placeOf: (row) => `training row ${kept[row]}`,
  };
  if (isWordRecipe(recipe)) {
    const rebuilt = fitWords(recipe, textsOf(cells.column(model.roles.text as string)));
    return [
      rebuilt.features,
      applyWords(
        rebuilt.recipe,
        records.map((query) => query.text ?? ""),
      ),
    ];
  }
  const rebuilt = fitTable(recipe.columns, recipe.text, cells);
  return [rebuilt.features, applyTable(rebuilt.recipe, cellsOfRecords(recipe, records)).features];
}
