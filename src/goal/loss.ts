import type { Outcome } from "../task/outcome.js";
import type { Goal, GoalValue, Outcomes } from "./goal.js";

/** A regression's residual, in the units of its scores. */
const residualOf = ({ value = 0, scale = 1 }: Outcome, label: number): number => (value - label) / scale;

/** One case's log loss, clipped as scikit-learn's is, or its squared residual; and the derivative in each score. */
function lossOf(outcome: Outcome, label: number): { loss: number; slopes: number[] } {
  const { probabilities } = outcome;
  if (probabilities) {
    const slopes = probabilities.map((probability, at) => probability - Number(at === label));
    return { loss: -Math.log(Math.max(probabilities[label], Number.EPSILON)), slopes };
  }
  const residual = residualOf(outcome, label);
  return { loss: residual ** 2, slopes: [-2 * residual, 2 * residual] };
}

/** To bring the cases' mean loss under a line. For a regression, `line` is in the squared units of its scores. */
export class LossGoal implements Goal {
  readonly kind = "loss";
  readonly description = "brings the loss under the line";
  readonly isMean = true;
  readonly ignoresThreshold = true;

  /** A case without a label is left out. */
  constructor(
    private readonly labels: readonly (number | undefined)[],
    private readonly line: number,
  ) {}

  at(model: Outcomes): GoalValue {
    const { labels, count } = this;
    let total = 0;
    const gradient = model.map((outcome, at) => {
      const label = labels[at];
      if (label === undefined) return outcome.scores.map(() => 0);
      const { loss, slopes } = lossOf(outcome, label);
      total += loss;
      return slopes.map((slope) => slope / count);
    });
    return { margin: total / count - this.line, gradient };
  }

  /** The log loss never has a slope over 1. */
  marginError(model: Outcomes, error: number): number {
    if (model[0].probabilities) return error;
    const sizes = this.labels.map((label, at) => (label === undefined ? 0 : Math.abs(residualOf(model[at], label))));
    return error * (error + (2 * sizes.reduce((sum, size) => sum + size)) / this.count);
  }

  private get count(): number {
    return this.labels.filter((label) => label !== undefined).length;
  }
}
