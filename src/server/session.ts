import { explainPrepared } from "../api/explain.js";
import { whatIfPrepared } from "../api/whatif.js";
import { InputError } from "../base/errors.js";
import { Recent } from "../base/memo.js";
import { badOption } from "../base/options.js";
import { type Doubts, doubtsOf } from "../cause/doubt.js";
import { withResamples } from "../cause/resamples.js";
import { frozenAsAsked, judgeOf } from "../judge/choose.js";
import type { FindOptions } from "../judge/judge.js";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import type { ChangeOptions } from "../query/changes.js";
import { planSearch } from "../query/plan.js";
import { prepareQuery, queriesFromRecords } from "../query/queries.js";
import { withThreshold } from "../query/threshold.js";
import type { FlipRecord, RecordQuery, RepairRecord, RowChange, WhatIfRecord } from "../record/record.js";
import { BackgroundAudit, Turns } from "./background-audit.js";
import { contentKeyOf, fingerprintOf, positionOfCase, positionOfFingerprint } from "./cases.js";
import { Predictions } from "./predictions.js";
import type { CorrectedFile, ResampledCase } from "./protocol.js";
import type { CaseQuery, SearchQuestion } from "./requests.js";
import { Searches } from "./searches.js";

export interface SessionOptions {
  /** For the page's title and the commands in a report. */
  modelPath?: string;
  fromPython?: boolean;
  /** What to call each label, where not by its own text. */
  names?: Record<string, string>;
  /** Writes the corrected table, where the caller holds the training rows in a truer form than the model does. */
  corrected?: (changes: RowChange[]) => Promise<CorrectedFile>;
  /** With a trainer or rebuilt features: the most sets that a search tries, and how many times it runs each control. */
  retrainings?: number;
  controls?: number;
}

/** What one server knows. It holds nothing of any client's: their marks come with each request. */
export class Session {
  readonly model: Model;
  readonly options: SessionOptions;
  readonly tests?: Queries;
  readonly predictions: Predictions;
  readonly audit?: BackgroundAudit;
  /** Changes when a page that is already open would be misled: by another judge, or another test file. */
  readonly fingerprint: string;
  readonly turns = new Turns();
  /** A retraining may take minutes, so there is no audit, and `searches` runs the searches. */
  readonly costly: boolean;
  readonly searches = new Searches<FlipRecord>();
  readonly repairs = new Searches<RepairRecord>();
  readonly budget: Pick<SessionOptions, "retrainings" | "controls">;
  readonly #testPositions: Map<string, number>;
  // Every tick of a box sends the case again, and embedding it can take longer than the retraining.
  readonly #typed = new Recent<Queries>(32);
  // A reload or a report asks the same question again.
  readonly #found = new Recent<FlipRecord>(64);
  // Stopped searches too, since a report must be about the set that its reader saw.
  readonly #answered = new Recent<FlipRecord>(64);
  readonly #withOthers = new Recent<WhatIfRecord>(64);
  readonly #resampled = new Recent<Queries["resampled"]>(64);
  #doubting?: Promise<Doubts>;

  constructor(model: Model, tests: Queries | undefined, options: SessionOptions) {
    this.budget = { retrainings: options.retrainings, controls: options.controls };
    planSearch(model, this.budget);
    this.model = model;
    this.costly = judgeOf(model).costly;
    this.options = options;
    this.tests = tests;
    this.#testPositions = new Map(tests?.records.map(({ id }, position) => [id, position]));
    const rows = tests?.records.map(({ features, ...row }) =>
      fingerprintOf([row, features?.data.reduce((a, b) => a + b, 0)]),
    );
    this.fingerprint = fingerprintOf([
      judgeOf(model).settings,
      rows,
      ...(model.summary.settings.regression ? [model.threshold] : []),
    ]);
    this.predictions = new Predictions(model, tests, factsOf(model, options.names));
    if (tests && !this.costly) this.audit = new BackgroundAudit(model, tests, this.predictions, this.turns);
  }

  /** Turns a request's query into features. */
  async prepare(query: CaseQuery): Promise<Queries> {
    const position = this.positionOf(query);
    if (this.tests && position >= 0) return sliceQueries(this.tests, position, position + 1);
    if ("test" in query) {
      const wayOut = this.tests ? "Pick one from the list of decisions." : "Start flipset serve with a test file.";
      throw new InputError("bad-id", `There is no test row ${JSON.stringify(query.test)}. ${wayOut}`);
    }
    if ("case" in query) {
      const { label, ...unlabelled } = query.case;
      const { classes, summary } = this.model;
      const isLabel = (text: string) =>
        summary.settings.regression ? Number.isFinite(Number(text)) : classes.includes(text);
      const record = label !== undefined && isLabel(label) ? query.case : unlabelled;
      return this.#typed.get(fingerprintOf(query), () => queriesFromRecords(this.model, [record]));
    }
    const given = "text" in query ? query.text : "values" in query ? query.values : query.features;
    return this.#typed.get(fingerprintOf(query), () => prepareQuery(this.model, given));
  }

