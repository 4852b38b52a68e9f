import type { Task } from "../linalg/lockstep.js";
import { Loan, type Vector } from "../linalg/vectors.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import { converge, Fit, type Step } from "../solver/newton.js";
import { applyUnits, type Case, marginAt } from "./contest.js";

export interface Verdict {
  readonly flipped: boolean;
  /** The query's logit after retraining. */
  readonly logit: number;
}

/** A bound on the logit's error before the last step, which then removes most of it. */
const LOGIT_ERROR = 4e-6;
/** Logits closer than this, relative to their terms, are a tie whatever the solver says. */
const ROUNDING = 1e-11;
/** Covers the loose solves behind the error bound, and the change in curvature over the last step. */
const SAFETY = 2;

/** Where a rough retraining ended, and the query's length in H⁻¹ there. */
export interface Start {
  readonly parameters: Vector;
  readonly queryLength: number;
}

/**
 * Retrains in float64 with these units changed. The prediction has flipped only if its logit is past the goal
 * by more than the solver's remaining error. With `flipsOnly` it stops as soon as a flip is ruled out.
 */
export function* confirm(subject: Case, units: readonly number[], start?: Start, flipsOnly = false): Task<Verdict> {
  const { exact, helper } = subject.workspace;
  const { vectors } = exact.space;
  const loan = new Loan();
  try {
    const fit = new Fit(exact.space, loan);
    yield* fit.startFrom(start?.parameters ?? exact.parameters);
    applyUnits(fit, exact, subject.question, units);
    // The query's length in H⁻¹ means little until the curvatures have settled.
    if (!start) yield* converge(fit, { goal: 0.1, isEnough: () => true, helper });
    const queryLength = Math.max(start?.queryLength || (yield* lengthInInverseHessian(subject, fit, loan)), 1);

    const logit = (): number => vectors.dot(subject.query.exact, fit.parameters);
    const rounding = ROUNDING * (vectors.norm(fit.parameters) + 1 / subject.scale);
    const errorOf = (step: Step): number => SAFETY * queryLength * step.decrement + rounding;
    const isEnough = (step: Step): boolean => {
      const [margin, error] = [marginAt(subject, logit()), errorOf(step)];
      if (flipsOnly && margin > 2 * error) return true;
      return Math.abs(margin) > error && (error - rounding) * subject.scale < LOGIT_ERROR;
    };
    const goal = LOGIT_ERROR / (SAFETY * queryLength * subject.scale);
    const last = yield* converge(fit, { goal, isEnough, helper });
    return { flipped: marginAt(subject, logit()) < -errorOf(last), logit: logit() * subject.scale };
  } finally {
    loan.release();
  }
}

function* lengthInInverseHessian(subject: Case, fit: Fit, loan: Loan): Task<number> {
  const { space } = subject.workspace.rough;
  const { vectors } = space;
  const curvatures = loan.take(vectors, space.rows);
  vectors.copy(curvatures, fit.curvatures);
  const direction = { parameters: loan.take(vectors, space.columns), logits: loan.take(vectors, space.rows) };
  return Math.sqrt((yield* refineSolution(space, curvatures, subject.query.rough, direction, 0.05, 1000)).energy);
}
