// A goal that the product does not have, to show that a new one is a single file: a coefficient must pass a value.
import type { Goal, GoalValue, Outcomes } from "../../src/goal/goal.js";
import type { Matrix } from "../../src/linalg/matrix.js";

/** A coefficient is the logit of a case with 1 in its column, less that of a case of zeros. */
export function coefficientCases(columns: number, column: number): Matrix {
  const data = new Float64Array(2 * columns);
  data[column] = 1;
  return { shape: [2, columns], data };
}

export class CoefficientGoal implements Goal {
  readonly kind = "coefficient";
  readonly description = "carries the coefficient past the value";

  /** `toward` is +1 if the coefficient must rise, and −1 if it must fall. */
  constructor(
    private readonly value: number,
    private readonly toward: number,
  ) {}

  at([one, zero]: Outcomes): GoalValue {
    const { value, toward } = this;
    return {
      margin: toward * (value - (one.scores[1] - zero.scores[1])),
      gradient: [
        [0, -toward],
        [0, toward],
      ],
    };
  }

  marginError(_: Outcomes, error: number): number {
    return 2 * error;
  }
}
