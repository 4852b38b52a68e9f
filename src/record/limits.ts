import { counted, integer } from "../base/wording.js";
import type { FlipRecord, IdList, Settings } from "./record.js";

/** A record gives a longer list of ids as its hash. */
export const LONGEST_LISTED = 100;

const sizeOf = (list: IdList): number => (Array.isArray(list) ? list.length : list.count);

/** The changes that a search could choose from, as in: removal among these 6 rows that spares the 1 protected row. */
export function allowedInWords({
  action,
  settings,
}: Pick<FlipRecord, "action"> & { settings: Partial<Settings> }): string {
  const { only, protect, groupBy, maxK } = settings;
  return [
    action === "relabel" ? "relabelling" : "removal",
    groupBy !== undefined && `of whole groups by ${groupBy}`,
    maxK !== undefined && `of up to ${counted(maxK, "row")}`,
    only && (sizeOf(only) === 1 ? "of this one row" : `among these ${integer(sizeOf(only))} rows`),
    !only && groupBy === undefined && maxK === undefined && "of training rows",
    protect && `that spares the ${counted(sizeOf(protect), "protected row")}`,
  ]
    .filter(Boolean)
    .join(" ");
}
