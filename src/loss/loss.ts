import type { Products, Task } from "../linalg/lockstep.js";
import type { Vector, Vectors } from "../linalg/vectors.js";

/** The first and second derivatives of each row's weighted loss in its logit. */
export interface Derivatives {
  readonly slopes: Vector;
  readonly curvatures: Vector;
}

/**
 * All that training, scoring and proving know of a kind of model. A row's label and weight reach it as one number,
 * its example, which only the loss can read. An example of 0 is a row that has been removed.
 */
export interface Loss {
  /** The link, its inverse and its derivative. */
  probability(logit: number): number;
  logitOf(probability: number): number;
  probabilitySlope(logit: number): number;
  /** probability(logit + shift) − probability(logit), without the cancellation. */
  probabilityShift(logit: number, shift: number): number;

  exampleOf(label: number, weight: number): number;
  labelOf(example: number): number;
  weightOf(example: number): number;

  derivativesAt(logit: number, example: number): { slope: number; curvature: number };
  /** The same for every row at once. */
  differentiate(vectors: Vectors, out: Derivatives, logits: Vector, examples: Vector): void;

  /** With D for the rows' curvatures: out = D · shifts. */
  timesCurvature(vectors: Vectors, out: Vector, curvatures: Vector, shifts: Vector): void;
  /** shiftsᵀ · D · shifts */
  curvatureAlong(vectors: Vectors, curvatures: Vector, shifts: Vector): number;
  /** output = XᵀDX · input. On the way, image = X · input. */
  hessianProduct(rows: Products, curvatures: Vector, input: Vector, output: Vector, image: Vector): Task<void>;

  /**
   * A removed row that returns pulls its own logit toward its label, by `variance` times its slope, and so shrinks
   * that slope. This is the share that is left.
   */
  shareKeptOnReturn(logit: number, example: number, variance: number): number;
  /**
   * The least share of its curvature that the loss keeps on the way to an optimum, where a Newton step would move no
   * logit by more than `reach`. It is 0 where nothing can be said, and lower bounds then rest on enumeration alone.
   */
  leastCurvature(reach: number): number;
}
