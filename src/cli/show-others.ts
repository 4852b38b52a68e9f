import { integer } from "../base/wording.js";
import { figuresByLabel } from "../record/classes.js";
import { besidesItsOwn } from "../record/others.js";
import type { ChangedDecision, RepairRecord } from "../record/record.js";
import { turnOf } from "../telling/others.js";
import { type Facts, on } from "../telling/sentence.js";
import { type Tellable, tell } from "../telling/tell.js";
import { figureName, figureOfLabel, figureText } from "./format.js";
import { alignColumns } from "./layout.js";
import { showSentences } from "./show-record.js";
import { labelCell } from "./show-rows.js";
import { safeText, style, terminalWidth } from "./terminal.js";

type Rule = Pick<RepairRecord["settings"], "positive" | "threshold">;

const MOST_SHOWN = 20;

/** Decisions before and after a change, a line each. There must be at least one. */
export function showDecisions<Decision extends ChangedDecision>(
  { positive = "", threshold }: Rule,
  decisions: readonly Decision[],
  facts: Facts,
  remarkOn: (decision: Decision) => string,
  most = MOST_SHOWN,
): string[] {
  const isOfMany = Boolean(figuresByLabel(decisions[0].before));
  const rows = decisions.slice(0, most).map((decision) => {
    const { id, text = "", before, after } = decision;
    return [
      `  ${safeText(id)}`,
      [...new Set([before.label, after.label])].map((label) => labelCell(facts, label)).join(" → "),
      [before, after]
        .map((each) => (isOfMany ? figureOfLabel(each, before.label) : figureText(each, threshold)))
        .join(" → "),
      remarkOn(decision),
      safeText(text),
    ];
  });
  const figure = figureName(decisions[0].before, isOfMany ? "old label" : labelCell(facts, positive));
  const [top, ...lines] = alignColumns([["  id", "decision", figure, "", ""], ...rows], "lllll", terminalWidth());
  const hidden = decisions.length - rows.length;
  const more = hidden > 0 ? [style.dim(`  … and ${integer(hidden)} more (--json lists all)`)] : [];
  return [style.dim(top), ...lines, ...more];
}

/** What a change does to the rest of a test file. A redacted record's other cases are only counted. */
export function showOthers(record: Tellable, facts: Facts): string[] {
  const { others, settings, redacted } = record;
  if (!others) return [];
  const changed = record.method === "repair" ? others.changed : besidesItsOwn(record, others);
  const list = changed.length > 0 && !redacted ? showDecisions(settings, changed, facts, turnOf) : [];
  return ["", ...showSentences(on(tell(record, facts), "others")), ...list];
}
