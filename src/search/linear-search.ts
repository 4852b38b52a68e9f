// The search under a trainer whose model is nearly the built-in one. The rounds run on that surrogate, where a move costs
// little. The real training only confirms their set, and the margin that it gives corrects the surrogate's.

import { Memo } from "../base/memo.js";
import { openContext } from "../goal/context.js";
import type { DecisionRule, Goal, GoalValue, Outcomes } from "../goal/goal.js";
import type { SearchSpec } from "../goal/spec.js";
import { byScore } from "../influence/ranking.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Optimum } from "../solver/optimum.js";
import { keyOfSet } from "../solver/problem.js";
import type { Rebuilding } from "../solver/rebuilt.js";
import { logitsOf } from "../task/task.js";
import type { Attempts } from "./attempts.js";
import { Incumbent } from "./explorer.js";
import { preferenceOf, Rounds } from "./rounds.js";
import { SolverExplorer } from "./solver-explorer.js";

export interface LinearSurrogate {
  readonly optimum: Optimum;
  /** The trainer's logits move by this much for each unit of the surrogate's. */
  readonly scale: number;
  readonly rebuilding?: Rebuilding;
  logitsAt(features: Matrix, row: number): number[];
}

export interface LinearSearch {
  readonly surrogate: LinearSurrogate;
  /** The goal's cases as the surrogate sees them, and what the trainer says of them with no row changed. */
  readonly cases: Matrix;
  readonly before: Outcomes;
  /** Ways to meet the goal, the most promising first. */
  readonly goals: readonly Goal[];
}

const MOST_VARIANTS = 3;
/** Real trainings to spend before the first flip, and after it. */
const MOST_FITS = { toFlip: 6, toShrink: 3 };
/** A margin that falls this many times more or less than the surrogate's shows one that cannot lead the search. */
const MOST_CORRECTION = 4;
/** The next set is aimed past the estimate by this share of the step to it: toward a flip, or once there is one, away. */
const LEAN = 0.1;

/** A set that the trainer has judged: how far the surrogate's margin fell, and where the trainer's ended. */
interface Sample {
  readonly fall: number;
  readonly margin: number;
}

/** The goal, on the trainer's outcomes as the surrogate would move them. */
class CorrectedGoal implements Goal {
  readonly kind = "corrected";
  readonly description: string;
  readonly isMean: Goal["isMean"];
  readonly isStepped: Goal["isStepped"];
  /** How far the surrogate's margin must fall, for the trainer's to reach 0. */
  #needed: number;
  #miss: Sample;
  #flip: Sample | undefined;
  readonly #first: number;
  readonly #firstLogits: number[][];

  constructor(
    private readonly goal: Goal,
    private readonly search: LinearSearch,
    private readonly rule: DecisionRule,
  ) {
    [this.description, this.isMean, this.isStepped] = [goal.description, goal.isMean, goal.isStepped];
    this.#first = Math.max(goal.at(search.before).margin, 0);
    this.#needed = this.#first;
    this.#miss = { fall: 0, margin: this.#first };
    this.#firstLogits = search.before.map((_, row) => search.surrogate.logitsAt(search.cases, row));
  }

