import { logistic } from "../loss/logistic.js";
import type { Logits } from "../loss/loss.js";
import { softmaxOf } from "../loss/softmax.js";

/** What counts as success for one query. Margins, and the logits that they take, are in units of the goal's scale. */
export interface Goal {
  /** The class that the model first decides on. */
  readonly decided: number;
  /** The distance still to go: positive until the goal is met. */
  marginAt(logits: Logits): number;
  /** How fast each logit closes that distance. */
  towardAt(logits: Logits): number[];
}

/** The goal for a model of one logit. */
export interface ThresholdGoal extends Goal {
  /** +1 if the query's logit must rise, and −1 if it must fall. */
  readonly toward: number;
  margin(logit: number): number;
  /** The first margin as the paper takes it, along a straight line in probability. */
  readonly linearMargin: number;
}

export interface DecisionRule {
  readonly threshold: number;
  /** How far past the threshold a flip must carry the probability. Of more than two classes, the winner's lead. */
  readonly margin: number;
  /** The class that must win. Without it, any other will do. */
  readonly target?: number;
}

/** The one place that decides. A probability equal to the threshold is negative. */
export function isPositive(probability: number, threshold: number): boolean {
  return probability > threshold;
}

/** The class with the highest score, of those that are not `apart`. */
export function bestClass(scores: readonly number[], apart = -1): number {
  return scores.reduce((best, score, at) => (at !== apart && (best < 0 || score > scores[best]) ? at : best), -1);
}

/** To carry a query that stands at `logit` across the threshold. */
export function thresholdGoal({ threshold, margin }: DecisionRule, logit: number, scale = 1): ThresholdGoal {
  const probability = logistic.probability(logit);
  const positive = isPositive(probability, threshold);
  const toward = positive ? -1 : 1;
  const wanted = threshold + toward * margin;
  const line = logistic.logitOf(wanted) / scale;
  return {
    decided: Number(positive),
    toward,
    margin: (scaled) => toward * (line - scaled),
    marginAt: ([scaled]) => toward * (line - scaled),
    towardAt: () => [toward],
    linearMargin: Math.abs(probability - wanted) / logistic.probabilitySlope(logit) / scale,
  };
}

/** How far `winner` is from leading every other class by `margin` in probability. */
export function shortfallOf(scores: readonly number[], winner: number, margin: number): number {
  const next = bestClass(scores, winner);
  if (margin === 0) return scores[next] - scores[winner];
  const probabilities = softmaxOf(scores);
  const top = bestClass(scores);
  // In logarithms, since the winner's own probability may underflow.
  return Math.log(probabilities[next] + margin) - (scores[winner] - scores[top] + Math.log(probabilities[top]));
}

/** Classes this close to the leader, in logits and as a share of the way to go, are aimed at as well. */
const NEAR_LEADER = { logits: 0.1, share: 0.25 };

/** To have the rule's target win, or without one any other class. It then aims for `rival`, until another has won. */
export function classGoal({ margin, target }: DecisionRule, first: Logits, scale: number, rival?: number): Goal {
  const decided = bestClass(first);
  const winnerOf = (scores: Logits): number => {
    const best = target ?? bestClass(scores, decided);
    return rival === undefined || shortfallOf(scores, best, margin) < 0 ? best : rival;
  };
  const unscaled = (logits: Logits): number[] => logits.map((logit) => logit * scale);
  return {
    decided,
    marginAt: (logits) => shortfallOf(unscaled(logits), winnerOf(unscaled(logits)), margin) / scale,
    towardAt(logits) {
      const scores = unscaled(logits);
      const winner = winnerOf(scores);
      const next = bestClass(scores, winner);
      // Pushing down only the leader would hand the lead to and fro.
      const spread = NEAR_LEADER.logits + NEAR_LEADER.share * Math.abs(scores[next] - scores[winner]);
      const isOpponent = (at: number): boolean =>
        at === next || (at !== winner && (target !== undefined || margin > 0));
      const opponents = softmaxOf(scores.map((score, at) => (isOpponent(at) ? score / spread : -Infinity)));
      const probabilities = softmaxOf(scores);
      const share = margin > 0 ? probabilities[next] / (probabilities[next] + margin) : 1;
      return probabilities.map((each, at) => Number(at === winner) - share * opponents[at] - (1 - share) * each);
    },
  };
}
