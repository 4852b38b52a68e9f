import type { Matrix } from "../linalg/matrix.js";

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
