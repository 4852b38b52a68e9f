import { TrainerError } from "../base/errors.js";
import { Recent } from "../base/memo.js";
import { Arena } from "../linalg/arena.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Action } from "../record/record.js";
import { Surrogate } from "../search/surrogate.js";
import { balancedWeights, classTotals, type Problem } from "../solver/problem.js";
import type { CheckedFeatures } from "./trainer.js";
import { caseOf, type Retrained, type Trainings } from "./trainings.js";

/** The class that a query must lose, and the one most likely to take it. */
export interface Rivals {
  readonly decided: number;
  readonly rival: number;
}

/** The guide's problem: the two classes alone, one against the other. */
function problemFor({ problem }: Model, { decided, rival }: Rivals, features: CheckedFeatures): Problem {
  const labels = Uint8Array.from(problem.labels, (label) => Number(label === decided));
  const weights = problem.weights.map((weight, row) => (labels[row] || problem.labels[row] === rival ? weight : 0));
  const classWeights = features.balanced
    ? balancedWeights(classTotals({ labels, weights }, ["0", "1"]))
    : ([1, 1] as const);
  return {
    features: features.matrix,
    labels,
    weights,
    classWeights,
    l2: features.l2,
    penalizeIntercept: false,
  };
}

const pairOf = ({ decided, rival }: Rivals): string => `${decided},${rival}`;

/** Guides for the original model that are kept, each for one pair of classes. */
const MOST_KEPT = 4;

/** Scores the training rows for a query, by a guide fitted to the features of the latest model that gives any. */
export class Surrogates {
  #original: { readonly retrained: Retrained; readonly features?: CheckedFeatures } | undefined;
  readonly #kept = new Recent<Surrogate>(MOST_KEPT);
  /** The present queries, in the original model's features. */
  readonly #points = new Recent<Matrix | undefined>(1);
  /** For the guide of a changed model, which is used once. */
  #arena: Arena | undefined;

  constructor(private readonly trainings: Trainings) {}

  /** Call it for the original model first. `rows` are those that were changed. */
  async influences(
    retrained: Retrained,
    query: Queries,
    rivals: Rivals,
    action: Action,
    rows: readonly number[],
  ): Promise<Float32Array> {
    return (await this.influencesOfEach(retrained, query, [{ at: 0, ...rivals }], action, rows))[0];
  }

  /** The same for the queries at several positions, which share the features, and a guide for each pair of classes. */
  async influencesOfEach(
    retrained: Retrained,
    queries: Queries,
    aims: readonly (Rivals & { readonly at: number })[],
    action: Action,
    rows: readonly number[],
  ): Promise<Float32Array[]> {
    const { model, cases } = this.trainings;
    this.#original ??= { retrained, features: await retrained.features(cases) };
    const original = this.#original;
    const asked = queries.records.map(caseOf);
    const latest = original.features && rows.length > 0 && (await retrained.features([...cases, ...asked]));
    const fresh = latest && { ...latest, matrix: sliceRows(latest.matrix, 0, cases.length) };
    const inOriginal = async () => (await original.retrained.features(asked))?.matrix;
    const given = latest
      ? latest.matrix
      : original.features && (await this.#points.get(JSON.stringify(asked), inOriginal));
    const features = fresh ||
      (given && original.features) || { matrix: model.problem.features, l2: 1, balanced: false };
    const [points, offset] = [given ?? queries.features, fresh ? cases.length : 0];
    if (points.shape[1] !== features.matrix.shape[1]) {
      throw new TrainerError(
        `The trainer gave ${points.shape[1]} features for the query, but ${features.matrix.shape[1]} for the training rows.`,
      );
    }
    const surrogateFor = async (rivals: Rivals): Promise<Surrogate> => {
      const make = async (arena?: Arena) =>
        new Surrogate(problemFor(model, rivals, features), features.balanced, arena);
      if (!fresh) return this.#kept.get(`${pairOf(rivals)},${!given}`, make);
      this.#arena ??= new Arena();
      this.#arena.clear();
      return make(this.#arena);
    };
    const influences: Float32Array[] = [];
    for (const [pair, rivals] of new Map(aims.map((aim) => [pairOf(aim), aim]))) {
      const surrogate = await surrogateFor(rivals);
      for (const [place, aim] of aims.entries()) {
        if (pairOf(aim) === pair)
          influences[place] = surrogate.influences(
            sliceRows(points, offset + aim.at, offset + aim.at + 1),
            action,
            rows,
          );
      }
    }
    return influences;
  }
}
