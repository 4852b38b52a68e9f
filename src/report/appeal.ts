// A redacted report's first page, for the person whom the decision is about.

import { isDoubtful } from "../base/wording.js";
import { commonTraits } from "../cause/common.js";
import type { Model } from "../model/model.js";
import type { FlipRecord } from "../record/record.js";
import { type Appeal, tellAppeal } from "../telling/appeal.js";
import type { Facts } from "../telling/sentence.js";
import { html, type Markup } from "./html.js";

/** `doubts` is by training row, and `disputed` holds the rows that a reviewer would change. Either may be unknown. */
export function appealOf(
  model: Model,
  record: FlipRecord,
  facts: Facts,
  { doubts, disputed }: { doubts: ReadonlyMap<number, number>; disputed?: ReadonlySet<number> },
): Appeal {
  const { rows, settings } = record;
  const traits = commonTraits(model, rows, [], settings.groupBy);
  return tellAppeal(record, facts, {
    doubtful: doubts.size > 0 ? rows.filter((row) => isDoubtful(doubts.get(row) ?? 0)).length : undefined,
    disputed: disputed && rows.filter((row) => disputed.has(row)).length,
    columns: [...new Set([settings.groupBy ?? [], traits.map(({ column }) => column)].flat())],
  });
}

export function appealPage({ parts, requests }: Appeal): Markup {
  return html`<section class="plain">
${parts.map(({ title, sentences }) => html`<h2>${title}</h2>\n<p>${sentences.join(" ")}</p>\n`)}<h2>What you can ask for</h2>
<ul>${requests.map((request) => html`<li>${request}</li>\n`)}</ul>
</section>\n`;
}
