// The goal of a repair: each of several cases gets its own label.

import { classGoal, type DecisionRule } from "./goal.js";
import { marginOf, type Outcome } from "./outcome.js";

/** How far an outcome is from having this label. It is negative only if it has. */
export function marginToLabel(rule: DecisionRule, label: number, outcome: Outcome): number {
  const other = label === 0 ? 1 : 0;
  return marginOf({ ...rule, target: label }, other, outcome);
}

/** How fast each logit of a built-in model closes that distance. */
export function towardLabel(rule: DecisionRule, label: number, { scores }: Outcome): number[] {
  return scores.length === 2
    ? [label === 1 ? 1 : -1]
    : classGoal({ ...rule, target: label }, scores, 1).towardAt(scores);
}
