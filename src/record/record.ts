// A record's one schema. Its types say what this version writes, and its checks what a reader must accept.
import * as z from "../base/zod.js";

export type Method = "search" | "greedy" | "iterative";
export type Preference = "fewest" | "doubtful";
export type Action = z.output<typeof action>;

/**
 * `unstable` flips a noisy trainer's own training, but failed the reruns or was stopped before them. `unchanged` comes
 * only from a what-if that leaves the decision as it was. Later releases may add statuses.
 */
export type Status = "flipped" | "unstable" | "unconfirmed" | "not-found" | "impossible" | "unchanged";

/** Types are taken from plain objects of fields, since declaration files drop the comments inside `z.object`. */
export type Fields<Shape extends Record<string, z.ZodType>> = z.output<ReturnType<typeof z.object<Shape>>>;

/** A field that is read more loosely than it is written, since another release or tool may have made the record. */
export const written = <Value>(read: z.ZodType) => read as z.ZodType<Value>;

/** Written as a value or not at all, but also read as `undefined`. */
export const optional = <Value>(read: z.ZodType<Value>) =>
  read.optional() as unknown as ReturnType<z.ZodType<Value>["exactOptional"]>;

const unchecked = z.unknown().optional();
const count = z.int().min(0);
const action = z.enum(["remove", "relabel"]);
const cells = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]));

const probability = z.number().min(0).max(1);

const prediction = {
  label: z.string(),
  /** Of the positive class. A trainer that has no probabilities gives `score` instead. */
  probability: optional(probability),
  /** Of the positive class, on the trainer's own scale. */
  score: optional(z.number()),
  /** A regression's prediction, which it has in place of a probability. Its label is "above" or "below" the threshold. */
  value: optional(z.number()),
  /** By label, where there are more than two. */
  probabilities: optional(z.record(z.string(), probability)),
  scores: optional(z.record(z.string(), z.number())),
  /** Where a trainer's model has a threshold of its own, which then stands for `settings.threshold`. */
  threshold: optional(z.number()),
};
export interface Prediction extends Fields<typeof prediction> {}

const features = {
  data: z.array(z.number()),
  indices: optional(z.array(count)),
  /** From Python: the columns that hold NaN. */
  missing: optional(z.array(count)),
};
interface Features extends Fields<typeof features> {}

const query = {
  id: z.string(),
  text: optional(z.string()),
  /** The cells that the features are made from, by column. */
  values: optional(cells),
  /** Every column's value, or with `indices` only the non-zero ones. */
  features: optional<Features>(z.object(features)),
  /** The true label, where the test file has one. A regression's is a number, as text. */
  label: optional(z.string()),
};
/** Everything needed to rebuild the query: its `text` or `values`, or its ready-made `features`. */
export interface RecordQuery extends Fields<typeof query> {}

const idList = z.union([z.array(z.string()), z.object({ count, hash: z.string() })]);
/** Row ids in training order. A long list is given as the SHA-256 of its JSON. */
export type IdList = z.output<typeof idList>;

const settings = {
  positive: z.string(),
  /** For a regression, the value to pass: `to`, or else the model's pass mark. */
  threshold: z.number(),
  margin: z.number().min(0),
  /** The label that must win. Without it, any other will do. */
  target: optional(z.string()),
  prefer: optional(written<"doubtful">(z.string())),
  resamples: optional(count),
  maxK: optional(count),
  timeLimit: optional(z.number().min(0)),
  moveParameters: optional(written<true>(z.boolean())),
  prove: optional(written<true>(z.boolean())),
  protect: optional(idList),
  only: optional(idList),
  groupBy: optional(z.string()),
  /** Rows with no value in that column are each a group. In a record without this, they are grouped as any others. */
  ungrouped: optional(z.literal("alone")),
  /** The judge, if it was not flipset's solver on frozen features: the user's trainer, or the rebuilt pipeline. */
  trainer: optional(z.literal(true)),
  rebuildFeatures: optional(z.literal(true)),
  /** With either: the most sets to try, and the seeds that each was judged by. */
  retrainings: optional(count),
  repeats: optional(z.int().min(1)),
  controls: optional(count),
  /** On an alternative: the rows of the sets before it, which it may not use. */
  exclude: optional(idList),
};
/** The whole question. Bounds hold only under it. Options that were not given are left out. */
export interface Settings extends Fields<typeof settings> {}

const change = {
  row: count,
  action,
  /** The new label, or null for a removal. */
  to: z.string().nullable(),
  reason: written<string | null>(z.string().nullish()),
};
export interface RowChange extends Fields<typeof change> {}

