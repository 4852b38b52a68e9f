import type { Products, Task } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import type { Vector, Vectors } from "../linalg/vectors.js";

/** One case's logits: one of two classes, and otherwise one for each class. */
export type Logits = readonly number[];

/**
 * The first and second derivatives of each row's weighted loss in its logits, in a form that only the loss can read.
 */
export interface Derivatives {
  readonly slopes: Vector;
  readonly curvatures: Vector;
}

/**
 * All that training and searching know of a kind of model. Its vectors are stacked, with a part for each logit. A row's
 * label and weight reach it together, as sample weights in a form of its own, such as a sign for the label. A removed
 * row has a weight of 0.
 */
export interface Loss {
  /** How many logits a row has. */
  readonly width: number;

  setSampleWeight(sampleWeights: Floats, row: number, label: number, weight: number): void;
  differentiate(vectors: Vectors, out: Derivatives, logits: Vector, sampleWeights: Vector): void;

  /** With D for the rows' curvatures: out = D · shifts. */
  timesCurvature(vectors: Vectors, out: Vector, curvatures: Vector, shifts: Vector): void;
  /** shiftsᵀ · D · shifts */
  curvatureAlong(vectors: Vectors, curvatures: Vector, shifts: Vector): number;
  /** output = XᵀDX · input. On the way, image = X · input. */
  hessianProduct(
    rows: Products & { readonly vectors: Vectors },
    curvatures: Vector,
    input: Vector,
    output: Vector,
    image: Vector,
  ): Task<void>;
  /** For each logit, how the rows' losses curve as it alone moves. */
  ownCurvatures(curvatures: Floats): Floats[];

  /**
   * A removed row that returns moves its own logits toward its label, by `variance` times its slope, and so shrinks
   * that slope. This is the share that is left.
   */
  shareKeptOnReturn(logits: Floats, sampleWeights: Floats, row: number, variance: number): number;
}

/** A loss of one logit, as the paper's methods, the rankings and the proofs need it. A row's sign is its label. */
export interface BinaryLoss extends Loss {
  /** The link, its inverse and its derivative. */
  probability(logit: number): number;
  logitOf(probability: number): number;
  probabilitySlope(logit: number): number;
  /** probability(logit + shift) − probability(logit), without the cancellation. */
  probabilityShift(logit: number, shift: number): number;

  signedWeightOf(label: number, weight: number): number;
  labelOf(signedWeight: number): number;
  weightOf(signedWeight: number): number;
  derivativesAt(logit: number, signedWeight: number): { slope: number; curvature: number };

  /**
   * The least share of its curvature that the loss keeps on the way to an optimum, where a Newton step would move no
   * logit by more than `largestShift`. It is 0 where nothing can be said, and lower bounds then rest on enumeration
   * alone.
   */
  leastCurvature(largestShift: number): number;
}
