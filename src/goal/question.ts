import type { Floats } from "../linalg/matrix.js";
import type { Action, Method, Status } from "../record/record.js";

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

/** Counts the rows left in each class as units join a set. A model needs both classes, so no set may empty one. */
export class Census {
  private constructor(
    private readonly question: Question,
    private readonly weights: Floats,
    private negatives: number,
    private positives: number,
  ) {}

  static of(question: Question, signedWeights: Floats): Census {
    const census = new Census(question, signedWeights, 0, 0);
    for (const weight of signedWeights) {
      if (weight > 0) census.positives++;
      else if (weight < 0) census.negatives++;
    }
    return census;
  }

  copy(): Census {
    return new Census(this.question, this.weights, this.negatives, this.positives);
  }

  /** Counts the unit in, unless that would empty a class. */
  admit(unit: number): boolean {
    this.count(unit, 1);
    if (this.hasBoth) return true;
    this.count(unit, -1);
    return false;
  }

  allows(units: readonly number[]): boolean {
    const census = this.copy();
    for (const unit of units) census.count(unit, 1);
    return census.hasBoth;
  }

  private get hasBoth(): boolean {
    return this.negatives > 0 && this.positives > 0;
  }

  private count(unit: number, times: number): void {
    const moved = this.question.action === "relabel" ? times : 0;
    forEachRowOf(this.question.grouping, unit, (row) => {
      if (this.weights[row] === 0) return;
      this.positives += this.weights[row] > 0 ? -times : moved;
      this.negatives += this.weights[row] < 0 ? -times : moved;
    });
  }
}
