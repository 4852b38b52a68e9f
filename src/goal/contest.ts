import type { Memo } from "../base/memo.js";
import { type Job, lockstep, type Stopwatch, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Loan, Vector } from "../linalg/vectors.js";
import { isPositive, logitOf, sigmoid } from "../loss/logistic.js";
import type { Fit } from "../solver/newton.js";
import { pointOf, type Trained, type Workspace } from "../solver/optimum.js";
import { differentiate } from "../solver/problem.js";
import { type Census, forEachRowOf, type Question } from "./question.js";

/** What all the queries of a run share. */
export interface Context {
  readonly workspace: Workspace;
  readonly question: Question;
  readonly census: Census;
  readonly memo: Memo;
  /** How many solvers this thread may run at once. */
  readonly lanes: number;
}

/** One query under one question. Logits and margins are divided by `scale`, so that float32 can hold any query. */
export interface Case extends Context {
  /** With a last 1, as the rows are stored. */
  readonly features: Vector;
  /** In the solver's coordinates, at unit length. */
  readonly query: { readonly rough: Vector; readonly exact: Vector };
  readonly scale: number;
  readonly logit: number;
  readonly probability: number;
  /** +1 for a positive prediction, else −1. */
  readonly side: number;
  /** The probability to get past, and its scaled logit. */
  readonly goal: number;
  readonly goalLogit: number;
  readonly loan: Loan;
  outOfTime(): boolean;
}

/** `logit` is the one that the record reports, so that both agree on the side even at a tie. */
export function* openCase(
  context: Context,
  source: { queries: Matrix; row: number; logit: number },
  loan: Loan,
  stopwatch: Stopwatch | undefined,
): Task<Case> {
  const { workspace, question } = context;
  const { features, unit: exact, scale } = yield* pointOf(workspace, source.queries, source.row, loan);
  const { vectors, columns } = workspace.rough.space;
  const rough = loan.take(vectors, columns);
  workspace.exact.space.vectors.copy(rough, exact);

  const probability = sigmoid(source.logit);
  const side = isPositive(probability, question.threshold) ? 1 : -1;
  const goal = question.threshold - side * question.margin;
  const outOfTime = (): boolean => stopwatch !== undefined && stopwatch.seconds > (question.timeLimit ?? Infinity);
  return {
    ...context,
    features,
    query: { rough, exact },
    scale,
    logit: source.logit / scale,
    probability,
    side,
    goal,
    goalLogit: logitOf(goal) / scale,
    loan,
    outOfTime,
  };
}

/** The distance from a scaled logit to the goal: positive while the prediction has not flipped. */
export const marginAt = (subject: Case, logit: number): number => subject.side * (logit - subject.goalLogit);

/** Gives a fit the weights of the training set with these units changed. */
export function applyUnits(fit: Fit, trained: Trained, question: Question, units: readonly number[]): void {
  trained.space.vectors.copy(fit.weights, trained.weights);
  const [weights, relabelled] = [fit.weights.values, trained.relabelledWeights.values];
  const change = (row: number): void => {
    weights[row] = question.action === "remove" ? 0 : relabelled[row];
  };
  for (const unit of units) forEachRowOf(question.grouping, unit, change);
  fit.refresh();
}

/** Sums a score for each row into one for each unit. Without groups the two are the same vector. */
export function sumByUnit({ grouping }: Question, out: Vector, perRow: Vector): void {
  if (!grouping) return;
  for (let unit = 0; unit < out.values.length; unit++) {
    let sum = 0;
    for (let at = grouping.starts[unit]; at < grouping.starts[unit + 1]; at++) sum += perRow.values[grouping.rows[at]];
    out.values[unit] = sum;
  }
}

/** How much of each row's slope the action takes away: changing row i moves the parameters by about H⁻¹xᵢ times this. */
export function slopeChanges(trained: Trained, { action }: Question, logits: Vector, out: Vector): void {
  const { vectors, rows } = trained.space;
  const other = { slopes: vectors.takeUncleared(rows), curvatures: vectors.takeUncleared(rows) };
  differentiate(vectors, { slopes: out, curvatures: other.curvatures }, logits, trained.weights);
  if (action === "relabel") {
    differentiate(vectors, other, logits, trained.relabelledWeights);
    vectors.addScaled(out, out, -1, other.slopes);
  }
  vectors.release(other.slopes, other.curvatures);
}

/** Runs one query's many tasks in lockstep. Queries take turns at this, or their lanes would multiply. */
export function* inOwnBatches({ memo, lanes }: Context, tasks: Iterable<Task<void>>): Task<void> {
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
