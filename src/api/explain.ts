import { checkOptions } from "../base/options.js";
import { judgeOf } from "../judge/decisions.js";
import type { Model, Queries } from "../model/model.js";
import { rowEvidence, rowsForEvidence } from "../query/evidence.js";
import { excluding, inquiryOf } from "../query/inquiry.js";
import { EXPLAIN_RULES, type ExplainOptions, type Query } from "../query/options.js";
import { prepareQuery } from "../query/queries.js";
import { recordHead, recordOf } from "../query/records.js";
import type { FlipRecord } from "../record/record.js";

/** Finds few training rows whose removal flips this prediction, and confirms the flip by retraining. */
export async function explain(model: Model, query: Query, options: ExplainOptions = {}): Promise<FlipRecord> {
  checkOptions("explain", options, EXPLAIN_RULES);
  const { matrix, signal } = options;
  return explainPrepared(model, await prepareQuery(model, query, { matrix, signal }), options);
}

export async function explainPrepared(
  model: Model,
  queries: Queries,
  options: ExplainOptions & { background?: boolean } = {},
): Promise<FlipRecord> {
  const first = inquiryOf(model, options);
  const { alternatives = 0, evidence } = options;
  const records: FlipRecord[] = [];
  let used: number[] = [];
  do {
    const inquiry = records.length === 0 ? first : excluding(model, first, used);
    for await (const finding of judgeOf(model).findSets(queries, inquiry.question, options)) {
      records.push(recordOf(model, recordHead(model, queries, 0), inquiry, finding));
      used = used.concat(finding.units);
    }
  } while (records.length <= alternatives && records[records.length - 1].status === "flipped");

  const [record, ...others] = records;
  if (alternatives > 0) record.alternatives = others.filter((other) => other.status === "flipped");
  if (evidence) {
    for (const each of [record, ...(record.alternatives ?? [])]) {
      const rows = rowsForEvidence(each.rows, evidence);
      each.evidence = await rowEvidence(model, queries, rows, { ...options, action: first.question.action });
    }
  }
  return record;
}
