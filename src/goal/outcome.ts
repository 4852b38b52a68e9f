import type { Outcome } from "../task/outcome.js";
import { type DecisionRule, judgedMargin } from "./goal.js";
import { PredictionGoal } from "./prediction.js";

export { figureOf, labelOf, type Outcome } from "../task/outcome.js";

export const whyUnreachable = (rule: DecisionRule, first: Outcome): string | undefined =>
  new PredictionGoal(rule, first.label).whyUnreachable([first]);

/** How far an outcome is from undoing the decision for the class `first`. It is negative only for a flip. */
export const marginOf = (rule: DecisionRule, first: number, outcome: Outcome): number =>
  judgedMargin(new PredictionGoal(rule, first), [outcome]);
