import type { Memo } from "../base/memo.js";
import { type Job, lockstep, type Stopwatch, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import type { BorrowedVectors, Vector, Vectors } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import type { Fit } from "../solver/newton.js";
import { applyEdit, type Optimum, pointOf } from "../solver/optimum.js";
import type { Edit } from "../solver/problem.js";
import { classGoal, type Goal, type ThresholdGoal, thresholdGoal } from "./goal.js";
import { type Changes, type ClassCounts, rowsOf, type SearchSpec } from "./spec.js";

/** What all the queries of a run share. */
export interface RunContext {
  readonly optimum: Optimum;
  readonly spec: SearchSpec;
  readonly classCounts: ClassCounts;
  readonly memo: Memo;
  /** How many solvers this thread may run at once. */
  readonly lanes: number;
}

/** One query under one question. Logits and margins are divided by `scale`, so that float32 can hold any query. */
export interface SearchContext extends RunContext {
  /** With a last 1, as the rows are stored. */
  readonly features: Vector;
  /** In the solver's coordinates, at unit length. */
  readonly query: { readonly rough: Vector; readonly exact: Vector };
  readonly scale: number;
  readonly logits: Logits;
  readonly goal: Goal;
  readonly borrowed: BorrowedVectors;
  outOfTime(): boolean;
}

/** A contest over a model of two classes, for which alone the paper's methods and the proofs are defined. */
export interface BinaryContext extends SearchContext {
  readonly logit: number;
  readonly goal: ThresholdGoal;
}

export const isBinary = (context: SearchContext): context is BinaryContext => context.logits.length === 1;

/** `logits` are those that the record reports, so that both agree on the side even at a tie. */
export function* openContext(
  run: RunContext,
  source: { queries: Matrix; row: number; logits: Logits },
  borrowed: BorrowedVectors,
  stopwatch: Stopwatch | undefined,
): Task<SearchContext> {
  const { optimum, spec } = run;
  const { features, unit: exact, scale } = yield* pointOf(optimum, source.queries, source.row, borrowed);
  const rough = borrowed.take(optimum.rough.operators.vectors, exact.values.length);
  optimum.exact.operators.vectors.copy(rough, exact);

  const [logit, ...others] = source.logits;
  const standing =
    others.length === 0
      ? { logit: logit / scale, goal: thresholdGoal(spec, logit, scale) }
      : { goal: classGoal(spec, source.logits, scale) };
  const outOfTime = (): boolean => stopwatch !== undefined && stopwatch.seconds > (spec.timeLimit ?? Infinity);
  return {
    ...run,
    features,
    query: { rough, exact },
    scale,
    logits: source.logits.map((each) => each / scale),
    ...standing,
    borrowed,
    outOfTime,
  };
}

/** The query's logits under these parameters. */
export function logitsAt({ logits }: SearchContext, vectors: Vectors, query: Vector, parameters: Vector): number[] {
  return vectors.partsOf(parameters, logits.length).map((part) => vectors.dot(query, part));
}

/** Sets `out` to the way in which the parameters carry the query toward the goal, from where it has these logits. */
export function headingAt({ goal, query, optimum }: SearchContext, logits: Logits, out: Vector): void {
  const { vectors } = optimum.rough.operators;
  const parts = vectors.partsOf(out, logits.length);
  for (const [at, toward] of goal.towardAt(logits).entries()) vectors.scale(parts[at], toward, query.rough);
}

export const editOfUnits = ({ action, grouping, to }: Changes, units: readonly number[]): Edit => ({
  [action]: rowsOf(grouping, units),
  to,
});

/** Gives a fit the examples of the training set with these units changed. */
export function applyUnits(fit: Fit, optimum: Optimum, changes: Changes, units: readonly number[]): void {
  applyEdit(fit, optimum, editOfUnits(changes, units));
}

/** Runs one query's many tasks in lockstep. Queries take turns at this, or their lanes would multiply. */
export function* inOwnBatches({ memo, lanes }: RunContext, tasks: Iterable<Task<void>>): Task<void> {
  const turn = memo.of(inOwnBatches, () => ({ taken: false }));
  function* jobs(): Generator<Job> {
    for (const task of tasks) yield { task };
  }
  while (turn.taken) yield;
  turn.taken = true;
  try {
    yield* lockstep(jobs(), lanes);
  } finally {
    turn.taken = false;
  }
}
