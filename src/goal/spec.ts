import type { Logits } from "../loss/loss.js";
import type { Action, Method, Status } from "../record/record.js";
import { classSizes, type Edit, newLabel, type TaskRows, taskOf } from "../solver/problem.js";
import type { Rebuilding } from "../solver/rebuilt.js";
import type { DecisionRule } from "./goal.js";

/** Rows by group: group g holds `rows` from `starts[g]` up to `starts[g + 1]`. */
export interface Grouping {
  readonly starts: Uint32Array;
  readonly rows: Uint32Array;
}

/** Which sets a search may try, and how hard, as plain data. A set is made of units: rows, or with `grouping`, groups of rows. */
export interface SearchSpec extends DecisionRule {
  readonly method: Method;
  readonly action: Action;
  readonly grouping?: Grouping;
  /** With more than two classes, the label that each row would be given. A search chooses them for itself. */
  readonly to?: Edit["to"];
  /** 1 for each unit that a set may hold. */
  readonly allowed: Uint8Array;
  /** How much each unit is wanted in a set, where the aim is not the fewest. */
  readonly preference?: Float32Array;
  /** In rows. */
  readonly maxK?: number;
  readonly timeLimit?: number;
  readonly moveParameters?: boolean;
  readonly prove?: boolean;
  /** A lower bound at which proving may stop. */
  readonly enough?: number;
  /** What each retraining fits again. Without it, the features and the class weights are frozen. */
  readonly rebuilding?: Rebuilding;
}

/** What a set does, and to which rows. */
export type Changes = Pick<SearchSpec, "action" | "grouping" | "to" | "rebuilding">;

/** The answer for one goal. */
export interface SearchResult {
  readonly status: Exclude<Status, "unchanged">;
  /** Most effective first, by each one's estimated effect on the trained model. */
  readonly units: readonly number[];
  /** The new label of each relabelled row, where there are more than two. */
  readonly to?: Edit["to"];
  /** Where there is a set: the logits after retraining, one case after another. */
  readonly logits?: Logits;
  /** In units. */
  readonly lowerBound: number;
  readonly iterations: number;
  readonly reason?: string;
  readonly warnings?: string[];
  /** Why the proof of `lowerBound` could not be carried to larger sets. */
  readonly proofLimit?: string;
}

export function noSet(
  status: "not-found" | "impossible",
  reason: string,
  iterations = 0,
  lowerBound = 1,
): SearchResult {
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

/** The edit that changes these units. */
export function editOf({ action, grouping, to }: Changes, units: readonly number[]): Edit {
  const rows = rowsOf(grouping, units);
  if (action === "remove") return { remove: rows };
  return { relabel: rows, ...(to && { to: Object.fromEntries(rows.map((row) => [row, to[row]])) }) };
}

/** Counts the rows left in each class as units join a set. A model needs every class, so no set may empty one. */
export class ClassCounts {
  private constructor(
    private readonly changes: Changes,
    private readonly rows: TaskRows,
    private readonly classOf: (label: number) => number,
    private readonly sizes: number[],
    /** By row, the places in `sizes` of the other sets of rows that it is in. */
    private readonly categories?: ReadonlyMap<number, readonly number[]>,
  ) {}

  static of(changes: Changes, rows: TaskRows): ClassCounts {
    return new ClassCounts(changes, rows, taskOf(rows).classOf, classSizes(rows));
  }

  /** To count on from here, for the same changes or for others. */
  copy(changes = this.changes): ClassCounts {
    return new ClassCounts(changes, this.rows, this.classOf, [...this.sizes], this.categories);
  }

  /** Counts that also refuse to remove every row of one of these categories. */
  keeping(categories: readonly (readonly number[])[]): ClassCounts {
    const [sizes, places] = [[...this.sizes], new Map<number, number[]>()];
    for (const rows of categories) {
      for (const row of rows) places.set(row, [...(places.get(row) ?? []), sizes.length]);
      sizes.push(rows.length);
    }
    return new ClassCounts(this.changes, this.rows, this.classOf, sizes, places);
  }

  /** Counts the unit in, unless that would empty a class. */
  admit(unit: number): boolean {
    this.count(unit, 1);
    if (!this.sizes.includes(0)) return true;
    this.count(unit, -1);
    return false;
  }

  allows(units: readonly number[]): boolean {
    const counts = this.copy();
    for (const unit of units) counts.count(unit, 1);
    return !counts.sizes.includes(0);
  }

  private count(unit: number, times: number): void {
    const { changes, rows, classOf, sizes, categories } = this;
    forEachRowOf(changes.grouping, unit, (row) => {
      if (!(rows.weights[row] > 0)) return;
      sizes[classOf(rows.labels[row])] -= times;
      if (categories) for (const place of categories.get(row) ?? []) sizes[place] -= times;
      if (changes.action === "relabel") sizes[classOf(newLabel(rows, changes, row))] += times;
    });
  }
}
