// Whether a smaller set exists. A set is called smallest only with proof.

import { counted, integer } from "../base/wording.js";
import type { FlipRecord, Settings } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { type Aim, FLIPPING } from "./firmness.js";
import { about, type Facts, type Sentence } from "./sentence.js";

type Searched = FlipRecord | ShiftRecord;

/** The set's size and its lower bound, in groups if the record has them. */
function sizesOf({ groups, k, lowerBound }: Searched): { size: number; least: number; unit: string } {
  return groups
    ? { size: groups.count, least: groups.lowerBound, unit: "group" }
    : { size: k ?? 0, least: lowerBound, unit: "row" };
}

/** Whether the bound says nothing of some sets or flips that a plain question would allow. */
function isLimited({ settings, groups }: Searched): boolean {
  const { protect, only, exclude, margin = 0, target, maxK }: Partial<Settings> = settings;
  return Boolean(protect || only || exclude || margin > 0 || target !== undefined || (groups && maxK));
}

/** What is proved of the sets that a record does not list, and why the proof went no further. It may be empty. */
function provedOf(record: Searched, aim: Aim): string {
  const { status, action, proofLimit } = record;
  const { size, least, unit } = sizesOf(record);
  const how = `By ${action === "relabel" ? "relabelling" : "removal"}${isLimited(record) ? " within the limits given" : ""}`;
  const none = least === 2 ? `single ${unit}` : `${integer(least - 1)} ${unit}s`;
  const these = status === "flipped" ? `, and these ${integer(size)} do` : "";
  const proved = least > 1 && status !== "impossible" && `${how}, no ${none} can ${aim.canDo}${these}.`;
  return [proved, proofLimit].filter(Boolean).join(" ");
}

function effortOf({ retrainings, settings }: Searched, { option }: Facts): string | undefined {
  if (!retrainings) return undefined;
  const allowed = settings.retrainings ?? retrainings;
  const more = retrainings >= allowed && option ? ` ${option("retrainings")} allows more.` : "";
  return retrainings > allowed
    ? `The search used ${counted(retrainings, "retraining")}.${more}`
    : `The search used ${integer(retrainings)} of the ${counted(allowed, "retraining")} allowed.${more}`;
}

function mayExist(record: Searched, { option }: Facts): string {
  const { method, settings, groups } = record;
  const smaller = groups ? "A set of fewer groups may exist" : "A smaller set may exist";
  if (method === "whatif") return `These rows were given, and no search was made for fewer. ${smaller}.`;
  if (settings.prefer) {
    const wayOn = option ? `: ${option("prefer", "fewest")} looks for one` : "";
    return `These rows were chosen for their doubtful labels. ${smaller}${wayOn}.`;
  }
  const hasBounds = method === "shift" ? record.statistic.kind === "coefficient" : !record.before.probabilities;
  const isProvable = hasBounds && !(settings.prove || settings.trainer || settings.rebuildFeatures);
  return `${smaller}${isProvable && option ? `: ${option("prove")} looks harder` : ""}.`;
}

export function sizeSentences(record: Searched, facts: Facts, aim = FLIPPING): Sentence[] {
  const { size, least } = sizesOf(record);
  const isFlip = record.status === "flipped";
  if (isFlip && least === size) {
    const none = isLimited(record) ? "Within the limits given, no" : "No";
    return about("size", [`${none} ${record.groups ? "set of fewer groups" : "smaller set"} ${aim.does}.`]);
  }
  return about("size", [provedOf(record, aim), isFlip && mayExist(record, facts), effortOf(record, facts)]);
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
