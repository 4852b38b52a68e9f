// The retrainings that a search may spend, where each one is the user's own training.

import { counted } from "../base/wording.js";
import { type ClassCounts, noSet, rowsOf, type SearchResult, type SearchSpec } from "../goal/spec.js";
import type { Floats } from "../linalg/matrix.js";
import type { Problem } from "../solver/problem.js";
import { sumOver } from "./forecast.js";

/** One real retraining. */
export interface Attempt {
  /** Negative only for a flip. */
  readonly margin: number;
  /** The surrogate's, for each row, at the model that it gave. */
  readonly influences: Floats;
}

export interface TrainerSearch {
  readonly spec: SearchSpec;
  /** The goal's. */
  readonly description: string;
  readonly labels: Problem["labels"];
  readonly classCounts: ClassCounts;
  /** 1 for each unit that holds the first decision up by its labels alone. */
  readonly supporters: Uint8Array;
  /** The most sets to try. */
  readonly budget: number;
  /** Ends the search with the best set so far, even in the middle of a retraining. */
  readonly stop?: AbortSignal;
  /** Seed 0 is the user's own training, and any other a rerun. Gives nothing if the trainer cannot fit the rows. */
  retrain(units: readonly number[], seed: number): Promise<Attempt | undefined>;
  /** The user's own training, for its margin alone. */
  marginAfter(units: readonly number[]): Promise<number | undefined>;
  onAttempt(tried: number, best: readonly number[] | undefined): void;
}

/** A set that holds this share of a class, and cannot be fitted, has probably left too few of it. */
const MUCH_OF_A_CLASS = 0.25;

export class Attempts {
  tried = 0;
  /** The smallest set within the limit on rows that has flipped the user's own training. */
  best: readonly number[] | undefined;
  /** The spec's, less the units that the trainer cannot do without. */
  readonly allowed: Uint8Array;
  #unfit = 0;
  readonly #deadline: number;

  constructor(private readonly search: TrainerSearch) {
    this.allowed = search.spec.allowed.slice();
    this.#deadline = performance.now() + 1000 * (search.spec.timeLimit ?? Infinity);
  }

  get spare(): number {
    return this.search.budget - this.tried;
  }

  get isOver(): boolean {
    return this.spare <= 0 || performance.now() > this.#deadline;
  }

  get wasStopped(): boolean {
    return this.search.stop?.aborted === true;
  }

  get classCounts(): ClassCounts {
    return this.search.classCounts;
  }

  async marginOf(units: readonly number[]): Promise<number | undefined> {
    const margin = await this.search.marginAfter(units);
    this.#count(units, 0, margin);
    return margin;
  }

  /** The influences are by unit. After a set that cannot be fitted, its cause is no longer `allowed`. */
  async run(units: readonly number[], seed = 0): Promise<Attempt | undefined> {
    const attempt = await this.#retrain(units, seed);
    if (!attempt) {
      // A rerun may have failed for the rows that it left out.
      if (seed === 0 || !(this.isOver || (await this.#retrain(units, 0)))) await this.#ruleOutCause(units);
      return undefined;
    }
    const { grouping } = this.search.spec;
    const influences = new Float64Array(this.allowed.length).map((_, unit) =>
      grouping ? sumOver(rowsOf(grouping, [unit]), attempt.influences) : attempt.influences[unit],
    );
    return { margin: attempt.margin, influences };
  }

  /** The first `size` of these units that leave every class a row. */
  admitted(order: readonly number[], size: number): number[] {
    const counts = this.search.classCounts.copy();
    const units: number[] = [];
    for (const unit of order) if (units.length < size && counts.admit(unit)) units.push(unit);
    return units;
  }

  fitsLimit(units: readonly number[]): boolean {
    const { grouping, maxK = Infinity } = this.search.spec;
    return rowsOf(grouping, units).length <= maxK;
  }

  notFound(lowerBound = 1): SearchResult {
    const unfit = this.#unfit > 0 ? ` The trainer could not fit or predict after ${this.#unfit} of them.` : "";
    const reason = this.wasStopped
      ? "The search was stopped before a set was found."
      : performance.now() > this.#deadline
        ? "The time limit passed before a set was found."
        : `In ${counted(this.tried, "retraining")}, the search found no allowed set that ${this.search.description}.${unfit}`;
    return noSet("not-found", reason, this.tried, lowerBound);
  }

  async #retrain(units: readonly number[], seed: number): Promise<Attempt | undefined> {
    const attempt = await this.search.retrain(units, seed);
    if (units.length > 0) this.#count(units, seed, attempt?.margin);
    return attempt;
  }

  #count(units: readonly number[], seed: number, margin: number | undefined): void {
    const isSmaller = units.length < (this.best?.length ?? Infinity) && this.fitsLimit(units);
    if (margin === undefined) this.#unfit++;
    else if (margin < 0 && seed === 0 && isSmaller) this.best = units;
    this.search.onAttempt(++this.tried, this.best);
  }

  /** Bisects for the first unit that is one too many, such as the last row of a category. */
  async #ruleOutCause(units: readonly number[]): Promise<void> {
    const { labels, spec } = this.search;
    let [fits, fails] = [0, units.length];
    while (fails - fits > 1 && !this.isOver) {
      const middle = Math.floor((fits + fails) / 2);
      if (await this.#retrain(units.slice(0, middle), 0)) fits = middle;
      else fails = middle;
    }
    const [cause, fitted] = [units[fails - 1], new Set(units.slice(0, fits))];
    this.allowed[cause] = 0;
    if (spec.grouping) return;
    const peers = [...labels.keys()].filter((row) => labels[row] === labels[cause]);
    const left = peers.filter((row) => !fitted.has(row));
    if (left.length <= (1 - MUCH_OF_A_CLASS) * peers.length) for (const row of left) this.allowed[row] = 0;
  }
}
