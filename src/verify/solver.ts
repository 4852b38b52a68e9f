import { ConvergenceError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Edit, Problem } from "../solver/problem.js";
import { StepSolver } from "./newton-step.js";
import { addScaled, dot, logistic, PlainMatrix } from "./plain-matrix.js";

export interface Solution {
  readonly coefficients: Float64Array;
  /** The last Newton step. What is left to the optimum is smaller still. */
  readonly lastStep: Float64Array;
}

export interface Answer {
  readonly logit: number;
  readonly probability: number;
  /** How far the logit may be from the optimum's. */
  readonly error: number;
}

/** Σ weights[i] · log(1 + exp(−signs[i] · zᵢ)) + ½ Σ penalties[j] · θⱼ² */
interface LossTerms {
  readonly signs: Float64Array;
  readonly weights: Float64Array;
  readonly penalties: Float64Array;
}

const MOST_STEPS = 300;
/** Squared Newton decrements, as shares of the loss: done, and close enough that rounding may be what is left. */
const CONVERGED = 1e-24;
const NEAR_ROUNDING = 1e-16;

/** A second, independent solver: damped Newton in float64, always from zero. */
export class CheckingSolver {
  readonly #problem: Problem;
  readonly #matrix: PlainMatrix;
  readonly #steps = new StepSolver();

  constructor(problem: Problem) {
    this.#problem = problem;
    this.#matrix = new PlainMatrix(problem.features);
  }

  /** Undefined if the edit leaves a class empty, as there is then no model to train. */
  train(edit: Edit = {}): Solution | undefined {
    const terms = termsOf(this.#problem, edit);
    const hasClass = (sign: number) => terms.signs.some((own, row) => own === sign && terms.weights[row] > 0);
    return hasClass(1) && hasClass(-1) ? this.#minimise(terms) : undefined;
  }

  #minimise(terms: LossTerms): Solution {
    const matrix = this.#matrix;
    const coefficients = new Float64Array(matrix.width);
    // An infinite curvature would make every step zero, which looks like convergence.
    const overflows = !Number.isFinite(matrix.sumOfSquares(terms.weights));
    let previous = 1;
    for (let round = 0; round < MOST_STEPS && !overflows; round++) {
      const logits = matrix.times(coefficients);
      const value = lossAt(terms, logits, coefficients);
      const { gradient, curvatures } = derivatives(matrix, terms, logits, coefficients);
      const tolerance = Math.min(0.2, Math.max(1e-3, previous ** 0.25));
      const hessian = { matrix, curvatures, penalties: terms.penalties };
      const { step, solved } = this.#steps.solve(hessian, gradient, tolerance);
      const decrement = -dot(gradient, step);
      if (!Number.isFinite(decrement)) break;

      const moves = matrix.times(step);
      addScaled(coefficients, stepLength(terms, { logits, coefficients, value }, { moves, step, decrement }), step);
      const share = Math.abs(decrement) / value;
      const stalled = share < NEAR_ROUNDING && share > previous / 2;
      if (solved && (share < CONVERGED || stalled)) return { coefficients, lastStep: step };
      previous = share;
    }
    throw new ConvergenceError(
      "The checking solver did not converge, so the record is neither confirmed nor refuted. " +
        `Scale the features, or fit with a larger ${option("l2")}.`,
    );
  }
}

/** The answer for the one row of `query`. */
export function answerOf({ coefficients, lastStep }: Solution, query: Matrix): Answer {
  const matrix = new PlainMatrix(query);
  const logit = matrix.dot(0, coefficients);
  let magnitude = 0;
  matrix.forEach(0, (column, value) => {
    magnitude += Math.abs(value * coefficients[column]);
  });
  const error = 4 * Math.abs(matrix.dot(0, lastStep)) + 1e-14 * magnitude + 1e-11;
  return { logit, probability: logistic(logit), error };
}

function termsOf(problem: Problem, { remove = [], relabel = [] }: Edit): LossTerms {
  const labels = Uint8Array.from(problem.labels);
  for (const row of relabel) labels[row] = 1 - labels[row];
  const weights = Float64Array.from(problem.weights, (weight, row) => weight * problem.classWeights[labels[row]]);
  for (const row of remove) weights[row] = 0;
  const penalties = new Float64Array(problem.features.shape[1] + 1).fill(problem.l2);
  if (!problem.penalizeIntercept) penalties[penalties.length - 1] = 0;
  return { signs: Float64Array.from(labels, (label) => 2 * label - 1), weights, penalties };
}

function lossAt({ signs, weights, penalties }: LossTerms, logits: Float64Array, coefficients: Float64Array) {
  let value = 0;
  for (let row = 0; row < logits.length; row++) {
    const against = -signs[row] * logits[row];
    value += weights[row] * (Math.max(against, 0) + Math.log1p(Math.exp(-Math.abs(against))));
  }
  for (let at = 0; at < coefficients.length; at++) value += (penalties[at] * coefficients[at] ** 2) / 2;
  return value;
}

function derivatives(matrix: PlainMatrix, terms: LossTerms, logits: Float64Array, coefficients: Float64Array) {
  const { signs, weights, penalties } = terms;
  const gradient = coefficients.map((value, at) => penalties[at] * value);
  const curvatures = new Float64Array(matrix.rows);
  for (let row = 0; row < matrix.rows; row++) {
    // Taken directly, because 1 − p loses every digit on a well-separated row.
    const wrong = logistic(-signs[row] * logits[row]);
    curvatures[row] = weights[row] * wrong * logistic(signs[row] * logits[row]);
    matrix.addRow(row, -signs[row] * weights[row] * wrong, gradient);
  }
  return { gradient, curvatures };
}

function stepLength(
  terms: LossTerms,
  from: { logits: Float64Array; coefficients: Float64Array; value: number },
  along: { moves: Float64Array; step: Float64Array; decrement: number },
): number {
  const largestMove = along.moves.reduce((most, move) => Math.max(most, Math.abs(move)), 0);
  let length = 1;
  // Curvature grows by at most exp(|Δz|), so a short step surely descends, even where rounding hides the gain.
  for (; length * largestMove > 0.5; length /= 2) {
    const logits = from.logits.map((logit, row) => logit + length * along.moves[row]);
    const coefficients = from.coefficients.map((value, at) => value + length * along.step[at]);
    if (lossAt(terms, logits, coefficients) <= from.value - 1e-4 * length * along.decrement) break;
  }
  return length;
}
