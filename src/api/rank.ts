import { InputError } from "../errors.js";
import type { FlipRecord } from "../flip/record.js";
import { RANK_METHODS, type RankMethod } from "../influence/attribution.js";
import { flagOf } from "../wording.js";
import { type RowContent, rowContent } from "./evidence.js";
import { shown } from "./fit-checks.js";
import { type Model, partsOf } from "./model.js";
import type { MatrixInput, Query } from "./options.js";
import type { Queries } from "./parts.js";
import { prepareQuery } from "./queries.js";
import { rankerFor } from "./rank-rows.js";
import { recordHead } from "./records.js";
import { checkReviewOptions } from "./review-options.js";
import { checkValues } from "./search-options.js";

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

const OPTIONS: (keyof RankOptions)[] = ["by", "top", "queryLabel", "seed", "matrix", "redact", "jobs", "signal"];

/** The options that only some methods read. */
const READERS: Record<"queryLabel" | "seed", readonly RankMethod[]> = {
  queryLabel: ["loss", "relative", "gradient-dot", "gradient-cosine"],
  seed: ["random"],
};

/** Lists the training rows that an attribution method scores highest for this query. It retrains nothing. */
export async function rank(model: Model, query: Query, options: RankOptions = {}): Promise<Ranking> {
  checkReviewOptions(options, "rank", OPTIONS);
  checkRankValues(model, options);
  const { matrix, signal } = options;
  return rankPrepared(model, await prepareQuery(model, query, { matrix, signal }), options);
}

export function checkRankValues(model: Model, { by, top, queryLabel, seed, matrix, redact, jobs }: RankOptions): void {
  const { classes } = partsOf(model);
  const check = (name: keyof RankOptions, value: unknown, isGood: boolean, expected: string): void => {
    if (value === undefined || isGood) return;
    throw new InputError("bad-option", `${flagOf(name)} is ${shown(value)}. It must be ${expected}.`);
  };
  const isWhole = (value: unknown, least: number) => Number.isSafeInteger(value) && (value as number) >= least;
  check("by", by, RANK_METHODS.includes(by as RankMethod), `one of ${RANK_METHODS.join(", ")}`);
  check("top", top, isWhole(top, 1), "a whole number from 1");
  check("seed", seed, isWhole(seed, 0), "a whole number from 0");
  const labels = `one of the model's labels, ${classes.map(shown).join(" or ")}`;
  check("queryLabel", queryLabel, classes.includes(queryLabel as string), labels);
  checkValues({ matrix, redact, jobs });
}

/** The ranking for the first query, under options that have been checked. */
export async function rankPrepared(model: Model, queries: Queries, options: RankOptions): Promise<Ranking> {
  const { classes, threshold } = partsOf(model);
  const { by = "prediction", top = 10, seed = 0, redact, jobs, signal } = options;
  const { warnings: queryWarnings = [], ...head } = recordHead(model, queries, 0);
  const { queryLabel = head.before.label } = options;
  const ranker = rankerFor(model, queries, 0, { labelledPositive: queryLabel === classes[1], seed, jobs, signal });
  const { rows, scores } = await ranker(by, top);

  const reads = (name: keyof typeof READERS): boolean => READERS[name].includes(by);
  const unread = (["queryLabel", "seed"] as const)
    .filter((name) => options[name] !== undefined && !reads(name))
    .map((name) => `${flagOf(name)} has no effect on --by ${by}. It is for ${READERS[name].join(", ")}.`);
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
