// Every row's gain for each of several cases, at one changed model: one retraining, and then a solve for each case.

import { applyUnits } from "../goal/context.js";
import type { Changes } from "../goal/spec.js";
import { type Job, lockstep, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { type Optimum, pointOf, trainedFit } from "../solver/optimum.js";
import { influencesAt } from "./influences.js";

export interface Effects {
  readonly points: Matrix;
  /** The points to solve for, each with how fast its logits close the distance to its goal. */
  readonly aims: readonly { readonly point: number; readonly toward: readonly number[] }[];
  readonly changes: Omit<Changes, "grouping">;
  /** The rows that are already changed. */
  readonly rows: readonly number[];
}

/** Gains are only advice, so all is solved loosely. */
const TOLERANCE = { step: 0.2, aim: 0.02 };
const MOST_NEWTON_STEPS = 20;
const MOST_SOLVER_STEPS = 200;

function* influencesFor(optimum: Optimum, fit: Fit, effects: Effects, index: number): Task<Float32Array> {
  const { operators } = fit;
  const { vectors } = operators;
  const { point, toward } = effects.aims[index];
  const borrowed = new BorrowedVectors();
  try {
    const { unit, scale } = yield* pointOf(optimum, effects.points, point, borrowed);
    const heading = borrowed.take(vectors, operators.columns);
    for (const [at, part] of vectors.partsOf(heading, toward.length).entries()) {
      optimum.exact.operators.vectors.copy(part, unit);
      vectors.scale(part, toward[at], part);
    }
    const direction = {
      parameters: borrowed.take(vectors, operators.columns),
      logits: borrowed.take(vectors, operators.rows),
    };
    yield* refineSolution(operators, fit.curvatures, heading, direction, TOLERANCE.aim, MOST_SOLVER_STEPS);
    const influences = borrowed.take(vectors, optimum.labels.length);
    const spec = effects.changes;
    influencesAt({ optimum, spec }, fit, direction.logits, effects.rows, { ofRows: influences, ofUnits: influences });
    return new Float32Array(influences.values).map((influence) => influence * scale || 0);
  } finally {
    borrowed.release();
  }
}

/** Solves in lockstep for the aims that `claimed` names. */
export function* effectsEach(
  optimum: Optimum,
  effects: Effects,
  claimed: Iterable<number>,
  report: (index: number, influences: Float32Array) => void,
  lanes: number,
): Task<void> {
  const borrowed = new BorrowedVectors();
  const fit = trainedFit(optimum.rough, borrowed);
  function* task(index: number): Task<void> {
    report(index, yield* influencesFor(optimum, fit, effects, index));
  }
  function* jobs(): Generator<Job> {
    for (const index of claimed) yield { task: task(index) };
  }
  function* retrain(): Task<void> {
    applyUnits(fit, optimum, effects.changes, effects.rows);
    for (let count = 0; count < MOST_NEWTON_STEPS && effects.rows.length > 0; count++) {
      const { reach } = yield* fit.step({ tolerance: () => TOLERANCE.step, mostSteps: MOST_SOLVER_STEPS });
      if (reach < TOLERANCE.step) break;
    }
  }
  try {
    yield* lockstep([{ task: retrain() }], 1);
    yield* lockstep(jobs(), lanes);
  } finally {
    borrowed.release();
  }
}
