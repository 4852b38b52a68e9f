import type { Matrix } from "../linalg/matrix.js";
import type { Vector, Vectors } from "../linalg/vectors.js";

/**
 * With z = x·w + b, training minimises  Σ sᵢ [log(1 + exp(zᵢ)) − yᵢzᵢ] + (l2 / 2) ‖w‖²,
 * where sᵢ = weights[i] · classWeights[yᵢ]. Coefficients are always (w, b): the intercept comes last.
 */
export interface Problem {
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

/**
 * The problem as solvers take it: a weight for each row whose sign is the row's label, and a penalty for each coefficient.
 * Both are divided by the mean weight. That keeps the optimum, and lets tolerances ignore the weights' scale.
 */
export interface Objective {
  readonly weights: Float64Array;
  /** What each weight would be if the row's label were the other one. */
  readonly relabelledWeights: Float64Array;
  readonly penalties: Float64Array;
}

export function objectiveOf({ features, labels, weights, classWeights, l2, penalizeIntercept }: Problem): Objective {
  const mean = weights.reduce((sum, weight, row) => sum + weight * classWeights[labels[row]], 0) / weights.length;
  const signed = (weight: number, label: number): number => ((label ? weight : -weight) * classWeights[label]) / mean;
  const columns = features.shape[1];
  const penalties = new Float64Array(columns + 1).fill(l2 / mean);
  if (!penalizeIntercept) penalties[columns] = 0;
  return {
    weights: weights.map((weight, row) => signed(weight, labels[row])),
    relabelledWeights: weights.map((weight, row) => signed(weight, 1 - labels[row])),
    penalties,
  };
}

/** The first and second derivatives of each row's weighted loss in its logit. */
export interface Derivatives {
  readonly slopes: Vector;
  readonly curvatures: Vector;
}

export function differentiate(vectors: Vectors, out: Derivatives, logits: Vector, weights: Vector): void {
  vectors.logistic(out.slopes, out.curvatures, logits, weights);
}
