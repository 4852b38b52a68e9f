import type { Floats } from "../linalg/matrix.js";
import { logistic } from "../loss/logistic.js";
import { type Edit, type LabelledRows, newLabel, type Problem } from "../solver/problem.js";

export interface Scored {
  readonly probabilities: Float64Array;
  readonly labels: Problem["labels"];
  readonly weights: Float64Array;
}

/** The threshold with the best F1; of equals, the highest. */
export function bestF1Threshold(scored: Scored): number {
  const levels = [...levelsFromTop(scored)];
  const positives = levels.reduce((sum, level) => sum + level.positives, 0);
  let [truePositives, predicted] = [0, 0];
  let best = { f1: -1, threshold: 0.5 };
  levels.forEach((level, at) => {
    truePositives += level.positives;
    predicted += level.positives + level.negatives;
    const f1 = (2 * truePositives) / (predicted + positives);
    const below = levels[at + 1]?.probability ?? 0;
    const middle = (below + level.probability) / 2;
    if (f1 > best.f1 && middle > below && middle < level.probability) {
      best = { f1, threshold: shortDecimalBetween(below, level.probability) };
    }
  });
  return best.threshold;
}

// The threshold is part of the model's hash, so the last bits of the probabilities must not decide it.
function shortDecimalBetween(low: number, high: number): number {
  const middle = (low + high) / 2;
  for (let digits = 1; digits < 17; digits++) {
    const rounded = Number(middle.toPrecision(digits));
    if (Math.abs(rounded - middle) < (high - low) / 4) return rounded;
  }
  return middle;
}

/** Each distinct probability, with the weight of each class that has it. */
export function* levelsFromTop({ probabilities, labels, weights }: Scored) {
  const order = Int32Array.from(labels.keys())
    .filter((row) => weights[row] > 0)
    .sort((left, right) => probabilities[right] - probabilities[left]);
  for (let at = 0; at < order.length; ) {
    const level = { probability: probabilities[order[at]], positives: 0, negatives: 0 };
    do {
      if (labels[order[at]] === 1) level.positives += weights[order[at]];
      else level.negatives += weights[order[at]];
    } while (++at < order.length && probabilities[order[at]] === level.probability);
    yield level;
  }
}

/** The best threshold after an edit. `logits` are the training rows', under the retrained model. */
export function retunedThreshold(rows: LabelledRows, edit: Edit, logits: Floats): number {
  const [labels, weights] = [Int32Array.from(rows.labels), Float64Array.from(rows.weights)];
  for (const row of edit.remove ?? []) weights[row] = 0;
  for (const row of edit.relabel ?? []) labels[row] = newLabel(rows, edit, row);
  return bestF1Threshold({ probabilities: Float64Array.from(logits, logistic.probability), labels, weights });
}

/** What to add to a logit, for the `first` threshold to decide it as the `retuned` one does. */
export const retunedShift = (first: number, retuned: number): number =>
  logistic.logitOf(first) - logistic.logitOf(retuned);
