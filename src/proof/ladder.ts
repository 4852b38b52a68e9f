// Intervals for the rows' moves depend on how many rows change, and not on the query. A rung holds those for one size.
// They start at zero and widen from sweep to sweep, until each is proved from the others, or they run away.

import { counted } from "../base/wording.js";
import type { Frame, Solved } from "./frame.js";
import { ENDS, type Rung, type Scope } from "./pushes.js";
import { type Guess, partsOfStrip, ROW_TUNING, STRIP, type Sweep } from "./sweep.js";

export interface Proved {
  readonly frame: Frame;
  readonly scope: Scope;
  /** From the smallest size up. */
  readonly rungs: readonly Rung[];
}

/** Plain data, so threads can share it. */
export interface Intervals {
  readonly proved?: Proved;
  /** Why there is no higher rung. */
  readonly limit?: string;
}

/** Work for the threads: a sweep, or before the first one a solve for each row. */
export type Stage = Sweep | { readonly frame: Frame & { basis: Solved }; readonly total: number };

interface Attempt extends Guess {
  /** The mean of the ends after each sweep so far. */
  readonly widths: readonly number[];
}

const SPACING = 1.4;
/** Between the highest rung that closed and the lowest that did not, this many more are tried. */
const REFINEMENTS = 3;
const WIDENING = 1.04;
const MOST_SWEEPS = 24;
const SETTLED = 1.015;
const LEAP = 1.15;
/** Rungs share a sweep's products, but one above a rung that fails is wasted. */
const AT_ONCE = 7;

export class Ladder {
  private readonly closed = new Map<number, Guess>();
  private readonly open = new Map<number, Attempt>();
  private failed = Number.POSITIVE_INFINITY;
  private readonly sizes: number[] = [];

  constructor(
    private readonly frame: Frame,
    private readonly scope: Scope,
  ) {
    const allowed = scope.allowed.reduce((sum, isAllowed) => sum + isAllowed, 0);
    for (let size = 1; size < allowed; size = Math.ceil(size * SPACING - 0.3)) this.sizes.push(size);
    if (allowed > 0) this.sizes.push(allowed);
  }

  /** The next sweep toward a rung of at least `wanted` rows, if any is of use. No rung depends on which are wanted. */
  plan(wanted: number): Sweep | undefined {
    const { frame, scope, sizes, closed, open, failed } = this;
    const needed = sizes.filter((size, at) => size < failed && (sizes[at - 1] ?? 0) < wanted);
    let pending = needed.filter((size) => !closed.has(size)).slice(0, AT_ONCE);
    const below = pending.length === 0 ? closed.get(needed.at(-1) ?? 0) : undefined;
    if (below && below.size < wanted) {
      const step = ((sizes[needed.length] ?? below.size) - below.size) / (REFINEMENTS + 1);
      const between = Array.from({ length: REFINEMENTS }, (_, at) => below.size + Math.ceil(step * (at + 1)));
      pending = [...new Set(between)].filter((size) => size < failed && !closed.has(size));
    }
    const rows = frame.logits.length;
    for (const size of pending.filter((each) => !open.has(each))) {
      const ends = below?.ends ?? new Float64Array(ENDS * rows);
      open.set(size, {
        size,
        ends,
        tuning: below?.tuning ?? new Float64Array(ROW_TUNING * rows),
        tries: 1,
        widths: [],
      });
    }
    const guesses = pending.flatMap((size) => open.get(size) ?? []);
    return guesses.length > 0 ? { frame, scope, guesses, total: Math.ceil(rows / STRIP) } : undefined;
  }

  /** Takes what a sweep reported for each strip. */
  accept({ guesses, total }: Sweep, strips: readonly Float64Array[]): void {
    const rows = this.frame.logits.length;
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
      const next = { size, ends, tuning, tries: triesAfter(widths), widths };
      const widen = (end: number, at: number): number => {
        if (next.tries > 0) return WIDENING * end;
        // The few that still creep would take many sweeps, and cost the rest little if they overshoot.
        return end > guess.ends[at] ? LEAP * end : Math.max(WIDENING * end, guess.ends[at]);
      };
      this.open.delete(size);
      if (ends.every((end, at) => end <= guess.ends[at])) this.closed.set(size, next);
      else if (runsAway(widths)) this.failed = Math.min(this.failed, size);
      else this.open.set(size, { ...next, ends: ends.map(widen) });
    }
    for (const size of this.open.keys()) if (size > this.failed) this.open.delete(size);
  }

  /** Leaves out any rung above an unfinished one, so that a later run without a time limit has all that this one has. */
  get intervals(): Required<Pick<Intervals, "proved">> & Intervals {
    const { frame, scope, failed } = this;
    const rungs = [...this.closed.values()]
      .filter(({ size }) => size < Math.min(failed, ...this.open.keys()))
      .map(({ size, ends }) => ({ size, ends }))
      .sort((a, b) => a.size - b.size);
    const reach = rungs.length > 0 ? `beyond ${counted(rungs[rungs.length - 1].size, "row")}` : "even for one row";
    const limit = `The proof by intervals does not close ${reach}: it cannot rule out that some training rows move very far.`;
    return { proved: { frame, scope, rungs }, ...(Number.isFinite(failed) && { limit }) };
  }
}

/** Once the intervals have nearly settled, new prices would only unsettle them. */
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
