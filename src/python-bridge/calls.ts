import { auditPrepared } from "../api/audit.js";
import { explainPrepared } from "../api/explain.js";
import { fit } from "../api/fit.js";
import { type RepairOptions, repairQueries } from "../api/repair.js";
import { type WhatIfOptions, whatIfPrepared } from "../api/whatif.js";
import type { ResampleOptions } from "../cause/resamples.js";
import type { MatrixInput } from "../features/ready-made.js";
import type { FitOptions } from "../fit/options.js";
import { judged } from "../judge/choose.js";
import type { FindOptions } from "../judge/judge.js";
import type { Trainer } from "../judge/trainer.js";
import type { Model } from "../model/model.js";
import { featuresOfRecords, type Queries } from "../model/queries.js";
import { changesOf } from "../query/changes.js";
import { rowContent, sharedFinder } from "../query/evidence.js";
import { inquiryOf } from "../query/inquiry.js";
import type { ExplainOptions } from "../query/options.js";
import { queriesFromRecords } from "../query/queries.js";
import { controlsInWords } from "../record/controls.js";
import type { FlipRecord, RecordQuery, RepairRecord } from "../record/record.js";
import { resampledInWords } from "../record/resampled.js";
import { traitInWords } from "../record/traits.js";
import type { RunningServer } from "../server/server.js";
import type { StoredCell } from "../table/table.js";
import { type VerifyOptions, verify } from "../verify/verify.js";
import type { Arrays } from "./frames.js";

export interface Call {
  readonly arrays: Arrays;
  readonly signal: AbortSignal;
  /** Sends progress, or a finished record, ahead of the result. */
  tell(news: object): void;
}

/** Queries come as records hold them, and reach the trainer unchanged, which is how Python knows its own objects again. */
interface Asked<Options> {
  queries: RecordQuery[];
  options: Options;
}

/** A record, with what a person needs beside it that takes no retraining. */
function described(model: Model, query: Queries, record: FlipRecord) {
  const sharedWith = sharedFinder(model, query);
  const shared = record.rows.map((row) => sharedWith(rowContent(model, row)));
  const notes = controlsInWords(record).sentences.concat(resampledInWords(record) ?? []);
  return { record, shared, traits: traitsInWords(model, record), notes };
}

function traitsInWords(model: Model, { common = [], rows }: FlipRecord | RepairRecord, cases = 1): string[] {
  return common.map((trait) => traitInWords(trait, { rows: rows.length, trainingRows: model.ids.length, cases }));
}

/** An interrupt, or a failure of the trainer, stops the search but does not lose its set. */
async function keepingBest(
  { signal, tell }: Call,
  search: (hooks: FindOptions & ResampleOptions) => Promise<object[]>,
) {
  const failed = new AbortController();
  const found = await search({
    stop: AbortSignal.any([signal, failed.signal]),
    onFailure: (error) => failed.abort(error),
    onRetraining: tell,
    onResample: (progress) => tell({ ...progress, stage: "resamples" }),
  });
  tell({ found });
  failed.signal.throwIfAborted();
}

/** What Python can ask of its one model. `fit` comes first. */
export class Calls {
  #model!: Model;
  readonly #servers = new Map<number, RunningServer>();

  constructor(private readonly trainer: Trainer) {}

  async fit(given: { columns: [string, StoredCell[]][]; shape?: number[]; options: FitOptions }, call: Call) {
    const { columns, shape, options } = given;
    const rows = columns[0][1].map((_, row) => Object.fromEntries(columns.map(([name, cells]) => [name, cells[row]])));
    // An object would put columns with numbers for names first.
    const names = columns.map(([name]) => name);
    const source = { name: "X", columns: names, hasHeader: true, lines: [...rows.keys()], notes: [], warnings: [] };
    const matrix = shape && ({ shape, ...call.arrays } as unknown as MatrixInput);
    const { trainer } = this;
    this.#model = await fit(Object.assign(rows, { source }), { ...options, matrix, trainer, signal: call.signal });
    return { summary: this.#model.summary, warnings: this.#model.warnings };
  }

  async explain({ queries, options }: Asked<ExplainOptions>, call: Call) {
    const model = judged(this.#model, options);
    inquiryOf(model, options);
    const prepared = await queriesFromRecords(model, queries, { signal: call.signal });
    await keepingBest(call, async (hooks) => {
      const record = await explainPrepared(model, prepared, { ...options, ...hooks });
      return [record, ...(record.alternatives ?? [])].map((each) => described(model, prepared, each));
    });
  }

  async repair({ queries, test, options }: Asked<RepairOptions> & { test?: RecordQuery[] }, call: Call) {
    const model = judged(this.#model, options);
    const unseen = async (records: RecordQuery[]) => ({ ...(await featuresOfRecords(model, records)), records });
    const [cases, testQueries] = [await unseen(queries), test?.length ? await unseen(test) : undefined];
    await keepingBest(call, async (hooks) => {
      const record = await repairQueries(model, cases, { ...options, ...hooks, testQueries });
      return [
        { record, notes: [...traitsInWords(model, record, queries.length), ...controlsInWords(record).sentences] },
      ];
    });
  }

  async audit({ queries, options }: Asked<ExplainOptions>, { signal, tell }: Call) {
    const model = judged(this.#model, options);
    inquiryOf(model, options);
    const prepared = await queriesFromRecords(model, queries, { signal });
    const onResample = (progress: object) => tell({ ...progress, stage: "resamples" });
    for await (const record of auditPrepared(model, prepared, { ...options, signal, onRetraining: tell, onResample }))
      tell({ record });
  }

  /** Any queries after the first are the other cases, whose decisions may change too. */
  async whatif({ queries: [query, ...others], options }: Asked<WhatIfOptions>, { signal }: Call) {
    const model = judged(this.#model, options);
    inquiryOf(model, options);
    changesOf(model, options);
    const prepared = await queriesFromRecords(model, [query], { signal });
    const testQueries = others.length > 0 ? await queriesFromRecords(model, others, { signal }) : undefined;
    return described(model, prepared, await whatIfPrepared(model, prepared, { ...options, testQueries, signal }));
  }

  verify({ records, options }: { records: unknown[]; options: VerifyOptions }, { signal, tell }: Call) {
    return verify(this.#model, records, { ...options, signal, onProgress: tell });
  }

  async readRecords({ path }: { path: string }) {
    const { readRecords } = await import("../io/read-records.js");
    return (await readRecords(path)).records;
  }

  async report({ record, redact, path }: { record: FlipRecord; redact: boolean; path: string }, { signal }: Call) {
    const { explainReport } = await import("../report/explain-report.js");
    return explainReport(judged(this.#model, { repeats: record.settings.repeats }), record, {
      redact,
      signal,
      reportPath: path,
      fromPython: true,
    });
  }

  async serve({ queries, port, options }: Asked<ExplainOptions> & { port: number }, { signal }: Call) {
    inquiryOf(this.#model, options);
    const { startServer } = await import("../server/server.js");
    const tests = queries.length > 0 ? await queriesFromRecords(this.#model, queries, { signal }) : undefined;
    const server = await startServer(this.#model, tests, { ...options, ports: [port], fromPython: true });
    this.#servers.set(server.port, server);
    return { url: server.url, port: server.port };
  }

  async stopServing({ port }: { port: number }) {
    await this.#servers.get(port)?.close();
    this.#servers.delete(port);
  }
}
