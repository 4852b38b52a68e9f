// flipset's own model, standing in for one that only its trainer can retrain. It says which rows to try, and never
// whether they flip.

import { applyUnits } from "../goal/context.js";
import { influencesAt } from "../influence/influences.js";
import { Arena } from "../linalg/arena.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import type { Action } from "../record/record.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { Optimum, pointOf, trainedFit } from "../solver/optimum.js";
import { balancedWeights, classTotals, type Problem } from "../solver/problem.js";
import { storeOptimum } from "../solver/stored-optimum.js";
import { train } from "../solver/train.js";

/** Its scores are only advice, so it is solved loosely. */
const FIT_GOAL = 0.05;
const AIM = 0.02;
const MOST_NEWTON_STEPS = 20;
const MOST_SOLVER_STEPS = 200;

export class Surrogate {
  private readonly optimum: Optimum;

  /** The problem's positive class is the one that the query must lose. `balanced` says that its class weights follow the rows. */
  constructor(
    private readonly problem: Problem,
    private readonly balanced: boolean,
    arena = new Arena(),
  ) {
    const coefficients = train(problem, FIT_GOAL, arena);
    arena.clear();
    this.optimum = new Optimum(arena, storeOptimum(arena, problem, coefficients));
  }

  /** How far each row moves the query's logit down, by being changed or by staying so, once `rows` are. */
  influences(query: Matrix, action: Action, rows: readonly number[]): Float32Array {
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
    applyUnits(fit, optimum, { action }, rows);
    const balance = this.balanced ? this.rebalance(fit, action, rows) : undefined;
    for (let count = 0; count < MOST_NEWTON_STEPS && rows.length > 0; count++) {
      const { reach } = yield* fit.step({ tolerance: () => 0.2, mostSteps: MOST_SOLVER_STEPS });
      if (reach < 0.2) break;
    }
    const { unit, scale } = yield* pointOf(optimum, query, 0, borrowed);
    const [point, influences] = [take(operators.columns), take(operators.rows)];
    optimum.exact.operators.vectors.copy(point, unit);
    const direction = { parameters: take(operators.columns), logits: take(operators.rows) };
    yield* refineSolution(operators, fit.curvatures, point, direction, AIM, MOST_SOLVER_STEPS);
    const scores = { ofRows: influences, ofUnits: influences };
    influencesAt({ optimum, spec: { action } }, fit, direction.logits, rows, scores);
    const sideEffect = balance?.(direction.logits);
    return Float32Array.from(
      influences.values,
      (influence, row) => ((sideEffect?.(row) ?? 0) - influence) * scale || 0,
    );
  }

  /**
   * Balances the classes again with `rows` changed. Each change to a row then also reweighs whole classes, which moves
   * the query by their pulls times `shifts`: the function returned gives that part of a row's gain.
   */
  private rebalance(fit: Fit, action: Action, rows: readonly number[]): (shifts: Vector) => (row: number) => number {
    const { labels, weights, classWeights } = this.problem;
    const totals = classTotals(this.problem, ["0", "1"]);
    for (const row of rows) {
      totals[labels[row]] -= weights[row];
      if (action === "relabel") totals[1 - labels[row]] += weights[row];
    }
    const factors = balancedWeights(totals).map((weight, label) => weight / classWeights[label]);
    const examples = fit.examples.values;
    examples.set(examples.map((example) => example * factors[logistic.labelOf(example)]));
    fit.refresh();
    return (shifts) => {
      const byClass = [0, 0];
      for (const [row, example] of examples.entries())
        byClass[logistic.labelOf(example)] += fit.slopes.values[row] * shifts.values[row];
      const [own, all] = [
        (label: number) => byClass[label] / totals[label],
        (byClass[0] + byClass[1]) / (totals[0] + totals[1]),
      ];
      return (row) => weights[row] * (own(labels[row]) - (action === "relabel" ? own(1 - labels[row]) : all));
    };
  }
}
