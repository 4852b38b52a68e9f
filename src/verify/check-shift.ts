// Checks a record of `shift`: every figure before and after its set, and that the statistic passes the line.

import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { judged, judgeOf } from "../judge/choose.js";
import { outcomeOf } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import { coefficientOf } from "../query/coefficient.js";
import { checkSample, type GivenRows, hashOfSample, type Sample, sampleOf } from "../query/statistic.js";
import { TIE } from "../record/flip.js";
import type { Figures, ShiftRecord, Statistic } from "../record/shift.js";
import type { Edit } from "../solver/problem.js";
import { columnsOf, findColumn } from "../table/table.js";
import type { Outcome } from "../task/outcome.js";
import { hasReruns, repeatReruns } from "./check-reruns.js";
import { MOST_REPEATS } from "./check-trainer.js";
import { Findings, quote } from "./findings.js";
import { CheckedModel, type Range, type Ranges, rangesOf, type Said } from "./statistic.js";

type Place = "on" | "test";
export type GivenSamples = Partial<Record<Place, GivenRows>>;
export type Samples = Partial<Record<Place, Sample>>;

/** What retraining from zero gave. `survives` is for `rebuildFeatures`, where the record's features were frozen. */
export interface StatisticVerdict extends Pick<Statistic, "kind" | "to">, Figures {
  survives?: boolean;
}

/** One training's figures: of the statistic, and of each sample. */
type Measurement = { readonly statistic: Range } & Partial<Record<Place, Ranges>>;

/** As a share of a figure, or of its usual size if that is more. */
const TOLERANCE = 1e-5;
const NO_MODEL = "no model that determines the statistic can be trained after these changes";

const middleOf = ([low, high]: Range): number => (low + high) / 2;

/** The question must be one that this model can be asked, and the status must suit the figures. */
export function checkShiftStory({ classes, threshold, problem }: Model, record: ShiftRecord, findings: Findings): void {
  const { status, k, rows, statistic } = record;
  const { kind, label, loss, on, after } = statistic;
  const hasSet = status === "flipped" || status === "unstable";
  findings.equal("k", k, hasSet ? rows.length : null, "its status and rows give");
  const isWhole = hasSet === rows.length > 0 && hasSet === (after !== null);
  findings.require(isWhole, "status", `${quote(status)} does not go with the record's rows and statistic.after`);
  findings.require(!hasSet || record.lowerBound <= rows.length, "lowerBound", "it is more than the rows listed");
  const { maxK = Infinity } = record.settings;
  findings.require(rows.length <= maxK, "settings.maxK", `the set has ${rows.length} rows, which is more`);
  if (status === "not-found") findings.skip('The search was not run again for "not-found".');
  findings.require(!(statistic.threshold && record.settings.trainer), "statistic.threshold", "a trainer tunes none");
  findings.require(!on === (kind === "coefficient"), "statistic.on", "a gap and a loss have it, and nothing else");
  findings.equal(
    "statistic.loss",
    loss,
    kind === "loss" ? (problem.units ? "squared" : "log") : undefined,
    "it must be",
  );
  const needsLabel = kind === "gap" && !Number.isNaN(threshold);
  const suits = label === undefined ? !needsLabel : needsLabel && classes.includes(label);
  findings.require(suits, "statistic.label", `${quote(label)} does not suit this model and statistic`);
}

/** The samples that the record was made on. Undefined if the one that its statistic needs is not at hand. */
export async function samplesFor(
  model: Model,
  { statistic }: ShiftRecord,
  given: GivenSamples,
  findings: Findings,
): Promise<Samples | undefined> {
  const samples: Samples = {};
  for (const place of ["on", "test"] as const) {
    const [stated, rows] = [statistic[place], given[place]];
    if (!stated) continue;
    if (!rows) {
      const wayOut = `The record holds only their hash: give them with ${option(place, "FILE")}.`;
      if (place === "on") findings.doubt(`The ${statistic.kind} was measured on rows that are not here. ${wayOut}`);
      else findings.skip(`The figures for the test rows were not checked. ${wayOut}`);
      continue;
    }
    const { kind, column } = statistic;
    if (kind === "gap" && column !== undefined && rows.table && !findColumn(columnsOf(rows.table), column)) {
      findings.doubt(`The gap's group is in a column ${quote(column)}, which ${rows.name} does not have.`);
      continue;
    }
    const sample = sampleOf(rows, kind === "gap" ? statistic : undefined);
    checkSample(model, statistic, sample);
    if (stated.hash !== (await hashOfSample(sample, place === "test" || kind === "loss"))) {
      findings.doubt(
        `The rows of ${rows.name} are not those of statistic.${place}. Give the same ones, in the same order.`,
      );
      continue;
    }
    findings.equal(`statistic.${place}.rows`, stated.rows, sample.queries.records.length, "there are");
    findings.equal(`statistic.${place}.inGroup`, stated.inGroup, sample.members?.filter(Boolean).length, "there are");
    if (rows.members && statistic.column !== undefined)
      findings.skip("The group was given row by row, so its column and value were not checked.");
    samples[place] = sample;
  }
  return statistic.on && !samples.on ? undefined : samples;
}

