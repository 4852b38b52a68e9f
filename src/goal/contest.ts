import type { Memo } from "../base/memo.js";
import { type Job, lockstep, type Stopwatch, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import type { Fit } from "../solver/newton.js";
import { type Optimum, pointOf, type Trained } from "../solver/optimum.js";
import { type Goal, thresholdGoal } from "./goal.js";
import { type Changes, type ClassCounts, forEachRowOf, type Question } from "./question.js";

/** What all the queries of a run share. */
export interface ContestRun {
  readonly optimum: Optimum;
  readonly question: Question;
  readonly classCounts: ClassCounts;
  readonly memo: Memo;
  /** How many solvers this thread may run at once. */
  readonly lanes: number;
}

/** One query under one question. Logits and margins are divided by `scale`, so that float32 can hold any query. */
export interface Contest extends ContestRun {
  /** With a last 1, as the rows are stored. */
  readonly features: Vector;
  /** In the solver's coordinates, at unit length. */
  readonly query: { readonly rough: Vector; readonly exact: Vector };
  readonly scale: number;
  readonly logit: number;
  readonly goal: Goal;
  readonly borrowed: BorrowedVectors;
  outOfTime(): boolean;
}

/** `logit` is the one that the record reports, so that both agree on the side even at a tie. */
export function* openContest(
  run: ContestRun,
  source: { queries: Matrix; row: number; logit: number },
  borrowed: BorrowedVectors,
  stopwatch: Stopwatch | undefined,
): Task<Contest> {
  const { optimum, question } = run;
  const { features, unit: exact, scale } = yield* pointOf(optimum, source.queries, source.row, borrowed);
  const { vectors, columns } = optimum.rough.operators;
  const rough = borrowed.take(vectors, columns);
  optimum.exact.operators.vectors.copy(rough, exact);

  const goal = thresholdGoal(optimum.exact.operators.loss, question, source.logit, scale);
  const outOfTime = (): boolean => stopwatch !== undefined && stopwatch.seconds > (question.timeLimit ?? Infinity);
  return {
    ...run,
    features,
    query: { rough, exact },
    scale,
    logit: source.logit / scale,
    goal,
    borrowed,
    outOfTime,
  };
}

/** Gives a fit the examples of the training set with these units changed. */
export function applyUnits(fit: Fit, trained: Trained, question: Changes, units: readonly number[]): void {
  trained.operators.vectors.copy(fit.examples, trained.examples);
  const [examples, relabelled] = [fit.examples.values, trained.relabelledExamples.values];
  const change = (row: number): void => {
    examples[row] = question.action === "remove" ? 0 : relabelled[row];
  };
  for (const unit of units) forEachRowOf(question.grouping, unit, change);
  fit.refresh();
}

/** Runs one query's many tasks in lockstep. Queries take turns at this, or their lanes would multiply. */
export function* inOwnBatches({ memo, lanes }: ContestRun, tasks: Iterable<Task<void>>): Task<void> {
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
