// All that Python shows of a result. It is made at once, since the result must outlive the model.

import { basename } from "node:path";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { rowContent, sharedFinder } from "../query/evidence.js";
import type { FlipRecord, RepairRecord } from "../record/record.js";
import { html } from "../report/html.js";
import type { Facts } from "../telling/sentence.js";
import { tell } from "../telling/tell.js";

export type Names = Record<string, string>;

/** Stands in a report for its own name, which is known only once it is written. */
const UNNAMED = "9f1c6d0e-unnamed-report";

export function namedReport(page: string, path: string): string {
  return page.replaceAll(UNNAMED, () => html`${JSON.stringify(basename(path)).slice(1, -1)}`.source);
}

function inWords(record: FlipRecord | RepairRecord, facts: Facts) {
  const { headline, sentences } = tell(record, facts);
  const cases = record.method === "repair" ? record.cases : [];
  const warnings = [...new Set([...cases, record].flatMap((each) => each.warnings ?? []))];
  return { record, warnings, sentences: [`${headline}.`, ...sentences.map(({ text }) => text), ...warnings] };
}

export const describedRepair = (model: Model, record: RepairRecord, names: Names) =>
  inWords(record, factsOf(model, names));

export async function described(model: Model, query: Queries, record: FlipRecord, names: Names): Promise<object> {
  const { explainReport } = await import("../report/explain-report.js");
  const report = (redact: boolean) =>
    explainReport(model, record, { redact, names, reportPath: UNNAMED, fromPython: true });
  const facts = factsOf(model, names);
  const sharedWith = sharedFinder(model, query);
  return {
    ...inWords(record, facts),
    facts,
    shared: record.redacted ? [] : record.rows.map((row) => sharedWith(rowContent(model, row))),
    reports: { redacted: await report(true), ...(!record.redacted && { full: await report(false) }) },
    alternatives: await Promise.all((record.alternatives ?? []).map((each) => described(model, query, each, names))),
  };
}
