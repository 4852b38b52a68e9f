import { logistic } from "../loss/logistic.js";
import { TIE } from "../record/flip.js";
import { labelGoal } from "./cases.js";
import type { DecisionRule, Goal, GoalValue, Outcomes } from "./goal.js";

/** Each case's part in a group's mean less the mean of the others. */
export function gapWeights(members: readonly boolean[]): number[] {
  const inGroup = members.filter(Boolean).length;
  return members.map((isIn) => (isIn ? 1 / inGroup : -1 / (members.length - inGroup)));
}

/** The scale of a logistic kernel. Silverman's rule would give 0.5, but a steeper one finds sets that are a tenth smaller. */
function bandwidthOf(values: readonly number[]): number {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length;
  return 0.3 * Math.sqrt(variance) * values.length ** -0.2 || 1;
}

/** To carry past a line the gap between two groups' shares of one label. `toward` is +1 if it must rise, and −1 if fall. */
export class ShareGapGoal implements Goal {
  readonly kind = "share-gap";
  readonly description = "carries the gap past the line";
  readonly isMean = true;
  readonly isStepped = true;

  constructor(
    private readonly weights: readonly number[],
    private readonly rule: DecisionRule & { readonly target: number },
    private readonly line: number,
    private readonly toward: number,
  ) {}

  /** A share moves in steps, so the gradient is that of a steep sigmoid in each case's distance from the label. */
  at(model: Outcomes): GoalValue {
    const { weights, rule, line, toward } = this;
    const gap = model.reduce((sum, { label }, at) => sum + (label === rule.target ? weights[at] : 0), 0);
    const cases = this.toLabel(model);
    const width = bandwidthOf(cases.map(({ margin }) => margin));
    const gradient = cases.map(({ margin, gradient: [slopes] }, at) => {
      const factor = (toward * weights[at] * logistic.probabilitySlope(margin / width)) / width;
      return slopes.map((slope) => factor * slope);
    });
    // Shares often tie exactly, and the rounding of their sum must not pass for a success.
    return { margin: Math.abs(line - gap) < TIE ? 0 : toward * (line - gap), gradient };
  }

  /** Any case that lies within the error of the decision may be on its other side. */
  marginError(model: Outcomes, error: number): number {
    const isUnsure = this.toLabel(model).map(({ margin }) => !(Math.abs(margin) > error));
    return this.weights.reduce((sum, weight, at) => sum + (isUnsure[at] ? Math.abs(weight) : 0), 0);
  }

  private toLabel(model: Outcomes): GoalValue[] {
    const goal = labelGoal(this.rule, this.rule.target);
    return model.map((outcome) => goal.at([outcome]));
  }
}

/** The same for the gap between a regression's mean predictions. `line` is in the units of its scores. */
export class MeanGapGoal implements Goal {
  readonly kind = "mean-gap";
  readonly description = "carries the gap past the line";
  readonly isMean = true;

  constructor(
    private readonly weights: readonly number[],
    private readonly line: number,
    private readonly toward: number,
  ) {}

  at(model: Outcomes): GoalValue {
    const { weights, line, toward } = this;
    const gap = model.reduce((sum, { scores }, at) => sum + weights[at] * scores[1], 0);
    return { margin: toward * (line - gap), gradient: weights.map((weight) => [toward * weight, -toward * weight]) };
  }

  marginError(_: Outcomes, error: number): number {
    return 2 * error;
  }
}
