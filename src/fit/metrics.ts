import { levelsFromTop, type Scored } from "../goal/tuned-threshold.js";
import type { Metrics } from "../model/summary.js";
import { bestClass, figureOf, isPositive, type Outcome } from "../task/outcome.js";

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
  const mean = (name: "f1" | "auc") => each.reduce((sum, metrics) => sum + metrics[name], 0) / each.length;
  const weightOf = (counts: (row: number) => boolean) =>
    weights.reduce((sum, weight, row) => sum + (counts(row) ? weight : 0), 0);
  return {
    accuracy: weightOf((row) => outcomes[row].label === labels[row]) / weightOf(() => true),
    f1: mean("f1"),
    auc: mean("auc"),
  };
}

export function regressionMetrics(
  { labels, weights }: Omit<Scored, "probabilities">,
  outcomes: readonly Outcome[],
): Required<Pick<Metrics, "r2" | "rmse">> {
  const total = weights.reduce((sum, weight) => sum + weight);
  const meanOf = (of: (row: number) => number) =>
    weights.reduce((sum, weight, row) => sum + weight * of(row), 0) / total;
  const mean = meanOf((row) => labels[row]);
  const error = meanOf((row) => (labels[row] - figureOf(outcomes[row], 1)) ** 2);
  return { r2: 1 - error / meanOf((row) => (labels[row] - mean) ** 2), rmse: Math.sqrt(error) };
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