  async search(query: CaseQuery, question: SearchQuestion, signal: AbortSignal): Promise<FlipRecord> {
    const record = await this.#search(query, question, signal);
    this.#answered.set(answerKey(record.query, question, record.ids), record);
    return record;
  }

  /** The record in which a search gave these ids, for this case or for one of equal values. */
  async answered(query: CaseQuery, question: SearchQuestion, ids: readonly string[]): Promise<FlipRecord | undefined> {
    const [own] = (await this.prepare(query)).records;
    const record = this.#answered.peek(answerKey(own, question, ids));
    return record && { ...record, query: own };
  }

  #search(query: CaseQuery, question: SearchQuestion, signal: AbortSignal): Promise<FlipRecord> {
    const key = searchKey(query, question);
    const explain = async (options: FindOptions) =>
      explainPrepared(frozenAsAsked(withThreshold(this.model, question), question), await this.prepare(query), {
        ...question,
        ...this.budget,
        ...options,
      });
    if (!this.costly) return this.#found.get(key, () => explain({ signal, background: true }));
    const search = async (options: FindOptions) => {
      const record = await explain(options);
      // With no audit, the list learns a case's k from the search that the audit would have made.
      const position = key === searchKey(query, {}) ? this.positionOf(query) : -1;
      if (position >= 0 && !options.stop?.aborted) this.predictions.add(position, record);
      return record;
    };
    return this.searches.answer(key, search, signal);
  }

  /** For a report, `others` is "if cheap": the test file's other decisions must not cost it a dear retraining. */
  async whatIf(
    query: CaseQuery,
    changes: ChangeOptions & Pick<SearchQuestion, "target" | "to" | "margin">,
    others: boolean | "if cheap",
    signal: AbortSignal,
  ): Promise<WhatIfRecord> {
    const queries = await this.prepare(query);
    // A noisy trainer's reruns are about the case alone, so the test file needs none.
    const retrain = (testQueries?: Queries) => {
      const controls = testQueries && this.costly ? 0 : this.budget.controls;
      return whatIfPrepared(withThreshold(this.model, changes), queries, {
        ...changes,
        controls,
        testQueries,
        signal,
        background: true,
      });
    };
    if (!this.costly) return retrain(others ? this.tests : undefined);
    // The judge remembers what each set did to one case, but not to many. So the many are asked about first.
    const key = fingerprintOf([query, changes.remove?.toSorted() ?? [], changes.relabel?.toSorted() ?? [], changes.to]);
    if (others === true && this.tests) await this.#withOthers.get(key, () => retrain(this.tests));
    const [record, wider] = [await retrain(), others && this.#withOthers.peek(key)];
    return wider ? { ...record, others: wider.others } : record;
  }

  /** Requests wait for each other, so the folds are trained once, and one that is cancelled fails no other. */
  doubts(signal: AbortSignal): Promise<Doubts> {
    if (this.model.summary.settings.regression)
      throw badOption("Doubt is the chance that a label is another class, and this model predicts a number.");
    const measure = () => doubtsOf(this.model, { signal, background: true });
    this.#doubting = this.#doubting?.catch(measure) ?? measure();
    return this.#doubting;
  }

  /** One lot of models serves the whole test file. */
  async resample(
    query: CaseQuery,
    { resamples, to }: { resamples: number; to?: number },
    signal: AbortSignal,
  ): Promise<ResampledCase> {
    const model = withThreshold(this.model, { to });
    const position = this.positionOf(query);
    const cases = this.tests && position >= 0 ? this.tests : await this.prepare(query);
    const counts = await this.#resampled.get(
      fingerprintOf([resamples, to, position >= 0 || query]),
      async () => (await withResamples(model, cases, { resamples, signal, background: true })).resampled,
    );
    return { resampled: counts?.[Math.max(0, position)] };
  }

  /** The query's place in the test file, or -1. */
  positionOf(query: CaseQuery): number {
    const records = this.tests?.records ?? [];
    if ("case" in query) return positionOfCase(records, query.case);
    if (!("test" in query)) return -1;
    const { test: id, fingerprint } = query;
    if (fingerprint === undefined) return this.#testPositions.get(id) ?? -1;
    return positionOfFingerprint(records, this.model.classes, { id, fingerprint });
  }
}

/** The same whether or not the defaults are spelt out. */
export function searchKey(
  query: CaseQuery | string,
  { action = "remove", prefer = "fewest", ...limits }: SearchQuestion,
): string {
  return fingerprintOf([query, action, prefer, limits]);
}

const answerKey = (query: RecordQuery, question: SearchQuestion, ids: readonly string[]): string =>
  fingerprintOf([searchKey(contentKeyOf(query), question), ids]);
