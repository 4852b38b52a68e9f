import { unlessAborted, Workers } from "../base/concurrent.js";
import { InputError, TrainerError } from "../base/errors.js";
import { seedFor } from "../base/random.js";
import { isRow, shown } from "../base/wording.js";
import { plainCell } from "../features/column-kinds.js";
import { type TableRecipe, textsOf } from "../features/columns.js";
import { recordedFeatures } from "../features/ready-made.js";
import { labelOfRow } from "../model/labels.js";
import type { Model } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";
import { type Edit, isEmpty, keyOfSet, newLabel, rowsAfter } from "../solver/problem.js";
import { bestClass, figureOf, labelOf, type Outcome } from "../task/outcome.js";
import { outcomeOfValue } from "../task/regression.js";
import {
  type Case,
  type CheckedFeatures,
  outcomeFrom,
  readFeatures,
  readPredictions,
  type TrainedModel,
  type Trainer,
} from "./trainer.js";

/** The training rows in the form of queries, so that a trainer reads both alike. */
function casesOf(model: Model): Case[] {
  const { recipe, roles, columns, problem } = model;
  const cellsOf = (name: string) => columns.get(name) ?? [];
  const texts = roles.text === undefined ? undefined : textsOf(cellsOf(roles.text));
  const valuesOf = ({ columns: kinds }: TableRecipe, row: number) =>
    Object.fromEntries(kinds.map((kind) => [kind.name, plainCell(kind, cellsOf(kind.name)[row])]));
  return model.ids.map((id, row) => ({
    row,
    id,
    ...(texts && { text: texts[row] }),
    ...(recipe.kind === "table" && { values: valuesOf(recipe, row) }),
    ...(recipe.kind === "matrix" && {
      // Made on demand, since as plain numbers they take many times the room.
      get features() {
        return recordedFeatures(problem.features, row);
      },
    }),
  }));
}

/** A query's true label is not for the trainer to see. */
export const caseOf = ({ label, ...query }: RecordQuery): Case => query;

/** The same for the same changes, in whatever order they are listed. */
export function keyOf({ remove = [], relabel = [], to, times }: Edit): string {
  if (times) return times.join("");
  return `${keyOfSet(remove)}/${keyOfSet(relabel)}/${to ? relabel.toSorted((a, b) => a - b).map((row) => to[row]) : ""}`;
}

/** One training, and all that is asked of its model. It depends on no other, so any worker can do it. */
export interface Job {
  readonly edit: Edit;
  /** 0, the default, is the user's own training. */
  readonly seed?: number;
  readonly cases: readonly Case[];
  readonly featuresOf?: readonly Case[];
}

export interface Trained {
  readonly outcomes: Outcome[];
  readonly features?: CheckedFeatures;
}

/** The trainer's reason for having no answer after a change. */
export interface Unfit {
  readonly unfit: string;
}

function meanOf(outcomes: readonly Outcome[], { threshold, problem: { units } }: Model): Outcome {
  const [first] = outcomes;
  if (outcomes.length === 1) return first;
  if (units) {
    const total = outcomes.reduce((sum, each) => sum + figureOf(each, 1), 0);
    return outcomeOfValue(total / outcomes.length, threshold, units);
  }
  const field = first.probabilities ? "probabilities" : "scores";
  const numbers = first.scores.map(
    (_, at) => outcomes.reduce((sum, each) => sum + figureOf(each, at), 0) / outcomes.length,
  );
  const own = outcomes.reduce((sum, each) => sum + (each.threshold ?? Number.NaN), 0) / outcomes.length;
  const mean = { ...outcomeFrom(field, numbers, threshold), ...(!Number.isNaN(own) && { threshold: own }) };
  if (mean.threshold === undefined && outcomes.every((each) => each.label === labelOf(each, threshold))) return mean;
  // The model decides by a rule of its own, which a mean would lose.
  const votes = numbers.map((_, at) => outcomes.filter(({ label }) => label === at).length);
  return { ...mean, label: bestClass(votes), declared: true };
}

/** Seeds from here up to twice this are drawn by hashing. They fit in any library's signed 32 bits. */
const HASHED_SEEDS = 2 ** 30;

/** A seed of its own for each name, which no count from 0 reaches. */
export const hashedSeed = (seed: number, name: string): number => HASHED_SEEDS + (seedFor(seed, name) % HASHED_SEEDS);

/** Does one model's jobs with one trainer. Only the original model is kept, since every new query is put to it. */
export class Trainings {
  readonly cases: readonly Case[];
  readonly workers: Workers;
  readonly #kept: { original?: Promise<TrainedModel[]> };

