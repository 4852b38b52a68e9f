// The goals of a repair, one for each of several cases: to get its own label.

import { softmaxOf } from "../loss/softmax.js";
import type { Outcome } from "../task/outcome.js";
import { type DecisionRule, type Goal, type GoalValue, judgedMargin, type Outcomes } from "./goal.js";
import { PredictionGoal } from "./prediction.js";

export const labelGoal = (rule: DecisionRule, label: number): Goal =>
  new PredictionGoal({ ...rule, target: label }, label === 0 ? 1 : 0);

/** How far an outcome is from having this label. It is negative only if it has. */
export const marginToLabel = (rule: DecisionRule, label: number, outcome: Outcome): number =>
  judgedMargin(labelGoal(rule, label), [outcome]);

/** Cases this close to the worst one, in logits and as a share of its margin, count in the gradient as well. */
const NEAR_WORST = { logits: 0.3, share: 0.5 };

/** All of them at once. The margin is the worst case's, and a case without a label is left out. */
export class CasesGoal implements Goal {
  readonly kind = "cases";
  readonly description = "corrects every case";
  private readonly rule: DecisionRule;

  constructor(
    { threshold, margin }: DecisionRule,
    private readonly labels: readonly (number | undefined)[],
  ) {
    this.rule = { threshold, margin };
  }

  at(model: Outcomes): GoalValue {
    const values = this.labels.map((label, at) =>
      label === undefined
        ? { margin: -Infinity, gradient: [model[at].scores] }
        : labelGoal(this.rule, label).at([model[at]]),
    );
    const margin = values.reduce((worst, each) => Math.max(worst, each.margin), -Infinity);
    const spread = NEAR_WORST.logits + NEAR_WORST.share * Math.abs(margin);
    const shares = softmaxOf(values.map((each) => each.margin / spread));
    return { margin, gradient: values.map(({ gradient }, at) => gradient[0].map((slope) => shares[at] * slope)) };
  }

  marginError(_: Outcomes, error: number): number {
    return error;
  }

  isMet(model: Outcomes): boolean {
    return this.labels.every((label, at) => label === undefined || marginToLabel(this.rule, label, model[at]) < 0);
  }
}
