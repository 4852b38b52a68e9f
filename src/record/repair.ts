import { counted, integer } from "../base/wording.js";
import type { RepairCase, RepairRecord } from "./record.js";

/** A doubtful set this many times the fewest is not explained by stray wrong labels. */
const MANY_TIMES = 4;

export function repairStatus(cases: readonly Pick<RepairCase, "status">[]): RepairRecord["status"] {
  const has = (...statuses: RepairCase["status"][]) => cases.some(({ status }) => statuses.includes(status));
  const isWhole = !has("wrong", "contradictory", "unlabelled");
  if (has("corrected")) return isWhole ? "flipped" : "partial";
  return isWhole ? "unchanged" : has("already-right") ? "partial" : "not-found";
}

/** What it suggests that the doubtful set is far larger than the fewest, if it is. `wayOn` names the option to try. */
export function systematicFault({ k, fewest }: Pick<RepairRecord, "k" | "fewest">, wayOn: string): string | undefined {
  if (!fewest || k < MANY_TIMES * fewest) return undefined;
  return (
    `This set has ${integer(k)} rows, where ${counted(fewest, "row")} would do. So the rows that these cases rest on ` +
    "do not look mislabelled: they agree with each other. That suggests a shared cause, such as a planted word, a bad " +
    `source or a gap in the data, and not stray mistakes. ${wayOn} finds those rows, and says what they share.`
  );
}
