// Settles whole families of sets: each is ruled out by a bound, or retrained for.

import { ConvergenceError } from "../base/errors.js";
import { confirm, type Flip } from "../goal/confirm.js";
import { inOwnBatches, type ThresholdContext } from "../goal/context.js";
import { rowsOf } from "../goal/spec.js";
import type { Task } from "../linalg/lockstep.js";
import { curvatureBound, rulesOutRow, sensitivityOf } from "./bounds.js";
import type { IntervalBound } from "./interval-bound.js";
import { SmallProblem } from "./small-problem.js";

/** A quick and sound reason to pass over a set without retraining for it. */
type Screen = (units: readonly number[]) => Task<boolean>;

/** `direct` screens with plain Newton steps, which pays on small problems. */
export function* boundsOf(
  context: ThresholdContext,
  direct: boolean,
  byIntervals?: IntervalBound,
): Task<{ lowerBound: number; screen: Screen }> {
  const { optimum, spec } = context;
  const small = direct ? optimum.memo.of(SmallProblem, () => new SmallProblem(optimum)) : undefined;
  const sensitivity = spec.prove || optimum.stored.whitened ? yield* sensitivityOf(context) : undefined;
  const bound = sensitivity && (yield* curvatureBound(context, sensitivity));
  function* screen(units: readonly number[]): Task<boolean> {
    if (byIntervals?.rulesOut(units)) return true;
    if (units.length === 1 && bound?.rulesOut(units[0])) return true;
    if (small) return small.rulesOut(context, units);
    // Without a penalty, retraining for a row may have no one solution.
    if (optimum.stored.nullSpace) return false;
    return (
      units.length === 1 && !spec.grouping && !!sensitivity && (yield* rulesOutRow(context, sensitivity, units[0]))
    );
  }
  return { lowerBound: Math.max(bound?.lowerBound ?? 1, byIntervals?.lowerBound ?? 1), screen };
}

/** The first of these sets that flips the prediction. `unsettled` counts those that float64 could not decide. */
export function* trySets(
  context: ThresholdContext,
  sets: Iterable<number[]>,
  screen: Screen,
  retrainings = { left: Number.POSITIVE_INFINITY },
): Task<{ flip?: Flip; complete: boolean; unsettled: number }> {
  const { classCounts, spec } = context;
  let first: { position: number; flip: Flip } | undefined;
  let [complete, unsettled] = [true, 0];

  function* attempt(units: number[], position: number): Task<void> {
    try {
      if (yield* screen(units)) return;
      if (retrainings.left-- <= 0) {
        complete = false;
        return;
      }
      const { side, logits } = yield* confirm(context, units, undefined, true);
      if (side === "undecided") unsettled++;
      if (side === "flipped" && position < (first?.position ?? Number.POSITIVE_INFINITY))
        first = { position, flip: { units, logits } };
    } catch (error) {
      if (!(error instanceof ConvergenceError)) throw error;
      unsettled++;
    }
  }

  function* attempts(): Generator<Task<void>> {
    let position = 0;
    for (const units of sets) {
      if (context.outOfTime()) complete = false;
      if (first || !complete) return;
      const overLimit = spec.maxK !== undefined && rowsOf(spec.grouping, units).length > spec.maxK;
      if (!overLimit && classCounts.allows(units)) yield attempt(units, position++);
    }
  }

  yield* inOwnBatches(context, attempts());
  return { flip: first?.flip, complete, unsettled };
}