  at(model: Outcomes): GoalValue {
    const { before, surrogate } = this.search;
    const moved = before.map((own, at) => {
      const [now, first] = [logitsOf(model[at]), this.#firstLogits[at]];
      const logits = logitsOf(own).map((logit, place) => logit + surrogate.scale * (now[place] - first[place]));
      const outcome = surrogate.optimum.task.predict(logits, this.rule.threshold);
      return { ...outcome, probabilities: own.probabilities && outcome.probabilities, threshold: own.threshold };
    });
    const { margin, gradient } = this.goal.at(moved);
    return {
      margin: this.#needed - (this.#first - margin),
      gradient: gradient.map((slopes) => slopes.map((slope) => surrogate.scale * slope)),
    };
  }

  marginError(): number {
    return Infinity;
  }

  /** Takes the trainer's margin for a set, beside the one that was expected. False if the two are too far apart. */
  correct(margin: number, expected: number): boolean {
    const fall = this.#needed - expected;
    if (margin < 0) this.#flip = { fall, margin };
    else this.#miss = { fall, margin };
    // Regula falsi between the last miss and the last flip, or with no flip yet, along the line from the start.
    const [from, to] = this.#flip ? [this.#miss, this.#flip] : [{ fall: 0, margin: this.#first }, this.#miss];
    const root = from.fall + ((to.fall - from.fall) * from.margin) / (from.margin - to.margin);
    this.#needed = root + Math.abs(root - fall) * (this.#flip ? -LEAN : LEAN);
    const ratio = (this.#first - margin) / fall;
    return ratio < MOST_CORRECTION && ratio > 1 / MOST_CORRECTION;
  }
}

/** One goal's explorer, standing at the smallest set that it expects to flip. */
class Proposer {
  readonly firstInfluences: Float32Array;
  units: readonly number[] | undefined;
  readonly #preference: Vector | undefined;

  constructor(
    readonly goal: CorrectedGoal,
    private readonly explorer: SolverExplorer,
  ) {
    this.#preference = preferenceOf(explorer, explorer.context.spec);
    runAlone(explorer.restart());
    this.firstInfluences = Float32Array.from(explorer.influences.values);
    runAlone(this.propose());
  }

  get margin(): number {
    return this.explorer.margin * this.explorer.context.cases.scale;
  }

  *propose(): Task<void> {
    const { explorer } = this;
    const incumbent = new Incumbent(explorer);
    if (this.units) yield* incumbent.visit(this.units);
    // The rounds give up early on a large problem. Beside a real training, more of them cost little.
    for (let size = Infinity; ; size = incumbent.size) {
      yield* new Rounds(explorer, incumbent, this.#preference).run();
      this.units = incumbent.units;
      if (this.units && this.units !== explorer.units) yield* explorer.moveTo(this.units);
      if (incumbent.size === size) return;
    }
  }
}

/** The smallest set that the trainer confirmed, most effective first. Without one, another search must take over. */
export async function searchOnSurrogate(
  search: LinearSearch,
  given: SearchSpec,
  attempts: Attempts,
): Promise<number[] | undefined> {
  const { optimum, rebuilding } = search.surrogate;
  const spec = { ...given, rebuilding };
  const run = { optimum, spec, classCounts: attempts.classCounts, memo: new Memo(), lanes: 1 };
  const before = search.before.map((_, row) =>
    optimum.task.predict(search.surrogate.logitsAt(search.cases, row), spec.threshold),
  );
  const borrowed = new BorrowedVectors();
  let proposer: Proposer | undefined;
  try {
    for (const each of search.goals.slice(0, MOST_VARIANTS)) {
      const goal = new CorrectedGoal(each, search, spec);
      const context = runAlone(openContext(run, { goal, cases: search.cases, before }, borrowed));
      const next = new Proposer(goal, new SolverExplorer({ ...context, outOfTime: () => attempts.isOver }));
      if ((next.units?.length ?? Infinity) < (proposer?.units?.length ?? Infinity)) proposer = next;
    }
    if (proposer) await confirmAndCorrect(proposer, attempts);
  } catch (error) {
    if (!attempts.wasStopped) throw error;
  } finally {
    borrowed.release();
  }
  return proposer && attempts.best && byScore(attempts.best, proposer.firstInfluences);
}

async function confirmAndCorrect(proposer: Proposer, attempts: Attempts): Promise<void> {
  const tried = new Set<string>();
  let left = MOST_FITS.toFlip;
  while (left-- > 0 && !attempts.isOver) {
    const { units, margin: expected } = proposer;
    const earlier = attempts.best;
    if (!units || units.length >= (earlier?.length ?? Infinity) || !attempts.fitsLimit(units)) return;
    if (tried.size === tried.add(keyOfSet(units)).size) return;
    const margin = await attempts.marginOf(units);
    if (margin === undefined || attempts.best?.length === 1 || !proposer.goal.correct(margin, expected)) return;
    if (attempts.best && !earlier) left = MOST_FITS.toShrink;
    if (left > 0) runAlone(proposer.propose());
  }
}
