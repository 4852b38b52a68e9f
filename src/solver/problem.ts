import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { forEachInRow, type Matrix } from "../linalg/matrix.js";
import { logistic } from "../loss/logistic.js";
import type { Loss } from "../loss/loss.js";
import type { Labels } from "../table/labels.js";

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
  readonly labels: Labels["labels"];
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
  /** The new class of each relabelled row. Of two classes, it is the other one. */
  readonly to?: Readonly<Record<number, number>>;
}

export const isEmpty = ({ remove = [], relabel = [] }: Edit): boolean => remove.length + relabel.length === 0;

type Rows = Pick<Problem, "labels" | "weights">;

export const newLabel = ({ labels }: Rows, { to }: Pick<Edit, "to">, row: number): number =>
  to?.[row] ?? 1 - labels[row];

/** The rows of positive weight in each class. */
export function classSizes({ labels, weights }: Rows): number[] {
  const sizes: number[] = [];
  for (let row = 0; row < labels.length; row++)
    if (weights[row] > 0) sizes[labels[row]] = (sizes[labels[row]] ?? 0) + 1;
  return sizes;
}

export function keepsEveryClass(rows: Rows, sizes: readonly number[], edit: Edit): boolean {
  const { remove = [], relabel = [] } = edit;
  const left = [...sizes];
  for (const row of [...remove, ...relabel]) if (rows.weights[row] > 0) left[rows.labels[row]]--;
  for (const row of relabel) if (rows.weights[row] > 0) left[newLabel(rows, edit, row)]++;
  return !left.includes(0);
}

/** Each class's total weight, which must not be zero. */
export function classTotals({ labels, weights }: Rows, classes: readonly string[]): number[] {
  const totals = classes.map(() => 0);
  for (let row = 0; row < labels.length; row++) totals[labels[row]] += weights[row];
  const empty = totals.indexOf(0);
  if (empty === -1) return totals;
  const which = classes.length > 2 ? "every class" : "both classes";
  throw new InputError(
    "bad-labels",
    `No row labelled ${shown(classes[empty])} has a weight above 0. The model needs rows of ${which}.`,
  );
}

/** As scikit-learn does it: the two classes weigh the same, and the total weight is unchanged. */
export function balancedWeights([negative, positive]: readonly number[]): [number, number] {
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
