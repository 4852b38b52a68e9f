import { costOfDoubt, doubtsOf } from "../cause/doubt.js";
import type { RunOptions } from "../engine/engine.js";
import { rowsOf } from "../goal/spec.js";
import type { Model } from "../model/model.js";
import type { SearchPlan } from "./plan.js";

/** The plan with what its preference needs. For doubtful sets, that is a few retrainings, once for a model. */
export async function withPreference(model: Model, plan: SearchPlan, options: RunOptions): Promise<SearchPlan> {
  const { spec, settings } = plan;
  if (settings.prefer !== "doubtful") return plan;
  const { doubts, likeliest } = await doubtsOf(model, options);
  const preference = Float32Array.from(
    spec.allowed,
    (_, unit) => 1 / rowsOf(spec.grouping, [unit]).reduce((sum, row) => sum + costOfDoubt(doubts[row]), 0),
  );
  const to = spec.action === "relabel" && model.classes.length > 2 ? likeliest : undefined;
  return { ...plan, spec: { ...spec, preference, to }, doubts };
}
