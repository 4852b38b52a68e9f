import { counted, GERUNDS, integer } from "../base/wording.js";
import { controlsInWords } from "../record/controls.js";
import type { RepairCase, RepairRecord } from "../record/record.js";
import { isRight } from "../record/repair.js";
import { showDecisions, showOthers } from "./show-others.js";
import { judgeName, type RecordView, showCommon, showSet } from "./show-record.js";
import { contentOf, DOUBT_LEGEND } from "./show-rows.js";
import { footnotes, paragraph, safeText, style } from "./terminal.js";

/** In the order shown: what needs the reader's attention comes first. */
const REMARKS: Record<RepairCase["status"], string> = {
  wrong: "still wrong",
  contradictory: "contradictory",
  unlabelled: "no known label",
  corrected: "corrected",
  "already-right": "already right",
};
const ORDER = Object.keys(REMARKS);

function headline({ status, action, k, cases, settings }: RepairRecord): string {
  const corrected = cases.filter((each) => each.status === "corrected").length;
  const kept = cases.filter(isRight).length - corrected;
  if (status === "unchanged") return style.green("Every case is right already, so no row needs to change.");
  if (corrected === 0)
    return style.yellow(`No case was corrected${kept > 0 ? `, and ${integer(kept)} had no need` : ""}.`);
  const which =
    corrected < cases.length
      ? `${integer(corrected)} of the ${integer(cases.length)} cases`
      : (["the case", "both cases"][corrected - 1] ?? `all ${integer(corrected)} cases`);
  const change = `${GERUNDS[action]} ${counted(k, "training row")} corrects ${which}`;
  const others = kept > 0 ? ` and keeps ${integer(kept)} right` : "";
  const paint = status === "flipped" ? style.green : style.yellow;
  return paint(`${change}${others}, confirmed by retraining${judgeName(settings)}.`);
}

/** A repair for a person to read. `advice` says what the set's size suggests. */
export function showRepair(record: RepairRecord, view: RecordView, advice?: string): string[] {
  const { cases, settings, reason, fewest, k, others, doubts } = record;
  const decisions = cases
    .map((each) => ({ ...each, id: each.query.id, text: contentOf(each.query) }))
    .sort((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  const smaller = fewest !== undefined && fewest < k && `With --prefer fewest, ${counted(fewest, "row")} would do.`;
  const notes = [reason, advice ?? smaller, ...controlsInWords(record).sentences];
  return [
    ...showCommon(record, view.trainingRows, cases.length),
    ...paragraph(headline(record)),
    ...notes.flatMap((note) => (note ? paragraph(safeText(note)) : [])),
    "",
    ...showDecisions(settings, decisions, ({ status }) => REMARKS[status], view.uncut ? Infinity : undefined),
    ...showSet(record, view),
    ...(doubts?.length ? footnotes([DOUBT_LEGEND]) : []),
    ...(others ? showOthers(settings, others) : []),
  ];
}
