import { ConvergenceError } from "../base/errors.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Edit, Problem } from "../solver/problem.js";
import { addScaled, Design, dot, logistic } from "./design.js";
import { StepSolver } from "./newton-step.js";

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
interface Objective {
  readonly signs: Float64Array;
  readonly weights: Float64Array;
  readonly penalties: Float64Array;
}

const MOST_STEPS = 300;
/** Squared Newton decrements, as shares of the objective: done, and close enough that rounding may be what is left. */
const CONVERGED = 1e-24;
const NEAR_ROUNDING = 1e-16;

/** A second, independent trainer: damped Newton in float64, always from zero. */
export class Trainer {
  readonly #problem: Problem;
  readonly #design: Design;
  readonly #steps = new StepSolver();

  constructor(problem: Problem) {
    this.#problem = problem;
    this.#design = new Design(problem.features);
  }

  /** Undefined if the edit leaves a class empty, as there is then no model to train. */
  train(edit: Edit = {}): Solution | undefined {
    const objective = objectiveOf(this.#problem, edit);
    const hasClass = (sign: number) => objective.signs.some((own, row) => own === sign && objective.weights[row] > 0);
    return hasClass(1) && hasClass(-1) ? this.#minimise(objective) : undefined;
  }

  #minimise(objective: Objective): Solution {
    const design = this.#design;
    const coefficients = new Float64Array(design.width);
    // An infinite curvature would make every step zero, which looks like convergence.
    const overflows = !Number.isFinite(design.sumOfSquares(objective.weights));
    let previous = 1;
    for (let round = 0; round < MOST_STEPS && !overflows; round++) {
      const logits = design.times(coefficients);
      const value = objectiveAt(objective, logits, coefficients);
      const { gradient, curvatures } = derivatives(design, objective, logits, coefficients);
      const tolerance = Math.min(0.2, Math.max(1e-3, previous ** 0.25));
      const hessian = { design, curvatures, penalties: objective.penalties };
      const { step, solved } = this.#steps.solve(hessian, gradient, tolerance);
      const decrement = -dot(gradient, step);
      if (!Number.isFinite(decrement)) break;

      const moves = design.times(step);
      addScaled(coefficients, stepLength(objective, { logits, coefficients, value }, { moves, step, decrement }), step);
      const share = Math.abs(decrement) / value;
      const stalled = share < NEAR_ROUNDING && share > previous / 2;
      if (solved && (share < CONVERGED || stalled)) return { coefficients, lastStep: step };
      previous = share;
    }
    throw new ConvergenceError(
      "The checking solver did not converge, so the record is neither confirmed nor refuted. " +
        "Scale the features, or fit with a larger --l2.",
    );
  }
}

/** The answer for the one row of `query`. */
export function answerOf({ coefficients, lastStep }: Solution, query: Matrix): Answer {
  const design = new Design(query);
  const logit = design.dot(0, coefficients);
  let magnitude = 0;
  design.forEach(0, (column, value) => {
    magnitude += Math.abs(value * coefficients[column]);
  });
  const error = 4 * Math.abs(design.dot(0, lastStep)) + 1e-14 * magnitude + 1e-11;
  return { logit, probability: logistic(logit), error };
}

function objectiveOf(problem: Problem, { remove = [], relabel = [] }: Edit): Objective {
  const labels = Uint8Array.from(problem.labels);
  for (const row of relabel) labels[row] = 1 - labels[row];
  const weights = Float64Array.from(problem.weights, (weight, row) => weight * problem.classWeights[labels[row]]);
  for (const row of remove) weights[row] = 0;
  const penalties = new Float64Array(problem.features.shape[1] + 1).fill(problem.l2);
  if (!problem.penalizeIntercept) penalties[penalties.length - 1] = 0;
  return { signs: Float64Array.from(labels, (label) => 2 * label - 1), weights, penalties };
}

function objectiveAt({ signs, weights, penalties }: Objective, logits: Float64Array, coefficients: Float64Array) {
  let value = 0;
  for (let row = 0; row < logits.length; row++) {
    const against = -signs[row] * logits[row];
    value += weights[row] * (Math.max(against, 0) + Math.log1p(Math.exp(-Math.abs(against))));
  }
  for (let at = 0; at < coefficients.length; at++) value += (penalties[at] * coefficients[at] ** 2) / 2;
  return value;
}

function derivatives(design: Design, objective: Objective, logits: Float64Array, coefficients: Float64Array) {
  const { signs, weights, penalties } = objective;
  const gradient = coefficients.map((value, at) => penalties[at] * value);
  const curvatures = new Float64Array(design.rows);
  for (let row = 0; row < design.rows; row++) {
    // Taken directly, because 1 − p loses every digit on a well-separated row.
    const wrong = logistic(-signs[row] * logits[row]);
    curvatures[row] = weights[row] * wrong * logistic(signs[row] * logits[row]);
    design.addRow(row, -signs[row] * weights[row] * wrong, gradient);
  }
  return { gradient, curvatures };
}

function stepLength(
  objective: Objective,
  from: { logits: Float64Array; coefficients: Float64Array; value: number },
  along: { moves: Float64Array; step: Float64Array; decrement: number },
): number {
  const largestMove = along.moves.reduce((most, move) => Math.max(most, Math.abs(move)), 0);
  let length = 1;
  // Curvature grows by at most exp(|Δz|), so a short step surely descends, even where rounding hides the gain.
  for (; length * largestMove > 0.5; length /= 2) {
    const logits = from.logits.map((logit, row) => logit + length * along.moves[row]);
    const coefficients = from.coefficients.map((value, at) => value + length * along.step[at]);
    if (objectiveAt(objective, logits, coefficients) <= from.value - 1e-4 * length * along.decrement) break;
  }
  return length;
}
