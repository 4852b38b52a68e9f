// Algorithms 1 and 2 of Yang, Jain and Wallace (2023). Both only estimate; their caller retrains.

import { applyUnits, type BinaryContest } from "../goal/contest.js";
import { rowsOf } from "../goal/question.js";
import { borrowGains, pullsAt, rowGains, sumByUnit } from "../influence/gains.js";
import { byScore, descending } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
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
  /** The share of the way that a set may fall short by. */
  readonly leeway?: number;
  readonly moveParameters?: boolean;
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

export function* estimateSet(contest: BinaryContest, options: PaperOptions): Task<Estimate> {
  const { question, optimum } = contest;
  const { operators } = optimum.rough;
  const { vectors } = operators;
  const borrowed = new BorrowedVectors();
  try {
    const fit = trainedFit(optimum.rough, borrowed);
    const direction = {
      parameters: borrowed.take(vectors, operators.columns),
      logits: borrowed.take(vectors, operators.rows),
    };
    const pulls = borrowed.take(vectors, operators.rows);
    const scores = borrowGains(question, optimum.rough, borrowed);
    const [gains, needed] = [scores.ofUnits, (1 - (options.leeway ?? 0)) * contest.goal.linearMargin];

    function* score(): Task<void> {
      yield* refineSolution(operators, fit.curvatures, contest.query.rough, direction, options.tolerance, MOST_STEPS);
      rowGains(vectors, scores.ofRows, pulls, direction.logits);
      vectors.scale(scores.ofRows, contest.goal.toward, scores.ofRows);
      sumByUnit(question, scores);
    }

    pullsAt(contest.optimum, contest.question, fit.logits, pulls);
    yield* score();
    const reachable = vectors.sumAbs(gains) > needed;
    const first = reachable ? shortestPrefix(descending(gains.values, question.allowed, 256), gains, needed) : [];
    let [last, passes] = [first, 1];
    while (options.iterate && last.length > 0 && !contest.outOfTime()) {
      if (options.moveParameters) yield* moveParameters(contest, fit, pulls, last, options.tolerance);
      applyUnits(fit, optimum, question, last);
      // The paper's Hessian is a mean over the rows that remain.
      const remaining = operators.rows - (question.action === "remove" ? rowsOf(question.grouping, last).length : 0);
      vectors.scale(fit.curvatures, operators.rows / Math.max(remaining, 1), fit.curvatures);
      yield* score();
      passes++;
      const shorter = shortestPrefix(byScore(last, gains.values), gains, needed);
      if (shorter.length === 0 || shorter.length === last.length) break;
      last = shorter;
    }
    return { first, last, passes };
  } finally {
    borrowed.release();
  }
}

/** Line 18 as printed: the trained parameters plus the set's estimated effect. Later slopes are taken there. */
function* moveParameters(
  contest: BinaryContest,
  fit: Fit,
  pulls: Vector,
  units: readonly number[],
  tolerance: number,
): Task<void> {
  const { operators, logits } = contest.optimum.rough;
  const { vectors } = operators;
  const borrowed = new BorrowedVectors();
  try {
    const [setPulls, gradient] = [borrowed.take(vectors, operators.rows), borrowed.take(vectors, operators.columns)];
    for (const row of rowsOf(contest.question.grouping, units)) setPulls.values[row] = pulls.values[row];
    yield* operators.backward(setPulls, gradient);
    const move: Direction = {
      parameters: borrowed.take(vectors, operators.columns),
      logits: borrowed.take(vectors, operators.rows),
    };
    yield* refineSolution(operators, fit.curvatures, gradient, move, tolerance, MOST_STEPS);
    vectors.addScaled(fit.logits, logits, 1, move.logits);
    pullsAt(contest.optimum, contest.question, fit.logits, pulls);
  } finally {
    borrowed.release();
  }
}
