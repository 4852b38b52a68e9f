import type { Goal, GoalValue, Outcomes, Threshold } from "./goal.js";

/** The first case's logit less the second's. A search gives a contrast as one case, which is that difference already. */
export const contrastOf = ([one, other]: Outcomes): number => one.scores[1] - (other?.scores[1] ?? 0);

/** To carry a coefficient past a value. A coefficient is the contrast of two cases that differ only in its column. */
export class CoefficientGoal implements Goal {
  readonly kind = "coefficient";
  readonly description = "carries the coefficient past the value";
  readonly isContrast = true;
  readonly ignoresThreshold = true;

  /** `toward` is +1 if the contrast must rise past `line`, and −1 if it must fall past it. */
  constructor(
    private readonly line: number,
    private readonly toward: number,
  ) {}

  at(model: Outcomes): GoalValue {
    const { line, toward } = this;
    return {
      margin: toward * (line - contrastOf(model)),
      gradient: model.map((_, at) => [0, at === 0 ? -toward : toward]),
    };
  }

  marginError(model: Outcomes, error: number): number {
    return model.length * error;
  }

  threshold(before: Outcomes): Threshold {
    return { toward: this.toward, line: this.line, linearMargin: this.at(before).margin };
  }
}
