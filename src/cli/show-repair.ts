import type { RepairRecord } from "../record/record.js";
import { CASE_REMARKS } from "../telling/repair.js";
import { tell } from "../telling/tell.js";
import { showDecisions, showOthers } from "./show-others.js";
import { type RecordView, showGroups, showSet, showTold } from "./show-record.js";
import { contentOf, DOUBT_LEGEND } from "./show-rows.js";
import { footnotes } from "./terminal.js";

const ORDER = Object.keys(CASE_REMARKS);

/** A repair for a person to read. Its warnings are left to `warn`. */
export function showRepair(record: RepairRecord, view: RecordView): string[] {
  const { cases, settings, doubts } = record;
  const { facts, uncut } = view;
  const decisions = cases
    .map((each) => ({ ...each, id: each.query.id, text: contentOf(each.query) }))
    .sort((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  return [
    ...showTold(record, tell(record, facts)),
    "",
    ...showDecisions(settings, decisions, facts, ({ status }) => CASE_REMARKS[status], uncut ? Infinity : undefined),
    ...showGroups(record),
    ...showSet(record, view),
    ...(doubts?.length ? footnotes([DOUBT_LEGEND]) : []),
    ...showOthers(record, facts),
  ];
}
