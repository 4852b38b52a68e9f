// How far one class is from winning, among several.

import { softmaxOf } from "../loss/softmax.js";
import { bestClass } from "../task/outcome.js";

/** How far `winner` is from leading every other class by `lead` in probability. */
export function shortfallOf(scores: readonly number[], winner: number, lead: number): number {
  const next = bestClass(scores, winner);
  if (lead === 0) return scores[next] - scores[winner];
  const probabilities = softmaxOf(scores);
  const top = bestClass(scores);
  // In logarithms, since the winner's own probability may underflow.
  return Math.log(probabilities[next] + lead) - (scores[winner] - scores[top] + Math.log(probabilities[top]));
}

/** Classes this close to the leader, in logits and as a share of the way to go, are opposed as well. */
const NEAR_LEADER = { logits: 0.1, share: 0.25 };

/** Lowering only the leader would hand the lead to and fro, so `isSmoothed` shares its part among the classes near it. */
export function shortfallGradient(
  scores: readonly number[],
  winner: number,
  lead: number,
  isSmoothed: boolean,
): number[] {
  const next = bestClass(scores, winner);
  const spread = NEAR_LEADER.logits + NEAR_LEADER.share * Math.abs(scores[next] - scores[winner]);
  const isOpponent = (at: number): boolean => at === next || (at !== winner && isSmoothed);
  const opponents = softmaxOf(scores.map((score, at) => (isOpponent(at) ? score / spread : -Infinity)));
  const probabilities = softmaxOf(scores);
  const share = lead > 0 ? probabilities[next] / (probabilities[next] + lead) : 1;
  return probabilities.map((each, at) => share * opponents[at] - Number(at === winner) + (1 - share) * each);
}
