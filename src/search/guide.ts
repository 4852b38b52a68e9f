// flipset's own model, standing in for one that only its trainer can retrain. It says which rows to try, and never
// whether they flip.

import { applyUnits } from "../goal/contest.js";
import { gainsAt } from "../influence/gains.js";
import { Arena } from "../linalg/arena.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Action } from "../record/record.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import { Optimum, pointOf, trainedFit } from "../solver/optimum.js";
import type { Problem } from "../solver/problem.js";
import { storeOptimum } from "../solver/stored-optimum.js";
import { train } from "../solver/train.js";

/** Its scores are only advice, so it is solved loosely. */
const FIT_GOAL = 0.05;
const AIM = 0.02;
const MOST_NEWTON_STEPS = 20;
const MOST_SOLVER_STEPS = 200;

export class Guide {
  private readonly optimum: Optimum;

  /** The problem's positive class is the one that the query must lose. */
  constructor(problem: Problem, arena = new Arena()) {
    const coefficients = train(problem, FIT_GOAL, arena);
    arena.clear();
    this.optimum = new Optimum(arena, storeOptimum(arena, problem, coefficients));
  }

  /** How far each row moves the query's logit down, by being changed or by staying so, once `rows` are. */
  gains(query: Matrix, action: Action, rows: readonly number[]): Float32Array {
    const borrowed = new BorrowedVectors();
    try {
      return runAlone(this.score(query, action, rows, borrowed));
    } finally {
      borrowed.release();
    }
  }

  private *score(
    query: Matrix,
    action: Action,
    rows: readonly number[],
    borrowed: BorrowedVectors,
  ): Task<Float32Array> {
    const { optimum } = this;
    const { operators } = optimum.rough;
    const take = (length: number): Vector => borrowed.take(operators.vectors, length);
    const fit = trainedFit(optimum.rough, borrowed);
    applyUnits(fit, optimum.rough, { action }, rows);
    for (let count = 0; count < MOST_NEWTON_STEPS && rows.length > 0; count++) {
      const { reach } = yield* fit.step({ tolerance: () => 0.2, mostSteps: MOST_SOLVER_STEPS });
      if (reach < 0.2) break;
    }
    const { unit, scale } = yield* pointOf(optimum, query, 0, borrowed);
    const [point, gains] = [take(operators.columns), take(operators.rows)];
    optimum.exact.operators.vectors.copy(point, unit);
    const direction = { parameters: take(operators.columns), logits: take(operators.rows) };
    yield* refineSolution(operators, fit.curvatures, point, direction, AIM, MOST_SOLVER_STEPS);
    const scores = { ofRows: gains, ofUnits: gains };
    gainsAt({ optimum, question: { action }, goal: { toward: -1 } }, fit, direction.logits, rows, scores);
    return Float32Array.from(gains.values, (gain) => gain * scale || 0);
  }
}
