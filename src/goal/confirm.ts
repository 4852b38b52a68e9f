import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import { converge, Fit, type Step } from "../solver/newton.js";
import type { Edit } from "../solver/problem.js";
import { applyUnits, type Contest, headingAt, logitsAt } from "./contest.js";

/** A set that retraining has confirmed, with the query's logits afterwards. */
export interface Flip {
  readonly units: readonly number[];
  readonly to?: Edit["to"];
  readonly logits: Logits;
}

export interface Verdict {
  readonly flipped: boolean;
  /** The query's logits after retraining. */
  readonly logits: Logits;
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
export function* confirm(contest: Contest, units: readonly number[], start?: Start, flipsOnly = false): Task<Verdict> {
  const { exact, helper } = contest.optimum;
  const { vectors } = exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const fit = new Fit(exact.operators, borrowed);
    yield* fit.startFrom(start?.parameters ?? exact.parameters);
    applyUnits(fit, contest.optimum, contest.question, units);
    // The query's length in H⁻¹ means little until the curvatures have settled.
    if (!start) yield* converge(fit, { goal: 0.1, isEnough: () => true, helper });
    const queryLength = Math.max(start?.queryLength || (yield* lengthInInverseHessian(contest, fit, borrowed)), 1);

    const logits = (): Logits => logitsAt(contest, vectors, contest.query.exact, fit.parameters);
    const rounding = ROUNDING * (vectors.norm(fit.parameters) + 1 / contest.scale);
    const errorOf = (step: Step): number => SAFETY * queryLength * step.decrement + rounding;
    const isEnough = (step: Step): boolean => {
      const [margin, error] = [contest.goal.marginAt(logits()), errorOf(step)];
      if (flipsOnly && margin > 2 * error) return true;
      return Math.abs(margin) > error && (error - rounding) * contest.scale < LOGIT_ERROR;
    };
    const goal = LOGIT_ERROR / (SAFETY * queryLength * contest.scale);
    const last = yield* converge(fit, { goal, isEnough, helper });
    return {
      flipped: contest.goal.marginAt(logits()) < -errorOf(last),
      logits: logits().map((logit) => logit * contest.scale),
    };
  } finally {
    borrowed.release();
  }
}

function* lengthInInverseHessian(contest: Contest, fit: Fit, borrowed: BorrowedVectors): Task<number> {
  const { operators } = contest.optimum.rough;
  const { vectors } = operators;
  const curvatures = borrowed.take(vectors, operators.rows);
  vectors.copy(curvatures, fit.curvatures);
  const direction = {
    parameters: borrowed.take(vectors, operators.columns),
    logits: borrowed.take(vectors, operators.rows),
  };
  const heading = borrowed.take(vectors, operators.columns);
  headingAt(contest, logitsAt(contest, fit.operators.vectors, contest.query.exact, fit.parameters), heading);
  return Math.sqrt((yield* refineSolution(operators, curvatures, heading, direction, 0.05, 1000)).energy);
}
