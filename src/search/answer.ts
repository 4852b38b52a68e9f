import { Memo } from "../base/memo.js";
import { confirm, confirmRetrained, type Retrained } from "../goal/confirm.js";
import { type BinaryContext, isBinary, openContext, type RunContext, type SearchContext } from "../goal/context.js";
import { outcomeFor, whyUnreachable } from "../goal/outcome.js";
import { ClassCounts, noSet, rowsOf, type SearchResult, type SearchSpec } from "../goal/spec.js";
import { type Job, lockstep, Stopwatch, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import type { Intervals } from "../proof/ladder.js";
import type { Optimum } from "../solver/optimum.js";
import { estimateSet, PAPER_TOLERANCE } from "./paper.js";
import { search } from "./search.js";

/** Queries, with the trained model's logits for each. */
export interface Block {
  readonly queries: Matrix;
  readonly logits: readonly Logits[];
  /** A what-if's own retraining, to be confirmed in place of a search. */
  readonly retrained?: Retrained;
  /** What the queries' proofs share. */
  readonly intervals?: Intervals;
}

function* byRetraining(context: SearchContext, retrained: Retrained): Task<SearchResult> {
  const { side, logits } = yield* confirmRetrained(context, retrained);
  return { status: side === "flipped" ? side : "unconfirmed", units: [], logits, lowerBound: 1, iterations: 0 };
}

function* byPaper(context: BinaryContext): Task<SearchResult> {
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

function* answer(run: RunContext, block: Block, row: number, stopwatch: Stopwatch | undefined): Task<SearchResult> {
  const { optimum, spec } = run;
  const reason = whyUnreachable(spec, outcomeFor(optimum.exact.operators.loss, block.logits[row], spec.threshold));
  if (reason && !block.retrained) return noSet("impossible", reason);
  const borrowed = new BorrowedVectors();
  try {
    const context = yield* openContext(
      run,
      { queries: block.queries, row, logits: block.logits[row] },
      borrowed,
      stopwatch,
    );
    if (block.retrained) return yield* byRetraining(context, block.retrained);
    return yield* run.spec.method !== "search" && isBinary(context)
      ? byPaper(context)
      : search(context, block.intervals);
  } finally {
    borrowed.release();
  }
}

/** Answers the block's `rows` in lockstep, reporting each as it ends. A row's answer depends on no other. */
export function answerEach(
  optimum: Optimum,
  spec: SearchSpec,
  block: Block,
  rows: Iterable<number>,
  report: (row: number, result: SearchResult) => void,
  threads = 1,
): Task<void> {
  const lanes = optimum.lanesFor(threads);
  const classCounts = ClassCounts.of(spec, optimum);
  const run = { optimum, spec, classCounts, memo: new Memo(), lanes };
  function* task(row: number, stopwatch: Stopwatch | undefined): Task<void> {
    report(row, yield* answer(run, block, row, stopwatch));
  }
  function* jobs(): Generator<Job> {
    for (const row of rows) {
      const stopwatch = spec.timeLimit === undefined ? undefined : new Stopwatch();
      yield { task: task(row, stopwatch), stopwatch };
    }
  }
  return lockstep(jobs(), Math.min(lanes, Math.ceil(block.logits.length / threads)));
}
