// What a report says when the judge was a trainer or the rebuilt pipeline. It is all read from the records.

import { counted } from "../base/wording.js";
import { frozenParts } from "../judge/rebuilt.js";
import type { Model } from "../model/model.js";
import { controlsInWords } from "../record/controls.js";
import type { FlipRecord, Settings } from "../record/record.js";
import { type Content, html, type Markup, section } from "./html.js";
import { number } from "./words.js";

export const isOutside = ({ trainer, rebuildFeatures }: Settings): boolean => Boolean(trainer || rebuildFeatures);

export function retrainingsSpent({ retrainings, settings }: FlipRecord): string | undefined {
  if (retrainings === undefined) return undefined;
  return `The search used ${number(retrainings)} of the ${counted(settings.retrainings ?? retrainings, "retraining")} allowed.`;
}

export function controlsNote(record: FlipRecord): Content {
  const { sentences, doubtful } = controlsInWords(record);
  return sentences.length > 0 && html`<p class="${doubtful && "note"}">${sentences.join(" ")}</p>\n`;
}

/** An audit's retrainings and controls, summed over its records. */
export function auditEffort(records: readonly FlipRecord[]): Markup {
  const sum = (of: (record: FlipRecord) => number | undefined) =>
    records.reduce((total, record) => total + (of(record) ?? 0), 0);
  const controlled = records.filter(({ controls }) => controls?.tried).length;
  const tried = sum(({ controls }) => controls?.tried);
  const doubtful = records.filter((record) => controlsInWords(record).doubtful).length;
  const controls =
    controlled === 0
      ? "No control was run, so luck has not been ruled out."
      : `Controls were run on ${counted(controlled, "flip")}, and ${number(doubtful)} of them may be luck or brittle.
In all, ${number(sum(({ controls }) => controls?.randomFlips))} of ${counted(tried, "random set")} of the same size flipped their prediction.
With a further random 1% of the rows removed, the flip held in ${number(sum(({ controls }) => controls?.held))} of ${counted(tried, "trial")}.`;
  const spent = counted(
    sum(({ retrainings }) => retrainings),
    "retraining",
  );
  return html`<p class="${doubtful > 0 && "note"}">The searches used ${spent} in all. ${controls}</p>\n`;
}

export function judgeSection(model: Model, { rebuildFeatures, repeats = 1 }: Settings): Markup {
  if (rebuildFeatures) {
    const parts = new Intl.ListFormat("en-GB").format(frozenParts(model));
    return section(
      "What was rebuilt",
      html`<p>Every retraining started from the raw rows, and rebuilt the ${parts} before it fitted the coefficients.
The penalty, ${model.classes.length === 2 && "the threshold, "}the row weights and each column’s kind stayed as they were first fitted.</p>\n`,
    );
  }
  return section(
    "Who retrained",
    html`<p>The model’s own trainer made every prediction in this report, and was given the raw rows each time. flipset
cannot see what it does with them.
${repeats > 1 && `Each figure is the mean of ${repeats} trainings, with different seeds.`}
${model.summary.trainer?.gives === "scores" && "This trainer gives scores on a scale of its own. They are not probabilities."}</p>\n`,
  );
}
