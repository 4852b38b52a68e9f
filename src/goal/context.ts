import type { Memo } from "../base/memo.js";
import type { RawCases } from "../features/refit.js";
import { type Job, lockstep, type Stopwatch, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import type { Fit } from "../solver/newton.js";
import { applyEdit, type Optimum } from "../solver/optimum.js";
import { rebalanced } from "../solver/rebuilt.js";
import { outcomesOf } from "../task/task.js";
import { contrastOf } from "./coefficient.js";
import type { Goal, GoalValue, Outcomes } from "./goal.js";
import { withMethods } from "./kinds.js";
import { type PlacedCases, placeCases, placeContrast, type Query } from "./placed-cases.js";
import { type Changes, type ClassCounts, editOf, type SearchSpec } from "./spec.js";

/** One search, as it is sent to a thread. */
export interface GoalOnCases {
  readonly goal: Goal;
  /** The cases' features. */
  readonly cases: Matrix;
  /** Where the features are rebuilt, the values that the cases' number columns were read as. */
  readonly numbers?: RawCases["numbers"];
  /** What the record reports of them, so that it and the search agree on the side even at a tie. */
  readonly before: Outcomes;
}

/** What all the searches of a run share. */
export interface RunContext {
  readonly optimum: Optimum;
  readonly spec: SearchSpec;
  readonly classCounts: ClassCounts;
  readonly memo: Memo;
  /** How many solvers this thread may run at once. */
  readonly lanes: number;
}

/** All that one search on the built-in model works with. */
export interface SearchContext extends RunContext {
  readonly goal: Goal;
  readonly cases: PlacedCases;
  readonly raw: RawCases;
  readonly before: Outcomes;
  readonly threshold?: ScaledThreshold;
  readonly borrowed: BorrowedVectors;
  outOfTime(): boolean;
}

/** A goal's `Threshold`, with its one case. Logits and margins are divided by the cases' scale. */
export interface ScaledThreshold {
  readonly features: Vector;
  readonly query: Query;
  readonly toward: number;
  /** At the trained model. */
  readonly logit: number;
  readonly linearMargin: number;
  marginAt(logit: number): number;
}

export type ThresholdContext = SearchContext & { readonly threshold: ScaledThreshold };

/** Whether the paper's methods and the proofs apply. */
export const hasThreshold = (context: SearchContext): context is ThresholdContext => context.threshold !== undefined;

function scaledThreshold(goal: Goal, cases: PlacedCases, before: Outcomes): ScaledThreshold | undefined {
  const [threshold, { query, scale }] = [goal.threshold?.(before), cases];
  if (!threshold || !query) return undefined;
  const [{ toward, line, linearMargin }, [features]] = [threshold, cases.features];
  const marginAt = (logit: number): number => toward * (line / scale - logit);
  return { features, query, toward, logit: before[0].scores[1] / scale, linearMargin: linearMargin / scale, marginAt };
}

export function* openContext(
  run: RunContext,
  search: GoalOnCases,
  borrowed: BorrowedVectors,
  stopwatch?: Stopwatch,
): Task<SearchContext> {
  const goal = withMethods(search.goal);
  const cases = yield* (goal.isContrast ? placeContrast : placeCases)(run.optimum, search.cases, borrowed);
  const before = goal.isContrast
    ? outcomesOf(run.optimum.task, [contrastOf(search.before)], run.spec.threshold)
    : search.before;
  const outOfTime = (): boolean => stopwatch !== undefined && stopwatch.seconds > (run.spec.timeLimit ?? Infinity);
  const raw = { features: search.cases, numbers: search.numbers ?? [] };
  return { ...run, goal, cases, raw, before, threshold: scaledThreshold(goal, cases, before), borrowed, outOfTime };
}

/** The goal under these parameters, with its margin divided by the cases' scale. */
export function goalAt({ goal, cases, optimum, spec }: SearchContext, parameters: Vector): GoalValue {
  const { margin, gradient } = goal.at(outcomesOf(optimum.task, cases.logitsAt(parameters), spec.threshold));
  return { margin: margin / cases.scale, gradient };
}

/** Gives a fit the sample weights of the training set with these units changed. */
export function applyUnits(fit: Fit, optimum: Optimum, changes: Changes, units: readonly number[]): void {
  applyEdit(fit, optimum, editOf(changes, units));
}

/** For a float32 fit. Gives the optimum as it stands with any units changed, where its class weights follow them. */
export function reweigher(
  optimum: Optimum,
  { action, rebuilding }: Changes,
  borrowed: BorrowedVectors,
): (changes: Changes, units: readonly number[]) => Optimum {
  if (!rebuilding?.classTotals) return () => optimum;
  const { vectors, rows, loss } = optimum.rough.operators;
  const sampleWeights = borrowed.take(vectors, rows);
  const relabelledWeights = action === "relabel" && loss.width === 1 ? borrowed.take(vectors, rows) : sampleWeights;
  return (changes, units) =>
    rebalanced(optimum, rebuilding.classTotals, editOf(changes, units), { sampleWeights, relabelledWeights });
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
