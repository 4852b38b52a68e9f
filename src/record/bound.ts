import { integer } from "../base/wording.js";
import type { FlipRecord } from "./record.js";

type Bounded = Pick<FlipRecord, "status" | "action" | "settings" | "k" | "lowerBound" | "groups" | "proofLimit">;

/** The set's size and its lower bound, in groups if the record has them. */
export function sizesOf({ groups, k, lowerBound }: Bounded): { size: number; least: number; unit: string } {
  return groups
    ? { size: groups.count, least: groups.lowerBound, unit: "group" }
    : { size: k ?? 0, least: lowerBound, unit: "row" };
}

/** Whether the bound says nothing of some sets or flips that a plain question would allow. */
export function isLimited({ settings, groups }: Bounded): boolean {
  const { protect, only, exclude, margin, target, maxK } = settings;
  return Boolean(protect || only || exclude || margin > 0 || target !== undefined || (groups && maxK));
}

/** What is proved of the sets that a record does not list, and why the proof went no further. It may be empty. */
export function boundInWords(record: Bounded): string {
  const { status, action, proofLimit } = record;
  const { size, least, unit } = sizesOf(record);
  const how = `By ${action === "relabel" ? "relabelling" : "removal"}${isLimited(record) ? " within the limits given" : ""}`;
  const none = least === 2 ? `single ${unit}` : `${integer(least - 1)} ${unit}s`;
  const these = status === "flipped" ? `, and these ${integer(size)} do` : "";
  const proved = least > 1 && status !== "impossible" && `${how}, no ${none} can change this decision${these}.`;
  return [proved, proofLimit].filter(Boolean).join(" ");
}
