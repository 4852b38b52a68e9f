// flipset's own model, standing in for one that only its trainer can retrain. It says which rows to try, and never
// whether they flip.

import { applyUnits } from "../goal/context.js";
import { placeCases } from "../goal/placed-cases.js";
import { retrainRoughly, Scorer } from "../influence/scorer.js";
import { Arena } from "../linalg/arena.js";
import { runAlone } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import type { Action } from "../record/record.js";
import type { Fit } from "../solver/newton.js";
import { Optimum, trainedFit } from "../solver/optimum.js";
import { balancedWeights, classTotals, type Problem } from "../solver/problem.js";
import { storeOptimum } from "../solver/stored-optimum.js";
import { train } from "../solver/train.js";

/** Its scores are only advice, so it is solved loosely. */
const FIT_GOAL = 0.05;

export class Surrogate {
  private readonly optimum: Optimum;

  /**
   * The problem's positive class is the one that the query must lose. `balanced` says that its class weights follow the
   * rows.
   */
  constructor(
    private readonly problem: Problem,
    private readonly balanced: boolean,
    arena = new Arena(),
  ) {
    const coefficients = train(problem, FIT_GOAL, arena);
    arena.clear();
    this.optimum = new Optimum(arena, storeOptimum(arena, problem, coefficients));
  }

  /**
   * How far each row lowers a goal's margin, by being changed or by staying so, once `rows` are. `weights` are the
   * margin's derivatives in the logits of the `cases`. By default it is the one case's logit that must fall.
   */
  influences(cases: Matrix, action: Action, rows: readonly number[], weights: readonly number[] = [1]): Float32Array {
    const { optimum } = this;
    const borrowed = new BorrowedVectors();
    try {
      const fit = trainedFit(optimum.rough, borrowed);
      applyUnits(fit, optimum, { action }, rows);
      const balance = this.balanced ? this.rebalance(fit, action, rows) : undefined;
      if (rows.length > 0) runAlone(retrainRoughly(fit));
      const placed = runAlone(placeCases(optimum, cases, borrowed));
      const scorer = new Scorer(optimum, fit, placed, { action }, borrowed);
      runAlone(scorer.solve(weights.map((weight) => [weight])));
      scorer.score({ action }, rows);
      const reweighting = balance?.(scorer.direction.logits);
      return Float32Array.from(
        scorer.influences.ofRows.values,
        (own, row) => (own - (reweighting?.(row) ?? 0)) * placed.scale || 0,
      );
    } finally {
      borrowed.release();
    }
  }

  /**
   * Balances the classes again with `rows` changed. Each change to a row then also reweighs whole classes, which moves
   * the margin by their residuals times `shifts`: the function returned gives that move for each row.
   */
  private rebalance(fit: Fit, action: Action, rows: readonly number[]): (shifts: Vector) => (row: number) => number {
    const { labels, weights, classWeights } = this.problem;
    const totals = classTotals(this.problem, ["0", "1"]);
    for (const row of rows) {
      totals[labels[row]] -= weights[row];
      if (action === "relabel") totals[1 - labels[row]] += weights[row];
    }
    const factors = balancedWeights(totals).map((weight, label) => weight / classWeights[label]);
    const sampleWeights = fit.sampleWeights.values;
    sampleWeights.set(sampleWeights.map((signedWeight) => signedWeight * factors[logistic.labelOf(signedWeight)]));
    fit.refresh();
    return (shifts) => {
      const byClass = [0, 0];
      for (const [row, signedWeight] of sampleWeights.entries())
        byClass[logistic.labelOf(signedWeight)] += fit.slopes.values[row] * shifts.values[row];
      const [own, all] = [
        (label: number) => byClass[label] / totals[label],
        (byClass[0] + byClass[1]) / (totals[0] + totals[1]),
      ];
      return (row) => weights[row] * (own(labels[row]) - (action === "relabel" ? own(1 - labels[row]) : all));
    };
  }
}
