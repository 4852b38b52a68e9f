import { counted, integer } from "../base/wording.js";
import { holdsIn } from "./controls.js";
import type { RepairCase, RepairRecord } from "./record.js";

/** A doubtful set this many times the fewest is not explained by stray wrong labels. */
const MANY_TIMES = 4;
/** A row doubted less than this is no likelier to be wrong than one picked blindly. */
const UNDOUBTED = 0.05;

export const isRight = ({ status }: RepairCase): boolean => status === "corrected" || status === "already-right";

export function repairStatus({
  cases,
  controls,
  settings,
}: Pick<RepairRecord, "cases" | "controls" | "settings">): RepairRecord["status"] {
  const has = (...statuses: RepairCase["status"][]) => cases.some(({ status }) => statuses.includes(status));
  const isWhole = !has("wrong", "broken", "contradictory", "unlabelled");
  if (has("corrected") && controls?.unchangedFlips !== undefined && !holdsIn(controls, settings.controls))
    return "unstable";
  if (has("corrected")) return isWhole ? "flipped" : "partial";
  return isWhole ? "unchanged" : has("already-right") ? "partial" : "not-found";
}

/** What it suggests that doubtful rows do not explain the cases, if they do not. `wayOn` names the option to try. */
export function systematicFault(
  { k, fewest, doubts = [] }: Pick<RepairRecord, "k" | "fewest" | "doubts">,
  wayOn: string,
): string | undefined {
  const cause =
    "That suggests a shared cause, such as a planted word, a bad source or a gap in the data, and not stray mistakes.";
  if (fewest && k >= MANY_TIMES * fewest) {
    return (
      `This set has ${integer(k)} rows, where ${counted(fewest, "row")} would do. So the rows that these cases rest on ` +
      `do not look mislabelled: they agree with each other. ${cause} ${wayOn} finds those rows, and says what they share.`
    );
  }
  if (2 * doubts.filter((doubt) => doubt < UNDOUBTED).length <= k) return undefined;
  return `Most of these rows do not look mislabelled: the other rows agree with them. ${cause} Read them before you change any.`;
}
