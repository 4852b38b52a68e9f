import type { Loss } from "../loss/loss.js";

/** What counts as success for one query. */
export interface Goal {
  /** The class that the model first decides on. */
  readonly decided: number;
  /** +1 if the query's logit must rise, and −1 if it must fall. */
  readonly toward: number;
  /** False if no model could meet it. */
  readonly reachable: boolean;
  /** The distance still to go: positive until the goal is met. */
  margin(logit: number): number;
  /** The first margin as the paper takes it, along a straight line in probability. */
  readonly linearMargin: number;
}

export interface DecisionRule {
  readonly threshold: number;
  /** How far past the threshold a flip must carry the probability. */
  readonly margin: number;
}

/** The one place that decides. A probability equal to the threshold is negative. */
export function isPositive(probability: number, threshold: number): boolean {
  return probability > threshold;
}

/** To carry a query that stands at `logit` across the threshold. Margins, and the logits they take, are in units of `scale`. */
export function thresholdGoal(loss: Loss, { threshold, margin }: DecisionRule, logit: number, scale = 1): Goal {
  const probability = loss.probability(logit);
  const positive = isPositive(probability, threshold);
  const toward = positive ? -1 : 1;
  const wanted = threshold + toward * margin;
  const line = loss.logitOf(wanted) / scale;
  return {
    decided: Number(positive),
    toward,
    reachable: wanted > 0 && wanted < 1,
    margin: (scaled) => toward * (line - scaled),
    linearMargin: Math.abs(probability - wanted) / loss.probabilitySlope(logit) / scale,
  };
}
