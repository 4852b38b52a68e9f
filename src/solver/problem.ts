import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { forEachInRow, type Matrix } from "../linalg/matrix.js";
import { logistic } from "../loss/logistic.js";
import type { Loss } from "../loss/loss.js";

/** By name, since a problem is plain data that threads share. */
export const LOSSES = { logistic };

/**
 * With z = x·w + b, training minimises  Σ sᵢ loss(zᵢ, yᵢ) + (l2 / 2) ‖w‖²,  where sᵢ = weights[i] · classWeights[yᵢ].
 * Coefficients are always (w, b): the intercept comes last.
 */
export interface Problem {
  readonly loss: keyof typeof LOSSES;
  readonly features: Matrix;
  /** 1 for the positive class, else 0. */
  readonly labels: Uint8Array;
  /** Finite and not negative. Each class has a row of positive weight. */
  readonly weights: Float64Array;
  /** Kept apart from `weights`, because a relabelled row takes the weight of its new class. */
  readonly classWeights: readonly [number, number];
  /** Positive and finite. */
  readonly l2: number;
  /** Whether ‖w‖² includes b². */
  readonly penalizeIntercept: boolean;
}

/** Changes to the training rows, by position. No row is in both lists. */
export interface Edit {
  readonly remove?: readonly number[];
  readonly relabel?: readonly number[];
}

export const isEmpty = ({ remove = [], relabel = [] }: Edit): boolean => remove.length + relabel.length === 0;

/** The rows of positive weight in each class. */
export function classSizes({ labels, weights }: Problem): number[] {
  const sizes = [0, 0];
  for (let row = 0; row < labels.length; row++) if (weights[row] > 0) sizes[labels[row]]++;
  return sizes;
}

export function keepsBothClasses(
  { labels, weights }: Problem,
  sizes: number[],
  { remove = [], relabel = [] }: Edit,
): boolean {
  const left = [...sizes];
  for (const row of [...remove, ...relabel]) if (weights[row] > 0) left[labels[row]]--;
  for (const row of relabel) if (weights[row] > 0) left[1 - labels[row]]++;
  return left[0] > 0 && left[1] > 0;
}

/** Each class's total weight, which must not be zero. */
export function classTotals(labels: Uint8Array, weights: Float64Array, classes: readonly [string, string]) {
  const totals: [number, number] = [0, 0];
  for (let row = 0; row < labels.length; row++) totals[labels[row]] += weights[row];
  const empty = totals.indexOf(0);
  if (empty === -1) return totals;
  throw new InputError(
    "bad-labels",
    `No row labelled ${shown(classes[empty])} has a weight above 0. The model needs rows of both classes.`,
  );
}

/** As scikit-learn does it: the two classes weigh the same, and the total weight is unchanged. */
export function balancedWeights([negative, positive]: readonly [number, number]): [number, number] {
  return [(negative + positive) / (2 * negative), (negative + positive) / (2 * positive)];
}

export function rowLogit(features: Matrix, row: number, coefficients: Float64Array): number {
  let logit = 0;
  forEachInRow(features, row, (column, value) => {
    logit += value * coefficients[column];
  });
  return logit + coefficients[features.shape[1]];
}

/** Each row's probability of the positive class. */
export function probabilities(
  { loss }: Pick<Problem, "loss">,
  features: Matrix,
  coefficients: Float64Array,
): Float64Array {
  return new Float64Array(features.shape[0]).map((_, row) =>
    LOSSES[loss].probability(rowLogit(features, row, coefficients)),
  );
}

/**
 * The problem as solvers take it: an example for each row, and a penalty for each coefficient. Both are divided by
 * the mean weight. That keeps the optimum, and lets tolerances ignore the weights' scale.
 */
export interface Objective {
  readonly loss: Loss;
  readonly examples: Float64Array;
  /** What each would be if the row's label were the other one. */
  readonly relabelledExamples: Float64Array;
  readonly penalties: Float64Array;
}

export function objectiveOf(problem: Problem): Objective {
  const { features, labels, weights, classWeights, l2, penalizeIntercept } = problem;
  const loss = LOSSES[problem.loss];
  const mean = weights.reduce((sum, weight, row) => sum + weight * classWeights[labels[row]], 0) / weights.length;
  const exampleOf = (label: number, weight: number): number =>
    loss.exampleOf(label, (weight * classWeights[label]) / mean);
  const columns = features.shape[1];
  const penalties = new Float64Array(columns + 1).fill(l2 / mean);
  if (!penalizeIntercept) penalties[columns] = 0;
  return {
    loss,
    examples: weights.map((weight, row) => exampleOf(labels[row], weight)),
    relabelledExamples: weights.map((weight, row) => exampleOf(1 - labels[row], weight)),
    penalties,
  };
}
