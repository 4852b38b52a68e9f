// What confirming needs where a retraining starts over, as a second `fit` would.

import { applyRefit } from "../features/refit.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import { storeCoefficients } from "../solver/columns.js";
import type { Optimum } from "../solver/optimum.js";
import type { Edit } from "../solver/problem.js";
import { rebuiltOptimum } from "../solver/rebuilt.js";
import { retrainEach } from "../solver/retrain.js";
import { openContext, type SearchContext } from "./context.js";
import { rowLengths } from "./move-bounds.js";
import { retunedShift, retunedThreshold } from "./tuned-threshold.js";

/** The same search, with the rows and the cases as they are rebuilt after this edit. */
export function* rebuiltContext(context: SearchContext, edit: Edit, borrowed: BorrowedVectors): Task<SearchContext> {
  const { spec, goal, before, raw } = context;
  if (!spec.rebuilding) return context;
  const optimum = rebuiltOptimum(context.optimum, spec.rebuilding, edit, borrowed);
  optimum.memo.of(rowLengths, () => stretchedLengths(context.optimum, optimum, borrowed));
  if (!optimum.rescaling) return { ...context, optimum };
  const cases = applyRefit(optimum.rescaling.refit, raw);
  return yield* openContext({ ...context, optimum }, { goal, cases, before }, borrowed);
}

/** The error bounds need only upper bounds on the rows' lengths. */
function stretchedLengths(stored: Optimum, { rescaling }: Optimum, borrowed: BorrowedVectors) {
  const own = rowLengths(stored);
  if (!rescaling) return own;
  const { stretch, added, refit } = rescaling;
  const { vectors } = stored.exact.operators;
  const lengths = borrowed.take(vectors, own.lengths.values.length);
  if (added) lengths.values.set(added);
  vectors.addScaled(lengths, lengths, stretch, own.lengths);
  // A row's length is one more sum over its terms, and each shift is two more terms.
  const terms = 2 * (own.terms + refit.numbers.length + 4);
  return { lengths, terms, longest: vectors.maxAbs(lengths), norm: vectors.norm(lengths) };
}

/** What to add to a logit, for the first threshold to decide it as the one that is tuned after this edit does. */
export function* thresholdShift({ optimum, spec }: SearchContext, edit: Edit): Task<number> {
  const [coefficients] = yield* retrainEach(optimum, [edit], spec.rebuilding);
  const { vectors, rows, columns } = optimum.exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const [stored, logits] = [borrowed.take(vectors, columns), borrowed.take(vectors, rows)];
    storeCoefficients(optimum.stored.columnMap, coefficients, [stored]);
    yield* rebuiltOptimum(optimum, spec.rebuilding ?? {}, edit, borrowed).raw.forward(stored, logits);
    return retunedShift(spec.threshold, retunedThreshold(optimum, edit, logits.values));
  } finally {
    borrowed.release();
  }
}
