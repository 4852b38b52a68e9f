// All that Python shows of a result. It is made at once, since the result must outlive the model.

import { basename } from "node:path";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { rowContent, sharedFinder } from "../query/evidence.js";
import type { FlipRecord, RepairRecord } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import type { ReportOptions } from "../report/document.js";
import { html } from "../report/html.js";
import type { Facts } from "../telling/sentence.js";
import { tell } from "../telling/tell.js";

export type Names = Record<string, string>;

/** Stands in a report for its own name, which is known only once it is written. */
const UNNAMED = "9f1c6d0e-unnamed-report";

export function namedReport(page: string, path: string): string {
  return page.replaceAll(UNNAMED, () => html`${JSON.stringify(basename(path)).slice(1, -1)}`.source);
}

function inWords(record: FlipRecord | RepairRecord | ShiftRecord, facts: Facts) {
  const { headline, sentences } = tell(record, facts);
  const cases = record.method === "repair" ? record.cases : [];
  const warnings = [...new Set([...cases, record].flatMap((each) => each.warnings ?? []))];
  return { record, warnings, sentences: [`${headline}.`, ...sentences.map(({ text }) => text), ...warnings] };
}

export const describedRepair = (model: Model, record: RepairRecord, names: Names) =>
  inWords(record, factsOf(model, names));

type Report = (options: ReportOptions) => string | Promise<string>;

async function reportsOf({ redacted }: Pick<FlipRecord, "redacted">, names: Names, write: Report) {
  const report = (redact: boolean) => write({ redact, names, reportPath: UNNAMED, fromPython: true });
  return { redacted: await report(true), ...(!redacted && { full: await report(false) }) };
}

export async function describedShift(model: Model, record: ShiftRecord, names: Names): Promise<object> {
  const { shiftReport } = await import("../report/shift-report.js");
  const reports = await reportsOf(record, names, (options) => shiftReport(model, record, options));
  return { ...inWords(record, factsOf(model, names)), reports };
}

export async function described(model: Model, query: Queries, record: FlipRecord, names: Names): Promise<object> {
  const { explainReport } = await import("../report/explain-report.js");
  const facts = factsOf(model, names);
  const sharedWith = sharedFinder(model, query);
  return {
    ...inWords(record, facts),
    facts,
    shared: record.redacted ? [] : record.rows.map((row) => sharedWith(rowContent(model, row))),
    reports: await reportsOf(record, names, (options) => explainReport(model, record, options)),
    alternatives: await Promise.all((record.alternatives ?? []).map((each) => described(model, query, each, names))),
  };
}
