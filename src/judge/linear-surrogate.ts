// Where the user's model is linear in its features, the built-in model on those features is nearly the same one.

import { ConvergenceError, InputError } from "../base/errors.js";
import { Arena } from "../linalg/arena.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { dot } from "../search/forecast.js";
import type { LinearSurrogate } from "../search/linear-search.js";
import { Optimum } from "../solver/optimum.js";
import { balancedWeights, classTotals, type Problem, rowLogits } from "../solver/problem.js";
import { storeOptimum } from "../solver/stored-optimum.js";
import { train } from "../solver/train.js";
import type { Outcome } from "../task/outcome.js";
import { logitsOf } from "../task/task.js";
import type { CheckedFeatures } from "./trainer.js";

const FIT_GOAL = 1e-3;
/** The surrogate must explain this share of the variance in the trainer's logits. */
const LEAST_EXPLAINED = 0.95;

const centred = (values: readonly number[]): number[] => {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return values.map((value) => value - mean);
};

/** Fits it, and keeps it only if it agrees with the trainer's `outcomes` for these training rows. */
export function fitLinearSurrogate(...given: Parameters<typeof fitAndCompare>): LinearSurrogate | undefined {
  try {
    return fitAndCompare(...given);
  } catch (error) {
    // Too large or too hard to solve. The other search needs less.
    if (error instanceof InputError || error instanceof ConvergenceError) return undefined;
    throw error;
  }
}

function fitAndCompare(
  model: Model,
  { matrix, l2, balanced }: CheckedFeatures,
  outcomes: ReadonlyMap<number, Outcome>,
): LinearSurrogate | undefined {
  const totals = balanced ? classTotals(model.problem, model.classes) : undefined;
  const classWeights = totals ? balancedWeights(totals) : model.problem.classWeights.map(() => 1);
  const problem: Problem = { ...model.problem, features: matrix, classWeights, l2, penalizeIntercept: false };
  const arena = new Arena();
  const coefficients = train(problem, FIT_GOAL, arena);
  const logitsAt = (features: Matrix, row: number): number[] => rowLogits(features, row, coefficients);

  // Several logits count only by their differences.
  const flat = (byRow: number[][]): number[] =>
    centred(byRow.flatMap((each) => (each.length > 1 ? centred(each) : each)));
  const own = flat([...outcomes.keys()].map((row) => logitsAt(matrix, row)));
  const theirs = flat([...outcomes.values()].map(logitsOf));
  const scale = dot(own, theirs) / dot(own, own);
  if (!(scale > 0 && scale * dot(own, theirs) >= LEAST_EXPLAINED * dot(theirs, theirs))) return undefined;
  arena.clear();
  const optimum = new Optimum(arena, storeOptimum(arena, problem, coefficients));
  return { optimum, scale, logitsAt, rebuilding: totals && { classTotals: totals } };
}
