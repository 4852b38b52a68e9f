import { explainPrepared } from "../api/explain.js";
import { fit } from "../api/fit.js";
import { type RepairOptions, repairQueries } from "../api/repair.js";
import { SHIFT_RULES, type ShiftQuestion, samplesOf, shiftSamples } from "../api/shift.js";
import { type WhatIfOptions, whatIfPrepared } from "../api/whatif.js";
import { InputError } from "../base/errors.js";
import { checkValues } from "../base/options.js";
import type { ResampleOptions } from "../cause/resamples.js";
import type { MatrixInput } from "../features/ready-made.js";
import type { FitOptions } from "../fit/options.js";
import { writeFileAtomically } from "../io/write-file.js";
import { judged } from "../judge/choose.js";
import { type FindOptions, outcomeOf } from "../judge/judge.js";
import type { Trainer } from "../judge/trainer.js";
import { attachedTo } from "../model/attached.js";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import { featuresOfRecords, type Queries } from "../model/queries.js";
import { changesOf } from "../query/changes.js";
import { type CurvePoint, probabilityCurve } from "../query/evidence.js";
import type { ExplainOptions } from "../query/options.js";
import { planSearch } from "../query/plan.js";
import { queriesFromRecords } from "../query/queries.js";
import { withThreshold } from "../query/threshold.js";
import { type Estimator, type FlipRecord, RECORD, type RecordQuery, type RowChange } from "../record/record.js";
import type { CorrectedFile } from "../server/protocol.js";
import type { RunningServer } from "../server/server.js";
import type { StoredCell } from "../table/table.js";
import type { Facts } from "../telling/sentence.js";
import type { GivenSamples } from "../verify/check-shift.js";
import { VERIFY_RULES, type VerifyOptions, verifyPrepared } from "../verify/verify.js";
import type { ResultsFile } from "./audit.js";
import { described, describedRepair, describedShift, type Names, namedReport } from "./described.js";
import type { Arrays } from "./frames.js";
import { inPython } from "./wording.js";

export interface Call {
  readonly arrays: Arrays;
  readonly signal: AbortSignal;
  /** Sends progress, or a finished record, ahead of the result. */
  tell(news: object): void;
}

interface Fitting {
  columns: [string, StoredCell[]][];
  /** Of a matrix, which comes as the call's arrays. */
  shape?: number[];
  options: FitOptions;
  estimator: Estimator;
}

/** Queries come as records hold them, and reach the trainer unchanged, which is how Python knows its own objects again. */
interface Asked<Options> {
  queries: RecordQuery[];
  /** Python's own warnings about each query, for its record. */
  warnings?: string[][];
  /** Other cases, whose decisions may change too. */
  test?: RecordQuery[];
  options: Options;
  names: Names;
}

/** The rows that a statistic is measured on. */
type Samples = Record<"on" | "test", { name: string; cases: RecordQuery[]; members?: boolean[] } | null>;

function withWarnings(queries: Queries, added: string[][] = []): Queries {
  return { ...queries, warnings: queries.warnings.map((own, at) => [...own, ...(added[at] ?? [])]) };
}

