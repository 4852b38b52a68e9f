// Algorithms 1 and 2 of Yang, Jain and Wallace (2023). Both only estimate; their caller retrains.

import { applyUnits, type ThresholdContext } from "../goal/context.js";
import { rowsOf } from "../goal/spec.js";
import { borrowInfluences, residualsAt, rowInfluences, sumByUnit } from "../influence/influences.js";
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

function shortestPrefix(order: Iterable<number>, influences: Vector, needed: number): number[] {
  const prefix: number[] = [];
  let sum = 0;
  for (const unit of order) {
    prefix.push(unit);
    sum += influences.values[unit];
    if (sum > needed) return prefix;
  }
  return [];
}

export function* estimateSet(context: ThresholdContext, options: PaperOptions): Task<Estimate> {
  const { spec, optimum, threshold } = context;
  const { operators } = optimum.rough;
  const { vectors } = operators;
  const borrowed = new BorrowedVectors();
  try {
    const fit = trainedFit(optimum.rough, borrowed);
    const direction = {
      parameters: borrowed.take(vectors, operators.columns),
      logits: borrowed.take(vectors, operators.rows),
    };
    const residuals = borrowed.take(vectors, operators.rows);
    const scores = borrowInfluences(spec, optimum.rough, borrowed);
    const [influences, needed] = [scores.ofUnits, (1 - (options.leeway ?? 0)) * threshold.linearMargin];

    function* score(): Task<void> {
      yield* refineSolution(operators, fit.curvatures, threshold.query.rough, direction, options.tolerance, MOST_STEPS);
      rowInfluences(vectors, scores.ofRows, residuals, direction.logits);
      vectors.scale(scores.ofRows, threshold.toward, scores.ofRows);
      sumByUnit(spec, scores);
    }

    residualsAt(context.optimum, context.spec, fit.logits, residuals);
    yield* score();
    const reachable = vectors.sumAbs(influences) > needed;
    const first = reachable ? shortestPrefix(descending(influences.values, spec.allowed, 256), influences, needed) : [];
    let [last, passes] = [first, 1];
    while (options.iterate && last.length > 0 && !context.outOfTime()) {
      if (options.moveParameters) yield* moveParameters(context, fit, residuals, last, options.tolerance);
      applyUnits(fit, optimum, spec, last);
      // The paper's Hessian is a mean over the rows that remain.
      const remaining = operators.rows - (spec.action === "remove" ? rowsOf(spec.grouping, last).length : 0);
      vectors.scale(fit.curvatures, operators.rows / Math.max(remaining, 1), fit.curvatures);
      yield* score();
      passes++;
      const shorter = shortestPrefix(byScore(last, influences.values), influences, needed);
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
  context: ThresholdContext,
  fit: Fit,
  residuals: Vector,
  units: readonly number[],
  tolerance: number,
): Task<void> {
  const { operators, logits } = context.optimum.rough;
  const { vectors } = operators;
  const borrowed = new BorrowedVectors();
  try {
    const [setResiduals, gradient] = [
      borrowed.take(vectors, operators.rows),
      borrowed.take(vectors, operators.columns),
    ];
    for (const row of rowsOf(context.spec.grouping, units)) setResiduals.values[row] = residuals.values[row];
    yield* operators.backward(setResiduals, gradient);
    const move: Direction = {
      parameters: borrowed.take(vectors, operators.columns),
      logits: borrowed.take(vectors, operators.rows),
    };
    yield* refineSolution(operators, fit.curvatures, gradient, move, tolerance, MOST_STEPS);
    vectors.addScaled(fit.logits, logits, 1, move.logits);
    residualsAt(context.optimum, context.spec, fit.logits, residuals);
  } finally {
    borrowed.release();
  }
}
