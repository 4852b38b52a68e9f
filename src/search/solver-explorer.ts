import { applyUnits, type Case, marginAt, slopeChanges, sumByUnit } from "../goal/contest.js";
import { forEachRowOf } from "../goal/question.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import { type Direction, refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { rewind, trainedFit } from "../solver/optimum.js";

/** How closely to solve for H⁻¹x. Near the goal, the order of nearly equal rows decides the set. */
const AIM = { far: 0.1, near: 0.01, nearWithin: 0.25 };
/** After whitening, each further digit costs one pass only. */
const WHITENED_AIM = 0.3;
const NEWTON_TOLERANCE = 0.3;
/** The margin's error is taken as these shares of the last step's bound, and of the correction made after it. */
const DOUBT = { step: 0.01, correction: 0.3 };
const MOST_SOLVER_STEPS = 200;
const MOST_NEWTON_STEPS = 40;

/** A float32 model that follows the search from set to set, and says what each unit is worth where it stands. */
export class Explorer {
  readonly fit: Fit;
  /** v = H⁻¹x at the present model. H is symmetric, so this one solve scores every row. */
  readonly direction: Direction;
  /** How far each unit moves the query toward the goal: by joining the set, or if it is in it, by staying. */
  readonly gains: Vector;
  units: readonly number[] = [];
  margin = 0;
  /** The trained model's. */
  readonly firstMargin: number;
  moves = 0;
  private readonly rowGains: Vector;

  constructor(readonly subject: Case) {
    const { loan, question, workspace } = subject;
    const { vectors, rows, columns } = workspace.rough.space;
    this.fit = trainedFit(workspace.rough, loan);
    this.direction = { parameters: loan.take(vectors, columns), logits: loan.take(vectors, rows) };
    this.rowGains = loan.take(vectors, rows);
    this.gains = question.grouping ? loan.take(vectors, question.allowed.length) : this.rowGains;
    this.firstMargin = Math.max(marginAt(subject, subject.logit), 0);
  }

  /** √(xᵀH⁻¹x): the most that the query's logit moves for a unit move of the parameters in the Hessian's norm. */
  get queryLength(): number {
    return Math.sqrt(this.fit.space.vectors.dot(this.subject.query.rough, this.direction.parameters));
  }

  /** Goes back to the trained model. */
  *restart(): Task<void> {
    const { rough } = this.subject.workspace;
    this.units = [];
    this.margin = this.firstMargin;
    applyUnits(this.fit, rough, this.subject.question, []);
    rewind(this.fit, rough);
    rough.space.vectors.clear(this.direction.parameters);
    rough.space.vectors.clear(this.direction.logits);
    yield* this.aim(AIM.far);
    this.score();
  }

  /** Retrains with these units changed, just closely enough to tell which side of the goal the query is on. */
  *moveTo(units: readonly number[]): Task<void> {
    const { fit, subject } = this;
    this.units = units;
    this.moves++;
    applyUnits(fit, subject.workspace.rough, subject.question, units);
    let aimed = false;
    for (let count = 1; count <= MOST_NEWTON_STEPS; count++) {
      const { decrement, reach } = yield* fit.step({ tolerance: () => NEWTON_TOLERANCE, mostSteps: MOST_SOLVER_STEPS });
      const settled = reach < (decrement < 1 ? 4 : 2);
      if (!settled && count < MOST_NEWTON_STEPS) continue;
      const far = marginAt(subject, this.logit) > AIM.nearWithin * this.firstMargin;
      if (!aimed) yield* this.aim(far ? AIM.far : AIM.near);
      aimed = true;
      const correction = yield* this.remainingShift();
      this.margin = marginAt(subject, this.logit + correction);
      const doubt = DOUBT.step * this.queryLength * decrement + DOUBT.correction * Math.abs(correction);
      if (doubt < Math.abs(this.margin) || decrement < 1e-4) break;
    }
    this.score();
  }

  private get logit(): number {
    return this.fit.space.vectors.dot(this.subject.query.rough, this.fit.parameters);
  }

  private *aim(tolerance: number): Task<void> {
    const { space, curvatures } = this.fit;
    const { query, workspace } = this.subject;
    const goal = workspace.layout.whitened ? WHITENED_AIM * tolerance : tolerance;
    yield* refineSolution(space, curvatures, query.rough, this.direction, goal, MOST_SOLVER_STEPS);
  }

  /** What one more Newton step would add to the query's logit, −v·gradient, which needs no pass over the rows. */
  private *remainingShift(): Task<number> {
    const { space, slopes, parameters } = this.fit;
    const { vectors } = space;
    const penalty = vectors.take(space.columns);
    try {
      yield* space.addPenalty(parameters, penalty);
      return -vectors.dot(slopes, this.direction.logits) - vectors.dot(penalty, this.direction.parameters);
    } finally {
      vectors.release(penalty);
    }
  }

  private score(): void {
    const { fit, rowGains, subject } = this;
    const { vectors } = fit.space;
    slopeChanges(subject.workspace.rough, subject.question, fit.logits, rowGains);
    vectors.multiply(rowGains, rowGains, this.direction.logits);
    vectors.scale(rowGains, -subject.side, rowGains);
    if (subject.question.action === "remove") this.correctForLeverage();
    sumByUnit(subject.question, this.gains, rowGains);
  }

  private correctForLeverage(): void {
    const { fit, rowGains, subject } = this;
    const { vectors, rows } = fit.space;
    const { variances, weights } = subject.workspace.rough;
    // A kept row has already pulled the model toward itself, which hides a share h of its effect.
    const hidden = vectors.takeUncleared(rows);
    vectors.multiply(hidden, fit.curvatures, variances);
    vectors.addProduct(rowGains, rowGains, hidden);
    vectors.release(hidden);
    const discount = (row: number): void => {
      const weight = weights.values[row];
      const logit = Math.sign(weight) * fit.logits.values[row];
      rowGains.values[row] *= shareKeptOnReturn(logit, Math.abs(weight) * variances.values[row]);
    };
    for (const unit of this.units) forEachRowOf(subject.question.grouping, unit, discount);
  }
}

/**
 * A removed row that returns moves its own logit toward its label by `give` times its error, and so shrinks that error.
 * Solves error = σ(−logit − give · error), and returns it as a share of the present error.
 */
function shareKeptOnReturn(logit: number, give: number): number {
  const present = 1 / (1 + Math.exp(Math.min(logit, 40)));
  let error = present / (1 + give * present * (1 - present));
  if (give < 0.3) return error / present;
  let [low, high] = [0, present];
  for (let halving = 0; halving < 12; halving++) {
    if (error * (1 + Math.exp(Math.min(logit + give * error, 40))) > 1) high = error;
    else low = error;
    error = (low + high) / 2;
  }
  return error / present;
}
