import { WITHHELD } from "./others.js";
import type { FlipRecord, OtherDecisions, TrainingRow } from "./record.js";
import type { ShiftRecord } from "./shift.js";

export type ReportedRecord = FlipRecord & { others?: OtherDecisions };

/** The record without other people's data. Ids, labels and figures stay, so that it can still be verified. */
export function redacted(record: ReportedRecord): ReportedRecord;
export function redacted(record: ShiftRecord): ShiftRecord;
export function redacted({ common, ...record }: ReportedRecord | ShiftRecord): object {
  const { evidence, groups, changes, alternatives, others } = record as Partial<ReportedRecord>;
  return {
    ...record,
    redacted: true,
    ...(evidence && {
      evidence: evidence.map(({ row, id, label, effect, leaveOneOut, predicted }) => ({
        row,
        id,
        label,
        effect,
        leaveOneOut,
        ...(predicted !== undefined && { predicted }),
      })),
    }),
    ...(groups && { groups: { ...groups, values: [] } }),
    ...(changes && { changes: changes.map((change) => ({ ...change, reason: null })) }),
    ...(alternatives && { alternatives: alternatives.map((each) => redacted(each)) }),
    ...(others && {
      others: { ...others, changed: others.changed.map(({ text, ...decision }) => ({ ...decision, id: WITHHELD })) },
    }),
  };
}

/** Not even the figures of other people's cases, which `verify` does not read. */
export const withoutOthers = ({ others, ...record }: ReportedRecord): FlipRecord => record;

/** A training row as it may be shown: when redacted, by its id and label alone. */
export function shownRow(content: TrainingRow, redact: boolean | undefined): TrainingRow {
  return redact ? { row: content.row, id: content.id, label: content.label } : content;
}
