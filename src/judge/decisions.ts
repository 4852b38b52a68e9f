import { thresholdGoal } from "../goal/goal.js";
import type { Model, Queries } from "../model/model.js";
import { LOSSES, rowLogit } from "../solver/problem.js";
import type { Judge, Outcome } from "./judge.js";
import { outcomeAt, SolverJudge } from "./solver.js";

export function judgeOf(model: Model): Judge {
  return new SolverJudge(model);
}

/** What the model says of a query before any row is changed. */
export function outcomeOf(model: Model, queries: Queries, index: number): Outcome {
  return outcomeAt(model, rowLogit(queries.features, index, model.coefficients));
}

/** How far an outcome is from undoing the first decision: positive until that has flipped. */
export function marginFrom(model: Model, first: Outcome, margin = 0): (outcome: Outcome) => number {
  const goal = thresholdGoal(LOSSES[model.problem.loss], { threshold: model.threshold, margin }, first.scores[1]);
  return ({ scores }) => goal.margin(scores[1]);
}
