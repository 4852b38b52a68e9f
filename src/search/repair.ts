// The rounds for several cases: plan a cover on the influences, have the judge retrain for it, and take the influences
// again there.

import { logistic } from "../loss/logistic.js";
import { keyOfSet } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { Cover, type CoverRules, costOf, type Need } from "./cover.js";
import { sumOver } from "./forecast.js";

/** One retraining by the judge. Margins and influences go by the cases that are aimed at. */
export interface RepairState {
  readonly units: readonly number[];
  readonly outcomes: readonly Outcome[];
  /** Negative only for a case that is right. */
  readonly margins: readonly number[];
  /** Each unit's influence there. A case that has always been safely right has none. */
  readonly influences: readonly (Float32Array | undefined)[];
}

export interface RepairSearch extends CoverRules {
  /** With no row changed. */
  readonly first: RepairState;
  /** Gives nothing if it was stopped. */
  retrain(units: readonly number[]): Promise<RepairState | undefined>;
  /** The influences are a surrogate model's, on a scale of its own. */
  readonly isBySurrogate: boolean;
  isOver(): boolean;
}

/** Retrainings in a row that may bring nothing. */
const PATIENCE = 8;
/** Less than this share off the shortfall is no progress. */
const PROGRESS = 0.03;
const MOST_RESCALING = 30;
const LEAST_TRUST = 0.1;
/** A tie is not right, so even an exact plan must go a little past. */
const PAST_TIE = 1e-6;

export const wrongIn = ({ margins }: Pick<RepairState, "margins">): number =>
  margins.filter((margin) => margin >= 0).length;

/** The least-squares slope of what happened on what was promised, case by case. */
function slopeOf(promised: readonly number[], happened: readonly number[]): number {
  const dot = (other: readonly number[]): number => promised.reduce((sum, each, at) => sum + each * other[at], 0);
  return dot(happened) / dot(promised);
}

export class RepairRounds {
  /** Of the sets retrained for, the one that leaves fewest cases wrong, and of those the cheapest. */
  private best: RepairState;
  private here: RepairState;
  /** The cases that are still being pursued. */
  private aimed: number[];
  /** Margins for a unit of influence. */
  private scale = 1;
  /**
   * The share of their influences that newcomers deliver. They are picked for their influences, so their errors are all
   * one way.
   */
  private trust = 1;
  private readonly seen = new Set([keyOfSet([])]);

  constructor(private readonly search: RepairSearch) {
    [this.best, this.here] = [search.first, search.first];
    this.aimed = [...search.first.margins.keys()];
  }

  async run(): Promise<RepairState> {
    while (!(await this.grow()) && !this.search.isOver()) this.giveUpFurthest();
    if (this.isMet(this.best)) await this.shrink();
    return this.best;
  }

  private isMet({ margins }: RepairState): boolean {
    return this.aimed.every((at) => margins[at] < 0);
  }

  private get shortfall(): number {
    return this.aimed.reduce((sum, at) => sum + Math.max(this.here.margins[at], 0), 0);
  }

  /** Only adds units, and not so fast that the set leaves its own estimates behind. Says whether it got there. */
  private async grow(): Promise<boolean> {
    for (let [idle, least] = [0, this.shortfall]; !this.isMet(this.here) && idle < PATIENCE; idle++) {
      const { units } = this.here;
      const needs = this.needs(idle / PATIENCE);
      const cover = new Cover(needs, this.search, units);
      cover.grow(units.length === 0 ? cover.shortfall / 2 : 0, undefined, 3 * units.length + 8 * needs.length);
      // A set that can grow no further may still do better with other units.
      const plan = cover.units.size > units.length ? cover : new Cover(needs, this.search).grow();
      if (!(await this.visit([...plan.units]))) break;
      if (this.shortfall < (1 - PROGRESS) * least) [idle, least] = [-1, this.shortfall];
    }
    return this.isMet(this.here);
  }

  /** Where not all can be had, the set starts over without the cases that are furthest off. */
  private giveUpFurthest(): void {
    const { margins } = this.here;
    const wrong = this.aimed.filter((at) => margins[at] >= 0).sort((a, b) => margins[b] - margins[a]);
    const abandoned = new Set(wrong.slice(0, Math.ceil(wrong.length / 3)));
    this.aimed = this.aimed.filter((at) => !abandoned.has(at));
    this.here = this.search.first;
    this.seen.clear();
  }

