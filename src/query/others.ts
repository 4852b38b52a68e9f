import { outcomeOf, positiveOf } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { rightDecision } from "../record/classes.js";
import { WITHHELD } from "../record/others.js";
import type { ChangedDecision, OtherDecisions } from "../record/record.js";
import type { Outcome } from "../task/outcome.js";
import { predictionOf } from "./records.js";

/** The test rows that a retrained model decides differently. Without `positive`, each has its own. */
export function otherDecisions(
  model: Model,
  tests: Queries,
  fresh: readonly Outcome[],
  positive: number | undefined,
  redact = false,
): OtherDecisions {
  const changed: ChangedDecision[] = [];
  const correct = { before: 0, after: 0 };
  let labelled = 0;
  tests.records.forEach(({ id, text, label: given }, at) => {
    const first = outcomeOf(model, tests, at);
    const [before, after] = [first, fresh[at]].map((outcome) =>
      predictionOf(model, outcome, positive ?? positiveOf(model, first)),
    );
    const label = rightDecision(given, before, model.threshold);
    if (label !== undefined) labelled++;
    if (label === before.label) correct.before++;
    if (label === after.label) correct.after++;
    if (before.label === after.label) return;
    const identity = redact ? { id: WITHHELD } : { id, ...(text !== undefined && { text }) };
    changed.push({ ...identity, ...(label !== undefined && { label }), before, after });
  });
  const accuracy = { before: correct.before / labelled, after: correct.after / labelled };
  return { tested: tests.records.length, changed, ...(labelled > 0 && { accuracy }) };
}
