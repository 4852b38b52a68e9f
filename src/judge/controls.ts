// The checks on luck. Under a noisy trainer they decide whether a set is a flip, and under a smooth one they only inform.

import { inOrder } from "../base/concurrent.js";
import { seedFor } from "../base/random.js";
import type { Queries } from "../model/queries.js";
import { missesAllowed } from "../record/controls.js";
import type { Controls } from "../record/record.js";
import type { Edit, Problem } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { type FindOptions, type Judge, passOnFailure } from "./judge.js";
import { drawRows, type Rerun, rerunsOf, withFurtherRows } from "./reruns.js";

/** A training's outcomes for some cases. Null where the trainer could not fit the rows. */
export type Answer = readonly Outcome[] | null;

/** What a change to the rows is said to bring about. */
export interface Claim {
  readonly cases: Queries;
  readonly edit: Edit;
  holds(outcomes: readonly Outcome[]): boolean;
}

/** How to make a random set of the claim's size. The same name draws the same rows. */
export interface RandomSets {
  readonly name: string;
  editOf(rows: readonly number[]): Edit;
}

const countOf = (all: readonly Answer[], test: Claim["holds"]): number =>
  all.filter((outcomes) => outcomes && test(outcomes)).length;

/** Runs `options.controls` of each control. After `options.stop`, each gives what it has. */
export class Controller {
  readonly #count: number;

  constructor(
    private readonly judge: Judge,
    private readonly problem: Problem,
    private readonly options: FindOptions,
    private readonly onControl: (done: number, total: number) => void = () => {},
  ) {
    this.#count = options.controls ?? 0;
  }

  /** Reruns with no set changed. */
  unchanged(cases: Queries): Promise<Answer[]> {
    return this.#run(cases, rerunsOf(this.problem, {}, this.#count));
  }

  /** Reruns with the claim's set changed. `untilFailed` ends them once the set can no longer pass. */
  async reruns({ cases, edit, holds }: Claim, untilFailed = false): Promise<Controls & { outcomes: Answer[] }> {
    const hasFailed = (done: readonly Answer[]) => done.length - countOf(done, holds) > missesAllowed(this.#count);
    const outcomes = await this.#run(
      cases,
      rerunsOf(this.problem, edit, this.#count),
      untilFailed ? hasFailed : undefined,
    );
    return { tried: outcomes.length, held: countOf(outcomes, holds), outcomes };
  }

  /** Under a noisy trainer, a record's controls for a set that has had its reruns. */
  async ofNoisy(
    claim: Claim,
    { tried, held }: Controls,
    unchanged: readonly Answer[],
    differs: Claim["holds"],
    random?: RandomSets,
  ): Promise<Controls> {
    const randomly = random && (await this.#randomSets(claim, random, tried));
    const randomFlips = randomly?.length === tried && { randomFlips: countOf(randomly, claim.holds) };
    return { tried, ...randomFlips, held, unchangedFlips: countOf(unchanged, differs) };
  }

  /** All of that, for a set that no search under reruns has chosen. */
  async ofUnchecked(claim: Claim, differs: Claim["holds"], random?: RandomSets): Promise<Controls> {
    const unchanged = await this.unchanged(claim.cases);
    return this.ofNoisy(claim, await this.reruns(claim), unchanged, differs, random);
  }

  /** Under a smooth trainer: whether the flip outlasts a few more removals, and whether random sets do as well. */
  async ofSmooth(claim: Claim, random: RandomSets): Promise<Controls> {
    const trials = Array.from({ length: this.#count }, (_, at) => ({
      edit: withFurtherRows(this.problem, claim.edit, seedFor(at, random.name)),
      seed: 0,
    }));
    const further = await this.#run(claim.cases, trials);
    const randomly = await this.#randomSets(claim, random, further.length);
    const tried = randomly.length;
    return { tried, randomFlips: countOf(randomly, claim.holds), held: countOf(further.slice(0, tried), claim.holds) };
  }

  #randomSets({ cases, edit }: Claim, { name, editOf }: RandomSets, count: number): Promise<Answer[]> {
    const size = (edit.remove?.length ?? 0) + (edit.relabel?.length ?? 0);
    const trials = Array.from({ length: count }, (_, at) => ({
      edit: editOf(drawRows(this.problem, size, seedFor(seedFor(at, name), "random"))),
      seed: 0,
    }));
    return this.#run(cases, trials);
  }

  async #run(cases: Queries, trials: Rerun[], isEnough?: (done: readonly Answer[]) => boolean): Promise<Answer[]> {
    const { judge, options } = this;
    const { stop, signal = stop } = options;
    const done: Answer[] = [];
    const retrain = async (trial: Rerun, at: number): Promise<Answer> => {
      this.onControl(at, trials.length);
      return (await judge.retrain([{ ...trial, queries: [cases] }], { signal }).catch(passOnFailure(options)))[0];
    };
    try {
      for await (const outcomes of inOrder(trials, judge.training?.workers ?? 1, retrain)) {
        done.push(outcomes);
        if (isEnough?.(done)) break;
      }
    } catch (error) {
      if (!stop?.aborted) throw error;
    }
    return done;
  }
}
