import type { CoreParts, Queries } from "../api/parts.js";
import { isPositive, probabilities } from "../model/predict.js";

export interface HeldOutResult {
  accuracy: number;
  /** Where the false alarm that the model is surest of stands among the queries. */
  worstFalseAlarm: number;
}

/** A false alarm is the mistake that a person would appeal against: their real mail was marked as spam. */
export function judgeHeldOut(
  { coefficients, threshold, classes }: Pick<CoreParts, "coefficients" | "threshold" | "classes">,
  { features, records }: Queries,
): HeldOutResult {
  const scores = probabilities(features, coefficients);
  const predicted = (row: number) => classes[isPositive(scores[row], threshold) ? 1 : 0];
  const mistakes = [...records.keys()].filter((row) => predicted(row) !== records[row].label);
  const falseAlarms = mistakes.filter((row) => predicted(row) === classes[1]).sort((a, b) => scores[b] - scores[a]);
  if (falseAlarms.length === 0) throw new Error("The model raised no false alarm, so there is nothing to contest.");
  return { accuracy: 1 - mistakes.length / records.length, worstFalseAlarm: falseAlarms[0] };
}