export class ShiftChecker {
  constructor(
    private readonly model: Model,
    private readonly record: ShiftRecord,
    private readonly samples: Samples,
    private readonly signal?: AbortSignal,
  ) {}

  async check(edit: Edit, findings: Findings, alsoRebuilt = false): Promise<StatisticVerdict | undefined> {
    if (this.record.settings.trainer) return this.#checkByTrainer(edit, findings);
    const { model, record } = this;
    const { settings, k, status } = record;
    try {
      const first = await this.#bySolver(new CheckedModel(model));
      const edited = k ? new CheckedModel(model, edit, settings.rebuildFeatures) : undefined;
      const last = edited && (await this.#bySolver(edited));
      const { threshold } = record.statistic;
      if (threshold) {
        findings.equal("statistic.threshold.before", threshold.before, model.threshold, "the model's is");
        findings.equal("statistic.threshold.after", threshold.after, edited?.retuned, "tuning it again gives");
      }
      const verdict = this.#compare(first, last, findings);
      if (!verdict || !alsoRebuilt || status !== "flipped") return verdict;
      const rebuilt = await this.#bySolver(new CheckedModel(model, edit, true));
      return { ...verdict, survives: rebuilt !== undefined && this.#past(rebuilt.statistic)[0] > 0 };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      findings.require(false, "statistic", `it cannot be measured: ${error.message}`);
      return undefined;
    }
  }

  async #bySolver(trained: CheckedModel): Promise<Measurement | undefined> {
    const { kind, column = "" } = this.record.statistic;
    if (kind !== "coefficient") return this.#measure(({ queries }) => trained.says(queries));
    const coefficient = coefficientOf(this.model, column);
    const [low, high] =
      (await trained.contrast(coefficient.cases))?.map((logit) =>
        coefficient.valueOf([{ label: 0, scores: [0, logit] }]),
      ) ?? [];
    return low === undefined ? undefined : this.#measure(({ queries }) => trained.says(queries), [low, high]);
  }

  async #measure(
    says: (sample: Sample, place: Place) => Promise<Said[] | undefined> | Said[] | undefined,
    coefficient?: Range,
  ): Promise<Measurement | undefined> {
    const ranges: Partial<Record<Place, Ranges>> = {};
    for (const [place, sample] of Object.entries(this.samples) as [Place, Sample][]) {
      this.signal?.throwIfAborted();
      const said = await says(sample, place);
      if (said) ranges[place] = rangesOf(this.model, this.record.statistic, sample, said);
    }
    const statistic = coefficient ?? ranges.on?.statistic;
    return statistic && { ...ranges, statistic };
  }

