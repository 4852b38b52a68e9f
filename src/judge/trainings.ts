import { InputError, TrainerError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import { plainCell } from "../features/column-kinds.js";
import { type TableRecipe, textsOf } from "../features/columns.js";
import { recordedFeatures } from "../features/ready-made.js";
import { bestClass } from "../goal/goal.js";
import { figureOf, labelOf, type Outcome } from "../goal/outcome.js";
import type { Model } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";
import { type Edit, isEmpty, newLabel, rowsAfter } from "../solver/problem.js";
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
  const ascending = (rows: readonly number[]) => rows.toSorted((a, b) => a - b);
  return `${ascending(remove)}/${ascending(relabel).map((row) => `${row}:${to?.[row] ?? ""}`)}`;
}

/** The models that one edit gave, one for each seed. */
export interface Retrained {
  decide(cases: readonly Case[]): Promise<Outcome[]>;
  features(cases: readonly Case[]): Promise<CheckedFeatures | undefined>;
}

function meanOf(outcomes: readonly Outcome[], threshold: number): Outcome {
  const [first] = outcomes;
  if (outcomes.length === 1) return first;
  const field = first.probabilities ? "probabilities" : "scores";
  const numbers = first.scores.map(
    (_, at) => outcomes.reduce((sum, each) => sum + figureOf(each, at), 0) / outcomes.length,
  );
  const mean = outcomeFrom(field, numbers, threshold);
  if (outcomes.every((each) => each.label === labelOf(each, threshold))) return mean;
  // The model decides by a rule of its own, which a mean would lose.
  const votes = numbers.map((_, at) => outcomes.filter(({ label }) => label === at).length);
  return { ...mean, label: bestClass(votes), declared: true };
}

/** A trainer need not heed the signal, and its caller still does not wait. */
function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** One trainer's work for one model, one call at a time. It keeps the original model, and the latest changed one. */
export class Trainings {
  readonly cases: readonly Case[];
  #original: Retrained | undefined;
  #latest: { key: string; retrained: Retrained } | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly model: Model,
    private readonly trainer: Trainer,
    readonly repeats: number,
  ) {
    this.cases = casesOf(model);
  }

  /** Trains with the edit, unless that model is at hand. Nothing else trains until `use` has finished with it. */
  with<Value>(
    edit: Edit,
    signal: AbortSignal | undefined,
    use: (retrained: Retrained) => Promise<Value>,
  ): Promise<Value> {
    const work = this.#turn.then(async () => {
      signal?.throwIfAborted();
      // Always first, so that a trainer has seen every row before any is taken away.
      this.#original ??= await this.#train({}, "original", signal);
      if (isEmpty(edit)) return use(this.#original);
      const key = keyOf(edit);
      if (this.#latest?.key !== key) {
        this.#latest = undefined;
        this.#latest = { key, retrained: await this.#train(edit, "changed", signal) };
      }
      return use(this.#latest.retrained);
    });
    this.#turn = work.catch(() => {});
    return unlessAborted(work, signal);
  }

  /** Trains on all the rows once more, to see whether the answers repeat. Only before the first `with` of an edit. */
  again(signal?: AbortSignal): Promise<Retrained> {
    return unlessAborted(this.#train({}, "changed", signal), signal);
  }

  async #train(edit: Edit, name: string, signal: AbortSignal | undefined): Promise<Retrained> {
    const { model } = this;
    const { problem, classes, roles } = model;
    const [kept, relabelled] = [rowsAfter(problem, edit), new Set(edit.relabel)];
    const models: TrainedModel[] = [];
    for (let seed = 0; seed < this.repeats; seed++) {
      signal?.throwIfAborted();
      const training = {
        rows: kept.map((row) => this.cases[row]),
        labels: kept.map((row) => classes[relabelled.has(row) ? newLabel(problem, edit, row) : problem.labels[row]]),
        ...(roles.weight !== undefined && { weights: kept.map((row) => problem.weights[row]) }),
        ...{ classes, seed, name: `${name}-${seed}`, signal },
      };
      const trained = await blaming("training", () => this.trainer(training));
      if (typeof trained?.predict !== "function") {
        throw new TrainerError(
          `The trainer returned ${shown(trained)}. It must return an object with a predict function.`,
        );
      }
      models.push(trained);
    }
    return {
      async decide(cases) {
        const bySeed: Outcome[][] = [];
        for (const trained of models)
          bySeed.push(readPredictions(await blaming("predicting", () => trained.predict(cases)), cases, model));
        return cases.map((_, at) =>
          meanOf(
            bySeed.map((outcomes) => outcomes[at]),
            model.threshold,
          ),
        );
      },
      async features(cases) {
        const given = await blaming("making features", () => models[0].features?.(cases));
        return given ? readFeatures(given, cases) : undefined;
      },
    };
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

const PROBED_ROWS = 32;

/** A few numbers that all but identify a trained model. */
export async function probeOf(retrained: Retrained, cases: readonly Case[]): Promise<Float64Array> {
  const stride = Math.ceil(cases.length / PROBED_ROWS);
  const outcomes = await retrained.decide(cases.filter((_, row) => row % stride === 0));
  return Float64Array.from(outcomes, (outcome) => figureOf(outcome, 1));
}

/** Sums on several threads differ in their last bits, which is not what is meant by random. */
export const isSameProbe = (first: Float64Array, second: Float64Array): boolean =>
  first.every((value, at) => Math.abs(value - second[at]) <= 1e-6 * Math.max(1, Math.abs(value)));
