import {
  badOption,
  CHECKED_LATER,
  checkOptions,
  checkValues,
  oneOf,
  option,
  type Rules,
  SIGNAL,
  SWITCH,
  wholeFrom,
} from "../base/options.js";
import { shown } from "../base/wording.js";
import * as z from "../base/zod.js";
import type { MatrixInput } from "../features/ready-made.js";
import { RANK_METHODS, type RankMethod } from "../influence/attribution.js";
import { checkModel, type Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { type RowContent, rowContent } from "../query/evidence.js";
import { EXPLAIN_RULES, type Query, SEARCH_RULES } from "../query/options.js";
import { prepareQuery } from "../query/queries.js";
import { rankerFor } from "../query/ranker.js";
import { recordHead } from "../query/records.js";
import type { FlipRecord, WithProbabilities } from "../record/record.js";

export { RANK_METHODS, type RankMethod };

export interface RankOptions {
  /** Default "prediction". */
  by?: RankMethod;
  /** How many rows to list. Default 10. */
  top?: number;
  /** For the methods that use the query's loss: the label to take it for. Default: the prediction. */
  queryLabel?: string;
  /** For "random". Default 0. */
  seed?: number;
  /** Ready-made features for a query given as a row: a matrix of one row. */
  matrix?: MatrixInput;
  /** Leave the training rows' content out of the ranking. */
  redact?: boolean;
  /** Threads to use. Default: all cores. */
  jobs?: number;
  signal?: AbortSignal;
}

export interface Ranking extends Pick<FlipRecord, "format" | "model" | "query" | "before" | "deployed" | "warnings"> {
  by: RankMethod;
  /** `queryLabel` and `seed` are there if the method uses them. */
  settings: { positive: string; threshold: number; queryLabel?: string; seed?: number };
  /** No score comes from retraining. `whatIf` and `explain` retrain. */
  estimated: true;
  /** Highest score first, and ties by position. */
  rows: (RowContent & { score: number })[];
}

const RULES: Rules<RankOptions> = {
  by: oneOf(...RANK_METHODS),
  top: wholeFrom(1),
  queryLabel: CHECKED_LATER,
  seed: wholeFrom(0),
  matrix: EXPLAIN_RULES.matrix,
  redact: SWITCH,
  jobs: SEARCH_RULES.jobs,
  signal: SIGNAL,
};

/** The options that only some methods read. */
const READERS: Record<"queryLabel" | "seed", readonly RankMethod[]> = {
  queryLabel: ["loss", "relative", "gradient-dot", "gradient-cosine"],
  seed: ["random"],
};

/** Lists the training rows that an attribution method scores highest for this query. It retrains nothing. */
export async function rank(model: Model, query: Query, options: RankOptions = {}): Promise<WithProbabilities<Ranking>> {
  checkRankOptions(model, options);
  const { matrix, signal } = options;
  return (await rankPrepared(
    model,
    await prepareQuery(model, query, { matrix, signal }),
    options,
  )) as WithProbabilities<Ranking>;
}

export function checkRankOptions(model: Model, options: RankOptions): void {
  checkOptions("rank", options, RULES);
  checkModel(model);
  if (model.summary.trainer)
    throw badOption(
      "rank scores rows by the mathematics of flipset's own model, and this one is a trainer's. Use explain.",
    );
  if (model.summary.settings.regression)
    throw badOption("rank is defined for two classes, and this model predicts a number. Use explain.");
  if (model.classes.length > 2)
    throw badOption(`rank is defined for two classes only, and this model has ${model.classes.length}. Use explain.`);
  const labels = `one of the model's labels, ${model.classes.map(shown).join(" or ")}`;
  checkValues(options, { queryLabel: z.enum(model.classes).describe(labels) });
}

/** The ranking for the first query, under options that have been checked. */
export async function rankPrepared(model: Model, queries: Queries, options: RankOptions): Promise<Ranking> {
  const { classes, threshold } = model;
  const { by = "prediction", top = 10, seed = 0, redact, jobs, signal } = options;
  const { warnings: queryWarnings = [], ...head } = recordHead(model, queries, 0);
  const { queryLabel = head.before.label } = options;
  const ranker = rankerFor(model, queries, 0, { labelledPositive: queryLabel === classes[1], seed, jobs, signal });
  const { rows, scores } = await ranker(by, top);

  const reads = (name: keyof typeof READERS): boolean => READERS[name].includes(by);
  const unread = (["queryLabel", "seed"] as const)
    .filter((name) => options[name] !== undefined && !reads(name))
    .map((name) => `${option(name)} has no effect on ${option("by", by)}. It is for ${READERS[name].join(", ")}.`);
  const warnings = [...queryWarnings, ...unread];
  return {
    ...head,
    by,
    settings: {
      positive: classes[1],
      threshold,
      ...(reads("queryLabel") && { queryLabel }),
      ...(reads("seed") && { seed }),
    },
    estimated: true,
    rows: rows.map((position, at) => {
      const { row, id, label, ...content } = rowContent(model, position);
      return { row, id, label, score: scores[at], ...(!redact && content) };
    }),
    ...(warnings.length > 0 && { warnings }),
  };
}
