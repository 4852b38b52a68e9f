// Raises the lower bound one size at a time, for as long as the budget lasts.

import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import type { Flip } from "../goal/confirm.js";
import type { ThresholdContext } from "../goal/context.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import { boundsOf, trySets } from "../proof/enumerate.js";
import { type IntervalBound, intervalBound } from "../proof/interval-bound.js";
import type { Intervals } from "../proof/intervals.js";
import { squaresBound } from "../proof/squares-bound.js";
import { classesOf, countSubsets, duplicatesOf, subsets } from "../proof/subsets.js";

/** Work to spend on one query, in units that are each roughly a nanosecond. */
const BUDGETS = { unasked: 4e8, asked: 1e10 };
/** Unasked, enumeration starts only if it can cover sets of this size, or all that are smaller than the set found. */
const USEFUL_SIZE = 3;
/** The work of retraining for a set that the direct screen left open, in products. */
const HARD_RETRAINING = 30;
/** Sets that a bound leaves open are held in memory. */
const MOST_LISTED = 2e5;

export interface Proof {
  readonly lowerBound: number;
  /** A smallest set, if it is smaller than the one known. */
  readonly flip?: Flip;
  /** No allowed set flips the prediction. */
  readonly exhausted?: boolean;
  readonly warnings?: string[];
  readonly proofLimit?: string;
}

const unsettledWarning = (sets: number, size: number): string =>
  `Retraining could not tell whether ${counted(sets, "set")} of ${size} flip${sets === 1 ? "s" : ""} the prediction, ` +
  `so the lower bound stops there. Raise ${option("l2")}, or scale the features to similar sizes.`;

function costsOf({ optimum }: ThresholdContext): { perSet: number; direct: boolean } {
  const { rows, columns } = optimum.stored.design;
  // With no penalty, every retraining is held to a bound that follows rounding entry by entry.
  const products = optimum.stored.nullSpace ? 100 : 6;
  const [direct, batched] = [2.5 * (rows + columns) * (columns ** 2 + 40), products * optimum.cost];
  return { perSet: Math.min(direct, batched), direct: direct < batched };
}

/** `known` is the size of the smallest confirmed set. */
export function* prove(
  context: ThresholdContext,
  influences: Vector,
  known: number,
  intervals: Intervals = {},
): Task<Proof> {
  if (known === 1) return { lowerBound: 1 };
  const { proved, limit } = intervals;
  const { enough = known, maxK = known } = context.spec;
  const largest = Math.min(known - 1, enough - 1, duplicatesOf(context).units, maxK);
  const bound =
    proved &&
    (yield* context.optimum.isLeastSquares
      ? squaresBound(context, proved.linearisation, largest)
      : intervalBound(context, proved, largest));
  const proof = yield* enumerate(context, influences, largest, bound);
  const isOpen = !proof.exhausted && proof.lowerBound < (proof.flip?.units.length ?? known);
  return isOpen && (!bound || bound.isCapped) ? { ...proof, proofLimit: bound?.limit ?? limit } : proof;
}

/** Goes on from where the bounds end, to sets of `largest` units. */
function* enumerate(
  context: ThresholdContext,
  influences: Vector,
  largest: number,
  bound?: IntervalBound,
): Task<Proof> {
  const { spec } = context;
  const { units, distinct } = duplicatesOf(context);
  const { perSet, direct } = costsOf(context);
  let budget = spec.prove ? (spec.timeLimit ? Number.POSITIVE_INFINITY : BUDGETS.asked) : BUDGETS.unasked;
  const setsUpTo = (size: number): number =>
    countSubsets(classesOf(context), size).reduce((sum, count) => sum + count, -1);
  if (!spec.prove && largest > 0) {
    if (distinct * perSet > budget || setsUpTo(Math.min(largest, USEFUL_SIZE)) * perSet > budget)
      return { lowerBound: 1 };
  }

  const { lowerBound, screen } = yield* boundsOf(context, direct, bound);
  const classes = classesOf(context);
  const ordered = classes.toSorted((a, b) => influences.values[b[0]] - influences.values[a[0]] || a[0] - b[0]);
  // The direct screen is priced as if it ruled out nearly every set. On nearly separable rows it does not.
  const retrainings = { left: budget / (HARD_RETRAINING * context.optimum.cost) };
  let size = lowerBound;
  // A set that cannot be settled ends the proof, but a larger one may still flip.
  let doubt: Proof | undefined;
  for (; size <= largest; size++) {
    // When asked, single rows are always settled: the screens make them far cheaper than this estimate.
    const unlimited = spec.prove && size === 1;
    const open = bound?.openSets && (yield* bound.openSets(size, Math.min(budget / perSet, MOST_LISTED)));
    if (!unlimited) budget -= (open?.length ?? countSubsets(classes, size)[size]) * perSet;
    if (budget < 0) return { lowerBound: size, ...doubt };
    const limit = direct && !unlimited ? retrainings : undefined;
    const { flip, complete, unsettled } = yield* trySets(context, open ?? subsets(ordered, size), screen, limit);
    if (unsettled > 0 && !flip) doubt ??= { lowerBound: size, warnings: [unsettledWarning(unsettled, size)] };
    if (flip || !complete) return { lowerBound: size, flip, ...doubt };
  }
  const exhausted = size > Math.min(units, spec.maxK ?? units);
  return doubt ?? { lowerBound: Math.min(size, units + 1), exhausted };
}