const groups = {
  column: z.string(),
  values: z.array(z.string()),
  count,
  /** No fewer groups flip the prediction. */
  lowerBound: count,
};
export interface Groups extends Fields<typeof groups> {}

const evidence = {
  row: count,
  id: z.string(),
  label: z.string(),
  /** How far the query's probability or value moves when this row alone is changed; null if no model can be trained so. */
  effect: written<number | null>(unchecked),
  /** The probability of the row's own label under a model trained without it; null likewise. */
  leaveOneOut: written<number | null>(unchecked),
  /** For a regression, which has null there: what a model trained without the row predicts for it. */
  predicted: optional(written<number>(unchecked)),
  /** The row's content, and the words or columns it shares with the query. All left out when redacted. */
  text: optional(z.string()),
  values: optional(cells),
  shared: optional(written<string[]>(unchecked)),
};
/** What a reviewer wants beside a row. Both probabilities come from retraining. */
export interface RowEvidence extends Fields<typeof evidence> {}
export type TrainingRow = Pick<RowEvidence, "row" | "id" | "label" | "text" | "values">;

const controls = {
  /** Reruns with the set changed. Each leaves out a further random 1% of the rows, and a noisy trainer's has a new seed. */
  tried: count,
  /** Of as many random sets of the same size, those that flipped the prediction too. */
  randomFlips: optional(count),
  /** The reruns in which the flip held. */
  held: count,
  /** Under a noisy trainer only. Of `settings.controls` reruns with no set changed, those that decide otherwise. */
  unchangedFlips: optional(count),
};
/** How much of a flip may be luck. */
export interface Controls extends Fields<typeof controls> {}

const trait = {
  column: z.string(),
  /** A word, a category, or a range such as "18 to 24", with both ends in it. A missing cell is "". */
  value: z.string(),
  kind: written<"word" | "category" | "range">(z.string()),
  inSet: count,
  inTraining: count,
  /** How many of the record's cases have it. Left out if they do not give the column. */
  inCases: optional(count),
  /** If it stands out among the rows of one label: how many of those have it, and how many there are. */
  within: optional(z.object({ label: z.string(), inSet: count, ofSet: count, inTraining: count, ofTraining: count })),
};
/** Something that far more of a set's rows have than comparable training rows do. */
export interface Trait extends Fields<typeof trait> {}

const estimator = {
  /** Of its class, or of the function that trains it. */
  name: z.string(),
  /** As Python, without the defaults. A collection that may come from the rows is given by its size alone. */
  settings: z.string(),
  /** By the name of each setting: a number, the kind of a random stream, or null for the library's own fixed seed. */
  seeds: optional(z.record(z.string(), z.union([z.number(), z.string(), z.null()]))),
  fitParams: optional(z.record(z.string(), z.string())),
  /** The parts that no retraining changes. */
  frozen: optional(z.array(z.string())),
  /** Versions by name. */
  libraries: z.record(z.string(), z.string()),
};
/** The model in Python that made every prediction. It is no part of the model's hash. */
export interface Estimator extends Fields<typeof estimator> {}

const record = {
  /** A regression's records are format 2, so that no reader of format 1 takes them for a classifier's. */
  format: z.literal([1, 2]),
  model: z.string(),
  query: written<RecordQuery>(z.object(query)),
  method: written<Method | "whatif">(z.string()),
  action: z.enum([...action.options, "mixed"]),
  settings: written<Settings>(z.object(settings)),
  status: written<Status>(z.string()),
  before: written<Prediction>(z.object(prediction)),
  /** Always from retraining, never from an estimate. */
  after: written<Prediction>(z.object(prediction)).nullable(),
  k: count.nullable(),
  /** Proved: no smaller set flips the prediction. */
  lowerBound: z.int().min(1),
  /** With `prove`: why the proof of `lowerBound` could not be carried to larger sets. */
  proofLimit: optional(z.string()),
  /** Positions among the training rows, from 0, most effective first. */
  rows: z.array(count),
  ids: z.array(z.string()),
  iterations: written<number>(count.optional()),
  /** With a trainer or rebuilt features: the sets that were tried. */
  retrainings: optional(count),
  controls: optional<Controls>(z.object(controls)),
  /** Why there is no set. */
  reason: optional(written<string>(z.string().nullable())),
  warnings: optional(z.array(z.string())),
  groups: optional(written<Groups>(z.object(groups).nullable())),
  changes: optional<RowChange[]>(z.array(z.object(change))),
  /** When doubtful sets were preferred: for each row, the probability that its label is wrong. */
  doubts: optional(z.array(probability)),
  /** How many of so many models, trained on resampled rows, decide the query otherwise. */
  resampled: optional(z.object({ models: count, differ: count })),
  /** What the rows share, the most telling first. Not in an audit's records, or when redacted. */
  common: optional<Trait[]>(z.array(z.object(trait))),
  /** Beside `common`, if the rows do not all have one label: how many have each. */
  rowsByLabel: optional(z.record(z.string(), count)),
  /** It holds nothing that the training rows say, and whatever shows it must add nothing. */
  redacted: optional(z.literal(true)),
  evidence: optional<RowEvidence[]>(z.array(z.object(evidence))),
  estimator: optional<Estimator>(z.object(estimator)),
  // Each is checked as a record of its own, so that one bad alternative hides nothing else.
  alternatives: optional<object[]>(z.array(z.looseObject({}))),
  /** For a model imported with `deployed`: the production model's answer, and whether it is the same decision. */
  deployed: optional<Prediction & { agrees: boolean }>(z.object({ ...prediction, agrees: z.boolean() })),
};
export interface FlipRecord extends Fields<typeof record> {
  alternatives?: FlipRecord[];
}

