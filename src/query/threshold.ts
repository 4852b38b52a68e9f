import { badOption, checkValues, option } from "../base/options.js";
import { atThreshold } from "../judge/choose.js";
import type { Model } from "../model/model.js";
import type { Settings } from "../record/record.js";
import { SEARCH_RULES, type SearchOptions } from "./options.js";

/** The same model under the same judge, with `to` for its pass mark. A regression decides nothing without one. */
export function withThreshold(model: Model, { to }: Pick<SearchOptions, "to">): Model {
  checkValues({ to }, { to: SEARCH_RULES.to });
  if (to === undefined) {
    if (!Number.isNaN(model.threshold)) return model;
    throw badOption(
      `This regression has no pass mark, so give the value that the prediction must pass with ${option("to", "X")}.`,
    );
  }
  if (!model.summary.settings.regression)
    throw badOption(`${option("to")} is for a regression. To name the label that must win, use ${option("target")}.`);
  if (to === model.threshold) return model;
  // Adding 0 turns −0 into 0, as JSON would.
  return atThreshold(model, to + 0);
}

/** The model as these settings ask about it. */
export const askedUnder = (model: Model, { threshold }: Pick<Settings, "threshold">): Model =>
  model.summary.settings.regression ? withThreshold(model, { to: threshold }) : model;
