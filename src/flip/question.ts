import type { Action, Method, Status } from "./record.js";

/** Rows by group: group g holds `rows` from `starts[g]` up to `starts[g + 1]`. */
export interface Grouping {
  readonly starts: Uint32Array;
  readonly rows: Uint32Array;
}

/** What to ask of each query, as plain data. A set is made of units: rows, or with `grouping`, groups of rows. */
export interface Question {
  readonly method: Method;
  readonly action: Action;
  readonly threshold: number;
  readonly margin: number;
  readonly grouping?: Grouping;
  /** 1 for each unit that a set may hold. */
  readonly allowed: Uint8Array;
  /** In rows. */
  readonly maxK?: number;
  readonly timeLimit?: number;
  readonly moveParameters?: boolean;
  readonly prove?: boolean;
}

/** The answer for one query. */
export interface Finding {
  readonly status: Exclude<Status, "unchanged">;
  /** Most effective first, by each one's estimated effect on the trained model. */
  readonly units: readonly number[];
  /** The query's logit after retraining, where there is a set. */
  readonly logit?: number;
  /** In units. */
  readonly lowerBound: number;
  readonly iterations: number;
  readonly reason?: string;
}

export function noSet(status: "not-found" | "impossible", reason: string, iterations = 0, lowerBound = 1): Finding {
  return { status, units: [], lowerBound, iterations, reason };
}

export function forEachRowOf(grouping: Grouping | undefined, unit: number, visit: (row: number) => void): void {
  if (!grouping) visit(unit);
  else for (let at = grouping.starts[unit]; at < grouping.starts[unit + 1]; at++) visit(grouping.rows[at]);
}

export function rowsOf(grouping: Grouping | undefined, units: readonly number[]): number[] {
  const rows: number[] = [];
  for (const unit of units) forEachRowOf(grouping, unit, (row) => rows.push(row));
  return rows;
}
