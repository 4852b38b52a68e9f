import type { Metrics } from "../model/summary.js";
import type { Problem } from "../solver/problem.js";
import { bestClass, isPositive, type Outcome } from "../task/outcome.js";

export interface Scored {
  readonly probabilities: Float64Array;
  readonly labels: Problem["labels"];
  readonly weights: Float64Array;
}

export const metricsOf = (scored: Scored, threshold: number): Metrics => ({
  ...countsOf(scored, threshold),
  auc: aucOf(scored),
});

function countsOf({ probabilities, labels, weights }: Scored, threshold: number): Omit<Metrics, "auc"> {
  let [total, wrong, truePositives] = [0, 0, 0];
  for (let row = 0; row < labels.length; row++) {
    total += weights[row];
    if (Number(isPositive(probabilities[row], threshold)) !== labels[row]) wrong += weights[row];
    else if (labels[row] === 1) truePositives += weights[row];
  }
  return { accuracy: 1 - wrong / total, f1: (2 * truePositives) / (2 * truePositives + wrong) };
}

/** For any kind of model. Over more than two classes, F1 and AUC are the means of each class against the rest. */
export function metricsOfOutcomes(
  { labels, weights }: Omit<Scored, "probabilities">,
  outcomes: readonly Outcome[],
): Metrics {
  const against = (positive: number): Metrics => {
    const rows = { labels: labels.map((label) => Number(label === positive)), weights };
    const by = (figure: (outcome: Outcome) => number): Scored => ({
      ...rows,
      probabilities: weights.map((_, row) => figure(outcomes[row])),
    });
    // Scores may each have a shift of their own, so only a lead over the other classes compares between rows.
    const rank = ({ scores, probabilities }: Outcome) =>
      probabilities?.[positive] ?? scores[positive] - scores[bestClass(scores, positive)];
    const decisions = by(({ label }) => Number(label === positive));
    return { ...countsOf(decisions, 0.5), auc: aucOf(by(rank)) };
  };
  if (outcomes[0].scores.length <= 2) return against(1);
  const each = outcomes[0].scores.map((_, positive) => against(positive));
  const mean = (name: keyof Metrics) => each.reduce((sum, metrics) => sum + metrics[name], 0) / each.length;
  const weightOf = (counts: (row: number) => boolean) =>
    weights.reduce((sum, weight, row) => sum + (counts(row) ? weight : 0), 0);
  return {
    accuracy: weightOf((row) => outcomes[row].label === labels[row]) / weightOf(() => true),
    f1: mean("f1"),
    auc: mean("auc"),
  };
}

/** The chance that a positive row outranks a negative one; a tie counts half. */
function aucOf(scored: Scored): number {
  let [positivesAbove, negatives, area] = [0, 0, 0];
  for (const level of levelsFromTop(scored)) {
    area += level.negatives * (positivesAbove + level.positives / 2);
    positivesAbove += level.positives;
    negatives += level.negatives;
  }
  return area / (positivesAbove * negatives);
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
function* levelsFromTop({ probabilities, labels, weights }: Scored) {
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
