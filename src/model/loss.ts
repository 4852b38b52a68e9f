import type { Vector, Vectors } from "../linalg/vectors.js";
import type { Problem } from "./problem.js";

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
