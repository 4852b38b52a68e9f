// A column's coefficient in its own units, as two cases and a goal on them.

import { badOption, option } from "../base/options.js";
import { applyTable, cellsOfRecords, type TableRecipe } from "../features/columns.js";
import { recordedFeatures } from "../features/ready-made.js";
import { CoefficientGoal, contrastOf } from "../goal/coefficient.js";
import type { Goal, Outcomes } from "../goal/goal.js";
import { outcomeUnder } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import { type Queries, readyMade } from "../model/queries.js";
import { quoted, quotedList } from "../table/cells.js";

export interface Coefficient {
  /** Two rows that differ only in the column. */
  readonly cases: Queries;
  readonly before: number;
  goalFor(to: number): Goal;
  /** From what any model says of the cases. */
  valueOf(outcomes: Outcomes): number;
}

/** `step` is how far apart the cases are in the column. */
type Pair = Pick<Queries, "features" | "records"> & { readonly step: number };

/** A standard deviation apart, so that the tolerances mean the same in any units. */
function tablePair(recipe: TableRecipe, name: string): Pair {
  const numbers = recipe.columns.flatMap((column) => (column.kind === "number" ? column : []));
  const column = numbers.find((each) => each.name === name);
  if (!column) {
    const names = numbers.map((each) => each.name);
    const known = names.length > 0 ? `Its number columns are ${quotedList(names, 10)}` : "It has none";
    throw badOption(`The model has no number column ${quoted(name)}. ${known}.`);
  }
  const [high, low] = [column.mean + column.scale, column.mean];
  const missing = Object.fromEntries(recipe.columns.map((each) => [each.name, null]));
  const records = [high, low].map((value, at) => ({ id: String(at), values: { ...missing, [name]: value } }));
  return { features: applyTable(recipe, cellsOfRecords(recipe, records)).features, records, step: high - low };
}

function matrixPair(model: Model, name: string): Pair {
  const [, columns] = model.problem.features.shape;
  if (!/^\d+$/.test(name) || Number(name) >= columns) {
    throw badOption(
      `Ready-made features have no names, so ${option("coefficient")} takes a position from 0 to ${columns - 1}, not ${quoted(name)}.`,
    );
  }
  const data = new Float64Array(2 * columns).fill(1, Number(name), Number(name) + 1);
  const features = readyMade(model, { shape: [2, columns], data });
  const records = [0, 1].map((row) => ({ id: String(row), features: recordedFeatures(features, row) }));
  return { features, records, step: 1 };
}

/** Of a classifier, the coefficient is in the log odds of the positive class. */
export function coefficientOf(model: Model, name: string): Coefficient {
  const { coefficients, recipe, classes } = model;
  if (classes.length > 2) {
    throw badOption(
      `Of ${classes.length} classes, each has its own coefficients. Fit one against the rest, with ${option("positive")}.`,
    );
  }
  if (recipe.kind !== "table" && recipe.kind !== "matrix")
    throw badOption(`${option("coefficient")} names a table's number column, and this model reads only text.`);
  const { features, records, step } = recipe.kind === "table" ? tablePair(recipe, name) : matrixPair(model, name);
  const first = [0, 1].map((row) => outcomeUnder(model, coefficients, features, row));
  const perLogit = (model.problem.units?.scale ?? 1) / step;
  const before = contrastOf(first) * perLogit;
  return {
    cases: { features, records, warnings: [[], []] },
    before,
    goalFor: (to) => new CoefficientGoal(to / perLogit, to > before ? 1 : -1),
    valueOf: (outcomes) => contrastOf(outcomes) * perLogit,
  };
}