/** An interrupt, or a failure of the trainer, stops the search but does not lose its set. */
async function keepingBest({ signal, tell }: Call, search: (hooks: FindOptions & ResampleOptions) => Promise<object>) {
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

function auditRecords(records: unknown[]): FlipRecord[] {
  return records.map((record, at) => {
    if (RECORD.safeParse(record).success) return record as FlipRecord;
    throw new InputError("bad-record", `Item ${at} is not the record of a prediction. Give the table from \`audit\`.`);
  });
}

/** What Python can ask of its one model. `fit` comes first, except for the calls from `readRecords` on. */
export class Calls {
  #model!: Model;
  readonly #servers = new Map<number, RunningServer>();

  constructor(
    private readonly trainer: Trainer,
    private readonly corrected: (changes: RowChange[]) => Promise<CorrectedFile>,
  ) {}

  async fit({ columns, shape, options, estimator }: Fitting, call: Call) {
    const rows = columns[0][1].map((_, row) => Object.fromEntries(columns.map(([name, cells]) => [name, cells[row]])));
    // An object would put columns with numbers for names first.
    const names = columns.map(([name]) => name);
    const source = { name: "X", columns: names, hasHeader: true, lines: [...rows.keys()], notes: [], warnings: [] };
    const matrix = shape && ({ shape, ...call.arrays } as unknown as MatrixInput);
    const { trainer } = this;
    this.#model = await fit(Object.assign(rows, { source }), { ...options, matrix, trainer, signal: call.signal });
    attachedTo(this.#model).estimator = estimator;
    return { summary: this.#model.summary, warnings: this.#model.warnings.map(inPython) };
  }

  group({ name, cells }: { name: string; cells: StoredCell[] }) {
    attachedTo(this.#model).groupings.set(name, cells);
  }

  /** The label that each query gets from all the rows. */
  async decide({ queries, options }: Asked<ExplainOptions>, { signal }: Call) {
    const model = withThreshold(judged(this.#model, options), options);
    const prepared = await queriesFromRecords(model, queries, { signal });
    return queries.map((_, at) => model.classes[outcomeOf(model, prepared, at).label]);
  }

  async explain({ queries, warnings, options, names }: Asked<ExplainOptions>, call: Call) {
    const model = this.#checked(options, names);
    const prepared = withWarnings(await queriesFromRecords(model, queries, { signal: call.signal }), warnings);
    await keepingBest(call, async (hooks) =>
      described(model, prepared, await explainPrepared(model, prepared, { ...options, ...hooks }), names),
    );
  }

  async repair({ queries, warnings, test, options, names }: Asked<RepairOptions>, call: Call) {
    const model = judged(this.#model, options);
    factsOf(model, names);
    const cases = withWarnings(await this.#unseen(queries), warnings);
    const testQueries = test?.length ? await this.#unseen(test) : undefined;
    await keepingBest(call, async (hooks) =>
      describedRepair(model, await repairQueries(model, cases, { ...options, ...hooks, testQueries }), names),
    );
  }

  async shift({ options, names, ...rows }: Pick<Asked<ShiftQuestion>, "options" | "names"> & Samples, call: Call) {
    const model = judged(this.#model, options);
    checkValues({ ...options, gap: undefined }, SHIFT_RULES);
    factsOf(model, names);
    const { on, test } = await this.#samples(rows);
    const samples = samplesOf(options, on, test);
    await keepingBest(call, async (hooks) =>
      describedShift(model, await shiftSamples(model, { ...options, ...samples, ...hooks }), names),
    );
  }

  async whatif({ queries, warnings, test, options, names }: Asked<WhatIfOptions>, { signal, tell }: Call) {
    const model = this.#checked(options, names);
    changesOf(model, options);
    const prepared = withWarnings(await queriesFromRecords(model, queries, { signal }), warnings);
    const testQueries = test?.length ? await queriesFromRecords(model, test, { signal }) : undefined;
    const record = await whatIfPrepared(model, prepared, { ...options, testQueries, signal });
    tell({ found: await described(model, prepared, record, names) });
  }

  async audit({ queries, warnings, options, ...file }: Asked<ExplainOptions> & ResultsFile, { signal, tell }: Call) {
    const model = this.#checked(options);
    const prepared = withWarnings(await queriesFromRecords(model, queries, { signal }), warnings);
    const onResample = (progress: object) => tell({ ...progress, stage: "resamples" });
    const { audit } = await import("./audit.js");
    return audit(model, prepared, { ...options, signal, onRetraining: tell, onResample }, file, tell);
  }

  /** The points between a record's two predictions. */
  async curve({ record, points, jobs }: { record: FlipRecord; points: number; jobs: number }, { signal }: Call) {
    const model = judged(this.#model, { repeats: record.settings.repeats, jobs });
    const query = await queriesFromRecords(model, [record.query], { signal });
    const curve = await probabilityCurve(model, query, record, { points, signal });
    return curve.filter(({ k }) => k > 0 && k < record.rows.length);
  }

  async verify(
    { records, options, ...rows }: { records: unknown[]; options: VerifyOptions } & Samples,
    { signal, tell }: Call,
  ) {
    checkValues(options, VERIFY_RULES);
    const samples = await this.#samples(rows);
    const found = await verifyPrepared(this.#model, records, { ...options, samples, signal, onProgress: tell });
    return { ...found, records: found.records.map((each) => ({ ...each, notChecked: each.notChecked.map(inPython) })) };
  }

  async auditReport(given: { records: unknown[]; path: string; redact: boolean; names: Names }, { signal }: Call) {
    const { records, path, ...options } = given;
    const { auditReport } = await import("../report/audit-report.js");
    const settings = { ...options, signal, reportPath: path, fromPython: true };
    await writeFileAtomically(path, await auditReport(this.#model, auditRecords(records), settings));
  }

  async serve(given: Asked<ExplainOptions> & { port: number | null; token: string }, { signal }: Call) {
    const { queries, options, names } = given;
    const model = this.#checked(options, names);
    const { startServer } = await import("../server/server.js");
    const tests = queries.length > 0 ? await queriesFromRecords(model, queries, { signal }) : undefined;
    const place = { ports: given.port === null ? undefined : [given.port], token: given.token };
    const shown = { names, corrected: this.corrected, fromPython: true };
    const server = await startServer(model, tests, { ...options, ...place, ...shown });
    const { url, port, token, warnings } = server;
    this.#servers.set(port, server);
    return { url, port, token, warnings };
  }

  async stopServing({ port }: { port: number }) {
    await this.#servers.get(port)?.close();
    this.#servers.delete(port);
  }

  async readRecords({ path }: { path: string }) {
    const { readRecords } = await import("../io/read-records.js");
    return (await readRecords(path)).records;
  }

  write({ path, text }: { path: string; text: string }) {
    return writeFileAtomically(path, text);
  }

  writeReport({ path, page }: { path: string; page: string }) {
    return writeFileAtomically(path, namedReport(page, path));
  }

  async resultChart({ record, between, facts }: { record: FlipRecord; between: CurvePoint[]; facts: Facts }) {
    return (await import("./charts.js")).resultChart(record, between, facts);
  }

  async auditChart({ records }: { records: unknown[] }) {
    return (await import("./charts.js")).auditChart(auditRecords(records));
  }

  /** Queries that no judge has seen yet. */
  async #unseen(records: RecordQuery[]): Promise<Queries> {
    return { ...(await featuresOfRecords(this.#model, records)), records };
  }

  async #samples({ on, test }: Samples): Promise<GivenSamples> {
    const read = async (rows: Samples["on"]) =>
      rows ? { ...rows, queries: await this.#unseen(rows.cases) } : undefined;
    return { on: await read(on), test: await read(test) };
  }

  /** A bad option must show before anything is trained. */
  #checked(options: ExplainOptions, names?: Names): Model {
    const model = withThreshold(judged(this.#model, options), options);
    planSearch(model, options);
    factsOf(model, names);
    return model;
  }
}
