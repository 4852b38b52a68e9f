// A guide knows two classes, and a trainer may have many.

import { bestClass, classGoal } from "../goal/goal.js";
import type { SearchSpec } from "../goal/spec.js";
import type { Logits } from "../loss/loss.js";
import type { Rivals } from "./surrogates.js";

/** Each costs a guide at every retraining. */
const MOST_OPPONENTS = 3;
const LEAST_SHARE = 0.1;

/** The pairs of classes to score the rows for, and what each counts, once a query has gone from `first` to `scores`. */
export function pairsFor(
  { action, target, threshold }: SearchSpec,
  first: Logits,
  decided: number,
  scores: Logits,
): (Rivals & { share: number })[] {
  // New labels are chosen once, for the first runner-up.
  if (target === undefined || first.length === 2)
    return [{ decided, rival: bestClass(action === "relabel" ? first : scores, decided), share: 1 }];
  // A target must pass every class near the lead.
  return classGoal({ threshold, target, margin: 0 }, first, 1)
    .towardAt(scores)
    .map((toward, opponent) => ({ decided: opponent, rival: target, share: -toward }))
    .sort((a, b) => b.share - a.share)
    .filter(({ share }, at) => at === 0 || (at < MOST_OPPONENTS && share > LEAST_SHARE));
}
