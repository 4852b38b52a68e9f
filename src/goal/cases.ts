// The goals of a repair, one for each of several cases: to get its own label.

import type { Outcome } from "../task/outcome.js";
import { type DecisionRule, type Goal, judgedMargin } from "./goal.js";
import { PredictionGoal } from "./prediction.js";

export const labelGoal = (rule: DecisionRule, label: number): Goal =>
  new PredictionGoal({ ...rule, target: label }, label === 0 ? 1 : 0);

/** How far an outcome is from having this label. It is negative only if it has. */
export const marginToLabel = (rule: DecisionRule, label: number, outcome: Outcome): number =>
  judgedMargin(labelGoal(rule, label), [outcome]);
