// The experiment of the paper's Figure A.1: remove each method's top rows, retrain, and see how far the query moves.
// Every method is as `rank` gives it by default: highest score first, with the query's loss taken for its predicted
// label. So no true label is needed, and `loss` orders the rows exactly as `prediction` does.

import { InputError } from "#src/base/errors.js";
import type { Progress } from "#src/base/options.js";
import { seedFor } from "#src/base/random.js";
import { shown } from "#src/base/wording.js";
import { RANK_METHODS, type RankMethod } from "#src/influence/attribution.js";
import { judgeOf } from "#src/judge/choose.js";
import { outcomeOf } from "#src/judge/judge.js";
import type { Model } from "#src/model/model.js";
import { type Queries, sliceQueries } from "#src/model/queries.js";
import { rankerFor } from "#src/query/ranker.js";
import { classSizes, type Problem } from "#src/solver/problem.js";
import { figureOf } from "#src/task/outcome.js";
import { cores } from "#threads";

export interface AttributionResult {
  id: string;
  /** The absolute change in probability after retraining without the method's top `sizes[i]` rows. */
  changes: Record<RankMethod, number[]>;
}

export interface AttributionOptions {
  /** Default: `attributionSizes` of the model. */
  sizes?: readonly number[];
  /** For "random", which draws anew for each query's id. Default 0. */
  seed?: number;
  jobs?: number;
  onProgress?: (progress: Progress) => void;
}

const PAPER_SIZES = [50, 100, 200, 500, 1000, 2000, 3000];
/** Queries retrained together, which keeps the kernels' batches full. */
const QUERIES_A_THREAD = 2;

/** The paper's range, shrunk where it would take over half the rows. */
export function attributionSizes(trainingRows: number): number[] {
  const scale = Math.min(1, trainingRows / (2 * Math.max(...PAPER_SIZES)));
  return [...new Set(PAPER_SIZES.map((size) => Math.max(1, Math.floor(size * scale))))];
}

/** Passes over a class's last row, without which there is no model. */
function removable(problem: Problem, rows: readonly number[]): number[] {
  const left = classSizes(problem);
  return rows.filter((row) => problem.weights[row] === 0 || --left[problem.labels[row]] > 0);
}

/** The distinct sets to remove for one query, and for each method and size, which of them it is. */
async function planFor(
  model: Model,
  queries: Queries,
  index: number,
  sizes: readonly number[],
  seed: number,
  jobs: number,
) {
  const ranker = rankerFor(model, queries, index, { seed: seedFor(seed, queries.records[index].id), jobs });
  const sets: number[][] = [];
  const placeOf = (rows: number[]): number => {
    const place = sets.findIndex((set) => set.length === rows.length && set.every((row, at) => row === rows[at]));
    return place < 0 ? sets.push(rows) - 1 : place;
  };
  const places: [RankMethod, number[]][] = [];
  for (const method of RANK_METHODS) {
    // Two spare rows stand in for those passed over.
    const rows = removable(model.problem, (await ranker(method, Math.max(...sizes) + 2)).rows);
    places.push([method, sizes.map((size) => placeOf(rows.slice(0, size)))]);
  }
  return { index, sets, places };
}

function checkSizes(sizes: readonly number[], rows: number): void {
  if (sizes.length > 0 && sizes.every((size) => Number.isInteger(size) && size >= 1 && size <= rows - 2)) return;
  const range = `whole numbers from 1 to ${rows - 2}, so that a row of each class stays`;
  throw new InputError("bad-option", `The numbers of rows to remove are ${shown(sizes)}. They must be ${range}.`);
}

/** A result for each query, in order. None depends on the other queries, or on the number of threads. */
export async function* measureAttribution(
  model: Model,
  queries: Queries,
  options: AttributionOptions = {},
): AsyncGenerator<AttributionResult> {
  const { problem } = model;
  const { sizes = attributionSizes(problem.labels.length), seed = 0, jobs = cores(), onProgress } = options;
  checkSizes(sizes, problem.labels.length);
  const [total, block] = [queries.records.length, QUERIES_A_THREAD * Math.max(1, jobs)];
  for (let start = 0; start < total; start += block) {
    const plans = [];
    for (let index = start; index < Math.min(start + block, total); index++)
      plans.push(await planFor(model, queries, index, sizes, seed, jobs));
    const trials = plans.flatMap(({ index, sets }) =>
      sets.map((remove) => ({ edit: { remove }, queries: [sliceQueries(queries, index, index + 1)] })),
    );
    const outcomes = await judgeOf(model).retrain(trials, { jobs });
    for (const { index, sets, places } of plans) {
      const before = figureOf(outcomeOf(model, queries, index), 1);
      const moves = outcomes
        .splice(0, sets.length)
        .map((after) => Math.abs((after ? figureOf(after[0], 1) : before) - before));
      const changes = Object.fromEntries(places.map(([method, own]) => [method, own.map((place) => moves[place])]));
      onProgress?.({ done: index + 1, total });
      yield { id: queries.records[index].id, changes: changes as AttributionResult["changes"] };
    }
  }
}
