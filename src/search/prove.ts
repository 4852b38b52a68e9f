// Raises the lower bound one size at a time, by ruling out or retraining every set of that size.

import { ConvergenceError } from "../base/errors.js";
import { confirm } from "../goal/confirm.js";
import { type Case, inOwnBatches } from "../goal/contest.js";
import { rowsOf } from "../goal/question.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import { curvatureBound, rulesOutRow, sensitivityOf } from "../proof/bounds.js";
import { SmallProblem } from "../proof/small-problem.js";
import { classesOf, countSubsets, subsets, twinsOf } from "../proof/subsets.js";
import type { Flip } from "./explorer.js";

/** Work to spend on one query, in units that are each roughly a nanosecond. */
const BUDGETS = { unasked: 4e8, asked: 1e10 };
/** Unasked, enumeration starts only if it can cover sets of this size, or all that are smaller than the set found. */
const USEFUL_SIZE = 3;
/** The work of retraining for a set that the direct screen left open, in products. */
const HARD_RETRAINING = 30;

export interface Proof {
  readonly lowerBound: number;
  /** A smallest set, if it is smaller than the one known. */
  readonly flip?: Flip;
  /** No allowed set flips the prediction. */
  readonly exhausted?: boolean;
}

/** A quick and sound reason to pass over a set without retraining for it. */
type Screen = (units: readonly number[]) => Task<boolean>;

function costsOf({ workspace }: Case): { perSet: number; direct: boolean } {
  const { rows, columns } = workspace.layout.design;
  const [direct, batched] = [2.5 * (rows + columns) * (columns ** 2 + 40), 6 * workspace.cost];
  return { perSet: Math.min(direct, batched), direct: direct < batched };
}

/** `known` is the size of the smallest confirmed set. */
export function* prove(subject: Case, gains: Vector, known: number): Task<Proof> {
  const { question } = subject;
  if (known === 1) return { lowerBound: 1 };
  const { units, distinct } = twinsOf(subject);
  const largest = Math.min(known - 1, units, question.maxK ?? units);
  const { perSet, direct } = costsOf(subject);
  let budget = question.prove ? (question.timeLimit ? Number.POSITIVE_INFINITY : BUDGETS.asked) : BUDGETS.unasked;
  const setsUpTo = (size: number): number =>
    countSubsets(classesOf(subject), size).reduce((sum, count) => sum + count, -1);
  if (!question.prove && largest > 0) {
    if (distinct * perSet > budget || setsUpTo(Math.min(largest, USEFUL_SIZE)) * perSet > budget)
      return { lowerBound: 1 };
  }

  const { lowerBound, screen } = yield* boundsOf(subject);
  const classes = classesOf(subject);
  const ordered = classes.toSorted((a, b) => gains.values[b[0]] - gains.values[a[0]] || a[0] - b[0]);
  // The direct screen is priced as if it ruled out nearly every set. On nearly separable rows it does not.
  const retrainings = { left: budget / (HARD_RETRAINING * subject.workspace.cost) };
  let size = lowerBound;
  for (; size <= largest; size++) {
    // When asked, single rows are always settled: the screens make them far cheaper than this estimate.
    const unlimited = question.prove && size === 1;
    if (!unlimited) budget -= countSubsets(classes, size)[size] * perSet;
    if (budget < 0) return { lowerBound: size };
    const limit = direct && !unlimited ? retrainings : undefined;
    const { flip, complete } = yield* trySets(subject, subsets(ordered, size), screen, limit);
    if (flip || !complete) return { lowerBound: size, flip };
  }
  const exhausted = size > Math.min(units, question.maxK ?? units);
  return { lowerBound: Math.min(size, units + 1), exhausted };
}

function* boundsOf(subject: Case): Task<{ lowerBound: number; screen: Screen }> {
  const { workspace, question } = subject;
  const small = costsOf(subject).direct
    ? workspace.memo.of(SmallProblem, () => new SmallProblem(workspace))
    : undefined;
  const sensitivity = question.prove || workspace.layout.whitened ? yield* sensitivityOf(subject) : undefined;
  const bound = sensitivity && (yield* curvatureBound(subject, sensitivity));
  function* screen(units: readonly number[]): Task<boolean> {
    if (units.length === 1 && bound?.rulesOut(units[0])) return true;
    if (small) return small.rulesOut(subject, units);
    return (
      units.length === 1 && !question.grouping && !!sensitivity && (yield* rulesOutRow(subject, sensitivity, units[0]))
    );
  }
  return { lowerBound: bound?.lowerBound ?? 1, screen };
}

/** The first of these sets that flips the prediction. */
function* trySets(
  subject: Case,
  sets: Iterable<number[]>,
  screen: Screen,
  retrainings = { left: Number.POSITIVE_INFINITY },
): Task<{ flip?: Flip; complete: boolean }> {
  const { census, question } = subject;
  let first: { position: number; flip: Flip } | undefined;
  let complete = true;

  function* attempt(units: number[], position: number): Task<void> {
    try {
      if (yield* screen(units)) return;
      if (retrainings.left-- <= 0) {
        complete = false;
        return;
      }
      const { flipped, logit } = yield* confirm(subject, units, undefined, true);
      if (flipped && position < (first?.position ?? Number.POSITIVE_INFINITY))
        first = { position, flip: { units, logit } };
    } catch (error) {
      if (!(error instanceof ConvergenceError)) throw error;
      complete = false;
    }
  }

  function* attempts(): Generator<Task<void>> {
    let position = 0;
    for (const units of sets) {
      if (subject.outOfTime()) complete = false;
      if (first || !complete) return;
      const overLimit = question.maxK !== undefined && rowsOf(question.grouping, units).length > question.maxK;
      if (!overLimit && census.allows(units)) yield attempt(units, position++);
    }
  }

  yield* inOwnBatches(subject, attempts());
  return { flip: first?.flip, complete };
}