export const RECORD: z.ZodType = z.object(record);
/** For the records of other questions, which share most of them. */
export { record as RECORD_FIELDS, settings as SETTINGS_FIELDS };

/** The fields of a record, its query and its settings that the schema does not name, such as "settings.seed". */
export function unknownFields(given: FlipRecord): string[] {
  const strangers = (part: object, known: object, prefix = "") =>
    Object.keys(part).flatMap((key) => (Object.hasOwn(known, key) ? [] : [prefix + key]));
  return [
    ...strangers(given, record),
    ...strangers(given.query, query, "query."),
    ...strangers(given.settings, settings, "settings."),
  ];
}

export interface ChangedDecision {
  /** Empty when redacted. */
  id: string;
  text?: string;
  /** The true label, where the test rows have one. For a regression, the side of the threshold that it is on. */
  label?: string;
  before: Prediction;
  after: Prediction;
}

export interface OtherDecisions {
  tested: number;
  changed: ChangedDecision[];
  /** Over the test rows that have a label. */
  accuracy?: { before: number; after: number };
}

/** Its status is `flipped` or `unchanged`, and its rows are in the order given: removals, then relabels. */
export interface WhatIfRecord extends FlipRecord {
  method: "whatif";
  after: Prediction;
  k: number;
  changes: RowChange[];
  others?: OtherDecisions;
}

const repairCase = {
  query: record.query,
  /** The last two were left out of the goal. */
  status: z.enum(["corrected", "already-right", "wrong", "broken", "contradictory", "unlabelled"]),
  before: record.before,
  after: record.before,
  warnings: record.warnings,
};
/** One of a repair's cases. The label that it must get is its query's. */
export interface RepairCase extends Fields<typeof repairCase> {}

const { format, model, rows, ids, doubts, common, retrainings, reason, warnings } = record;
const repair = {
  ...{ format, model, rows, ids, doubts, common, retrainings, reason, warnings, controls: record.controls },
  ...{ rowsByLabel: record.rowsByLabel, redacted: record.redacted, estimator: record.estimator },
  method: z.literal("repair"),
  action,
  /** Of more than two classes there is no `positive`: each probability is of the label that its case first had. */
  settings: written<Omit<Settings, "positive"> & Partial<Settings>>(z.object(settings).partial({ positive: true })),
  /** `flipped` if every case is right, `unchanged` if all were already, and `partial` if only some are. */
  status: z.enum(["flipped", "unstable", "partial", "not-found", "unchanged"]),
  k: count,
  /** Beside a doubtful set: the size of the smallest that was found. */
  fewest: optional(count),
  groups: record.groups,
  changes: z.array(z.object(change)) as z.ZodType<RowChange[]>,
  cases: z.array(z.object(repairCase)).min(1) as z.ZodType<RepairCase[]>,
};
export interface RepairRecord extends Fields<typeof repair> {
  others?: OtherDecisions;
}

export const REPAIR_RECORD: z.ZodType = z.object(repair);

/** A result in which every prediction has these fields. */
type WithFigure<Result, Figure> = {
  [Field in keyof Result]: Field extends "before" | "after" | "deployed"
    ? Result[Field] & (Figure | null | undefined)
    : Result[Field] extends readonly (infer Item)[] | undefined
      ? Item extends { before?: Prediction }
        ? WithFigure<Item, Figure>[] | Extract<Result[Field], undefined>
        : Result[Field]
      : Field extends "others" | "rebuilt"
        ? WithFigure<Result[Field], Figure>
        : Result[Field];
};

/** A result as the built-in classifier gives it. */
export type WithProbabilities<Result> = WithFigure<Result, { probability: number }>;
/** A result as a regression gives it. */
export type WithValues<Result> = WithFigure<Result, { value: number; probability?: undefined }>;
