import { ConvergenceError } from "../base/errors.js";
import { confirm } from "../goal/confirm.js";
import { applyUnits, type Contest } from "../goal/contest.js";
import { borrowGains, type Gains, gainsAt } from "../influence/gains.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector, Vectors } from "../linalg/vectors.js";
import { type Direction, refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { rewind, trainedFit } from "../solver/optimum.js";
import type { Confirmation, Explorer, Limits } from "./explorer.js";

/** How closely to solve for H⁻¹x. Near the goal, the order of nearly equal rows decides the set. */
const AIM = { far: 0.1, near: 0.01, nearWithin: 0.25 };
/** After whitening, each further digit costs one pass only. */
const WHITENED_AIM = 0.3;
const NEWTON_TOLERANCE = 0.3;
/** The margin's error is taken as these shares of the last step's bound, and of the correction made after it. */
const DOUBT = { step: 0.01, correction: 0.3 };
const MOST_SOLVER_STEPS = 200;
const MOST_NEWTON_STEPS = 40;

/** Explores with the built-in solver in float32, and confirms in float64. */
export class SolverExplorer implements Explorer {
  readonly limits: Limits;
  readonly vectors: Vectors;
  readonly gains: Vector;
  units: readonly number[] = [];
  margin = 0;
  /** The trained model's. */
  readonly firstMargin: number;
  /** v = H⁻¹x at the present model. */
  readonly direction: Direction;
  moves = 0;
  private readonly fit: Fit;
  private readonly scores: Gains;
  /** Where the set that waits for confirmation left the parameters. */
  private readonly held: Vector;

  constructor(readonly contest: Contest) {
    const { borrowed, question, optimum } = contest;
    const { vectors, rows, columns } = optimum.rough.operators;
    this.limits = contest;
    this.vectors = vectors;
    this.fit = trainedFit(optimum.rough, borrowed);
    this.direction = { parameters: borrowed.take(vectors, columns), logits: borrowed.take(vectors, rows) };
    this.scores = borrowGains(question, optimum.rough.operators, borrowed);
    this.gains = this.scores.ofUnits;
    this.held = borrowed.take(vectors, columns);
    this.firstMargin = Math.max(contest.goal.margin(contest.logit), 0);
  }

  perUnit(): Vector {
    return this.contest.borrowed.take(this.vectors, this.gains.values.length);
  }

  confirmation(given?: readonly number[]): Confirmation {
    const { contest } = this;
    const units = given ?? this.units;
    const start = given ? undefined : { parameters: this.held, queryLength: this.queryLength };
    if (start) this.vectors.copy(this.held, this.fit.parameters);
    return function* () {
      try {
        const { flipped, logit } = yield* confirm(contest, units, start, true);
        return flipped ? { units, logit } : undefined;
      } catch (error) {
        // Such a set is no result, but another may be.
        if (error instanceof ConvergenceError) return undefined;
        throw error;
      }
    };
  }

  /** √(xᵀH⁻¹x): the most that the query's logit moves for a unit move of the parameters in the Hessian's norm. */
  private get queryLength(): number {
    return Math.sqrt(this.vectors.dot(this.contest.query.rough, this.direction.parameters));
  }

  *restart(): Task<void> {
    const { rough } = this.contest.optimum;
    this.units = [];
    this.margin = this.firstMargin;
    applyUnits(this.fit, rough, this.contest.question, []);
    rewind(this.fit, rough);
    rough.operators.vectors.clear(this.direction.parameters);
    rough.operators.vectors.clear(this.direction.logits);
    yield* this.aim(AIM.far);
    gainsAt(this.contest, this.fit, this.direction.logits, this.units, this.scores);
  }

  *moveTo(units: readonly number[]): Task<void> {
    const { fit, contest } = this;
    this.units = units;
    this.moves++;
    applyUnits(fit, contest.optimum.rough, contest.question, units);
    let aimed = false;
    for (let count = 1; count <= MOST_NEWTON_STEPS; count++) {
      const { decrement, reach } = yield* fit.step({ tolerance: () => NEWTON_TOLERANCE, mostSteps: MOST_SOLVER_STEPS });
      const settled = reach < (decrement < 1 ? 4 : 2);
      if (!settled && count < MOST_NEWTON_STEPS) continue;
      const far = contest.goal.margin(this.logit) > AIM.nearWithin * this.firstMargin;
      if (!aimed) yield* this.aim(far ? AIM.far : AIM.near);
      aimed = true;
      const correction = yield* this.remainingShift();
      this.margin = contest.goal.margin(this.logit + correction);
      const doubt = DOUBT.step * this.queryLength * decrement + DOUBT.correction * Math.abs(correction);
      if (doubt < Math.abs(this.margin) || decrement < 1e-4) break;
    }
    gainsAt(this.contest, this.fit, this.direction.logits, this.units, this.scores);
  }

  private get logit(): number {
    return this.vectors.dot(this.contest.query.rough, this.fit.parameters);
  }

  private *aim(tolerance: number): Task<void> {
    const { operators, curvatures } = this.fit;
    const { query, optimum } = this.contest;
    const goal = optimum.stored.whitened ? WHITENED_AIM * tolerance : tolerance;
    yield* refineSolution(operators, curvatures, query.rough, this.direction, goal, MOST_SOLVER_STEPS);
  }

  /** What one more Newton step would add to the query's logit, −v·gradient, which needs no pass over the rows. */
  private *remainingShift(): Task<number> {
    const { operators, slopes, parameters } = this.fit;
    const { vectors } = operators;
    const penalty = vectors.take(operators.columns);
    try {
      yield* operators.addPenalty(parameters, penalty);
      return -vectors.dot(slopes, this.direction.logits) - vectors.dot(penalty, this.direction.parameters);
    } finally {
      vectors.release(penalty);
    }
  }
}