  async #checkByTrainer(edit: Edit, findings: Findings): Promise<StatisticVerdict | undefined> {
    const { model, record, samples, signal } = this;
    const { repeats = 1 } = record.settings;
    if (!findings.require(samples.on !== undefined, "statistic.kind", "a trainer's model has no coefficient"))
      return undefined;
    if (repeats > MOST_REPEATS) {
      findings.doubt(`The record asks for ${repeats} trainings of each set, and at most ${MOST_REPEATS} are made.`);
      return undefined;
    }
    const [on, handle] = [samples.on as Sample, judged(model, { repeats }, true)];
    const judge = judgeOf(handle);
    const saidOf = (outcomes: readonly Outcome[]): Said[] =>
      outcomes.map((outcome) => ({ ...outcome, labels: [model.classes[outcome.label]], error: 0 }));
    const first = await this.#measure(async ({ queries }) => {
      const prepared = await judge.prepare(queries, { signal });
      return saidOf(prepared.records.map((_, at) => outcomeOf(handle, prepared, at)));
    });
    const afterEdit = async ({ queries }: Sample): Promise<Said[] | undefined> => {
      const [outcomes] = await judge.retrain([{ edit, queries: [queries] }], { signal });
      return outcomes ? saidOf(outcomes) : undefined;
    };
    const own = new Findings();
    const verdict = this.#compare(first, record.k ? await this.#measure(afterEdit) : undefined, own);
    if (hasReruns(record) && own.differences.length === 0) {
      const holds = (outcomes: readonly Outcome[]): boolean =>
        this.#past(rangesOf(model, record.statistic, on, saidOf(outcomes)).statistic as Range)[0] > TIE * this.#size;
      await repeatReruns(handle, record, { cases: on.queries, edit, holds }, holds, signal, own);
    }
    if (record.status === "flipped" && judge.training?.noisy && !(hasReruns(record) && record.controls?.tried))
      findings.skip("The trainer is noisy, and this set was not held to reruns. It concerns the one seed alone.");
    for (const cause of own.doubts) findings.doubt(cause);
    if (own.differences.length === 0) return verdict;
    // The judge warns of a trainer that does not repeat itself, or no longer answers as it did at `fit`.
    const blank = { ...on.queries, warnings: [[]] };
    const [[warning]] = (await judgeOf(judged(model, {}, true)).prepare(blank, { signal })).warnings;
    if (warning) findings.doubt(`The record's figures can be neither confirmed nor refuted. ${warning}`);
    else for (const { field, message } of own.differences) findings.require(false, field, message);
    return verdict;
  }

  /** The statistic's usual size. A coefficient has none but its own. */
  get #size(): number {
    const { kind, label, before } = this.record.statistic;
    if (kind === "coefficient") return Math.abs(before);
    return label === undefined ? (this.model.problem.units?.scale ?? 1) ** (kind === "loss" ? 2 : 1) : 1;
  }

  /** How far the statistic lies beyond the line, from where it started. */
  #past([low, high]: Range): Range {
    const { to, before } = this.record.statistic;
    return to > before ? [low - to, high - to] : [to - high, to - low];
  }

  #compare(
    first: Measurement | undefined,
    last: Measurement | undefined,
    findings: Findings,
  ): StatisticVerdict | undefined {
    const { statistic, k } = this.record;
    findings.require(first !== undefined, "statistic", "the training rows do not determine it");
    findings.require(!k || last !== undefined, "rows", NO_MODEL);
    if (!first || (k && !last)) return undefined;
    const compare = (
      field: string,
      stated: Partial<Figures> | undefined,
      size: number,
      [before, after]: (Range | undefined)[],
    ) => {
      for (const [when, range] of [["before", before] as const, ["after", after] as const]) {
        const figure = stated?.[when];
        if (typeof figure !== "number") continue;
        const room = TOLERANCE * Math.max(size, Math.abs(figure));
        const isNear = range !== undefined && !(figure < range[0] - room || figure > range[1] + room);
        const message = `the record has ${figure}, but retraining gives ${range ? middleOf(range) : "nothing"}`;
        findings.require(isNear, `${field}.${when}`, message);
      }
    };
    compare("statistic", statistic, this.#size, [first.statistic, last?.statistic]);
    for (const place of Object.keys(this.samples) as Place[]) {
      const rangesFor = (name: keyof Ranges) => [first[place]?.[name], last?.[place]?.[name]];
      if (!first[place] || (last && !last[place])) {
        findings.skip("The model leaves some test rows undecided, so their figures were not checked.");
        continue;
      }
      if (place === "test") compare("statistic.test", statistic.test, this.#size, rangesFor("statistic"));
      for (const name of ["group", "others", "accuracy", "rmse"] as const)
        compare(
          `statistic.${place}.${name}`,
          statistic[place]?.[name],
          name === "rmse" ? 0 : this.#size,
          rangesFor(name),
        );
    }
    if (last) {
      const [least, most] = this.#past(last.statistic);
      const message = `retraining gives ${middleOf(last.statistic)}, which is not past ${statistic.to}`;
      if (findings.require(!(most <= 0), "status", message) && !(least > 0))
        findings.doubt("The statistic is too near the line for float64 to tell on which side it lies.");
    }
    const { kind, to } = statistic;
    return { kind, to, before: middleOf(first.statistic), after: last ? middleOf(last.statistic) : null };
  }
}
