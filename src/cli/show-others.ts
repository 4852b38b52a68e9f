import { counted, integer } from "../base/wording.js";
import { figuresByLabel } from "../record/classes.js";
import type { ChangedDecision, OtherDecisions, RepairRecord } from "../record/record.js";
import { figureName, figureOfLabel, figureText, percent } from "./format.js";
import { alignColumns } from "./layout.js";
import { labelCell } from "./show-rows.js";
import { paragraph, safeText, style, terminalWidth } from "./terminal.js";

type Rule = Pick<RepairRecord["settings"], "positive" | "threshold">;

const MOST_SHOWN = 20;

/** Decisions before and after a change, a line each. There must be at least one. */
export function showDecisions<Decision extends ChangedDecision>(
  { positive = "", threshold }: Rule,
  decisions: readonly Decision[],
  remarkOn: (decision: Decision) => string,
  most = MOST_SHOWN,
): string[] {
  const isOfMany = Boolean(figuresByLabel(decisions[0].before));
  const rows = decisions.slice(0, most).map((decision) => {
    const { id, text = "", before, after } = decision;
    return [
      `  ${safeText(id)}`,
      [...new Set([before.label, after.label])].map(labelCell).join(" → "),
      [before, after]
        .map((each) => (isOfMany ? figureOfLabel(each, before.label) : figureText(each, threshold)))
        .join(" → "),
      remarkOn(decision),
      safeText(text),
    ];
  });
  const figure = figureName(decisions[0].before, isOfMany ? "old label" : labelCell(positive));
  const [top, ...lines] = alignColumns([["  id", "decision", figure, "", ""], ...rows], "lllll", terminalWidth());
  const hidden = decisions.length - rows.length;
  const more = hidden > 0 ? [style.dim(`  … and ${integer(hidden)} more (--json lists all)`)] : [];
  return [style.dim(top), ...lines, ...more];
}

function turnOf({ label, before, after }: ChangedDecision): string {
  if (label === undefined) return "";
  return label === after.label ? "now right" : label === before.label ? "now wrong" : "still wrong";
}

/** What a change does to the rest of a test file. */
export function showOthers(rule: Rule, { tested, changed, accuracy }: OtherDecisions): string[] {
  const share = `${integer(changed.length)} of ${counted(tested, "decision")} ${changed.length === 1 ? "changes" : "change"}`;
  const count = (turn: string) => integer(changed.filter((each) => turnOf(each) === turn).length);
  const turns =
    accuracy && changed.length > 0 ? `: ${count("now right")} for the better, ${count("now wrong")} for the worse` : "";
  const scores = accuracy ? ` Accuracy: ${percent(accuracy.before)} before, ${percent(accuracy.after)} after.` : "";
  const list = changed.length > 0 ? showDecisions(rule, changed, turnOf) : [];
  return ["", ...paragraph(`In the test file, ${share}${turns}.${scores}`), ...list];
}
