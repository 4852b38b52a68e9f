import type { Floats } from "../linalg/matrix.js";
import type { Loss } from "../loss/loss.js";
import type { Action, Method, Status } from "../record/record.js";
import type { DecisionRule } from "./goal.js";

/** Rows by group: group g holds `rows` from `starts[g]` up to `starts[g + 1]`. */
export interface Grouping {
  readonly starts: Uint32Array;
  readonly rows: Uint32Array;
}

/** What to ask of each query, as plain data. A set is made of units: rows, or with `grouping`, groups of rows. */
export interface Question extends DecisionRule {
  readonly method: Method;
  readonly action: Action;
  readonly grouping?: Grouping;
  /** 1 for each unit that a set may hold. */
  readonly allowed: Uint8Array;
  /** In rows. */
  readonly maxK?: number;
  readonly timeLimit?: number;
  readonly moveParameters?: boolean;
  readonly prove?: boolean;
}

/** What a set does, and to which rows. */
export type Changes = Pick<Question, "action" | "grouping">;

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

/** Counts the rows left in each class as units join a set. A model needs every class, so no set may empty one. */
export class ClassCounts {
  constructor(
    private readonly question: Changes,
    /** A row's class, or −1 if it has no weight. */
    private readonly classOf: (row: number) => number,
    private readonly sizes: number[],
    private readonly relabelled = (own: number): number => 1 - own,
  ) {}

  static of(question: Question, loss: Loss, examples: Floats): ClassCounts {
    const classOf = (row: number): number => (examples[row] === 0 ? -1 : loss.labelOf(examples[row]));
    const sizes = [0, 0];
    for (let row = 0; row < examples.length; row++) if (classOf(row) >= 0) sizes[classOf(row)]++;
    return new ClassCounts(question, classOf, sizes);
  }

  copy(): ClassCounts {
    return new ClassCounts(this.question, this.classOf, [...this.sizes], this.relabelled);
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
    forEachRowOf(this.question.grouping, unit, (row) => {
      const own = this.classOf(row);
      if (own < 0) return;
      this.sizes[own] -= times;
      if (this.question.action === "relabel") this.sizes[this.relabelled(own)] += times;
    });
  }
}
