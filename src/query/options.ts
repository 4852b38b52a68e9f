import {
  badOption,
  CALLBACK,
  checkValues,
  oneOf,
  option,
  type Progress,
  type Rules,
  SIGNAL,
  SWITCH,
  wholeFrom,
} from "../base/options.js";
import * as z from "../base/zod.js";
import type { ProofProgress } from "../engine/interval-cache.js";
import type { MatrixInput } from "../features/ready-made.js";
import { JUDGE_RULES, type JudgeOptions } from "../judge/choose.js";
import type { RetrainingProgress } from "../judge/judge.js";
import type { Action, Method, Preference } from "../record/record.js";
import type { Row } from "../table/table.js";

/** A text, a row, or for a model fitted on a matrix, one row of features. */
export type Query = string | Row | MatrixInput | ArrayLike<number>;

export interface SearchOptions extends JudgeOptions {
  /** Default "search". */
  method?: Method;
  /** For "iterative": also move the parameters on each pass, as the paper prints it. */
  moveParameters?: boolean;
  /** The label that must win. By default any other will do. */
  target?: string | number | boolean;
  /** For a regression: the value that the prediction must pass. It replaces the pass mark, and is needed without one. */
  to?: number;
  /** A set counts only if it carries the probability or value this far past the threshold, or of many classes, past the runner-up's. */
  margin?: number;
  /** The most rows a set may have. */
  maxK?: number;
  /** Seconds a query. Only under it may results vary between runs. */
  timeLimit?: number;
  /** Default "remove". */
  action?: Action;
  /** "doubtful" seeks the set whose labels are most likely wrong. Default "fewest". */
  prefer?: Preference;
  /** Also train this many models on resampled rows, and count those that decide otherwise. */
  resamples?: number;
  onResample?: (progress: Progress) => void;
  /** Ids of rows that no set may hold. */
  protect?: readonly string[];
  /** Ids of the only rows that a set may hold. */
  only?: readonly string[];
  /** Change whole groups of rows that share this column's value, and as few groups as possible. */
  groupBy?: string;
  /** Spend time on raising `lowerBound`. */
  prove?: boolean;
  /** Called as the proof by intervals passes over the rows. */
  onProving?: (progress: ProofProgress) => void;
  /** Leave the training rows' content out of the record. */
  redact?: boolean;
  /** With a trainer or rebuilt features: the most sets to try for a query. Default 30. */
  retrainings?: number;
  /**
   * Under a noisy trainer: the reruns that a flip must hold in nine tenths of. Default 10, and 0 asks about the one seed.
   * Under a smooth one: how many times to run each control on luck. Default 5 for `explain`, and 0 for `audit`.
   */
  controls?: number;
  /** Likewise: called after each retraining, with the best set so far. */
  onRetraining?: (progress: RetrainingProgress) => void;
  signal?: AbortSignal;
}

export interface ExplainOptions extends SearchOptions {
  /** Ready-made features for a query given as a row: a matrix of one row. */
  matrix?: MatrixInput;
  /** Look for up to this many further sets, none sharing a row with another. */
  alternatives?: number;
  /** Add `evidence` for every row of the set, or for this many of the first. */
  evidence?: boolean | number;
}

export interface AuditOptions extends SearchOptions {
  /** Ready-made features, row for row with the test rows. */
  matrix?: MatrixInput;
  /** Audit only the first rows. */
  limit?: number;
  onProgress?: (progress: Progress) => void;
}

export const IDS = z.array(z.unknown()).describe("a list of row ids");

export const SEARCH_RULES: Rules<SearchOptions> = {
  method: oneOf("search", "greedy", "iterative"),
  moveParameters: SWITCH,
  target: z.union([z.string(), z.number(), z.boolean()]).describe("one of the labels"),
  to: z.number().describe("a number in the label's units"),
  margin: z.number().min(0).describe("a probability from 0 to under 1, or for a regression any number from 0"),
  maxK: wholeFrom(1),
  timeLimit: z.number().positive().describe("a number of seconds above 0"),
  action: oneOf("remove", "relabel"),
  prefer: oneOf("fewest", "doubtful"),
  resamples: z.int().min(0).max(10_000).describe("a whole number up to 10,000"),
  onResample: CALLBACK,
  protect: IDS,
  only: IDS,
  groupBy: z.string().describe("a column's name"),
  prove: SWITCH,
  onProving: CALLBACK,
  redact: SWITCH,
  ...JUDGE_RULES,
  retrainings: wholeFrom(1),
  controls: wholeFrom(0),
  onRetraining: CALLBACK,
  signal: SIGNAL,
};

export const EXPLAIN_RULES: Rules<ExplainOptions> = {
  ...SEARCH_RULES,
  matrix: z.custom((value) => typeof value === "object").describe("a matrix"),
  alternatives: wholeFrom(0),
  evidence: z.union([SWITCH, wholeFrom(0)]).describe("true, false or a number of rows"),
};

export const AUDIT_RULES: Rules<AuditOptions> = {
  ...SEARCH_RULES,
  matrix: EXPLAIN_RULES.matrix,
  limit: wholeFrom(0),
  onProgress: CALLBACK,
};

export function checkSearchOptions(options: SearchOptions): void {
  checkValues(options, EXPLAIN_RULES);
  const { method = "search" } = options;
  if (options.prove && method !== "search") {
    throw badOption(
      `${option("prove")} is part of ${option("method", "search")}, but the method is ${method}. Leave one out.`,
    );
  }
  const sizeOnly = method !== "search" ? option("method", method) : options.prove && option("prove");
  if (options.prefer === "doubtful" && sizeOnly) {
    throw badOption(`${sizeOnly} is about the fewest rows, so it cannot go with ${option("prefer", "doubtful")}.`);
  }
  if (options.moveParameters && method !== "iterative") {
    throw badOption(
      `${option("moveParameters")} changes only ${option("method", "iterative")}, but the method is ${method}.`,
    );
  }
}

export function checkTestMatrix({ test, testMatrix }: { test?: unknown; testMatrix?: unknown }): void {
  if (testMatrix === undefined || test !== undefined) return;
  throw badOption(`${option("testMatrix")} holds the features of a test file. Name that file with ${option("test")}.`);
}

/** The same for the rows that a statistic is measured on. `name` is the option that gave `matrix`. */
export function checkOnMatrix(on: unknown, matrix: unknown, name: string): void {
  if (matrix === undefined || on !== undefined) return;
  throw badOption(`${option(name)} holds the features of the rows given with ${option("on")}, and there are none.`);
}
