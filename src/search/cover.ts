// With several cases there is no one ranking to take a prefix of: a row is worth only what each case still needs.
// So a set is planned as a weighted cover, on the gains at the last retraining.

import type { ClassCounts } from "../goal/question.js";
import { highest } from "../influence/ranking.js";
import type { Floats } from "../linalg/matrix.js";

/** One case, as seen from the set where its gains were taken. */
export interface Need {
  /** With no row changed. Positive until the case is right. */
  readonly margin: number;
  readonly gains: Floats;
}

export interface CoverRules {
  /** By row, all above 0. */
  readonly costs: Floats;
  readonly allowed: Uint8Array;
  readonly classCounts: ClassCounts;
  readonly most: number;
}

/** Rows that are weighed again after each pick. The rest wait until none of these beats what they last offered. */
const SHORTLIST = 48;
/** Of the dearest rows, how many to try to replace. */
const EXCHANGES = 12;

export const costOf = (rows: readonly number[], costs: Floats): number =>
  rows.reduce((sum, row) => sum + costs[row], 0);

/** A set of rows, with the margins that the gains promise for it. */
export class Cover {
  readonly rows = new Set<number>();
  private readonly margins: number[];

  constructor(
    private readonly needs: readonly Need[],
    private readonly rules: CoverRules,
    rows: Iterable<number> = [],
  ) {
    this.margins = needs.map(({ margin }) => margin);
    for (const row of rows) this.change(row, 1);
  }

  /** What all the cases together still lack. */
  get shortfall(): number {
    return this.margins.reduce((sum, margin) => sum + Math.max(margin, 0), 0);
  }

  /** Adds the row that does most for its cost, again and again, until at most `enough` is lacking. */
  grow(enough = 0, barred?: number): this {
    const { costs, allowed, most } = this.rules;
    const open = allowed.slice();
    const classCounts = this.rules.classCounts.copy();
    for (const row of this.rows) classCounts.admit(row);
    for (const row of [...this.rows, ...(barred === undefined ? [] : [barred])]) open[row] = 0;
    const isDone = (): boolean => this.shortfall <= enough || this.rows.size >= most;
    while (!isDone()) {
      const worths = this.worths();
      const shortlist = highest(worths, open, SHORTLIST);
      if (shortlist.length === 0) break;
      const bar = shortlist.length < SHORTLIST ? 0 : worths[shortlist[SHORTLIST - 1]];
      for (let row: number | undefined = shortlist[0]; row !== undefined && !isDone(); ) {
        open[row] = 0;
        if (classCounts.admit(row)) this.change(row, 1);
        for (const each of shortlist) worths[each] = open[each] && this.relief(each) / costs[each];
        row = shortlist.reduce<number | undefined>(
          (best, each) => (worths[each] > (best === undefined ? bar : worths[best]) ? each : best),
          undefined,
        );
      }
    }
    return this;
  }

  /** Puts back each row that no case needs, the dearest first. */
  prune(): this {
    for (const row of this.dearestFirst()) {
      if (this.needs.every(({ gains }, at) => gains[row] <= 0 || this.margins[at] + gains[row] < 0))
        this.change(row, -1);
    }
    return this;
  }

  /** The cheapest whole cover that comes of putting dear rows back one at a time, and growing again. */
  exchanged(): Cover {
    let best: Cover = this;
    for (const row of this.shortfall > 0 ? [] : this.dearestFirst().slice(0, EXCHANGES)) {
      if (!best.rows.has(row)) continue;
      const other = new Cover(this.needs, this.rules, best.rows);
      other.change(row, -1);
      if (other.grow(0, row).prune().isBetterThan(best)) best = other;
    }
    return best;
  }

  isBetterThan(other: Cover): boolean {
    const [own, others] = [this, other].map(({ rows }) => costOf([...rows], this.rules.costs));
    return (this.shortfall - other.shortfall || own - others) < 0;
  }

  private dearestFirst(): number[] {
    const { costs } = this.rules;
    const priceOf = (row: number): number =>
      costs[row] / this.needs.reduce((sum, { gains }) => sum + Math.max(gains[row], 0), Number.MIN_VALUE);
    return [...this.rows]
      .map((row) => ({ row, price: priceOf(row) }))
      .sort((a, b) => b.price - a.price)
      .map(({ row }) => row);
  }

  /** How much the row takes off the shortfall. */
  private relief(row: number): number {
    return this.margins.reduce(
      (sum, margin, at) => sum + Math.max(margin, 0) - Math.max(margin - this.needs[at].gains[row], 0),
      0,
    );
  }

  /** Every row's relief for its cost, a case at a time since that is how the gains lie in memory. */
  private worths(): Float64Array {
    const { costs } = this.rules;
    const worths = new Float64Array(costs.length);
    for (const [at, { gains }] of this.needs.entries()) {
      const [margin, lacking] = [this.margins[at], Math.max(this.margins[at], 0)];
      for (let row = 0; row < worths.length; row++) worths[row] += lacking - Math.max(margin - gains[row], 0);
    }
    for (let row = 0; row < worths.length; row++) worths[row] /= costs[row];
    return worths;
  }

  private change(row: number, sign: 1 | -1): void {
    if (sign > 0) this.rows.add(row);
    else this.rows.delete(row);
    for (const [at, { gains }] of this.needs.entries()) this.margins[at] -= sign * gains[row];
  }
}
