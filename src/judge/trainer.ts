// The user's own training, as the library takes it. docs/guide/own-training.md has examples.

import { InputError, TrainerError } from "../base/errors.js";
import { badOption, option } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import { checkRowForRow, isArrayLike, type MatrixInput, toMatrix } from "../features/ready-made.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";
import { cellText, quotedList } from "../table/cells.js";
import { findName } from "../table/labels.js";
import { labelOf, type Outcome } from "../task/outcome.js";
import { outcomeOfValue } from "../task/regression.js";

/** A training row or a query, in the form that a record gives a query. */
export interface Case extends Omit<RecordQuery, "label"> {
  /** A training row's position, from 0. A query has none. */
  row?: number;
}

export interface Training {
  /** The rows to train on, with a label and, if the model has them, a weight for each. */
  rows: readonly Case[];
  labels: readonly string[];
  /** Only for a regression: the labels as numbers. */
  values?: readonly number[];
  weights?: readonly number[];
  /** All the labels, in the order that predictions take unless they name their own. */
  classes: readonly string[];
  /** For whatever is random. 0 is the deployed training, and any other must give another random stream. */
  seed: number;
  /** Such as "original-0". A trainer that stores its models elsewhere need keep only the latest of each name. */
  name: string;
  signal?: AbortSignal;
  /** @internal Which of the `jobs` trainings at a time this is, from 0. */
  worker: number;
  /** @internal Every training row, changed or not. */
  allRows: readonly Case[];
  /** @internal All that a changed model will be asked, for a trainer that keeps none. The original may be asked more. */
  asked?: { cases: readonly Case[]; featuresOf?: readonly Case[] };
}

/** An entry for each case. Give `probabilities`, or else `scores`, or for a regression `values`. */
export interface Predictions {
  values?: readonly number[];
  /** The order of the numbers in an entry. */
  classes?: readonly (string | number | boolean)[];
  /** An entry has a number for each class. Of two classes, it may be the second one's alone. */
  probabilities?: readonly (number | readonly number[])[];
  scores?: readonly (number | readonly number[])[];
  /** The model's own decisions, if they are not simply by the threshold or the highest number. */
  labels?: readonly (string | number | boolean)[];
  /** With `labels`, of two classes: the second's figure at which they change. A `margin` is measured from it. */
  threshold?: number;
  /** In place of the rest: why no model could be fitted to these rows, or predict these cases. Such a set is no flip. */
  unfit?: string;
}

/** How the trained model sees each case. flipset fits a logistic or ridge regression to it, to choose the rows to try. */
export interface GuideFeatures extends MatrixInput {
  /** That regression's penalty. Default 1. */
  l2?: number;
  /** Whether the training weighs the classes equally. */
  balanced?: boolean;
}

export interface TrainedModel {
  predict(cases: readonly Case[]): Predictions | Promise<Predictions>;
  /** Without these, the original model's guide the search, and without those, flipset's own features of the rows. */
  features?(cases: readonly Case[]): GuideFeatures | undefined | Promise<GuideFeatures | undefined>;
}

export type Trainer = (training: Training) => TrainedModel | Promise<TrainedModel>;

/** A probability of exactly 0, as trees give, is taken to score as this one. */
const LEAST_PROBABILITY = 1e-3;

const refuse = (fault: string): TrainerError => new TrainerError(`The trainer's predictions ${fault}.`);
const isList = (value: unknown): value is ArrayLike<unknown> => isArrayLike(value);

function classOf(label: unknown, classes: readonly string[]): number {
  const at = classes.indexOf(findName(cellText(label), classes) ?? "");
  if (at >= 0) return at;
  throw refuse(`name the label ${shown(label)}, but the model's are ${quotedList(classes)}`);
}

function numbersOf(entry: unknown, field: "probabilities" | "scores", width: number, place: string): number[] {
  const alone = width === 2 && !isList(entry);
  if (!alone && !(isList(entry) && entry.length === width)) {
    throw refuse(`give ${shown(entry)} as the ${field} of ${place}. Give ${width} numbers, one for each class`);
  }
  const given = (alone ? [entry] : Array.from(entry as ArrayLike<unknown>)) as number[];
  const odd = given.findIndex((value) => !Number.isFinite(value));
  if (odd >= 0) throw refuse(`have ${shown(given[odd])} among the ${field} of ${place}. Give finite numbers`);
  if (field === "scores") return alone ? [0, given[0]] : given;
  const numbers = alone ? [1 - given[0], given[0]] : given;
  const total = numbers.reduce((sum, value) => sum + value, 0);
  if (numbers.some((value) => value < 0 || value > 1) || Math.abs(total - 1) > 1e-3) {
    throw refuse(
      `give ${shown(entry)} as the probabilities of ${place}. They must lie from 0 to 1 and add up to 1, or be given as scores`,
    );
  }
  return numbers;
}

