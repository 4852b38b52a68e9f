import type { Progress } from "../base/options.js";
import type { RunOptions } from "../engine/engine.js";
import type { DecisionRule, Goal, Outcomes } from "../goal/goal.js";
import type { SearchResult, SearchSpec } from "../goal/spec.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Logits } from "../loss/loss.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Action, FlipRecord, Settings } from "../record/record.js";
import { type Edit, rowLogits, taskOf } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { outcomeOfValue } from "../task/regression.js";

/** One retraining, and what to ask of the model that it gives. */
export interface Trial {
  readonly edit: Edit;
  readonly queries: readonly Queries[];
  /** Training rows to decide too, after the queries. */
  readonly rows?: readonly number[];
  /** The first case is to be judged by this rule, as strictly as a search would judge it. */
  readonly rule?: DecisionRule;
  /** For a trainer. 0, the default, is the user's own training. */
  readonly seed?: number;
  /** Hears why a trainer could not fit the rows, or predict the cases. */
  onUnfit?(reason: string): void;
}

/** One retraining for several cases, after which the rows are scored for some of them. */
export interface Probe {
  readonly cases: Queries;
  /** It keeps every class, and does what the spec's action says. */
  readonly edit: Edit;
  readonly spec: SearchSpec;
  /** By a case's position, the class to score the rows toward. */
  aimsAt(outcomes: readonly Outcome[]): ReadonlyMap<number, number>;
}

export interface Probed {
  readonly outcomes: Outcome[];
  readonly influences: ReadonlyMap<number, Float32Array>;
}

/** How a search under a trainer stands, after each retraining. */
export interface RetrainingProgress extends Progress {
  /** The query's id. */
  query: string;
  stage: "search" | "controls";
  /** The ids of the smallest set that has flipped the prediction so far. */
  best: string[] | null;
}

export interface FindOptions extends RunOptions {
  /** The most sets to try, and how many times to run each control. */
  retrainings?: number;
  controls?: number;
  /** Under a noisy trainer, also try random sets of the same size. Under a smooth one they are part of every control. */
  randomSets?: boolean;
  /** Ends the search early, with its best set. */
  stop?: AbortSignal;
  /** Hears of a failed retraining before it is thrown. Aborting `stop` here keeps the best set. */
  onFailure?: (error: unknown) => void;
  onRetraining?: (progress: RetrainingProgress) => void;
}

/** For a retraining's `catch`. */
export const passOnFailure =
  ({ stop, onFailure }: FindOptions) =>
  (error: unknown): never => {
    if (!stop?.aborted) onFailure?.(error);
    throw error;
  };

/** For work that follows a confirmed set, where a stop costs only what is said beside the set. */
export async function unlessStopped<Value>(
  options: FindOptions,
  work: () => Promise<Value>,
): Promise<Value | undefined> {
  try {
    return options.stop?.aborted ? undefined : await work().catch(passOnFailure(options));
  } catch (error) {
    if (!options.stop?.aborted) throw error;
    return undefined;
  }
}

/** A search's result as a record needs it. */
export interface JudgedResult extends SearchResult, Pick<FlipRecord, "retrainings" | "controls"> {
  readonly after?: Outcome;
}

export interface GoalResult extends Omit<JudgedResult, "after"> {
  /** Of the goal's cases, where there is a set. */
  readonly outcomes?: Outcomes;
}

/** What is known of the user's own training. */
export interface TrainerFacts {
  /** How many trainings may run at once. */
  readonly workers: number;
  /** Whether a flip must hold in reruns, and the standard deviation of a borderline margin between them. */
  readonly noisy: boolean;
  readonly noise: number;
}

/** Who retrains. Every prediction in a record, before or after, is a judge's. */
export interface Judge {
  /** What a record's settings say of this judge. */
  readonly settings: Pick<Settings, "trainer" | "rebuildFeatures" | "repeats">;
  /** Whether each retraining is dear, so that none is made unasked. */
  readonly costly: boolean;
  /** Whether the proofs and the paper's methods hold for this action. They assume the built-in model on frozen features. */
  canProve?(action: Action): boolean;
  readonly training?: TrainerFacts;
  /** Adds whatever `outcomeOf` will need. */
  prepare(queries: Queries, options: RunOptions): Promise<Queries>;
  /** For each trial, an outcome for each of its cases; null where no model can be trained after its edit. */
  retrain(trials: readonly Trial[], options: RunOptions): Promise<(Outcome[] | null)[]>;
  probe(probe: Probe, options: RunOptions): Promise<Probed | null>;
  /** The smallest set that it can confirm for any goal over these cases. */
  findSet(goal: Goal, cases: Queries, spec: SearchSpec, options: FindOptions): Promise<GoalResult>;
  /** The smallest set that it can confirm for each query, in order. */
  findSets(queries: Queries, spec: SearchSpec, options: FindOptions): AsyncGenerator<JudgedResult>;
}

export const outcomeAt = ({ problem, threshold }: Model, logits: Logits): Outcome =>
  taskOf(problem).predict(logits, threshold);

/** What the built-in model with these coefficients says of one row of features. */
export const outcomeUnder = (model: Model, coefficients: Float64Array, features: Matrix, row: number): Outcome =>
  outcomeAt(model, rowLogits(features, row, coefficients));

/** What the model says of a query before any row is changed. */
export function outcomeOf(model: Model, queries: Queries, index: number): Outcome {
  const [given, { units }] = [queries.outcomes?.[index], model.problem];
  // The query may have been prepared under another threshold.
  if (units && given?.value !== undefined) return outcomeOfValue(given.value, model.threshold, units);
  return given ?? outcomeUnder(model, model.coefficients, queries.features, index);
}

/** The class whose figure a record gives: the second of two, and of more the one first decided on. */
export const positiveOf = (model: Model, first: Outcome): number => (model.classes.length > 2 ? first.label : 1);
