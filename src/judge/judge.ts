import type { RunOptions } from "../engine/engine.js";
import type { Finding, Question } from "../goal/question.js";
import type { Queries } from "../model/model.js";
import type { Edit } from "../solver/problem.js";

/** What a trained model says of one case. The lists go by class. */
export interface Outcome {
  readonly label: number;
  /** On a scale where differences add up, as logits do. */
  readonly scores: readonly number[];
  readonly probabilities: readonly number[];
}

/** One retraining, and what to ask of the model that it gives. */
export interface Trial {
  readonly edit: Edit;
  readonly queries: readonly Queries[];
  /** Training rows to decide too, after the queries. */
  readonly rows?: readonly number[];
}

/** Who retrains. Every prediction in a record, before or after, is a judge's. */
export interface Judge {
  /** For each trial, an outcome for each of its cases; null where its edit would leave a class with no row. */
  retrain(trials: readonly Trial[], options: RunOptions): Promise<(Outcome[] | null)[]>;
  /** The smallest set that it can confirm for each query, in order. */
  findSets(queries: Queries, question: Question, options: RunOptions): AsyncGenerator<Finding>;
}
