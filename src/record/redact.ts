import { WITHHELD } from "./others.js";
import type { FlipRecord, OtherDecisions } from "./record.js";
import type { ShiftRecord } from "./shift.js";

export type ReportedRecord = FlipRecord & { others?: OtherDecisions };

/** In place of a regression's label. A salary or a score says far more of a person than a class does. */
export const WITHHELD_NUMBER = "withheld";

/** The record without other people's data. Ids, classes and figures stay, so that it can still be verified. */
export function redacted(record: ReportedRecord): ReportedRecord;
export function redacted(record: ShiftRecord): ShiftRecord;
export function redacted({ common, ...record }: ReportedRecord | ShiftRecord): object {
  const { before, evidence, groups, changes, alternatives, others } = record as Partial<ReportedRecord>;
  return {
    ...record,
    redacted: true,
    ...(evidence && {
      evidence: evidence.map(({ row, id, label, effect, leaveOneOut }) => ({
        row,
        id,
        label: before?.value === undefined ? label : WITHHELD_NUMBER,
        effect,
        leaveOneOut,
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
