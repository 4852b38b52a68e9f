import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { forEachInRow, type Matrix } from "../linalg/matrix.js";
import { stackedLength } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import type { Loss } from "../loss/loss.js";
import type { Labels } from "../table/labels.js";
import { classification } from "../task/classification.js";
import { regression } from "../task/regression.js";
import type { LearningTask, TaskSpec } from "../task/task.js";

/**
 * With z = x·w + b, training minimises  Σ sᵢ loss(zᵢ, yᵢ) + (l2 / 2) ‖w‖²,  where sᵢ = weights[i] · task.weightOf(yᵢ).
 * Coefficients are always (w, b): the intercept comes last. More than two classes have a (w, b) each, one after
 * another.
 */
export interface Problem extends TaskSpec {
  readonly features: Matrix;
  /** The task says what they mean. Of two classes, 1 is the positive one. */
  readonly labels: Labels["labels"] | Float64Array;
  /** Finite and not negative. Each class has a row of positive weight. */
  readonly weights: Float64Array;
  /** Finite, and positive except in a regression, where 0 asks for the least-norm solution. */
  readonly l2: number;
  /** Whether ‖w‖² includes b². */
  readonly penalizeIntercept: boolean;
}

/** The training rows, less their features. */
export type TaskRows = LabelledRows & TaskSpec;

export const taskOf = (rows: TaskRows): LearningTask =>
  rows.units ? regression(rows.labels, rows.units) : classification(rows);

export const lossOf = (rows: TaskRows): Loss => taskOf(rows).loss;

/** Changes to the training rows, by position. No row is in both lists. */
export interface Edit {
  readonly remove?: readonly number[];
  readonly relabel?: readonly number[];
  /** The new class of each relabelled row. Of two classes, it is the other one. */
  readonly to?: Readonly<Record<number, number>>;
  /** For a resample: how many times each row counts. */
  readonly times?: Uint8Array;
  /** The model only feeds a statistic, so it need not be solved to the last digit. */
  readonly rough?: boolean;
}

export const isEmpty = ({ remove = [], relabel = [], times }: Edit): boolean =>
  !times && remove.length + relabel.length === 0;

/** The same for any order of the same members. */
export const keyOfSet = (members: readonly number[] = []): string => Int32Array.from(members).sort().join();

/** The rows to train on after an edit, each as many times as it counts. */
export function rowsAfter({ labels }: Pick<Problem, "labels">, { remove, times }: Edit): number[] {
  const removed = new Set(remove);
  const kept = [...labels.keys()].filter((row) => !removed.has(row));
  return times ? kept.flatMap((row) => Array<number>(times[row]).fill(row)) : kept;
}

export type LabelledRows = Readonly<Record<"labels" | "weights", ArrayLike<number>>>;

export const newLabel = ({ labels }: LabelledRows, { to }: Pick<Edit, "to">, row: number): number =>
  to?.[row] ?? 1 - labels[row];

/** The rows of positive weight in each class. */
export function classSizes(rows: TaskRows): number[] {
  const [{ labels, weights }, { classOf }] = [rows, taskOf(rows)];
  const sizes: number[] = [];
  for (let row = 0; row < labels.length; row++)
    if (weights[row] > 0) sizes[classOf(labels[row])] = (sizes[classOf(labels[row])] ?? 0) + 1;
  return sizes;
}

export function keepsEveryClass(rows: TaskRows, sizes: readonly number[], edit: Edit): boolean {
  const [{ remove = [], relabel = [] }, { classOf }] = [edit, taskOf(rows)];
  const left = [...sizes];
  for (const row of [...remove, ...relabel]) if (rows.weights[row] > 0) left[classOf(rows.labels[row])]--;
  for (const row of relabel) if (rows.weights[row] > 0) left[classOf(newLabel(rows, edit, row))]++;
  return !left.includes(0);
}

/** Each class's total weight, which must not be zero. */
export function classTotals({ labels, weights }: LabelledRows, classes: readonly string[]): number[] {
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

/** As scikit-learn does it: the classes weigh the same, and the total weight is unchanged. */
export function balancedWeights(totals: readonly number[]): number[] {
  const all = totals.reduce((sum, total) => sum + total, 0);
  return totals.map((total) => all / (totals.length * total));
}

export function rowLogit(features: Matrix, row: number, coefficients: Float64Array, first = 0): number {
  let logit = 0;
  forEachInRow(features, row, (column, value) => {
    logit += value * coefficients[first + column];
  });
  return logit + coefficients[first + features.shape[1]];
}

export function rowLogits(features: Matrix, row: number, coefficients: Float64Array): number[] {
  const logits: number[] = [];
  for (let first = 0; first < coefficients.length; first += features.shape[1] + 1)
    logits.push(rowLogit(features, row, coefficients, first));
  return logits;
}

/** Of two classes: each row's probability of the positive one. */
export function probabilities(features: Matrix, coefficients: Float64Array): Float64Array {
  return new Float64Array(features.shape[0]).map((_, row) =>
    logistic.probability(rowLogit(features, row, coefficients)),
  );
}

/**
 * The problem as solvers take it: the loss's sample weights for each row, and a penalty for each of one logit's
 * coefficients. Both are divided by the mean weight. That keeps the optimum, and lets tolerances ignore the weights'
 * scale.
 */
export interface Objective {
  readonly loss: Loss;
  readonly sampleWeights: Float64Array;
  readonly penalties: Float64Array;
  readonly meanWeight: number;
}

export function objectiveOf(problem: Problem): Objective {
  const { features, labels, weights, l2, penalizeIntercept } = problem;
  const { loss, weightOf } = taskOf(problem);
  const meanWeight = weights.reduce((sum, weight, row) => sum + weight * weightOf(labels[row]), 0) / weights.length;
  const sampleWeights = new Float64Array(stackedLength(labels.length, loss.width));
  for (let row = 0; row < labels.length; row++)
    loss.setSampleWeight(sampleWeights, row, labels[row], (weights[row] * weightOf(labels[row])) / meanWeight);
  const columns = features.shape[1];
  const penalties = new Float64Array(columns + 1).fill(l2 / meanWeight);
  if (!penalizeIntercept) penalties[columns] = 0;
  return { loss, sampleWeights, penalties, meanWeight };
}
