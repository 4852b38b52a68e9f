// What one set did to several cases.

import { counted, integer } from "../base/wording.js";
import type { RepairCase, RepairRecord } from "../record/record.js";
import { changeOf, retrainingBy } from "./finding.js";
import { unstableClause } from "./firmness.js";
import { about, type Facts, type Sentence } from "./sentence.js";

/** In the order to show them: what needs the reader's attention comes first. */
export const CASE_REMARKS: Record<RepairCase["status"], string> = {
  broken: "broken",
  wrong: "still wrong",
  contradictory: "contradictory",
  unlabelled: "no known label",
  corrected: "corrected",
  "already-right": "already right",
};

const MOST_NAMED = 10;

const idsOf = ({ cases }: RepairRecord, status: string): string[] =>
  cases.filter((each) => each.status === status).map(({ query }) => query.id);

export function repairHeadline(record: RepairRecord): string {
  const { status, cases } = record;
  if (status === "unchanged") return "Every case is right already, so no row needs to change";
  const [corrected, kept, broken] = ["corrected", "already-right", "broken"].map((each) => idsOf(record, each).length);
  if (corrected === 0) return `No case was corrected${kept > 0 ? `, and ${integer(kept)} had no need` : ""}`;
  const which =
    corrected < cases.length
      ? `${integer(corrected)} of ${integer(cases.length)} cases`
      : (["the case", "both cases"][corrected - 1] ?? `all ${integer(corrected)} cases`);
  const done = `${changeOf(record)} corrects ${which}${kept > 0 ? ` and keeps ${integer(kept)} right` : ""}`;
  const harm = broken > 0 ? `, and breaks ${integer(broken)} that ${broken > 1 ? "were" : "was"} right` : "";
  return (status === "unstable" ? `${done} ${unstableClause(record)}` : done) + harm;
}

export function repairFinding({ status, k, settings, reason }: RepairRecord): Sentence[] {
  return about("finding", [
    k > 0 && status !== "unstable" && `That is confirmed by ${retrainingBy(settings)}.`,
    reason,
  ]);
}

export function repairSize({ k, fewest = k }: RepairRecord, { option }: Facts): Sentence[] {
  const how = option ? `With ${option("prefer", "fewest")}` : "With no regard to doubt";
  return about("size", [fewest < k && `${how}, ${counted(fewest, "row")} would do.`]);
}

export function caseSentences(record: RepairRecord): Sentence[] {
  return Object.entries(CASE_REMARKS).flatMap(([status, remark]) => {
    const ids = status === "corrected" ? [] : idsOf(record, status);
    const more = ids.length > MOST_NAMED ? ` and ${integer(ids.length - MOST_NAMED)} more` : "";
    const text = `${remark[0].toUpperCase()}${remark.slice(1)}: ${ids.slice(0, MOST_NAMED).join(", ")}${more}.`;
    return about("cases", [ids.length > 0 && text], status !== "already-right");
  });
}
