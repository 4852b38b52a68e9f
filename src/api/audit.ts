import type { FlipRecord } from "../flip/record.js";
import type { Table } from "../table/table.js";
import { findSets } from "./compute.js";
import type { Model } from "./model.js";
import type { AuditOptions } from "./options.js";
import type { Queries } from "./parts.js";
import { prepareQueries } from "./queries.js";
import { inquiryOf, settingsOf } from "./question.js";
import { recordHead, recordOf } from "./records.js";
import { checkNames } from "./search-options.js";

/** A record for each row, in order. Leaving the loop early stops the work. */
export async function* audit(model: Model, rows: Table, options: AuditOptions = {}): AsyncGenerator<FlipRecord> {
  checkNames(options, "audit", ["alternatives", "evidence"]);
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
  for await (const finding of findSets(model, queries.features, inquiry.question, options)) {
    const record = recordOf(model, recordHead(model, queries, done++), inquiry, finding);
    options.onProgress?.({ done, total: queries.records.length });
    yield record;
  }
}
