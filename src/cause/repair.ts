// One set for several cases, found under whichever judge the model has.

import { CasesGoal, marginToLabel } from "../goal/cases.js";
import { ClassCounts, editOf, forEachRowOf, rowsOf, type SearchSpec } from "../goal/spec.js";
import { byScore } from "../influence/ranking.js";
import { judgeOf } from "../judge/choose.js";
import { Controller } from "../judge/controls.js";
import { type FindOptions, outcomeOf, passOnFailure, type RetrainingProgress } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import type { Controls } from "../record/record.js";
import { costOf } from "../search/cover.js";
import { doubtsGiven, RepairRounds, type RepairState, wrongIn } from "../search/repair.js";
import type { Edit } from "../solver/problem.js";
import { bestClass, type Outcome } from "../task/outcome.js";
import { costOfDoubt, type Doubts } from "./doubt.js";

/** A case that has been nearer than this to being wrong, in logits, is watched from then on. */
const WATCHED_WITHIN = 1;
/** For flipset's own solver. The rounds seldom need a third of these. */
const MOST_RETRAININGS = 120;

/** Too little ever to add up to a row. */
const TIE_BREAK = 1e-6;

export interface Repaired {
  /** Rows, or groups of rows. Those that do most for the wrong cases come first. */
  readonly units: readonly number[];
  readonly rows: readonly number[];
  readonly edit: Edit;
  /** For every case, aimed at or not. */
  readonly outcomes: readonly Outcome[];
  readonly isWhole: boolean;
  /** If the search has already held the set to reruns. */
  readonly controls?: Controls;
}

/** The searches of one repair, which share its budget. */
export class Repairer {
  retrainings = 0;
  readonly #deadline: number;
  /** The positions of the cases that have a class to get. */
  readonly #aimed: number[];
  readonly #watched = new Set<number>();
  /** The first search's set. A later one is only compared with it. */
  #answer: readonly number[] | undefined;

  constructor(
    private readonly model: Model,
    private readonly cases: Queries,
    private readonly labels: readonly (number | undefined)[],
    private readonly spec: SearchSpec,
    private readonly options: FindOptions,
  ) {
    this.#deadline = performance.now() + 1000 * (spec.timeLimit ?? Infinity);
    this.#aimed = [...labels.keys()].filter((at) => labels[at] !== undefined);
  }

