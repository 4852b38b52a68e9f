// Algorithms 1 and 2 of Yang, Jain and Wallace (2023). Both only estimate; their caller retrains.

import { applyUnits, type Case, slopeChanges, sumByUnit } from "../goal/contest.js";
import { rowsOf } from "../goal/question.js";
import { byScore, descending } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import { Loan, type Vector } from "../linalg/vectors.js";
import { type Direction, refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { trainedFit } from "../solver/optimum.js";

export const PAPER_TOLERANCE = 2e-5;
const MOST_STEPS = 2000;

export interface Estimate {
  /** Algorithm 1's set and the last pass's. Both are empty if no prefix suffices. */
  readonly first: readonly number[];
  readonly last: readonly number[];
  readonly passes: number;
}

export interface PaperOptions {
  readonly iterate: boolean;
  readonly tolerance: number;
  readonly moveParameters?: boolean;
}

/** The scaled logit shift that a straight line in probability needs to reach the goal. */
export function linearDistance({ probability, goal, scale }: Case): number {
  return Math.abs(probability - goal) / (probability * (1 - probability)) / scale;
}

function shortestPrefix(order: Iterable<number>, gains: Vector, needed: number): number[] {
  const prefix: number[] = [];
  let sum = 0;
  for (const unit of order) {
    prefix.push(unit);
    sum += gains.values[unit];
    if (sum > needed) return prefix;
  }
  return [];
}

export function* estimateSet(subject: Case, options: PaperOptions): Task<Estimate> {
  const { question, workspace } = subject;
  const { space } = workspace.rough;
  const { vectors } = space;
  const loan = new Loan();
  try {
    const fit = trainedFit(workspace.rough, loan);
    const direction = { parameters: loan.take(vectors, space.columns), logits: loan.take(vectors, space.rows) };
    const [pulls, rowGains] = [loan.take(vectors, space.rows), loan.take(vectors, space.rows)];
    const gains = question.grouping ? loan.take(vectors, question.allowed.length) : rowGains;
    const needed = linearDistance(subject);

    function* score(): Task<void> {
      yield* refineSolution(space, fit.curvatures, subject.query.rough, direction, options.tolerance, MOST_STEPS);
      vectors.multiply(rowGains, pulls, direction.logits);
      vectors.scale(rowGains, -subject.side, rowGains);
      sumByUnit(question, gains, rowGains);
    }

    slopeChanges(subject.workspace.rough, subject.question, fit.logits, pulls);
    yield* score();
    const reachable = vectors.sumAbs(gains) > needed;
    const first = reachable ? shortestPrefix(descending(gains.values, question.allowed, 256), gains, needed) : [];
    let [last, passes] = [first, 1];
    while (options.iterate && last.length > 0 && !subject.outOfTime()) {
      if (options.moveParameters) yield* moveParameters(subject, fit, pulls, last, options.tolerance);
      applyUnits(fit, workspace.rough, question, last);
      // The paper's Hessian is a mean over the rows that remain.
      const remaining = space.rows - (question.action === "remove" ? rowsOf(question.grouping, last).length : 0);
      vectors.scale(fit.curvatures, space.rows / Math.max(remaining, 1), fit.curvatures);
      yield* score();
      passes++;
      const shorter = shortestPrefix(byScore(last, gains.values), gains, needed);
      if (shorter.length === 0 || shorter.length === last.length) break;
      last = shorter;
    }
    return { first, last, passes };
  } finally {
    loan.release();
  }
}

/** Line 18 as printed: the trained parameters plus the set's estimated effect. Later slopes are taken there. */
function* moveParameters(
  subject: Case,
  fit: Fit,
  pulls: Vector,
  units: readonly number[],
  tolerance: number,
): Task<void> {
  const { space, logits } = subject.workspace.rough;
  const { vectors } = space;
  const loan = new Loan();
  try {
    const [setPulls, gradient] = [loan.take(vectors, space.rows), loan.take(vectors, space.columns)];
    for (const row of rowsOf(subject.question.grouping, units)) setPulls.values[row] = pulls.values[row];
    yield* space.backward(setPulls, gradient);
    const move: Direction = { parameters: loan.take(vectors, space.columns), logits: loan.take(vectors, space.rows) };
    yield* refineSolution(space, fit.curvatures, gradient, move, tolerance, MOST_STEPS);
    vectors.addScaled(fit.logits, logits, 1, move.logits);
    slopeChanges(subject.workspace.rough, subject.question, fit.logits, pulls);
  } finally {
    loan.release();
  }
}
