import { checkOptions } from "../base/options.js";
import { judgeOf } from "../judge/decisions.js";
import { checkModel, type Model, type Queries } from "../model/model.js";
import { inquiryOf, settingsOf } from "../query/inquiry.js";
import { AUDIT_RULES, type AuditOptions } from "../query/options.js";
import { prepareQueries } from "../query/queries.js";
import { recordHead, recordOf } from "../query/records.js";
import type { FlipRecord } from "../record/record.js";
import type { Table } from "../table/table.js";

/** A record for each row, in order. Leaving the loop early stops the work. */
export async function* audit(model: Model, rows: Table, options: AuditOptions = {}): AsyncGenerator<FlipRecord> {
  checkOptions("audit", options, AUDIT_RULES);
  checkModel(model);
  // Embedding the rows may take minutes, so a bad option must show first.
  settingsOf(model, options);
  const { matrix, limit, signal } = options;
  yield* auditPrepared(model, await prepareQueries(model, rows, { matrix, limit, signal }), options);
}

export async function* auditPrepared(
  model: Model,
  queries: Queries,
  options: Omit<AuditOptions, "matrix" | "limit"> & { background?: boolean } = {},
): AsyncGenerator<FlipRecord> {
  const inquiry = inquiryOf(model, options);
  let done = 0;
  for await (const finding of judgeOf(model).findSets(queries, inquiry.question, options)) {
    const record = recordOf(model, recordHead(model, queries, done++), inquiry, finding);
    options.onProgress?.({ done, total: queries.records.length });
    yield record;
  }
}
