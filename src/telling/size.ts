// Whether a smaller set exists. A set is called smallest only with proof.

import { counted, integer } from "../base/wording.js";
import type { FlipRecord } from "../record/record.js";
import { about, type Facts, type Sentence } from "./sentence.js";

/** The set's size and its lower bound, in groups if the record has them. */
function sizesOf({ groups, k, lowerBound }: FlipRecord): { size: number; least: number; unit: string } {
  return groups
    ? { size: groups.count, least: groups.lowerBound, unit: "group" }
    : { size: k ?? 0, least: lowerBound, unit: "row" };
}

/** Whether the bound says nothing of some sets or flips that a plain question would allow. */
function isLimited({ settings, groups }: FlipRecord): boolean {
  const { protect, only, exclude, margin, target, maxK } = settings;
  return Boolean(protect || only || exclude || margin > 0 || target !== undefined || (groups && maxK));
}

/** What is proved of the sets that a record does not list, and why the proof went no further. It may be empty. */
function provedOf(record: FlipRecord): string {
  const { status, action, proofLimit } = record;
  const { size, least, unit } = sizesOf(record);
  const how = `By ${action === "relabel" ? "relabelling" : "removal"}${isLimited(record) ? " within the limits given" : ""}`;
  const none = least === 2 ? `single ${unit}` : `${integer(least - 1)} ${unit}s`;
  const these = status === "flipped" ? `, and these ${integer(size)} do` : "";
  const proved = least > 1 && status !== "impossible" && `${how}, no ${none} can change this decision${these}.`;
  return [proved, proofLimit].filter(Boolean).join(" ");
}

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
  if (method === "whatif") return `These rows were given, and no search was made for fewer. ${smaller}.`;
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
  return about("size", [provedOf(record), isFlip && mayExist(record, facts), effortOf(record, facts)]);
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