  /** The set with the fewest rows, or given `doubted`, the one whose labels are most likely wrong. */
  async find(doubted?: Doubts): Promise<Repaired> {
    const { model, spec, options } = this;
    const { retrainings: budget = this.retrainings + MOST_RETRAININGS, stop } = options;
    const hasChoice = spec.action === "relabel" && model.classes.length > 2;
    const to = hasChoice ? (doubted?.likeliest ?? (await this.#bestLabels())) : undefined;
    const first = await this.#first(to);
    const start = this.#byUnit(first, []);
    const costs = doubted
      ? this.#sumByUnit(doubtsGiven(first, doubted.doubts).map(costOfDoubt))
      : this.#equalCosts(start);
    const rowsIn = (units: readonly number[]) => rowsOf(spec.grouping, units);
    if (judgeOf(model).training?.noisy && options.controls && wrongIn(first) > 0) {
      const whole = await this.#findUnderReruns(to, doubted && costs, budget);
      if (whole) return whole;
    }
    let cheapest: readonly number[] | undefined;
    const best = await new RepairRounds({
      first: start,
      costs,
      sizes: this.#sumByUnit(new Float64Array(model.ids.length).fill(1)),
      allowed: spec.allowed,
      classCounts: ClassCounts.of({ ...spec, to }, model.problem),
      most: spec.maxK ?? Infinity,
      isBySurrogate: judgeOf(model).costly,
      isOver: () => this.retrainings >= budget || performance.now() > this.#deadline || Boolean(stop?.aborted),
      retrain: async (units) => {
        try {
          const probed = await this.#probe(rowsIn(units), to);
          const state = probed && this.#byUnit(probed, units);
          if (state && wrongIn(state) === 0 && (!cheapest || costOf(units, costs) < costOf(cheapest, costs)))
            cheapest = units;
          this.#report("search", ++this.retrainings, budget, this.#answer ?? (cheapest && rowsIn(cheapest)));
          return state;
        } catch (error) {
          if (stop?.aborted) return undefined;
          throw error;
        }
      },
    }).run();
    const units = byScore(best.units, this.#reliefs(start));
    const rows = rowsIn(units);
    this.#answer ??= rows;
    const edit = this.#editOf(rows, to);
    const outcomes = judgeOf(model).costly ? best.outcomes : await this.#proved(edit, best.outcomes);
    return { units, rows, edit, outcomes, isWhole: wrongIn({ margins: this.#marginsOf(outcomes) }) === 0 };
  }

  /** The rounds would keep the luckiest cover, so the cases become one goal for the search that aims at the typical model. */
  async #findUnderReruns(
    to: Edit["to"],
    costs: Float64Array | undefined,
    budget: number,
  ): Promise<Repaired | undefined> {
    const { model, cases, labels, spec, options, retrainings: spent } = this;
    const preference = costs && Float32Array.from(costs, (cost) => 1 / cost);
    const timeLimit = (this.#deadline - performance.now()) / 1000;
    const { units, outcomes, iterations, controls } = await judgeOf(model).findSet(
      new CasesGoal(spec, labels),
      cases,
      { ...spec, to, preference, timeLimit },
      {
        ...options,
        retrainings: budget - spent,
        randomSets: !this.#answer,
        onRetraining: (progress) => options.onRetraining?.({ ...progress, query: "repair" }),
      },
    );
    this.retrainings += iterations;
    if (!outcomes) return undefined;
    const rows = rowsOf(spec.grouping, units);
    this.#answer ??= rows;
    return { units, rows, edit: this.#editOf(rows, to), outcomes, isWhole: true, controls };
  }

  /** Each case that gets its label is held to the error bound that any flip is. */
  async #proved(edit: Edit, found: readonly Outcome[]): Promise<Outcome[]> {
    const { model, cases, labels, spec, options } = this;
    const changed = this.#aimed.filter(
      (at) => found[at].label === labels[at] && outcomeOf(model, cases, at).label !== labels[at],
    );
    const trials = changed.map((at) => ({
      edit,
      queries: [sliceQueries(cases, at, at + 1)],
      rule: { ...spec, target: labels[at] },
    }));
    const outcomes = [...found];
    for (const [place, proved] of (await judgeOf(model).retrain(trials, options)).entries())
      outcomes[changed[place]] = (proved as Outcome[])[0];
    return outcomes;
  }

  /** Whether the cases that a trainer's repair gets right stay right in reruns, and whether random rows do as well. */
  async controls({ rows, edit, outcomes, isWhole, controls }: Repaired): Promise<Controls | undefined> {
    const { model, cases, labels, spec, options } = this;
    const judge = judgeOf(model);
    if (controls || !judge.training || rows.length === 0) return controls;
    const right = labels.map((label, at) =>
      label !== undefined && marginToLabel(spec, label, outcomes[at]) < 0 ? label : undefined,
    );
    const holds = (rerun: readonly Outcome[]): boolean => new CasesGoal(spec, right).isMet(rerun);
    const to = edit.to && model.problem.labels.map((own, row) => edit.to?.[row] ?? (own + 1) % model.classes.length);
    const random = { name: "repair", editOf: (some: readonly number[]) => this.#editOf(some, to) };
    const controller = new Controller(judge, model.problem, options, (done, total) =>
      this.#report("controls", done, total, rows),
    );
    if (judge.training.noisy) return controller.ofUnchecked({ cases, edit, holds }, holds, random);
    return isWhole ? controller.ofSmooth({ cases, edit, holds }, random) : undefined;
  }

  #editOf(rows: readonly number[], to: Edit["to"]): Edit {
    return editOf({ action: this.spec.action, to }, rows);
  }

  #marginsOf(outcomes: readonly Outcome[]): number[] {
    return this.#aimed.map((at) => marginToLabel(this.spec, this.labels[at] as number, outcomes[at]));
  }

  /** With no row changed there is always a model. */
  async #first(to: Edit["to"]): Promise<RepairState> {
    return (await this.#probe([], to)) as RepairState;
  }

  async #probe(rows: readonly number[], to: Edit["to"]): Promise<RepairState | undefined> {
    const { model, cases, spec, options } = this;
    const { jobs, background, stop, signal = stop } = options;
    const aimsAt = (outcomes: readonly Outcome[]) => {
      for (const [place, margin] of this.#marginsOf(outcomes).entries()) {
        if (margin > -WATCHED_WITHIN) this.#watched.add(this.#aimed[place]);
      }
      return new Map([...this.#watched].map((at) => [at, this.labels[at] as number]));
    };
    const probe = { cases, edit: this.#editOf(rows, to), spec: { ...spec, grouping: undefined, to }, aimsAt };
    const probed = await judgeOf(model).probe(probe, { jobs, background, signal }).catch(passOnFailure(options));
    if (!probed) return undefined;
    const { outcomes, influences } = probed;
    return {
      units: rows,
      outcomes,
      margins: this.#marginsOf(outcomes),
      influences: this.#aimed.map((at) => influences.get(at)),
    };
  }

  /** A judge scores rows, and the search picks units. */
  #byUnit(state: RepairState, units: readonly number[]): RepairState {
    if (!this.spec.grouping) return state;
    return {
      ...state,
      units,
      influences: state.influences.map((each) => each && new Float32Array(this.#sumByUnit(each))),
    };
  }

  #sumByUnit(ofRows: ArrayLike<number>): Float64Array {
    const { allowed, grouping } = this.spec;
    const sums = new Float64Array(allowed.length);
    for (const unit of sums.keys()) forEachRowOf(grouping, unit, (row) => (sums[unit] += ofRows[row]));
    return sums;
  }

  /** Every unit costs 1. Of two sets of one size, the one that does more for all the cases is the likelier cause. */
  #equalCosts(first: RepairState): Float64Array {
    const reliefs = this.#reliefs(first);
    const most = reliefs.reduce((top, relief) => Math.max(top, Math.abs(relief)), Number.MIN_VALUE);
    return reliefs.map((relief) => (judgeOf(this.model).costly ? 1 : 1 - (TIE_BREAK * relief) / most));
  }

  /** How much each row, or each unit, alone would do for the cases that are wrong. */
  #reliefs({ margins, influences }: RepairState): Float64Array {
    const { length } = influences.find(Boolean) ?? this.spec.allowed;
    return new Float64Array(length).map((_, row) =>
      margins.reduce((sum, margin, at) => sum + (margin >= 0 ? Math.min(influences[at]?.[row] ?? 0, margin) : 0), 0),
    );
  }

  /** Of the labels that the wrong cases want, the one by which each row does most for them. */
  async #bestLabels(): Promise<Int32Array> {
    const { model, cases, labels } = this;
    const own = model.problem.labels;
    const rivalOf = new Map<number, number>();
    const best = Int32Array.from(own, (label) => (label === 0 ? 1 : 0));
    const most = new Float64Array(own.length).fill(Number.NEGATIVE_INFINITY);
    for (const at of this.#aimed) {
      const [wanted, first] = [labels[at] as number, outcomeOf(model, cases, at)];
      if (marginToLabel(this.spec, wanted, first) >= 0) rivalOf.set(wanted, bestClass(first.scores, wanted));
    }
    for (const [wanted, rival] of rivalOf) {
      const to = Int32Array.from(own, (label) => (label === wanted ? rival : wanted));
      for (const [row, relief] of this.#reliefs(await this.#first(to)).entries()) {
        if (relief > most[row]) [best[row], most[row]] = [to[row], relief];
      }
    }
    return best;
  }

  #report(stage: RetrainingProgress["stage"], done: number, total: number, rows?: readonly number[]): void {
    const best = rows?.map((row) => this.model.ids[row]) ?? null;
    this.options.onRetraining?.({ query: "repair", stage, done, total, best });
  }
}
