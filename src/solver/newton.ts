import { ConvergenceError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { Task } from "../linalg/lockstep.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import type { Derivatives } from "../loss/loss.js";
import { type Direction, type Solve, solveHessian } from "./conjugate-gradients.js";
import type { Operators } from "./operators.js";

export interface Step {
  /** The Newton decrement: the distance to the optimum before this step, in the Hessian's norm. */
  readonly decrement: number;
  /** The most that the full step moves any row's logit. Well under 1, the quadratic model holds. */
  readonly largestShift: number;
  readonly solve: Solve;
}

export interface Accuracy {
  /** How closely to solve for the step, given the gradient's length. */
  tolerance(gradientLength: number): number;
  readonly mostSteps: number;
  /** Cheaper operators in the same coordinates to solve in. The gradient and the step stay in the fit's own. */
  readonly helper?: Operators;
}

/** Parameters on their way to the optimum for some sample weights, by Newton's method. */
export class Fit implements Derivatives {
  readonly parameters: Vector;
  readonly sampleWeights: Vector;
  readonly logits: Vector;
  readonly slopes: Vector;
  readonly curvatures: Vector;

  constructor(
    readonly operators: Operators,
    borrowed: BorrowedVectors,
  ) {
    const perRow = (): Vector => borrowed.take(operators.vectors, operators.rows);
    this.parameters = borrowed.take(operators.vectors, operators.columns);
    [this.sampleWeights, this.logits, this.slopes, this.curvatures] = [perRow(), perRow(), perRow(), perRow()];
  }

  /** Call after changing the sample weights or the logits. */
  refresh(): void {
    this.operators.loss.differentiate(this.operators.vectors, this, this.logits, this.sampleWeights);
  }

  *startFrom(parameters: Vector): Task<void> {
    this.operators.vectors.copy(this.parameters, parameters);
    yield* this.operators.forward(this.parameters, this.logits);
    this.refresh();
  }

  *step(accuracy: Accuracy): Task<Step> {
    const { operators } = this;
    const { vectors } = operators;
    const downhill = vectors.takeUncleared(operators.columns);
    const move = { parameters: vectors.take(operators.columns), logits: vectors.take(operators.rows) };
    try {
      yield* operators.backward(this.slopes, downhill);
      yield* operators.addPenalty(this.parameters, downhill);
      const length = vectors.norm(downhill);
      if (length === 0)
        return { decrement: 0, largestShift: 0, solve: { steps: 0, energy: 0, converged: true, left: 0 } };
      // Solving at unit length keeps float32 clear of underflow.
      vectors.scale(downhill, -1 / length, downhill);
      const solve = yield* this.solveFor(downhill, move, accuracy.tolerance(length), accuracy);
      vectors.scale(move.parameters, length, move.parameters);
      vectors.scale(move.logits, length, move.logits);
      const [decrement, largestShift] = [length * Math.sqrt(solve.energy), vectors.maxAbs(move.logits)];
      if (Number.isFinite(decrement + largestShift)) this.advance(move, decrement ** 2, largestShift);
      return { decrement, largestShift, solve };
    } finally {
      vectors.release(downhill, move.parameters, move.logits);
    }
  }

  private *solveFor(
    downhill: Vector,
    move: Direction,
    tolerance: number,
    { helper, mostSteps }: Accuracy,
  ): Task<Solve> {
    if (!helper) return yield* solveHessian(this.operators, this.curvatures, downhill, move, tolerance, mostSteps);
    const { vectors, rows, columns } = helper;
    const [curvatures, residual] = [vectors.takeUncleared(rows), vectors.takeUncleared(columns)];
    const rough = { parameters: vectors.take(columns), logits: vectors.take(rows) };
    try {
      vectors.copy(curvatures, this.curvatures);
      vectors.copy(residual, downhill);
      const solve = yield* solveHessian(helper, curvatures, residual, rough, tolerance, mostSteps);
      vectors.copy(move.parameters, rough.parameters);
      yield* this.operators.forward(move.parameters, move.logits);
      return solve;
    } finally {
      vectors.release(curvatures, residual, rough.parameters, rough.logits);
    }
  }

  private advance(move: Direction, descent: number, largestShift: number): void {
    const { vectors } = this.operators;
    const length = largestShift < 0.1 ? 1 : this.searchLine(move.logits, descent, largestShift);
    vectors.addScaled(this.parameters, this.parameters, length, move.parameters);
    vectors.addScaled(this.logits, this.logits, length, move.logits);
    if (largestShift < 0.1) this.refresh();
  }

  /**
   * A step length near the minimum along the move, where it leaves the derivatives. It finds a root of
   * the objective's slope, which stays accurate long after differences of the objective are lost in rounding.
   */
  private searchLine(shifts: Vector, descent: number, largestShift: number): number {
    const { loss, vectors, rows } = this.operators;
    const startSlope = vectors.dot(this.slopes, shifts);
    // For a Newton step the descent equals the curvature, of which this part is the penalty's.
    const penalty = Math.max(descent - loss.curvatureAlong(vectors, this.curvatures, shifts), 0);
    const logits = vectors.takeUncleared(rows);
    let [low, high, length] = [0, Number.POSITIVE_INFINITY, Math.min(1, 64 / largestShift)];
    for (let attempt = 0; ; attempt++) {
      vectors.addScaled(logits, this.logits, length, shifts);
      loss.differentiate(vectors, this, logits, this.sampleWeights);
      const slope = vectors.dot(this.slopes, shifts) - startSlope - descent + length * penalty;
      const correction = -slope / (loss.curvatureAlong(vectors, this.curvatures, shifts) + penalty);
      // Past a sharp bend the slope is small though the objective has risen, hence the second test.
      if ((Math.abs(slope) <= 0.1 * descent && correction >= -0.25 * length) || attempt === 40) break;
      if (slope < 0) low = length;
      else high = length;
      const next = Math.min(length + correction, 4 * length);
      length = next > low && next < high ? next : (low + Math.min(high, 4 * length)) / 2;
    }
    vectors.release(logits);
    return length;
  }
}

const MOST_NEWTON_STEPS = 300;
const MOST_SOLVER_STEPS = 5000;
/** Float32 solves that need more steps than this are losing to rounding. */
const MOST_HELPER_STEPS = 400;
/** Steps this small that have stopped shrinking are rounding noise. */
const NOISE_CEILING = 1e-6;
export const FULL_PRECISION = 1e-11;

export interface Convergence {
  /** The decrement to expect to stop at; it only sets how closely steps are solved. */
  readonly goal: number;
  /** Whether to stop after this step. Asked only once the quadratic model holds. */
  isEnough(step: Step): boolean;
  readonly helper?: Operators;
  /** Runs before each further step. */
  between?(step: Step): Task<void>;
}

export const unconverged = (): ConvergenceError =>
  new ConvergenceError(`Training did not converge. Raise ${option("l2")}, or scale the features to similar sizes.`);

export const sizeOf = (step: Step): number => Math.max(step.decrement, step.largestShift);

/**
 * Steps until that is enough, or float64 has no more to give. Returns the last step, which bounds the remaining error.
 */
export function* converge(fit: Fit, convergence: Convergence): Task<Step> {
  let { helper } = convergence;
  let [previous, stalls] = [Number.POSITIVE_INFINITY, 0];
  // Newton's own error is about the gradient squared: solving more closely than that, or than the goal, is waste.
  const tolerance = (length: number): number =>
    Math.min(0.1, Math.max(0.3 * length, (0.3 * convergence.goal) / length, 1e-4));
  for (let count = 0; count < MOST_NEWTON_STEPS; count++) {
    const step = yield* fit.step({ tolerance, helper, mostSteps: helper ? MOST_HELPER_STEPS : MOST_SOLVER_STEPS });
    const size = sizeOf(step);
    if (step.solve.converged && step.largestShift < 0.25 && convergence.isEnough(step)) return step;
    const stalled = step.largestShift < 0.01 && size > previous / 2;
    stalls = stalled && !helper && step.solve.converged ? stalls + 1 : 0;
    if (size < FULL_PRECISION / 100 && step.solve.converged) return step;
    if (stalls >= 2 && size < NOISE_CEILING) return step;
    if (!Number.isFinite(size) && !helper) break;
    if (stalled || !step.solve.converged || count > 40) helper = undefined;
    previous = size;
    if (convergence.between) yield* convergence.between(step);
  }
  throw unconverged();
}
