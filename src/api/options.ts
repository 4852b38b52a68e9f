import type { Action, Method } from "../flip/record.js";
import type { Row } from "../table/table.js";

/** `{ shape, data }` in row order, or SciPy's compressed sparse rows. */
export interface MatrixInput {
  readonly shape: readonly number[];
  readonly data: ArrayLike<number>;
  readonly indices?: ArrayLike<number>;
  readonly indptr?: ArrayLike<number>;
}

/** A text, a row, or for a model fitted on a matrix, one row of features. */
export type Query = string | Row | MatrixInput | ArrayLike<number>;

export interface SearchOptions {
  /** Default "search". */
  method?: Method;
  /** For "iterative": also move the parameters on each pass, as the paper prints it. */
  moveParameters?: boolean;
  /** A set counts only if it carries the probability this far past the threshold. */
  margin?: number;
  /** The most rows a set may have. */
  maxK?: number;
  /** Seconds a query. Only under it may results vary between runs. */
  timeLimit?: number;
  /** Default "remove". */
  action?: Action;
  /** Ids of rows that no set may hold. */
  protect?: readonly string[];
  /** Ids of the only rows that a set may hold. */
  only?: readonly string[];
  /** Change whole groups of rows that share this column's value, and as few groups as possible. */
  groupBy?: string;
  /** Spend time on raising `lowerBound`. */
  prove?: boolean;
  /** Leave the training rows' content out of the record. */
  redact?: boolean;
  /** Threads to use. Default: all cores. */
  jobs?: number;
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

export interface Progress {
  done: number;
  total: number;
}

export interface AuditOptions extends SearchOptions {
  /** Ready-made features, row for row with the test rows. */
  matrix?: MatrixInput;
  /** Audit only the first rows. */
  limit?: number;
  onProgress?: (progress: Progress) => void;
}
