// A label is a number in any units. The solver's tolerances suit logits of about 1, so it learns the labels
// standardised. The intercept is free, so that changes no prediction.
import { squared } from "../loss/squared.js";
import type { Outcome } from "./outcome.js";
import type { LabelUnits, LearningTask } from "./task.js";

/** The most that the scale may be, in typical distances from the median. */
const WIDEST = 32;
/** And the least, in standard deviations, so that the solver can still meet its tolerances on the largest labels. */
const NARROWEST = 2 ** -14;

const medianOf = (values: Float64Array): number => values.toSorted()[(values.length - 1) >> 1];

/** Near the labels' mean and standard deviation, but round in binary, so that converting loses next to nothing. */
export function unitsOf(labels: Iterable<number>, weights: ArrayLike<number>): LabelUnits {
  const kept = Float64Array.from(labels).filter((_, row) => weights[row] > 0);
  const mean = kept.reduce((sum, label) => sum + label, 0) / kept.length;
  const variance = kept.reduce((sum, label) => sum + (label - mean) ** 2, 0) / kept.length;
  const median = medianOf(kept);
  const distances = kept.map((label) => Math.abs(label - median)).filter((distance) => distance > 0);
  const deviation = Math.sqrt(variance);
  const widest = Math.max(WIDEST * medianOf(distances), NARROWEST * deviation);
  // Every tolerance is a share of the scale, so one mistyped label must not set it.
  const [middle, spread] = deviation > widest ? [median, widest] : [mean, deviation];
  const scale = spread > 0 ? 2 ** Math.round(Math.log2(spread)) : 1;
  return { centre: Math.round(middle / scale) * scale, scale };
}

/** A value equal to the threshold is below it, as is any value where the threshold is NaN for want of one. */
export function outcomeOfValue(value: number, threshold: number, { centre, scale }: LabelUnits): Outcome {
  const line = (threshold - centre) / scale;
  return { label: Number(value > threshold), scores: [0, (value - centre) / scale], threshold: line, value, scale };
}

export function regression(labels: ArrayLike<number>, units: LabelUnits): LearningTask {
  const { centre, scale } = units;
  return {
    spec: { classWeights: [1, 1], units },
    loss: squared(labels, centre, scale),
    actions: ["remove"],
    weightOf: () => 1,
    classOf: () => 0,
    predict: ([logit], threshold) => ({
      ...outcomeOfValue(centre + scale * logit, threshold, units),
      scores: [0, logit],
    }),
  };
}

/** From the coefficients of the logit to those of the predicted value. The intercept is last. */
export const inLabelUnits = (coefficients: Float64Array, { centre, scale }: LabelUnits): Float64Array =>
  coefficients.map((each, at) => scale * each + (at === coefficients.length - 1 ? centre : 0));

export const standardised = (coefficients: Float64Array, { centre, scale }: LabelUnits): Float64Array =>
  coefficients.map((each, at) => (each - (at === coefficients.length - 1 ? centre : 0)) / scale);
