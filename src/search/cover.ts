// With several cases there is no one ranking to take a prefix of: a unit is worth only what each case still needs.
// So a set is planned as a weighted cover, on the influences at the last retraining. A unit is a row, or a group of
// rows.

import type { ClassCounts } from "../goal/spec.js";
import { highest } from "../influence/ranking.js";
import type { Floats } from "../linalg/matrix.js";

/** One case, as seen from the set where its influences were taken. */
export interface Need {
  /** With no row changed. Positive until the case is right. */
  readonly margin: number;
  readonly influences: Floats;
}

export interface CoverRules {
  /** By unit, all above 0. */
  readonly costs: Floats;
  readonly allowed: Uint8Array;
  readonly classCounts: ClassCounts;
  /** The rows in each unit, and the most that a set may hold. */
  readonly sizes: Floats;
  readonly most: number;
}

/** Units that are weighed again after each pick. The rest wait until none of these beats what they last offered. */
const SHORTLIST = 48;
/** Of the costliest units, how many to try to replace. */
const EXCHANGES = 12;

export const costOf = (units: readonly number[], costs: Floats): number =>
  units.reduce((sum, unit) => sum + costs[unit], 0);

/** A set of units, with the margins that the influences promise for it. */
export class Cover {
  readonly units = new Set<number>();
  private readonly margins: number[];

  constructor(
    private readonly needs: readonly Need[],
    private readonly rules: CoverRules,
    units: Iterable<number> = [],
  ) {
    this.margins = needs.map(({ margin }) => margin);
    for (const unit of units) this.change(unit, 1);
  }

  /** What all the cases together still lack. */
  get shortfall(): number {
    return this.margins.reduce((sum, margin) => sum + Math.max(margin, 0), 0);
  }

  /** Adds the unit that does most for its cost, again and again, until at most `enough` is lacking. */
  grow(enough = 0, barred?: number, mostUnits = Infinity): this {
    const { costs, allowed, sizes, most } = this.rules;
    const open = allowed.slice();
    const classCounts = this.rules.classCounts.copy();
    for (const unit of this.units) classCounts.admit(unit);
    for (const unit of [...this.units, ...(barred === undefined ? [] : [barred])]) open[unit] = 0;
    let room = most - costOf([...this.units], sizes);
    const isDone = (): boolean => this.shortfall <= enough || room <= 0 || this.units.size >= mostUnits;
    while (!isDone()) {
      const worths = this.worths();
      const shortlist = highest(worths, open, SHORTLIST);
      if (shortlist.length === 0) break;
      const cutoff = shortlist.length < SHORTLIST ? 0 : worths[shortlist[SHORTLIST - 1]];
      for (let unit: number | undefined = shortlist[0]; unit !== undefined && !isDone(); ) {
        open[unit] = 0;
        if (sizes[unit] <= room && classCounts.admit(unit)) {
          this.change(unit, 1);
          room -= sizes[unit];
        }
        for (const each of shortlist) worths[each] = open[each] && this.relief(each) / costs[each];
        unit = shortlist.reduce<number | undefined>(
          (best, each) => (worths[each] > (best === undefined ? cutoff : worths[best]) ? each : best),
          undefined,
        );
      }
    }
    return this;
  }

  /** Puts back each unit that no case needs, the costliest first. */
  prune(): this {
    for (const unit of this.costliestFirst()) {
      if (this.needs.every(({ influences }, at) => influences[unit] <= 0 || this.margins[at] + influences[unit] < 0))
        this.change(unit, -1);
    }
    return this;
  }

  /** The cheapest whole cover that comes of putting costly units back one at a time, and growing again. */
  exchanged(): Cover {
    let best: Cover = this;
    for (const unit of this.shortfall > 0 ? [] : this.costliestFirst().slice(0, EXCHANGES)) {
      if (!best.units.has(unit)) continue;
      const other = new Cover(this.needs, this.rules, best.units);
      other.change(unit, -1);
      if (other.grow(0, unit).prune().isBetterThan(best)) best = other;
    }
    return best;
  }

  isBetterThan(other: Cover): boolean {
    const [own, others] = [this, other].map(({ units }) => costOf([...units], this.rules.costs));
    return (this.shortfall - other.shortfall || own - others) < 0;
  }

  private costliestFirst(): number[] {
    const { costs } = this.rules;
    const ratioOf = (unit: number): number =>
      costs[unit] / this.needs.reduce((sum, { influences }) => sum + Math.max(influences[unit], 0), Number.MIN_VALUE);
    return [...this.units]
      .map((unit) => ({ unit, ratio: ratioOf(unit) }))
      .sort((a, b) => b.ratio - a.ratio)
      .map(({ unit }) => unit);
  }

  /** How much the unit takes off the shortfall. */
  private relief(unit: number): number {
    return this.margins.reduce(
      (sum, margin, at) => sum + Math.max(margin, 0) - Math.max(margin - this.needs[at].influences[unit], 0),
      0,
    );
  }

  /** Every unit's relief for its cost, a case at a time since that is how the influences lie in memory. */
  private worths(): Float64Array {
    const { costs } = this.rules;
    const worths = new Float64Array(costs.length);
    for (const [at, { influences }] of this.needs.entries()) {
      const [margin, lacking] = [this.margins[at], Math.max(this.margins[at], 0)];
      for (let unit = 0; unit < worths.length; unit++) worths[unit] += lacking - Math.max(margin - influences[unit], 0);
    }
    for (let unit = 0; unit < worths.length; unit++) worths[unit] /= costs[unit];
    return worths;
  }

  private change(unit: number, sign: 1 | -1): void {
    if (sign > 0) this.units.add(unit);
    else this.units.delete(unit);
    for (const [at, { influences }] of this.needs.entries()) this.margins[at] -= sign * influences[unit];
  }
}
