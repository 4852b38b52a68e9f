// Settles whole families of sets: each is ruled out by a bound, or retrained for.

import { ConvergenceError } from "../base/errors.js";
import { confirm, type Flip } from "../goal/confirm.js";
import { type BinaryContest, inOwnBatches } from "../goal/contest.js";
import { rowsOf } from "../goal/question.js";
import type { Task } from "../linalg/lockstep.js";
import { curvatureBound, rulesOutRow, sensitivityOf } from "./bounds.js";
import type { IntervalBound } from "./interval-bound.js";
import { SmallProblem } from "./small-problem.js";

/** A quick and sound reason to pass over a set without retraining for it. */
type Screen = (units: readonly number[]) => Task<boolean>;

/** `direct` screens with plain Newton steps, which pays on small problems. */
export function* boundsOf(
  contest: BinaryContest,
  direct: boolean,
  byIntervals?: IntervalBound,
): Task<{ lowerBound: number; screen: Screen }> {
  const { optimum, question } = contest;
  const small = direct ? optimum.memo.of(SmallProblem, () => new SmallProblem(optimum)) : undefined;
  const sensitivity = question.prove || optimum.stored.whitened ? yield* sensitivityOf(contest) : undefined;
  const bound = sensitivity && (yield* curvatureBound(contest, sensitivity));
  function* screen(units: readonly number[]): Task<boolean> {
    if (byIntervals?.rulesOut(units)) return true;
    if (units.length === 1 && bound?.rulesOut(units[0])) return true;
    if (small) return small.rulesOut(contest, units);
    return (
      units.length === 1 && !question.grouping && !!sensitivity && (yield* rulesOutRow(contest, sensitivity, units[0]))
    );
  }
  return { lowerBound: Math.max(bound?.lowerBound ?? 1, byIntervals?.lowerBound ?? 1), screen };
}

/** The first of these sets that flips the prediction. `unsettled` counts those that float64 could not decide. */
export function* trySets(
  contest: BinaryContest,
  sets: Iterable<number[]>,
  screen: Screen,
  retrainings = { left: Number.POSITIVE_INFINITY },
): Task<{ flip?: Flip; complete: boolean; unsettled: number }> {
  const { classCounts, question } = contest;
  let first: { position: number; flip: Flip } | undefined;
  let [complete, unsettled] = [true, 0];

  function* attempt(units: number[], position: number): Task<void> {
    try {
      if (yield* screen(units)) return;
      if (retrainings.left-- <= 0) {
        complete = false;
        return;
      }
      const { side, logits } = yield* confirm(contest, units, undefined, true);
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
      if (contest.outOfTime()) complete = false;
      if (first || !complete) return;
      const overLimit = question.maxK !== undefined && rowsOf(question.grouping, units).length > question.maxK;
      if (!overLimit && classCounts.allows(units)) yield attempt(units, position++);
    }
  }

  yield* inOwnBatches(contest, attempts());
  return { flip: first?.flip, complete, unsettled };
}
