import { checkOptions } from "../base/options.js";
import { withResamples } from "../cause/resamples.js";
import { judged, judgeOf } from "../judge/choose.js";
import { type FindOptions, passOnFailure } from "../judge/judge.js";
import type { Trainer } from "../judge/trainer.js";
import type { Model, RegressionModel } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { rowEvidence, rowsForEvidence } from "../query/evidence.js";
import { EXPLAIN_RULES, type ExplainOptions, type Query } from "../query/options.js";
import { excluding, planSearch } from "../query/plan.js";
import { withPreference } from "../query/prefer.js";
import { prepareQuery } from "../query/queries.js";
import { commonOf, recordHead, recordOf } from "../query/records.js";
import { withThreshold } from "../query/threshold.js";
import type { FlipRecord, WithProbabilities, WithValues } from "../record/record.js";

const DEFAULT_CONTROLS = 5;

/**
 * Finds few training rows whose removal flips this prediction, and confirms the flip by retraining.
 * With a trainer or rebuilt features, aborting `signal` during the search gives the best set so far.
 */
export function explain(
  model: RegressionModel,
  query: Query,
  options?: ExplainOptions,
): Promise<WithValues<FlipRecord>>;
export function explain(
  model: Model,
  query: Query,
  options: ExplainOptions & { to: number },
): Promise<WithValues<FlipRecord>>;
export function explain(
  model: Model,
  query: Query,
  options: ExplainOptions & { trainer: Trainer },
): Promise<FlipRecord>;
export function explain(model: Model, query: Query, options?: ExplainOptions): Promise<WithProbabilities<FlipRecord>>;
export async function explain(given: Model, query: Query, options: ExplainOptions = {}): Promise<FlipRecord> {
  checkOptions("explain", options, EXPLAIN_RULES);
  const model = withThreshold(judged(given, options), options);
  planSearch(model, options);
  const { matrix, signal } = options;
  const queries = await prepareQuery(model, query, { matrix, signal });
  return explainPrepared(model, queries, judgeOf(model).costly ? { ...options, stop: signal } : options);
}

export async function explainPrepared(
  model: Model,
  prepared: Queries,
  options: ExplainOptions & Pick<FindOptions, "background" | "stop" | "onFailure"> = {},
): Promise<FlipRecord> {
  const { alternatives = 0, evidence, stop, signal = stop } = options;
  const first = await withPreference(model, planSearch(model, options, DEFAULT_CONTROLS), { ...options, signal });
  const queries = await withResamples(model, prepared, { ...options, signal });
  const records: FlipRecord[] = [];
  let used: number[] = [];
  do {
    const plan = records.length === 0 ? first : excluding(model, first, used);
    for await (const result of judgeOf(model).findSets(queries, plan.spec, {
      ...options,
      ...plan.settings,
      randomSets: true,
    })) {
      const record = recordOf(model, recordHead(model, queries, 0), plan, result);
      records.push({ ...record, ...commonOf(model, plan, record.rows, [record.query]) });
      used = used.concat(result.units);
    }
  } while (!stop?.aborted && records.length <= alternatives && records[records.length - 1].status === "flipped");

  const [record, ...others] = records;
  if (alternatives > 0) record.alternatives = others.filter((other) => other.status === "flipped");
  if (!evidence || stop?.aborted) return record;
  try {
    for (const each of [record, ...(record.alternatives ?? [])]) {
      const rows = rowsForEvidence(each.rows, evidence);
      each.evidence = await rowEvidence(model, queries, rows, {
        ...options,
        signal: stop ?? options.signal,
        action: first.spec.action,
        changes: each.changes,
      }).catch(passOnFailure(options));
    }
  } catch (error) {
    if (!stop?.aborted) throw error;
  }
  return record;
}
