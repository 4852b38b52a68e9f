import { TIE } from "../record/flip.js";
import type { Outcome } from "../task/outcome.js";

/** What a model says of each of a goal's cases. It is all that a goal sees of a model, so any judge can supply it. */
export type Outcomes = readonly Outcome[];

/**
 * What a search must bring about, as a function of the model. A goal is an instance of a class whose fields are plain
 * data, so that it can be sent to another thread: see kinds.ts.
 */
export interface Goal {
  readonly kind: string;
  /** Completes "The search found no allowed set that…". */
  readonly description: string;
  at(model: Outcomes): GoalValue;
  /** The most that the margin can be off, if a case's lone logit, or the gap between any two, is off by up to `error`. */
  marginError(model: Outcomes, error: number): number;

  // The rest is optional. `before` is the model with no row changed.

  /** Where a trainer's word decides, and not the margin alone. */
  isMet?(model: Outcomes, margin: number): boolean;
  /** Why no model could meet the goal, if none could. */
  whyUnreachable?(before: Outcomes): string | undefined;
  /** Ways to meet the goal that are each worth a search of their own, the most promising first. */
  variants?(before: Outcomes): Goal[];
  /** Where the goal is a threshold on one case's log odds. The proofs and the paper's methods need this. */
  threshold?(before: Outcomes): Threshold | undefined;
  /** It reads only the difference of its two cases' logits, so the solver takes that difference as its one case. */
  readonly isContrast?: boolean;
  /** Its margin is a mean over many cases, so a trainer's noise in one case's logit says nothing of the noise in it. */
  readonly isMean?: boolean;
  /** Its margin moves in steps, so its gradient cannot tell what a small move does to it. */
  readonly isStepped?: boolean;
  /** It reads no decision, so a threshold that a second `fit` would tune again plays no part. */
  readonly ignoresThreshold?: boolean;
  /** The class that the one case must lose. If all else fails, the search tries removing most of its rows. */
  readonly decided?: number;
}

export interface GoalValue {
  /** The distance still to go. The goal is met once it is negative. */
  readonly margin: number;
  /** The margin's derivative, by case and then by score. Where the margin moves in steps, that of a smooth stand-in. */
  readonly gradient: readonly (readonly number[])[];
}

export interface Threshold {
  /** +1 if the logit must rise past `line`, and −1 if it must fall past it. */
  readonly toward: number;
  readonly line: number;
  /** The first margin as the paper takes it, along a straight line in probability. */
  readonly linearMargin: number;
}

/** The margin as a judge reports it: negative only if the goal is met, and by more than a tie. */
export function judgedMargin(goal: Goal, model: Outcomes): number {
  const { margin } = goal.at(model);
  return (goal.isMet?.(model, margin) ?? margin < -TIE) ? Math.min(margin, -TIE) : Math.max(margin, 0);
}

/** When a prediction counts as flipped. */
export interface DecisionRule {
  readonly threshold: number;
  /** How far past the threshold a flip must carry the probability. Of more than two classes, the winner's lead. */
  readonly margin: number;
  /** The class that must win. Without it, any other will do. */
  readonly target?: number;
}
