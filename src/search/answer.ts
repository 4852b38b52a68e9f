import { InputError } from "../base/errors.js";
import { Memo } from "../base/memo.js";
import { confirm, confirmRetrained, type Retrained } from "../goal/confirm.js";
import {
  type GoalOnCases,
  hasThreshold,
  openContext,
  type RunContext,
  type SearchContext,
  type ThresholdContext,
} from "../goal/context.js";
import { keepingCategories, leftUndetermined, whyUndetermined } from "../goal/determined.js";
import { ClassCounts, noSet, rowsOf, type SearchResult, type SearchSpec } from "../goal/spec.js";
import { type Job, lockstep, Stopwatch, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import type { Intervals } from "../proof/intervals.js";
import type { Optimum } from "../solver/optimum.js";
import { estimateSet, PAPER_TOLERANCE } from "./paper.js";
import { search } from "./search.js";

/** Searches that run together. */
export interface Block {
  readonly goals: readonly GoalOnCases[];
  /** A what-if's own retraining, to be confirmed in place of a search. */
  readonly retrained?: Retrained;
  /** What the queries' proofs share. */
  readonly intervals?: Intervals;
}

function* byRetraining(context: SearchContext, retrained: Retrained): Task<SearchResult> {
  const { side, logits, isUndetermined } = yield* confirmRetrained(context, retrained);
  if (isUndetermined) throw leftUndetermined();
  return { status: side === "flipped" ? side : "unconfirmed", units: [], logits, lowerBound: 1, iterations: 0 };
}

function* byPaper(context: ThresholdContext): Task<SearchResult> {
  const { method, moveParameters, maxK = Infinity, grouping } = context.spec;
  const options = { iterate: method === "iterative", tolerance: PAPER_TOLERANCE, moveParameters };
  const { last: units, passes } = yield* estimateSet(context, options);
  if (units.length === 0) return noSet("not-found", "By the paper's estimate, no set reaches the threshold.", passes);
  const size = rowsOf(grouping, units).length;
  if (size > maxK)
    return noSet("not-found", `The paper's estimate needs ${size} rows, and the limit is ${maxK}.`, passes);
  if (!context.classCounts.allows(units))
    return noSet("not-found", "The paper's estimate would leave only one class.", passes);
  const { side, logits } = yield* confirm(context, units);
  return { status: side === "flipped" ? side : "unconfirmed", units, logits, lowerBound: 1, iterations: passes };
}

function* answer(run: RunContext, block: Block, index: number, stopwatch: Stopwatch | undefined): Task<SearchResult> {
  const borrowed = new BorrowedVectors();
  try {
    const opened = yield* openContext(run, block.goals[index], borrowed, stopwatch);
    const undetermined = whyUndetermined(opened);
    if (undetermined && block.retrained) throw new InputError("bad-query", undetermined);
    if (undetermined) return noSet("not-found", undetermined);
    if (block.retrained) return yield* byRetraining(opened, block.retrained);
    const context = { ...opened, classCounts: keepingCategories(opened) };
    const reason = context.goal.whyUnreachable?.(context.before);
    if (reason) return noSet("impossible", reason);
    return yield* run.spec.method !== "search" && hasThreshold(context)
      ? byPaper(context)
      : search(context, block.intervals);
  } finally {
    borrowed.release();
  }
}

/** Answers the goals that `claimed` names in lockstep, reporting each as it ends. No answer depends on another. */
export function answerEach(
  optimum: Optimum,
  spec: SearchSpec,
  block: Block,
  claimed: Iterable<number>,
  report: (index: number, result: SearchResult) => void,
  threads = 1,
): Task<void> {
  const lanes = optimum.lanesFor(threads);
  const classCounts = ClassCounts.of(spec, optimum.taskRows);
  const run = { optimum, spec, classCounts, memo: new Memo(), lanes };
  function* task(index: number, stopwatch: Stopwatch | undefined): Task<void> {
    report(index, yield* answer(run, block, index, stopwatch));
  }
  function* jobs(): Generator<Job> {
    for (const index of claimed) {
      const stopwatch = spec.timeLimit === undefined ? undefined : new Stopwatch();
      yield { task: task(index, stopwatch), stopwatch };
    }
  }
  return lockstep(jobs(), Math.min(lanes, Math.ceil(block.goals.length / threads)));
}