/** Two scores say no more than their difference, which is then the second class's. */
export function outcomeFrom(field: "probabilities" | "scores", numbers: number[], threshold: number): Outcome {
  const figures =
    field === "probabilities"
      ? {
          probabilities: numbers,
          scores: numbers.map((probability) =>
            Math.log(probability || Math.min(LEAST_PROBABILITY, ...numbers.filter(Boolean))),
          ),
        }
      : { scores: numbers.length === 2 ? [0, numbers[1] - numbers[0]] : numbers };
  return { ...figures, label: labelOf(figures, threshold) };
}

/** Checks what a trainer has predicted, and puts it in the model's order of classes. */
export function readPredictions(given: unknown, cases: readonly Case[], model: Model): Outcome[] {
  const {
    classes,
    threshold,
    problem: { units },
  } = model;
  const wanted = units ? '"values"' : '"probabilities" or "scores"';
  if (!isRow(given)) throw refuse(`are ${shown(given)}. Give an object with ${wanted}`);
  const listOf = (field: string, length: number, each: string): ArrayLike<unknown> | undefined => {
    const list = given[field] ?? undefined;
    if (list === undefined || (isList(list) && list.length === length)) return list;
    const found = isList(list) ? `a list of ${list.length}` : shown(list);
    throw refuse(`have ${found} as "${field}". Give a list of ${length}, one for each ${each}`);
  };
  if (units) {
    const values = listOf("values", cases.length, "case");
    if (!values) throw refuse('have no "values", which a regression needs');
    return Array.from(values, (value, at) => {
      if (typeof value === "number" && Number.isFinite(value)) return outcomeOfValue(value, threshold, units);
      throw refuse(`have ${shown(value)} as the value of case ${shown(cases[at].id)}. Give one finite number`);
    });
  }
  const field = given.probabilities ? "probabilities" : "scores";
  const entries = listOf(field, cases.length, "case");
  if (!entries && given.values)
    throw refuse(`are "values", but this model has classes. Fit it with ${option("regression")}`);
  if (!entries) throw refuse('have neither "probabilities" nor "scores"');
  const named = Array.from(listOf("classes", classes.length, "class") ?? classes, (label) => classOf(label, classes));
  if (new Set(named).size < classes.length) throw refuse('name a label twice in "classes"');
  const labels = listOf("labels", cases.length, "case");
  const own = given.threshold ?? undefined;
  if (own !== undefined && !(typeof own === "number" && Number.isFinite(own) && labels && classes.length === 2))
    throw refuse(`have ${shown(own)} as "threshold". Give a number, and only with "labels" and two classes`);
  const declared = { declared: true, ...(own !== undefined && { threshold: own }) };
  return cases.map(({ id }, at) => {
    const numbers = classes.map(() => 0);
    for (const [place, value] of numbersOf(entries[at], field, classes.length, `case ${shown(id)}`).entries())
      numbers[named[place]] = value;
    const outcome = outcomeFrom(field, numbers, threshold);
    return labels ? { ...outcome, label: classOf(labels[at], classes), ...declared } : outcome;
  });
}

export interface CheckedFeatures {
  readonly matrix: Matrix;
  readonly l2: number;
  readonly balanced: boolean;
}

export function readFeatures(given: GuideFeatures, cases: readonly Case[], { problem }: Model): CheckedFeatures {
  try {
    const matrix = toMatrix(given);
    checkRowForRow(matrix, cases.length, "the list of cases");
    const { l2 = 1, balanced = false } = given;
    if (!(l2 > 0 && Number.isFinite(l2))) throw badOption(`"l2" is ${shown(l2)}. It must be a positive number.`);
    return { matrix, l2, balanced: balanced === true && !problem.units };
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new TrainerError(`The trainer's features cannot be used. ${cause.message}`, { cause });
  }
}
