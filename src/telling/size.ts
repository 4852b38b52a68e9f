// Whether a smaller set exists. A set is called smallest only with proof.

import { counted, integer } from "../base/wording.js";
import { boundInWords, isLimited, sizesOf } from "../record/bound.js";
import type { FlipRecord } from "../record/record.js";
import { about, type Facts, type Sentence } from "./sentence.js";

function effortOf({ retrainings, settings }: FlipRecord, { option }: Facts): string | undefined {
  if (!retrainings) return undefined;
  const allowed = settings.retrainings ?? retrainings;
  const more = retrainings >= allowed && option ? ` ${option("retrainings")} allows more.` : "";
  return retrainings > allowed
    ? `The search used ${counted(retrainings, "retraining")}.${more}`
    : `The search used ${integer(retrainings)} of the ${counted(allowed, "retraining")} allowed.${more}`;
}

function mayExist({ method, settings, before, groups }: FlipRecord, { option }: Facts): string {
  const smaller = groups ? "A set of fewer groups may exist" : "A smaller set may exist";
  if (method === "whatif") return `These rows were chosen by hand. ${smaller}.`;
  if (settings.prefer) {
    const wayOn = option ? `: ${option("prefer", "fewest")} looks for one` : "";
    return `These rows were chosen for their doubtful labels. ${smaller}${wayOn}.`;
  }
  const isProvable = !(settings.prove || settings.trainer || settings.rebuildFeatures || before.probabilities);
  return `${smaller}${isProvable && option ? `: ${option("prove")} looks harder` : ""}.`;
}

export function sizeSentences(record: FlipRecord, facts: Facts): Sentence[] {
  const { size, least } = sizesOf(record);
  const isFlip = record.status === "flipped";
  if (isFlip && least === size) {
    const none = isLimited(record) ? "Within the limits given, no" : "No";
    return about("size", [`${none} ${record.groups ? "set of fewer groups" : "smaller set"} flips it.`]);
  }
  return about("size", [boundInWords(record), isFlip && mayExist(record, facts), effortOf(record, facts)]);
}

export function alternativeSentences({ alternatives, status }: FlipRecord): Sentence[] {
  if (!alternatives || status !== "flipped") return [];
  const sizes = alternatives.map(({ rows }) => integer(rows.length)).join(", ");
  const found =
    alternatives.length === 1
      ? `One more set, of ${counted(alternatives[0].rows.length, "row")}, flips it too`
      : `${alternatives.length} more sets, of ${sizes} rows, flip it too`;
  return about("alternatives", [
    alternatives.length > 0 ? `${found}. No two sets share a row.` : "No alternative was found among the other rows.",
  ]);
}
