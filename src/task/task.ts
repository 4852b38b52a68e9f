import type { Logits, Loss } from "../loss/loss.js";
import type { Action } from "../record/record.js";
import type { Outcome } from "./outcome.js";

/** A regression's predicted value is centre + scale · logit. */
export interface LabelUnits {
  readonly centre: number;
  readonly scale: number;
}

/** The part of a problem that says which task it is. Plain data, so threads can share it. */
export interface TaskSpec {
  /** One for each class. Kept apart from the rows' weights, because a relabelled row takes that of its new class. */
  readonly classWeights: readonly number[];
  /** Only a regression has them. */
  readonly units?: LabelUnits;
}

/** What a built-in model learns to do. To the solver and the search a label is a number, which only the task can read. */
export interface LearningTask {
  readonly spec: TaskSpec;
  readonly loss: Loss;
  /** What a set may do to its rows. */
  readonly actions: readonly Action[];
  /** Multiplies the weight of a row that has this label. */
  weightOf(label: number): number;
  /** Counted from 0. No edit may leave a class without a row. Where labels are not classes, all are in class 0. */
  classOf(label: number): number;
  /** What the model says of a case. The logits are the last of its scores. */
  predict(logits: Logits, threshold: number): Outcome;
}

/** The logits that would give this outcome. Two classes share one. */
export const logitsOf = ({ scores }: Outcome): number[] => (scores.length > 2 ? [...scores] : [scores[1] - scores[0]]);

/** What the model says of cases with these logits, which go one case after another. */
export function outcomesOf({ loss: { width }, predict }: LearningTask, logits: Logits, threshold: number): Outcome[] {
  return Array.from({ length: logits.length / width }, (_, at) =>
    predict(logits.slice(at * width, (at + 1) * width), threshold),
  );
}
