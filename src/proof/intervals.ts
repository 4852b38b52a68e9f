// Intervals for the rows' moves depend on how many rows change, and not on the query. A level holds those for one size.
// They start at zero and widen from sweep to sweep, until each is proved from the others, or they run away.

import { counted } from "../base/wording.js";
import { ENDS, type Level, type Scope } from "./dual-bound.js";
import type { Linearisation, Solved } from "./linearisation.js";
import { type Guess, partsOfStrip, ROW_TUNING, STRIP, type Sweep } from "./sweep.js";

export interface Proved {
  readonly linearisation: Linearisation;
  readonly scope: Scope;
  /** From the smallest size up. */
  readonly levels: readonly Level[];
}

/** Plain data, so threads can share it. */
export interface Intervals {
  readonly proved?: Proved;
  /** Why there is no higher level. */
  readonly limit?: string;
}

/** Work for the threads: a sweep, or before the first one a solve for each row. */
export type Stage = Sweep | { readonly linearisation: Linearisation & { basis: Solved }; readonly total: number };

interface Attempt extends Guess {
  /** The mean of the ends after each sweep so far. */
  readonly widths: readonly number[];
  /** A closed level above, which serves if this one fails. */
  readonly cover?: Guess;
}

/** The main levels double in size. Once they are settled, each gap is cut in so many steps. */
const STEPS = 4;
const WIDENING = 1.04;
const MOST_SWEEPS = 14;
const SETTLED = 1.015;
const BETWEEN = 1.08;
const LEAP = 1.15;
/** Main levels share a sweep's products, but one above a level that fails is wasted. */
const AT_ONCE = 5;

export class IntervalProver {
  private readonly closed = new Map<number, Guess>();
  private readonly open = new Map<number, Attempt>();
  private failed = Number.POSITIVE_INFINITY;
  private readonly sizes: number[] = [];

  constructor(
    private readonly linearisation: Linearisation,
    private readonly scope: Scope,
  ) {
    const allowed = scope.allowed.reduce((sum, isAllowed) => sum + isAllowed, 0);
    for (let size = 1; size < allowed; size *= 2) this.sizes.push(size);
    if (allowed > 0) this.sizes.push(allowed);
  }

  /**
   * The next sweep toward a level of at least `wanted` rows, if any is of use. No level depends on which are wanted.
   */
  plan(wanted: number): Sweep | undefined {
    const { linearisation, scope, sizes, closed, open } = this;
    const isPending = (size: number): boolean => size < this.failed && !closed.has(size);
    const needed = sizes.filter((_, at) => (sizes[at - 1] ?? 0) < wanted);
    const main = needed.filter(isPending).slice(0, AT_ONCE);
    const steps = needed.slice(1).flatMap((above, at) => {
      const step = (above - needed[at]) / STEPS;
      return Array.from({ length: STEPS - 1 }, (_, count) => needed[at] + Math.ceil(step * (count + 1)));
    });
    const guesses = (main.length > 0 ? main : [...new Set(steps)].filter(isPending)).map((size) => {
      const attempt = open.get(size) ?? this.firstAttempt(size);
      open.set(size, attempt);
      return attempt;
    });
    return guesses.length > 0
      ? { linearisation, scope, guesses, total: Math.ceil(linearisation.logits.length / STRIP) }
      : undefined;
  }

  /** A step between two closed levels starts between them, and most close at once. */
  private firstAttempt(size: number): Attempt {
    const [rows, at] = [this.linearisation.logits.length, this.sizes.findIndex((main) => main >= size)];
    const [below, cover] = this.sizes[at] === size ? [] : [at - 1, at].map((each) => this.closed.get(this.sizes[each]));
    if (!below)
      return {
        size,
        ends: new Float64Array(ENDS * rows),
        tuning: new Float64Array(ROW_TUNING * rows),
        tries: 0,
        widths: [],
      };
    if (!cover) {
      const ends = below.ends.map((end) => end * Math.sqrt(size / below.size));
      return { size, ends, tuning: below.tuning, tries: 1, widths: [] };
    }
    // Ends grow about as k / (1 − k / K), so their inverses are linear in 1 / k.
    const share = (1 / size - 1 / below.size) / (1 / cover.size - 1 / below.size);
    const ends = below.ends.map((end, each) => BETWEEN / ((1 - share) / end + share / cover.ends[each]));
    const tuning = below.tuning.map((low, each) => Math.fround(low ** (1 - share) * cover.tuning[each] ** share));
    return { size, ends, tuning, tries: 0, widths: [], cover };
  }

