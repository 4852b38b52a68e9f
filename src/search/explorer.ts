import { ConvergenceError } from "../base/errors.js";
import { confirm, type Start, type Verdict } from "../goal/confirm.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Explorer } from "./solver-explorer.js";

export interface Flip {
  readonly units: readonly number[];
  readonly logit: number;
}

/**
 * The smallest set so far. Float64 retraining is dear, so at first a set that flips in float32 is taken on trust,
 * and only the last is confirmed. If that fails, every later set is confirmed on the spot.
 */
export class Incumbent {
  confirmed: Flip | undefined;
  private trusted: { units: readonly number[]; start: Start } | undefined;
  private strict = false;
  /** The set of each size that came closest without flipping. */
  readonly misses = new Map<number, { units: readonly number[]; margin: number }>();
  private readonly parameters: Vector;

  constructor(private readonly explorer: Explorer) {
    const { vectors, columns } = explorer.fit.space;
    this.parameters = explorer.subject.loan.take(vectors, columns);
  }

  get units(): readonly number[] | undefined {
    return (this.trusted ?? this.confirmed)?.units;
  }

  get size(): number {
    return this.units?.length ?? Number.POSITIVE_INFINITY;
  }

  /** Moves the explorer to a set, and keeps the set if it flips and is the smallest yet. */
  *visit(units: readonly number[]): Task<boolean> {
    const { explorer } = this;
    if (!explorer.subject.census.allows(units)) return false;
    yield* explorer.moveTo(units);
    if (explorer.margin >= 0 && explorer.margin < (this.misses.get(units.length)?.margin ?? Number.POSITIVE_INFINITY)) {
      this.misses.set(units.length, { units, margin: explorer.margin });
    }
    if (!(explorer.margin < 0) || units.length >= this.size) return false;
    explorer.fit.space.vectors.copy(this.parameters, explorer.fit.parameters);
    this.trusted = { units, start: { parameters: this.parameters, queryLength: explorer.queryLength } };
    if (!this.strict || (yield* this.settle())) return true;
    explorer.margin = 0;
    return false;
  }

  /** Confirms the set held on trust, if there is one. False if it had to be dropped. */
  *settle(): Task<boolean> {
    const { trusted } = this;
    this.trusted = undefined;
    const held = !trusted || (yield* this.test(trusted.units, trusted.start));
    this.strict ||= !held;
    return held;
  }

  /** Retrains in float64, and keeps the set if it flips and is the smallest yet. */
  *test(units: readonly number[], start?: Start): Task<boolean> {
    if (!this.explorer.subject.census.allows(units)) return false;
    let verdict: Verdict;
    try {
      verdict = yield* confirm(this.explorer.subject, units, start, true);
    } catch (error) {
      // Such a set is no result, but another may be.
      if (error instanceof ConvergenceError) return false;
      throw error;
    }
    if (verdict.flipped && units.length < this.size)
      [this.confirmed, this.trusted] = [{ units, logit: verdict.logit }, undefined];
    return verdict.flipped;
  }
}