  /** Tries cheaper covers. A miss is mended if that still saves something, and otherwise dropped with some trust. */
  private async shrink(): Promise<void> {
    const { search } = this;
    this.here = this.best;
    for (let idle = 0; idle < PATIENCE && !search.isOver(); idle++) {
      const { best, here } = this;
      const needs = this.needs();
      const [onward, afresh] = [here.units, []].map((units) => new Cover(needs, search, units).grow().prune());
      const plan = (afresh.isBetterThan(onward) ? afresh : onward).exchanged();
      const units = [...plan.units];
      const saves = plan.shortfall === 0 && costOf(units, search.costs) < costOf(best.units, search.costs);
      if (!saves && here === best) return;
      if (!saves || !(await this.visit(units))) [this.here, this.trust] = [best, 0.8 * this.trust];
      else if (this.best !== best) idle = -1;
    }
  }

  /** `further` aims past the goal by that share of what is lacking, and of the way already come. */
  private needs(further = 0): Need[] {
    const { here, scale, trust } = this;
    return this.aimed.flatMap((at) => {
      const given = here.influences[at];
      if (!given) return [];
      const influences = given.map((influence) => influence * (influence > 0 ? trust : 1));
      for (const unit of here.units) influences[unit] = given[unit];
      const [lacking, come] = [here.margins[at] / scale, sumOver(here.units, given)];
      const extra = lacking < 0 ? 0 : further * (lacking + Math.abs(come) / 4);
      return { margin: lacking + come + extra + PAST_TIE, influences };
    });
  }

  /** False if the set is not new or not allowed, or the search is over. */
  private async visit(units: readonly number[]): Promise<boolean> {
    const { search, best } = this;
    if (search.isOver() || this.seen.has(keyOfSet(units)) || !search.classCounts.allows(units)) return false;
    this.seen.add(keyOfSet(units));
    const reached = await search.retrain(units);
    if (!reached) return false;
    this.learn(this.here, reached);
    this.here = reached;
    const extraCost = costOf(units, search.costs) - costOf(best.units, search.costs);
    if ((wrongIn(reached) - wrongIn(best) || extraCost) < 0) this.best = reached;
    return true;
  }

  private learn(from: RepairState, to: RepairState): void {
    const { first, isBySurrogate } = this.search;
    const influenceOf = (units: readonly number[], { influences }: RepairState): number[] =>
      influences.map((each) => (each ? sumOver(units, each) : 0));
    const fallsFrom = ({ margins }: RepairState): number[] => margins.map((margin, at) => margin - to.margins[at]);
    if (isBySurrogate) {
      const slope = slopeOf(influenceOf(to.units, to), fallsFrom(first)) || 0;
      this.scale = Math.min(Math.max(slope, this.scale / 3, 1 / MOST_RESCALING), MOST_RESCALING);
    }
    const [before, after] = [new Set(from.units), new Set(to.units)];
    const [joined, left] = [
      to.units.filter((unit) => !before.has(unit)),
      from.units.filter((unit) => !after.has(unit)),
    ];
    const lost = influenceOf(left, from);
    const delivered = fallsFrom(from).map((fall, at) => fall / this.scale + lost[at]);
    const share = slopeOf(influenceOf(joined, from), delivered);
    if (Number.isFinite(share)) this.trust = Math.min(Math.max((this.trust + share) / 2, LEAST_TRUST), 1);
  }
}

/** The logistic curve that is nearest to the normal distribution's has this slope. */
const NORMAL_SLOPE = 1.7;

/**
 * Each row's doubt, given that with true labels every case would be right. Were labels wrong at random by their doubts,
 * a case's margin would be about normal: a row earns credit by how much likelier it makes that margin negative.
 */
export function doubtsGiven({ margins, influences }: RepairState, doubts: Float64Array): Float64Array {
  const odds = doubts.map(logistic.logitOf);
  for (const [at, ofRows] of influences.entries()) {
    if (!ofRows) continue;
    const spreadOf = (row: number): number => ofRows[row] ** 2 * doubts[row] * (1 - doubts[row]);
    const lead = doubts.reduce((sum, doubt, row) => sum + doubt * ofRows[row], -margins[at]);
    const variance = doubts.reduce((sum, _, row) => sum + spreadOf(row), 1e-6);
    for (let row = 0; row < odds.length; row++) {
      const slope = NORMAL_SLOPE / Math.sqrt(Math.max(variance - spreadOf(row), 1e-6));
      const chanceAt = (value: number): number => logistic.probability(Math.max(slope * value, -500));
      const without = lead - doubts[row] * ofRows[row];
      odds[row] += Math.log(chanceAt(without + ofRows[row]) / chanceAt(without));
    }
  }
  return odds.map((each) => Math.max(logistic.probability(each), Number.MIN_VALUE));
}
