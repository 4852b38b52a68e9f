import { checkOptions } from "../base/options.js";
import { withResamples } from "../cause/resamples.js";
import { judged, judgeOf } from "../judge/choose.js";
import type { Trainer } from "../judge/trainer.js";
import type { Model, RegressionModel } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { AUDIT_RULES, type AuditOptions } from "../query/options.js";
import { planSearch } from "../query/plan.js";
import { withPreference } from "../query/prefer.js";
import { prepareQueries } from "../query/queries.js";
import { recordHead, recordOf } from "../query/records.js";
import { withThreshold } from "../query/threshold.js";
import type { FlipRecord, WithProbabilities, WithValues } from "../record/record.js";
import type { Table } from "../table/table.js";

/** A record for each row, in order. Leaving the loop early stops the work. */
export function audit(
  model: RegressionModel,
  rows: Table,
  options?: AuditOptions,
): AsyncGenerator<WithValues<FlipRecord>>;
export function audit(
  model: Model,
  rows: Table,
  options: AuditOptions & { to: number },
): AsyncGenerator<WithValues<FlipRecord>>;
export function audit(
  model: Model,
  rows: Table,
  options: AuditOptions & { trainer: Trainer },
): AsyncGenerator<FlipRecord>;
export function audit(model: Model, rows: Table, options?: AuditOptions): AsyncGenerator<WithProbabilities<FlipRecord>>;
export async function* audit(given: Model, rows: Table, options: AuditOptions = {}): AsyncGenerator<FlipRecord> {
  checkOptions("audit", options, AUDIT_RULES);
  const model = withThreshold(judged(given, options), options);
  // Embedding the rows or training on them may take minutes, so a bad option must show first.
  planSearch(model, options);
  const { matrix, limit, signal } = options;
  yield* auditPrepared(model, await prepareQueries(model, rows, { matrix, limit, signal }), options);
}

export async function* auditPrepared(
  model: Model,
  prepared: Queries,
  options: Omit<AuditOptions, "matrix" | "limit"> & { background?: boolean } = {},
): AsyncGenerator<FlipRecord> {
  const plan = await withPreference(model, planSearch(model, options), options);
  const queries = await withResamples(model, prepared, options);
  const find = { ...options, ...plan.settings, randomSets: options.controls !== undefined };
  let done = 0;
  for await (const result of judgeOf(model).findSets(queries, plan.spec, find)) {
    const record = recordOf(model, recordHead(model, queries, done++), plan, result);
    options.onProgress?.({ done, total: queries.records.length });
    yield record;
  }
}
