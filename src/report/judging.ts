// What a report says when the judge was a trainer or the rebuilt pipeline. It is all read from the records.

import { frozenParts } from "../judge/rebuilt.js";
import type { Model } from "../model/model.js";
import type { Estimator, FlipRecord, Settings } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { facts, html, type Markup, section } from "./html.js";

/** Whether a report may retrain, for each row's effect and doubt. A trainer is asked for nothing. */
export const measuresRows = (settings: Settings): boolean => !settings.trainer;

export function judgeSection(model: Model, { settings, estimator }: FlipRecord | ShiftRecord): Markup {
  const { rebuildFeatures, repeats = 1 } = settings;
  if (rebuildFeatures) {
    const { tunedThreshold } = model.manifest.summary;
    const parts = new Intl.ListFormat("en-GB").format(frozenParts(model));
    return section(
      "What was rebuilt",
      html`<p>Every retraining rebuilt the ${parts} from the edited rows, as fitting the model again would.
The penalty, ${model.classes.length === 2 && !tunedThreshold && "the threshold, "}the row weights and each column’s kind stayed as they were first fitted.
${tunedThreshold && "A flip must pass both the first threshold and the new one."}</p>\n`,
    );
  }
  return section(
    "Who retrained",
    html`<p>The model’s own trainer made every prediction in this report, and was given the raw rows each time. flipset
cannot see what it does with them.
${repeats > 1 && `Each figure is the mean of ${repeats} trainings, with different seeds.`}
${model.summary.trainer?.gives === "scores" && "This trainer gives scores on a scale of its own. They are not probabilities."}</p>
${estimator && estimatorFacts(estimator)}`,
  );
}

function estimatorFacts({ name, settings, seeds = {}, fitParams = {}, frozen, libraries }: Estimator): Markup {
  const listed = (values: object, between: string) =>
    Object.entries(values)
      .map(([key, value]) => `${key}${between}${value ?? "the library’s default"}`)
      .join(", ");
  return facts([
    ["Trained by", !settings.startsWith(`${name}(`) && html`The function <code>${name}</code>`],
    ["Estimator", html`<code>${settings}</code>`],
    ["Also given to its training", listed(fitParams, " = ") || undefined],
    ["Not retrained", frozen?.join(", ")],
    ["Seeds", listed(seeds, " = ") || "It takes none"],
    ["Libraries", listed(libraries, " ")],
  ]);
}
