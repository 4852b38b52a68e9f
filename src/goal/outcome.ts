// A judge reports what its model says of a case, whatever kind of model that is. These are the goals in those terms.

import { logistic } from "../loss/logistic.js";
import type { Logits, Loss } from "../loss/loss.js";
import { TIE } from "../record/flip.js";
import { bestClass, type DecisionRule, isPositive, shortfallOf } from "./goal.js";

/** What a trained model says of one case. The lists go by class. */
export interface Outcome {
  readonly label: number;
  /** On a scale where differences add up, as logits do. */
  readonly scores: readonly number[];
  readonly probabilities?: readonly number[];
  /** The model named the label itself, so it stands even where the scores tie. */
  readonly declared?: boolean;
  /** The solver could not prove these scores past the goal, so they are no flip wherever they lie. */
  readonly unproved?: boolean;
}

/** Two classes with probabilities are parted by the threshold. Otherwise the highest score wins. */
export function labelOf({ scores, probabilities }: Omit<Outcome, "label">, threshold: number): number {
  return probabilities?.length === 2 ? Number(isPositive(probabilities[1], threshold)) : bestClass(scores);
}

/** What a built-in model says of a case with these logits. */
export function outcomeFor(loss: Loss, logits: Logits, threshold: number): Outcome {
  const [scores, probabilities] = [loss.scores(logits), loss.probabilities(logits)];
  return { scores, probabilities, label: labelOf({ scores, probabilities }, threshold) };
}

function distance(
  { threshold, margin, target }: DecisionRule,
  first: number,
  { scores, probabilities }: Outcome,
): number {
  if (probabilities?.length === 2) {
    const toward = first === 1 ? -1 : 1;
    const wanted = Math.min(Math.max(threshold + toward * margin, 0), 1);
    return toward * (logistic.logitOf(wanted) - (scores[1] - scores[0]));
  }
  const winner = target ?? bestClass(scores, first);
  return probabilities ? shortfallOf(scores, winner, margin) : shortfallOf(scores, winner, 0) + margin;
}

/** Why no model could meet the rule for a case that stands so, if none could. */
export function whyUnreachable(rule: DecisionRule, first: Outcome): string | undefined {
  if (rule.target === first.label) return "The target is the label that the model already predicts.";
  if (Number.isFinite(distance(rule, first.label, first))) return undefined;
  return "The threshold and the margin ask for a probability outside 0 to 1.";
}

/** How far an outcome is from undoing the decision for the class `first`. It is negative only for a flip. */
export function marginOf(rule: DecisionRule, first: number, outcome: Outcome): number {
  const margin = distance(rule, first, outcome);
  const changed = outcome.label !== first && outcome.label === (rule.target ?? outcome.label);
  if (changed && outcome.declared && rule.margin === 0) return Math.min(margin, -TIE);
  return changed && margin < -TIE && !outcome.unproved ? margin : Math.max(margin, 0);
}

/** What a record gives as a case's figure: the probability of this class, or failing that its score. */
export function figureOf({ scores, probabilities }: Outcome, positive: number): number {
  return probabilities?.[positive] ?? scores[positive];
}
