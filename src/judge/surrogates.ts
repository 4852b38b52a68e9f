import { unlessAborted } from "../base/concurrent.js";
import { TrainerError } from "../base/errors.js";
import { Recent } from "../base/memo.js";
import { Arena } from "../linalg/arena.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Action } from "../record/record.js";
import type { LinearSurrogate } from "../search/linear-search.js";
import { Surrogate } from "../search/surrogate.js";
import { balancedWeights, classTotals, isEmpty, type Problem } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { outcomeOf } from "./judge.js";
import { fitLinearSurrogate } from "./linear-surrogate.js";
import { spreadCases } from "./noise.js";
import type { Pair, Rivals } from "./pairs.js";
import type { CheckedFeatures } from "./trainer.js";
import { caseOf, type Job, type Trained, type Trainings, type Unfit } from "./trainings.js";

/** The surrogate's problem: the two classes alone, one against the other. */
function problemFor({ problem }: Model, { decided, rival }: Rivals, features: CheckedFeatures): Problem {
  if (problem.units) {
    // Its logit is the lead of `decided`, which for "below" falls as the value rises.
    const [sign, { centre, scale }] = [decided === 1 ? 1 : -1, problem.units];
    const labels = Float64Array.from(problem.labels, (label) => sign * label);
    return { ...problem, features: features.matrix, l2: features.l2, labels, units: { centre: sign * centre, scale } };
  }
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

/** The original model's surrogates that are kept, each for one pair of classes; and its features of so many queries. */
const MOST_KEPT = { surrogates: 4, queries: 16 };

/** How many training rows a linear surrogate is compared on. */
const COMPARED_ROWS = 128;

/** The training rows and some queries, as one model sees them. */
export interface Seen {
  readonly rows: CheckedFeatures;
  readonly queries: Matrix;
  /** Whether `rows` will be seen so again, so that a surrogate fitted to them is worth keeping, and under which name. */
  readonly keptAs?: string;
}

/** Scores the training rows by a logistic or ridge regression that is fitted to the trainer's features. */
export class Surrogates {
  #original: Promise<CheckedFeatures | undefined> | undefined;
  readonly #kept = new Recent<Surrogate>(MOST_KEPT.surrogates);
  readonly #queries = new Recent<Matrix | undefined>(MOST_KEPT.queries);
  readonly #linear = new Recent<{ surrogate?: LinearSurrogate }>(1);
  /** For a changed model's surrogate, which is used once. */
  #arena: Arena | undefined;

  constructor(private readonly trainings: Trainings) {}

  /** Does the job, with the features of its model if that gives any, else the original model's, else flipset's own. */
  async run(
    { edit, seed }: Pick<Job, "edit" | "seed">,
    queries: Queries,
    signal: AbortSignal | undefined,
  ): Promise<{ outcomes: Outcome[]; seen: Seen } | Unfit> {
    const { trainings } = this;
    const [cases, count] = [queries.records.map(caseOf), trainings.cases.length];
    const original = await this.#originalFeatures(signal);
    const isOriginal = isEmpty(edit) && !seed;
    const featuresOf = original && !isOriginal ? [...trainings.cases, ...cases] : undefined;
    const trained =
      isOriginal && queries.outcomes
        ? { outcomes: cases.map((_, at) => outcomeOf(trainings.model, queries, at)) }
        : await trainings.run({ edit, seed, cases, featuresOf }, signal);
    if ("unfit" in trained) return trained;
    const { outcomes, features } = trained as Trained;
    if (features) {
      const rows = { ...features, matrix: sliceRows(features.matrix, 0, count) };
      return { outcomes, seen: { rows, queries: sliceRows(features.matrix, count, count + cases.length) } };
    }
    const inOriginal = async () =>
      (await trainings.original({ cases: [], featuresOf: cases }, signal)).features?.matrix;
    const given = original && (await this.#queries.get(JSON.stringify(cases), inOriginal));
    if (!given) {
      const rows = { matrix: trainings.model.problem.features, l2: 1, balanced: false };
      return { outcomes, seen: { rows, queries: queries.features, keptAs: "own" } };
    }
    if (given.shape[1] !== original.matrix.shape[1]) {
      throw new TrainerError(
        `The trainer gave ${given.shape[1]} features for the query, but ${original.matrix.shape[1]} for the training rows.`,
      );
    }
    return { outcomes, seen: { rows: original, queries: given, keptAs: "original" } };
  }

  /** A surrogate that is nearly the original model, if there is one, and the queries as it sees them. */
  async linear(
    queries: Queries,
    signal: AbortSignal | undefined,
  ): Promise<{ surrogate: LinearSurrogate; cases: Matrix } | undefined> {
    const { trainings } = this;
    const { seen } = (await this.run({ edit: {} }, queries, signal)) as { seen: Seen };
    const fit = async (): Promise<{ surrogate?: LinearSurrogate }> => {
      const cases = spreadCases(trainings, COMPARED_ROWS);
      const { outcomes } = await trainings.original({ cases }, undefined);
      const byRow = new Map(cases.map(({ row }, at) => [row as number, outcomes[at]]));
      return { surrogate: fitLinearSurrogate(trainings.model, seen.rows, byRow) };
    };
    const { surrogate } = await unlessAborted(this.#linear.get(seen.keptAs as string, fit), signal);
    return surrogate && { surrogate, cases: seen.queries };
  }

  /** How far each row lowers the margin that these pairs make up, once the rows `changed` have been changed. */
  influences(seen: Seen, pairs: readonly Pair[], action: Action, changed: readonly number[]): Float32Array {
    const total = new Float32Array(this.trainings.cases.length);
    for (const pair of pairs) {
      const influences = this.#surrogateFor(seen, pair).influences(seen.queries, action, changed, pair.weights);
      for (let row = 0; row < total.length; row++) total[row] += influences[row];
    }
    return total;
  }

  /** The same for each of several queries alone, by its position. */
  influencesOfEach(
    seen: Seen,
    aims: readonly (Rivals & { readonly at: number })[],
    action: Action,
    changed: readonly number[],
  ): Float32Array[] {
    const influences: Float32Array[] = [];
    for (const [pair, rivals] of new Map(aims.map((aim) => [pairOf(aim), aim]))) {
      const surrogate = this.#surrogateFor(seen, rivals);
      for (const [place, { at }] of aims.entries()) {
        if (pairOf(aims[place]) === pair)
          influences[place] = surrogate.influences(sliceRows(seen.queries, at, at + 1), action, changed);
      }
    }
    return influences;
  }

  #originalFeatures(signal: AbortSignal | undefined): Promise<CheckedFeatures | undefined> {
    const { trainings } = this;
    // Searches share it, so no one search's signal may end it.
    this.#original ??= trainings.original({ cases: [], featuresOf: trainings.cases }, undefined).then(
      ({ features }) => features,
      (error: unknown) => {
        this.#original = undefined;
        throw error;
      },
    );
    return unlessAborted(this.#original, signal);
  }

  #surrogateFor({ rows, keptAs }: Seen, rivals: Rivals): Surrogate {
    const make = (arena?: Arena) => new Surrogate(problemFor(this.trainings.model, rivals, rows), rows.balanced, arena);
    if (!keptAs) {
      this.#arena ??= new Arena();
      this.#arena.clear();
      return make(this.#arena);
    }
    const key = `${pairOf(rivals)},${keptAs}`;
    const surrogate = this.#kept.peek(key) ?? make();
    this.#kept.set(key, surrogate);
    return surrogate;
  }
}
