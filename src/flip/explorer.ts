import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import { type Direction, refineSolution } from "../model/conjugate-gradients.js";
import type { Fit } from "../model/newton.js";
import { applyUnits, type Case, marginAt, sumByUnit } from "./case.js";
import { slopeChanges } from "./paper.js";
import { forEachRowOf } from "./question.js";
import { rewind, trainedFit } from "./workspace.js";

export const T: Record<string, number> = { vt: 0.05, nt: 0.1, dec: 1, reach: 2, trust: 0.05, lev: 1 };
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
  private readonly rowGains: Vector;

  constructor(private readonly subject: Case) {
    const { loan, question, workspace } = subject;
    const { vectors, rows, columns } = workspace.rough.space;
    this.fit = trainedFit(workspace.rough, loan);
    this.direction = { parameters: loan.take(vectors, columns), logits: loan.take(vectors, rows) };
    this.rowGains = loan.take(vectors, rows);
    this.gains = question.grouping ? loan.take(vectors, question.allowed.length) : this.rowGains;
  }

  /** Goes back to the trained model. */
  *restart(): Task<void> {
    const { rough } = this.subject.workspace;
    this.units = [];
    applyUnits(this.fit, rough, this.subject.question, []);
    rewind(this.fit, rough);
    rough.space.vectors.clear(this.direction.parameters);
    rough.space.vectors.clear(this.direction.logits);
    yield* this.aim();
    this.margin = marginAt(this.subject, this.logit);
    this.score();
  }

  /** Retrains with these units changed, just closely enough to tell which side of the goal the query is on. */
  *moveTo(units: readonly number[]): Task<void> {
    const { fit, subject } = this;
    const { vectors } = fit.space;
    this.units = units;
    applyUnits(fit, subject.workspace.rough, subject.question, units);
    let aimed = false;
    for (let count = 0; count < MOST_NEWTON_STEPS; count++) {
      const step = yield* fit.step({ tolerance: () => T.nt, mostSteps: MOST_SOLVER_STEPS });
      if (!Number.isFinite(step.decrement + step.reach)) break;
      if ((step.decrement > T.dec && step.reach > T.reach) || step.reach > 2 * T.reach) continue;
      if (!aimed) yield* this.aim();
      aimed = true;
      const correction = yield* this.remainingShift();
      this.margin = marginAt(subject, this.logit + correction);
      const queryLength = Math.sqrt(vectors.dot(subject.query.rough, this.direction.parameters));
      const doubt = T.trust * (T.c ?? 0.2) * queryLength * step.decrement + (T.cc ?? 0.3) * Math.abs(correction);
      if (doubt < Math.abs(this.margin) || step.decrement < 1e-4) break;
    }
    this.score();
  }

  private get logit(): number {
    return this.fit.space.vectors.dot(this.subject.query.rough, this.fit.parameters);
  }

  private *aim(): Task<void> {
    const { space, curvatures } = this.fit;
    yield* refineSolution(space, curvatures, this.subject.query.rough, this.direction, T.vt, MOST_SOLVER_STEPS);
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
    const { variances, weights } = subject.workspace.rough;
    slopeChanges(subject, fit.logits, rowGains);
    vectors.multiply(rowGains, rowGains, this.direction.logits);
    vectors.scale(rowGains, -subject.side, rowGains);
    if (subject.question.action === "remove" && T.lev) {
      // A kept row hides part of its own pull, by 1 − h. A removed one would hide as much on its return.
      const boost = vectors.takeUncleared(fit.space.rows);
      vectors.multiply(boost, fit.curvatures, variances);
      vectors.scale(boost, T.lev, boost);
      vectors.addProduct(rowGains, rowGains, boost);
      vectors.release(boost);
      const discount = (row: number): void => {
        const small = Math.exp(-Math.abs(fit.logits.values[row]));
        const curvature = (Math.abs(weights.values[row]) * small) / (1 + small) ** 2;
        rowGains.values[row] /= 1 + T.lev * curvature * variances.values[row];
      };
      const exact = (row: number): void => {
        const w = weights.values[row],
          s = Math.sign(w),
          a = T.lev * variances.values[row] * Math.abs(w),
          z = s * fit.logits.values[row];
        const e0 = 1 / (1 + Math.exp(z));
        let lo = 0,
          hi = e0;
        for (let i = 0; i < 12; i++) {
          const e = (lo + hi) / 2;
          if (e > 1 / (1 + Math.exp(z + a * e))) hi = e;
          else lo = e;
        }
        if (e0 > 0) rowGains.values[row] *= (lo + hi) / 2 / e0;
      };
      for (const unit of this.units) forEachRowOf(subject.question.grouping, unit, T.ex ? exact : discount);
    }
    sumByUnit(subject.question, this.gains, rowGains);
  }
}
