import { InputError } from "../base/errors.js";
import { shown } from "../base/wording.js";
import type { RunOptions } from "../engine/engine.js";
import {
  denseRow,
  dotProducts,
  type RankedQuery,
  type RankMethod,
  scoringOf,
  TrainingRows,
} from "../influence/attribution.js";
import type { RowSolver } from "../influence/lengths.js";
import { topRows } from "../influence/ranking.js";
import { outcomeAt } from "../judge/judge.js";
import { engineOf } from "../judge/solver.js";
import { sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { gatherRows, type Queries } from "../model/queries.js";
import { rowLogit } from "../solver/problem.js";

export interface RankerOptions extends RunOptions {
  /** Whether the query's loss is taken for the positive class. Default: as predicted. */
  labelledPositive?: boolean;
  seed: number;
}

/** A method's first `count` training rows, by position, and their scores. */
export type Ranker = (method: RankMethod, count: number) => Promise<{ rows: number[]; scores: number[] }>;

/** Rows are copied for the threads, so only this many at a time. */
const BLOCK_ROWS = 1024;

function rowSolver(model: Model, options: RunOptions): RowSolver {
  return async (rows, floor) => {
    const results: Float64Array[] = [];
    for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
      const sources = rows.slice(start, start + BLOCK_ROWS).map((row) => [model.problem.features, row] as const);
      const points = gatherRows(model, sources);
      const solves = floor ? ({ want: "bounds", points, floor } as const) : ({ want: "length", points } as const);
      results.push(...(await engineOf(model).solve(solves, options)));
    }
    return results;
  };
}

function rankedQueryOf(model: Model, queries: Queries, index: number, options: RankerOptions): RankedQuery {
  const { problem, coefficients } = model;
  const points = sliceRows(queries.features, index, index + 1);
  const [features, logit] = [denseRow(points, 0), rowLogit(points, 0, coefficients)];
  if (!(Math.abs(logit) < 1e100 && features.every((value) => Math.abs(value) < 1e100))) {
    const id = shown(queries.records[index].id);
    throw new InputError("bad-query", `The features of query ${id} are so large that scores overflow. Check them.`);
  }
  const predictedPositive = outcomeAt(model, [logit]).label === 1;
  const { labelledPositive = predictedPositive, seed } = options;
  let solved: Promise<Float64Array> | undefined;
  const hessianProducts = () => {
    solved ??= engineOf(model)
      .solve({ want: "hessianProducts", points }, options)
      .then(([result]) => result);
    return solved;
  };
  let multiplied: Float64Array | undefined;
  const products = () => {
    multiplied ??= dotProducts(problem.features, features);
    return multiplied;
  };
  return { features, logit, predictedPositive, labelledPositive, seed, hessianProducts, products };
}

/** Ranks for one of the queries. Its methods share their products, and all queries share what is learnt of the rows. */
export function rankerFor(model: Model, queries: Queries, index: number, options: RankerOptions): Ranker {
  const query = rankedQueryOf(model, queries, index, options);
  return async (method, count) => {
    options.signal?.throwIfAborted();
    const training = model.memo.of(TrainingRows, () => new TrainingRows(model.problem, model.coefficients));
    const scoring = await scoringOf(method, training, query);
    const { rows, keys } =
      "keys" in scoring
        ? { rows: topRows(scoring.keys, count), keys: scoring.keys }
        : await training
            .lengths(await engineOf(model).exactVariances(options))
            .top(scoring.keyAt, count, rowSolver(model, options));
    const { scoreOf = (key) => key } = scoring;
    // Adding 0 turns −0 into 0.
    return { rows, scores: rows.map((row) => scoreOf(keys[row]) + 0) };
  };
}
