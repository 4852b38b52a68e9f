// With a trailing 1 on each x, row i's loss has the gradient gᵢ = rᵢxᵢ, where rᵢ is its slope. Removing the row moves
// the parameters by about +H⁻¹gᵢ, and so the query's logit by rᵢxᵢᵀH⁻¹x. Taking the row out of H as well divides that
// by 1 − hᵢ, where its leverage hᵢ is its curvature times xᵢᵀH⁻¹xᵢ.

import { randomScores } from "../base/random.js";
import { type Floats, forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import { logistic } from "../loss/logistic.js";
import { objectiveOf, type Problem, rowLogit } from "../solver/problem.js";
import { rowSums } from "./length-bounds.js";
import { type KeyAt, Lengths } from "./lengths.js";

export const RANK_METHODS = [
  "prediction",
  "leave-one-out",
  "loss",
  "relative",
  "gradient-dot",
  "gradient-cosine",
  "euclidean",
  "dot",
  "cosine",
  "random",
] as const;

export type RankMethod = (typeof RANK_METHODS)[number];

/** A leverage is under 1, but may round to it. */
const LEAST_SHARE = 1e-14;

/** What the methods need of the training rows, whatever the query. */
export class TrainingRows {
  readonly loss = logistic;
  /** Each row's slope at a weight of 1. */
  readonly residuals: Float64Array;
  /** At the solver's scale of the weights, which cancels against H's. */
  readonly slopes: Float64Array;
  readonly curvatures: Float64Array;
  private readonly penalties: Float64Array;
  private knownNorms: Float64Array | undefined;
  private knownLengths: Lengths | undefined;

  constructor(
    readonly problem: Problem,
    coefficients: Float64Array,
  ) {
    const { sampleWeights, penalties } = objectiveOf(problem);
    const { loss } = this;
    const logits = sampleWeights.map((_, row) => rowLogit(problem.features, row, coefficients));
    this.residuals = logits.map(
      (logit, row) => loss.derivativesAt(logit, loss.signedWeightOf(problem.labels[row], 1)).slope,
    );
    this.slopes = logits.map((logit, row) => loss.derivativesAt(logit, sampleWeights[row]).slope);
    this.curvatures = logits.map((logit, row) => loss.derivativesAt(logit, sampleWeights[row]).curvature);
    this.penalties = penalties;
  }

  get squaredNorms(): Float64Array {
    this.knownNorms ??= squaredNorms(this.problem.features);
    return this.knownNorms;
  }

  lengths(variances: Floats | undefined): Lengths {
    this.knownLengths ??= new Lengths(this.problem, this.penalties, this.curvatures, variances);
    return this.knownLengths;
  }

  weightOf(row: number): number {
    const { weights, classWeights, labels } = this.problem;
    return weights[row] * classWeights[labels[row]];
  }

  /** Of rᵢ. It comes from the label, since a well-fitted row's residual can round to 0. */
  signOf(row: number): number {
    return this.weightOf(row) > 0 ? 1 - 2 * this.problem.labels[row] : 0;
  }
}

export interface RankedQuery {
  /** Without the trailing 1. */
  readonly features: Float64Array;
  readonly logit: number;
  readonly predictedPositive: boolean;
  /** The y of the query's loss. */
  readonly labelledPositive: boolean;
  readonly seed: number;
  /** xᵢᵀH⁻¹x for every training row, then xᵀH⁻¹x. */
  hessianProducts(): Promise<Float64Array>;
  /** xᵢ·x for every training row, without the trailing 1s. */
  products(): Float64Array;
}

/**
 * Rows are ordered by a key, and `scoreOf` never falls as the key rises. Keys leave out the query's own
 * factor, such as p(1 − p), which would round every score of a saturated prediction to a tie.
 */
export type Scoring = ({ keys: Float64Array } | { keyAt: KeyAt }) & { scoreOf?: (key: number) => number };

async function byInfluence(method: RankMethod, rows: TrainingRows, query: RankedQuery): Promise<Scoring> {
  const { loss, slopes, curvatures } = rows;
  const { logit } = query;
  const hessianProducts = await query.hessianProducts();
  const [toFlip, toLoss] = [query.predictedPositive ? -1 : 1, query.labelledPositive ? -1 : 1];
  const shifts = (toward: number) => slopes.map((slope, row) => toward * slope * hessianProducts[row]);
  switch (method) {
    case "prediction":
      return { keys: shifts(toFlip), scoreOf: (shift) => shift * loss.probabilitySlope(logit) };
    case "loss":
      return { keys: shifts(toLoss), scoreOf: (shift) => shift * loss.probability(toLoss * logit) };
    case "relative":
      return {
        keyAt: (row, length) =>
          cosine(toLoss * rows.signOf(row) * hessianProducts[row], length, hessianProducts[slopes.length]),
      };
    default: {
      const plain = shifts(toFlip);
      return {
        keyAt: (row, length) => plain[row] / Math.max(1 - (curvatures[row] * length || 0), LEAST_SHARE),
        scoreOf: (shift) => loss.probabilityShift(toFlip * logit, shift),
      };
    }
  }
}

function byProducts(method: RankMethod, rows: TrainingRows, query: RankedQuery): Scoring {
  const products = query.products();
  const squared = query.features.reduce((sum, value) => sum + value * value, 0);
  const toLoss = query.labelledPositive ? -1 : 1;
  switch (method) {
    case "gradient-dot":
      return {
        keys: products.map((product, row) => toLoss * rows.weightOf(row) * rows.residuals[row] * (product + 1)),
        scoreOf: (key) => key * rows.loss.probability(toLoss * query.logit),
      };
    case "gradient-cosine":
      return {
        keys: rows.squaredNorms.map((own, row) =>
          cosine(toLoss * rows.signOf(row) * (products[row] + 1), own + 1, squared + 1),
        ),
      };
    case "cosine":
      return { keys: rows.squaredNorms.map((own, row) => cosine(products[row], own, squared)) };
    default:
      return { keys: products };
  }
}

export async function scoringOf(method: RankMethod, rows: TrainingRows, query: RankedQuery): Promise<Scoring> {
  switch (method) {
    case "prediction":
    case "leave-one-out":
    case "loss":
    case "relative":
      return byInfluence(method, rows, query);
    case "gradient-dot":
    case "gradient-cosine":
    case "dot":
    case "cosine":
      return byProducts(method, rows, query);
    case "euclidean":
      return { keys: squaredDistances(rows.problem.features, query.features).map((distance) => -distance) };
    case "random":
      return { keys: randomScores(query.seed, rows.slopes.length) };
  }
}

// Scores that need the features alone. Here no row has a trailing 1.

export function denseRow(matrix: Matrix, row: number): Float64Array {
  const values = new Float64Array(matrix.shape[1]);
  forEachInRow(matrix, row, (column, value) => {
    values[column] = value;
  });
  return values;
}

const squaredNorms = (features: Matrix): Float64Array => rowSums(features, (_, value) => value * value);

export const dotProducts = (features: Matrix, query: Float64Array): Float64Array =>
  rowSums(features, (column, value) => value * query[column]);

/** Summed from the differences: ‖a‖² − 2a·b + ‖b‖² would lose a small distance between large numbers. */
function squaredDistances(features: Matrix, query: Float64Array): Float64Array {
  const stored = rowSums(features, (column, value) => (value - query[column]) ** 2);
  if (!isSparse(features)) return stored;
  const { indices, indptr } = features;
  const used = Array.from(query.keys()).filter((column) => query[column] !== 0);
  return stored.map((distance, row) => {
    let [sum, at] = [distance, indptr[row]];
    for (const column of used) {
      while (at < indptr[row + 1] && indices[at] < column) at++;
      if (at === indptr[row + 1] || indices[at] !== column) sum += query[column] ** 2;
    }
    return sum;
  });
}

/** From an inner product and both squared lengths. A zero vector is like nothing: its cosine is 0. */
function cosine(product: number, first: number, second: number): number {
  return Math.max(-1, Math.min(1, product / (Math.sqrt(first) * Math.sqrt(second)))) || 0;
}