  constructor(
    readonly model: Model,
    private readonly trainer: Trainer,
    readonly repeats: number,
    sharedWith?: Trainings,
  ) {
    this.cases = sharedWith?.cases ?? casesOf(model);
    this.workers = sharedWith?.workers ?? new Workers();
    this.#kept = sharedWith ? sharedWith.#kept : {};
  }

  /** The same workers and original model, for a regression with another threshold. */
  under(model: Model): Trainings {
    return new Trainings(model, this.trainer, this.repeats, this);
  }

  /** Trains for the job, unless it is about the original model. */
  run(job: Job, signal: AbortSignal | undefined): Promise<Trained | Unfit> {
    return isEmpty(job.edit) && !job.seed ? this.original(job, signal) : this.afresh(job, signal);
  }

  original(asked: Omit<Job, "edit">, signal: AbortSignal | undefined): Promise<Trained> {
    const work = async (): Promise<Trained> => {
      this.#kept.original ??= this.#train({ edit: {}, cases: [] }, undefined, signal);
      const models = await this.#kept.original.catch((error: unknown) => {
        this.#kept.original = undefined;
        throw error;
      });
      const trained = await this.#ask(models, asked);
      if ("unfit" in trained) throw new TrainerError(`The trainer failed with no row changed: ${trained.unfit}`);
      return trained;
    };
    // The original model is in one worker's care, so taking another would only leave that one idle.
    return this.workers.size > 1 ? unlessAborted(work(), signal) : this.#inTurn(signal, work);
  }

  afresh(job: Job, signal: AbortSignal | undefined): Promise<Trained | Unfit> {
    return this.#inTurn(signal, async (worker) => this.#ask(await this.#train(job, worker, signal), job));
  }

  #inTurn<Value>(signal: AbortSignal | undefined, work: (worker: number) => Promise<Value>): Promise<Value> {
    const done = this.workers.with((worker) => {
      signal?.throwIfAborted();
      return work(worker);
    });
    return unlessAborted(done, signal);
  }

  /** A model for each of the repeats. The original ones belong to no worker. */
  async #train(job: Job, worker: number | undefined, signal: AbortSignal | undefined): Promise<TrainedModel[]> {
    const { problem, classes, roles } = this.model;
    const { edit, seed = 0, cases, featuresOf } = job;
    const [kept, relabelled] = [rowsAfter(problem, edit), new Set(edit.relabel)];
    const models: TrainedModel[] = [];
    for (let repeat = 0; repeat < this.repeats; repeat++) {
      signal?.throwIfAborted();
      const training = {
        rows: kept.map((row) => this.cases[row]),
        labels: kept.map((row) =>
          relabelled.has(row) ? classes[newLabel(problem, edit, row)] : labelOfRow(this.model, row),
        ),
        ...(problem.units && { values: kept.map((row) => problem.labels[row]) }),
        ...(roles.weight !== undefined && { weights: kept.map((row) => problem.weights[row]) }),
        seed: seed === 0 ? repeat : repeat === 0 ? seed : hashedSeed(seed, `repeat ${repeat}`),
        name: worker === undefined ? `original-${repeat}` : `changed-${worker * this.repeats + repeat}`,
        ...(worker !== undefined && { asked: { cases, featuresOf: repeat === 0 ? featuresOf : undefined } }),
        ...{ classes, signal, worker: worker ?? 0, allRows: this.cases },
      };
      const trained = await blaming("training", () => this.trainer(training));
      if (typeof trained?.predict !== "function") {
        throw new TrainerError(
          `The trainer returned ${shown(trained)}. It must return an object with a predict function.`,
        );
      }
      models.push(trained);
    }
    return models;
  }

  async #ask(models: readonly TrainedModel[], { cases, featuresOf }: Omit<Job, "edit">): Promise<Trained | Unfit> {
    const bySeed: Outcome[][] = [];
    for (const trained of cases.length > 0 ? models : []) {
      const predictions = await blaming("predicting", () => trained.predict(cases));
      if (isRow(predictions) && typeof predictions.unfit === "string") return { unfit: predictions.unfit };
      bySeed.push(readPredictions(predictions, cases, this.model));
    }
    const outcomes = cases.map((_, at) =>
      meanOf(
        bySeed.map((each) => each[at]),
        this.model,
      ),
    );
    const given = featuresOf && (await blaming("making features", () => models[0].features?.(featuresOf)));
    return { outcomes, features: given && featuresOf ? readFeatures(given, featuresOf, this.model) : undefined };
  }
}

async function blaming<Value>(stage: string, call: () => Value | Promise<Value>): Promise<Value> {
  try {
    return await call();
  } catch (cause) {
    if (cause instanceof TrainerError || cause instanceof InputError) throw cause;
    throw new TrainerError(
      `The trainer failed while ${stage}: ${cause instanceof Error ? cause.message : String(cause)}`,
      { cause },
    );
  }
}
