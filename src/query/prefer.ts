import { costOfDoubt, doubtsOf } from "../cause/doubt.js";
import type { RunOptions } from "../engine/engine.js";
import { rowsOf } from "../goal/spec.js";
import type { Model } from "../model/model.js";
import type { Inquiry } from "./inquiry.js";

/** The inquiry with what its preference needs. For doubtful sets, that is a few retrainings, once for a model. */
export async function withPreference(model: Model, inquiry: Inquiry, options: RunOptions): Promise<Inquiry> {
  const { question, settings } = inquiry;
  if (settings.prefer !== "doubtful") return inquiry;
  const { doubts, likeliest } = await doubtsOf(model, options);
  const preference = Float32Array.from(
    question.allowed,
    (_, unit) => 1 / rowsOf(question.grouping, [unit]).reduce((sum, row) => sum + costOfDoubt(doubts[row]), 0),
  );
  const to = question.action === "relabel" && model.classes.length > 2 ? likeliest : undefined;
  return { ...inquiry, question: { ...question, preference, to }, doubts };
}
