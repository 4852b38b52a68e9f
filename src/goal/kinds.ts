import { CasesGoal } from "./cases.js";
import { CoefficientGoal } from "./coefficient.js";
import { MeanGapGoal, ShareGapGoal } from "./gap.js";
import type { Goal } from "./goal.js";
import { LossGoal } from "./loss.js";
import { PredictionGoal } from "./prediction.js";

/** Every goal that may be sent to another thread, by its `kind`. */
const KINDS: Record<string, { prototype: Goal }> = {
  prediction: PredictionGoal,
  cases: CasesGoal,
  "share-gap": ShareGapGoal,
  "mean-gap": MeanGapGoal,
  loss: LossGoal,
  coefficient: CoefficientGoal,
};

/** A goal reaches another thread with its fields alone. This gives it back its methods. */
export function withMethods(goal: Goal): Goal {
  if (typeof goal.at === "function") return goal;
  if (!KINDS[goal.kind]) throw new Error(`The goal "${goal.kind}" is missing from goal/kinds.ts.`);
  return Object.setPrototypeOf(goal, KINDS[goal.kind].prototype);
}
