import { Engine, type RunOptions } from "../audit/engine.js";
import { InputError } from "../errors.js";
import type { Finding, Question } from "../flip/question.js";
import type { Solves } from "../influence/solves.js";
import { type Floats, type Matrix, sliceRows } from "../linalg/matrix.js";
import { rowLogit } from "../model/predict.js";
import { classSizes, type Edit, keepsBothClasses } from "../model/problem.js";
import { type Model, onDispose, partsOf } from "./model.js";

/** Threads run at most this many queries ahead of a reader who has stopped reading. */
const BLOCK_QUERIES = 4096;

const engines = new WeakMap<Model, Engine>();
/** Threads hold the memory, so a model that is dropped without `dispose` must still end them. */
const dropped = new FinalizationRegistry<Engine>((engine) => engine.close());

/** Laid out on first use: fitting, saving and verifying need none of it. */
function engineOf(model: Model): Engine {
  const { problem, coefficients } = partsOf(model);
  const known = engines.get(model);
  if (known) return known;
  const engine = new Engine(problem, coefficients);
  engines.set(model, engine);
  dropped.register(model, engine, engine);
  onDispose(model, () => {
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
  const { coefficients } = partsOf(model);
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
  const { problem } = partsOf(model);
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
