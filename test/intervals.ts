// The interval bound alone, with no search or enumeration to hide a fault in it.

import { Memo } from "../src/base/memo.js";
import { IntervalCache } from "../src/engine/interval-cache.js";
import { inSlices, newControl } from "../src/engine/work.js";
import { openContext, type ThresholdContext } from "../src/goal/context.js";
import { PredictionGoal } from "../src/goal/prediction.js";
import { ClassCounts } from "../src/goal/spec.js";
import { Arena } from "../src/linalg/arena.js";
import { runAlone } from "../src/linalg/lockstep.js";
import { BorrowedVectors } from "../src/linalg/vectors.js";
import { intervalBound } from "../src/proof/interval-bound.js";
import { squaresBound } from "../src/proof/squares-bound.js";
import { planSearch } from "../src/query/plan.js";
import { Optimum } from "../src/solver/optimum.js";
import { rowLogits } from "../src/solver/problem.js";
import { storeOptimum } from "../src/solver/stored-optimum.js";
import { dense } from "./reference.js";

const arena = new Arena();

/** Good until the next call. `neighbours` takes the way that word counts do, and `coefficients` may be off the optimum. */
export async function intervalsOf(
  model,
  options,
  { wanted, neighbours = undefined, coefficients = model.coefficients },
) {
  arena.clear();
  const optimum = new Optimum(arena, storeOptimum(arena, model.problem, coefficients));
  const { spec } = planSearch(model, options);
  const run = (stage) =>
    [...inSlices(optimum, { kind: "intervals", control: newControl(), stage, threads: 1 })]
      .flat()
      .map(({ value }) => value as Float64Array);
  const { proved } = await new IntervalCache(optimum, neighbours).prove(spec, { wanted, run });
  const classCounts = ClassCounts.of(spec, model.problem);
  const units = spec.allowed.reduce((sum, isAllowed) => sum + isAllowed, 0);
  return {
    levels: proved?.levels ?? [],
    /** `rule` overrides the threshold or the margin. With a `goal`, the query is its cases. */
    boundFor(query, rule = {}, goal = undefined) {
      if (!proved) return { lowerBound: 1, rulesOut: () => false };
      const [queries, borrowed] = [dense(goal ? query : [query]), new BorrowedVectors()];
      const shared = { optimum, spec: { ...spec, ...rule }, classCounts, memo: new Memo(), lanes: 8 };
      const before = Array.from({ length: queries.shape[0] }, (_, row) =>
        optimum.task.predict(rowLogits(queries, row, coefficients), shared.spec.threshold),
      );
      const source = { goal: goal ?? new PredictionGoal(shared.spec, before[0].label), cases: queries, before };
      const context = runAlone(openContext(shared, source, borrowed)) as ThresholdContext;
      const largest = Math.min(wanted, units);
      return runAlone(
        optimum.isLeastSquares
          ? squaresBound(context, proved.linearisation, largest)
          : intervalBound(context, proved, largest),
      );
    },
  };
}
