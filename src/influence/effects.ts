// Every row's influence on each of several goals, at one changed model: one retraining, and then a solve for each goal.

import { applyUnits, reweigher } from "../goal/context.js";
import type { GoalValue } from "../goal/goal.js";
import { placeCases } from "../goal/placed-cases.js";
import type { Changes } from "../goal/spec.js";
import { type Job, lockstep, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import { type Optimum, trainedFit } from "../solver/optimum.js";
import { retrainRoughly, Scorer } from "./scorer.js";

export interface Effects {
  /** Each goal's cases, and its gradient at the changed model. */
  readonly goals: readonly { readonly cases: Matrix; readonly gradient: GoalValue["gradient"] }[];
  readonly changes: Omit<Changes, "grouping">;
  /** The rows that are already changed. */
  readonly rows: readonly number[];
}

/** Solves in lockstep for the goals that `claimed` names. */
export function* effectsEach(
  optimum: Optimum,
  { goals, changes, rows }: Effects,
  claimed: Iterable<number>,
  report: (index: number, influences: Float32Array) => void,
  lanes: number,
): Task<void> {
  const shared = new BorrowedVectors();
  const fit = trainedFit(optimum.rough, shared);
  const reweighed = reweigher(optimum, changes, shared)(changes, rows);
  function* task(index: number): Task<void> {
    const borrowed = new BorrowedVectors();
    try {
      const cases = yield* placeCases(optimum, goals[index].cases, borrowed);
      const scorer = new Scorer(optimum, fit, cases, changes, borrowed);
      yield* scorer.solve(goals[index].gradient);
      scorer.score(changes, rows, reweighed);
      const influences = new Float32Array(scorer.influences.ofRows.values);
      report(
        index,
        influences.map((influence) => influence * cases.scale || 0),
      );
    } finally {
      borrowed.release();
    }
  }
  function* jobs(): Generator<Job> {
    for (const index of claimed) yield { task: task(index) };
  }
  try {
    applyUnits(fit, reweighed, changes, rows);
    if (rows.length > 0) yield* lockstep([{ task: retrainRoughly(fit) }], 1);
    yield* lockstep(jobs(), lanes);
  } finally {
    shared.release();
  }
}
