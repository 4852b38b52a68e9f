import { InputError } from "../base/errors.js";
import { Engine, type RunOptions } from "../engine/engine.js";
import type { Finding, Question } from "../goal/question.js";
import type { Solves } from "../influence/solves.js";
import { type Floats, type Matrix, sliceRows } from "../linalg/matrix.js";
import { rowLogit } from "../loss/logistic.js";
import type { Model } from "../model/model.js";
import type { Action, FlipRecord } from "../record/record.js";
import { classSizes, type Edit, keepsBothClasses } from "../solver/problem.js";

/** Threads run at most this many queries ahead of a reader who has stopped reading. */
const BLOCK_QUERIES = 4096;

const engines = new WeakMap<Model, Engine>();
/** Threads hold the memory, so a model that is dropped without `dispose` must still end them. */
const dropped = new FinalizationRegistry<Engine>((engine) => engine.close());

/** Laid out on first use: fitting, saving and verifying need none of it. */
function engineOf(model: Model): Engine {
  const { problem, coefficients } = model;
  const known = engines.get(model);
  if (known) return known;
  const engine = new Engine(problem, coefficients);
  engines.set(model, engine);
  dropped.register(model, engine, engine);
  model.onDispose(() => {
    engines.delete(model);
    dropped.unregister(engine);
    engine.close();
  });
  return engine;
}

/** A finding for each row of `features`, in order. */
export async function* findSets(
  model: Model,
  features: Matrix,
  question: Question,
  options: RunOptions,
): AsyncGenerator<Finding> {
  const { coefficients } = model;
  for (let start = 0; start < features.shape[0]; start += BLOCK_QUERIES) {
    const queries = sliceRows(features, start, Math.min(start + BLOCK_QUERIES, features.shape[0]));
    const logits = new Float64Array(queries.shape[0]).map((_, row) => rowLogit(queries, row, coefficients));
    if (!logits.every(Number.isFinite)) {
      const row = start + logits.findIndex((logit) => !Number.isFinite(logit));
      throw new InputError(
        "bad-query",
        `The features of query ${row} are so large that its score overflows. Check them.`,
      );
    }
    yield* engineOf(model).answer(question, { queries, logits }, options);
  }
}

/** The converged coefficients after each edit. */
export async function retrain(model: Model, edits: readonly Edit[], options: RunOptions = {}): Promise<Float64Array[]> {
  const { problem } = model;
  const sizes = classSizes(problem);
  if (!edits.every((edit) => keepsBothClasses(problem, sizes, edit))) {
    throw new InputError(
      "bad-option",
      "These changes leave only one class, and a model needs both. Keep a row of each.",
    );
  }
  return engineOf(model).retrain(edits, options);
}

/** Solves against the trained model's Hessian, for each point in order. */
export function solveFor(model: Model, solves: Solves, options: RunOptions): Promise<Float64Array[]> {
  return engineOf(model).solve(solves, options);
}

export function exactVariancesOf(model: Model): Floats | undefined {
  return engineOf(model).exactVariances;
}

export interface RetrainOptions {
  signal?: AbortSignal;
  /** Retrain on a worker thread. */
  background?: boolean;
}

/** Coefficients held at once, in numbers: 128 MB. */
const BATCH_VALUES = 2 ** 24;
const BATCH_EDITS = 64;

/** What a record does to each of its rows. */
export function actionsOf(record: Pick<FlipRecord, "action" | "changes">): (row: number) => Action {
  const changes = new Map(record.changes?.map(({ row, action }) => [row, action]));
  return (row) => changes.get(row) ?? (record.action === "relabel" ? "relabel" : "remove");
}

export function editOf(rows: readonly number[], actionOf: (row: number) => Action): Edit {
  return {
    remove: rows.filter((row) => actionOf(row) === "remove"),
    relabel: rows.filter((row) => actionOf(row) === "relabel"),
  };
}

/** Retrains for each edit and keeps only what `read` takes from it; null where an edit would empty a class. */
export async function measureEdits<Value>(
  model: Model,
  edits: readonly Edit[],
  read: (coefficients: Float64Array, index: number) => Value,
  { signal, background }: RetrainOptions,
): Promise<(Value | null)[]> {
  const { problem, coefficients } = model;
  const sizes = classSizes(problem);
  const possible = [...edits.keys()].filter((index) => keepsBothClasses(problem, sizes, edits[index]));
  const batchSize = Math.max(1, Math.min(BATCH_EDITS, Math.floor(BATCH_VALUES / coefficients.length)));
  const values: (Value | null)[] = edits.map(() => null);
  for (let start = 0; start < possible.length; start += batchSize) {
    signal?.throwIfAborted();
    const batch = possible.slice(start, start + batchSize);
    const batchEdits = batch.map((index) => edits[index]);
    const retrained = await retrain(model, batchEdits, { signal, background });
    batch.forEach((index, at) => {
      values[index] = read(retrained[at], index);
    });
  }
  return values;
}