  /** Takes what a sweep reported for each strip. */
  accept({ guesses, total }: Sweep, strips: readonly Float64Array[]): void {
    const rows = this.linearisation.logits.length;
    for (const [index, guess] of guesses.entries()) {
      const { size } = guess;
      const attempt = this.open.get(size);
      // Another caller may have made the same sweep meanwhile.
      if (attempt !== guess) continue;
      const [ends, tuning] = [new Float64Array(ENDS * rows), new Float64Array(ROW_TUNING * rows)];
      for (let strip = 0; strip < total; strip++) {
        const parts = partsOfStrip(strips[strip], index, Math.min(STRIP, rows - strip * STRIP));
        ends.set(parts[0], strip * STRIP * ENDS);
        tuning.set(parts[1], strip * STRIP * ROW_TUNING);
      }
      const widths = [...attempt.widths, ends.reduce((sum, end) => sum + end, 0) / ends.length];
      const next = { size, ends, tuning, tries: attempt.cover ? 0 : triesAfter(widths), widths, cover: attempt.cover };
      const widen = (end: number, at: number): number => {
        if (next.tries > 0) return WIDENING * end;
        // The few that still creep would take many sweeps, and cost the rest little if they overshoot.
        return end > guess.ends[at] ? LEAP * end : Math.max(WIDENING * end, guess.ends[at]);
      };
      this.open.delete(size);
      if (ends.every((end, at) => end <= guess.ends[at])) this.closed.set(size, next);
      else if (!runsAway(widths)) this.open.set(size, { ...next, ends: ends.map(widen) });
      else if (attempt.cover) this.closed.set(size, { ...attempt.cover, size });
      else this.failed = Math.min(this.failed, size);
    }
    for (const size of this.open.keys()) if (size > this.failed) this.open.delete(size);
  }

  /**
   * Leaves out any level above an unfinished one, so that a later run without a time limit has all that this one has.
   */
  get intervals(): Required<Pick<Intervals, "proved">> & Intervals {
    const { linearisation, scope, failed } = this;
    const unfinished = [...this.open.values()].flatMap(({ size, cover }) => (cover ? [] : size));
    const levels = [...this.closed.values()]
      .filter(({ size }) => size < Math.min(failed, ...unfinished))
      .map(({ size, ends }) => ({ size, ends }))
      .sort((a, b) => a.size - b.size);
    const reach = levels.length > 0 ? `beyond ${counted(levels[levels.length - 1].size, "row")}` : "even for one row";
    const limit = `The proof by intervals does not close ${reach}: it cannot rule out that some training rows move very far.`;
    return { proved: { linearisation, scope, levels }, ...(Number.isFinite(failed) && { limit }) };
  }
}

/** Once the intervals have nearly settled, new multipliers would only unsettle them. */
function triesAfter(widths: readonly number[]): number {
  const [last, second] = widths.toReversed();
  if (widths.length < 3) return widths.length === 1 ? 3 : 1;
  return last > SETTLED * second ? 1 : 0;
}

/** Intervals that will close grow by less each time. */
function runsAway(widths: readonly number[]): boolean {
  const [last, second, third] = widths.toReversed();
  if (!Number.isFinite(last) || widths.length >= MOST_SWEEPS) return true;
  return widths.length >= 4 && last > 1.03 * second && second > third && last - second > second - third;
}
