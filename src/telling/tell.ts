// The one place where a record is put into words. The terminal, reports, the page and Python only lay them out.

import { isTossUp } from "../record/controls.js";
import type { FlipRecord, OtherDecisions, RepairRecord } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { findingSentences, headlineOf, limitSentences } from "./finding.js";
import { controlSentences, RERUN_MEANING, unchangedReruns } from "./firmness.js";
import { factsUnder, quotedLabel } from "./labels.js";
import { otherSentences } from "./others.js";
import { caseSentences, repairFinding, repairHeadline, repairSize } from "./repair.js";
import { resampledInWords } from "./resampled.js";
import { about, type Facts, type Sentence, type Told } from "./sentence.js";
import { heldOutSentences, labelSentences, PASSING, shiftFinding, shiftHeadline } from "./shift.js";
import { alternativeSentences, sizeSentences } from "./size.js";
import { traitSentences } from "./traits.js";

export type Tellable = (FlipRecord & { others?: OtherDecisions }) | RepairRecord;

export function tell(record: Tellable | ShiftRecord, given: Facts): Told {
  if (record.method === "shift") return tellShift(record, given);
  const facts = record.method === "repair" ? given : factsUnder(given, record);
  const told = record.method === "repair" ? tellRepair(record, facts) : tellPrediction(record, facts);
  if (!isTossUp(record)) return told;
  // That the decision is left to chance says more than any set does, so the set comes second.
  const subject =
    record.method === "repair" ? "These decisions are" : `The decision ${quotedLabel(facts, record.before.label)} is`;
  const meaning = "So the luck of training settles it, which is a better ground for an appeal than any set of rows.";
  return {
    headline: `${subject} a toss-up`,
    success: false,
    sentences: [
      ...about("finding", [`${unchangedReruns(record)} ${RERUN_MEANING} ${meaning}`], true),
      ...about("finding", [`${told.headline}.`]),
      ...told.sentences,
    ],
  };
}

function frozenSentences({ estimator }: Pick<FlipRecord, "estimator">): Sentence[] {
  const parts = estimator?.frozen?.map((part) => `“${part}”`).join(", ");
  const text = `Only part of the model was retrained. What is frozen in ${parts} keeps all that it learnt from any row.`;
  return about("finding", [parts && text], true);
}

function tellPrediction(record: Exclude<Tellable, RepairRecord>, facts: Facts): Told {
  return {
    headline: headlineOf(record, facts),
    success: record.status === "flipped",
    sentences: [
      ...findingSentences(record, facts),
      ...(record.method === "whatif" ? [] : limitSentences(record)),
      ...frozenSentences(record),
      ...controlSentences(record),
      ...about("firmness", [resampledInWords({ ...record, k: record.status === "flipped" ? record.k : null })]),
      ...sizeSentences(record, facts),
      ...traitSentences(record, facts),
      ...otherSentences(record.others, record),
      ...alternativeSentences(record),
    ],
  };
}

function tellRepair(record: RepairRecord, facts: Facts): Told {
  return {
    headline: repairHeadline(record),
    success: record.status === "flipped" || record.status === "unchanged",
    sentences: [
      ...repairFinding(record),
      ...limitSentences(record),
      ...frozenSentences(record),
      ...controlSentences(record),
      ...repairSize(record, facts),
      ...traitSentences(record, facts, record.cases.length),
      ...caseSentences(record),
      ...otherSentences(record.others),
    ],
  };
}

/** What the rows share comes first, since a pattern is what a team can act on. */
function tellShift(record: ShiftRecord, facts: Facts): Told {
  return {
    headline: shiftHeadline(record),
    success: record.status === "flipped",
    sentences: [
      ...traitSentences({ common: record.common, rows: record.rows }, facts),
      ...labelSentences(record, facts),
      ...shiftFinding(record, facts),
      ...limitSentences(record),
      ...frozenSentences(record),
      ...controlSentences(record, PASSING),
      ...sizeSentences(record, facts, PASSING),
      ...heldOutSentences(record, facts),
    ],
  };
}
