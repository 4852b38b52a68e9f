// The search under a noisy trainer. The smallest of many tries would be the luckiest, so it aims at the typical model:
// it averages the scores and the margins over reruns, and then holds one set to reruns that it has never seen.

import type { SearchResult } from "../goal/spec.js";
import { byScore, highest } from "../influence/ranking.js";
import { holdsIn } from "../record/controls.js";
import type { Controls } from "../record/record.js";
import { type Attempt, Attempts, type TrainerSearch } from "./attempts.js";
import { SizeModel } from "./size-model.js";

export interface NoisySearch extends TrainerSearch {
  /** The trainer's measured noise, and the margins of reruns with no row changed. */
  readonly noise: number;
  readonly unchanged: readonly number[];
  /** How many reruns a set is held to. */
  readonly reruns: number;
  /** Makes them, until the set has failed. */
  check(units: readonly number[]): Promise<Controls & { margins: number[] }>;
}

/** The share of the budget that is spent on reruns before the first check. */
const EXPLORING = 0.45;
/** The least weight of the newest scores in their running mean. */
const NEWEST = 0.25;
/** After so many tries in a row at one size, more would teach little. */
const SETTLED = 6;
/** Each check is one more chance to pass by luck, so there are few. */
const MOST_CHECKS = 4;
/** The least that a set grows by after a miss; and the least that a second check must promise to save. */
const STEP = 0.1;
const WORTH_CHECKING = 0.2;

interface Checked {
  readonly units: readonly number[];
  readonly controls: Controls;
}

class NoisyRounds {
  /** The smallest set that has passed, and of the others the one that held most often. */
  passed: Checked | undefined;
  failed: Checked | undefined;
  readonly scores: Float64Array;
  readonly #sizes: SizeModel;
  #blended = 0;
  #checks = 0;

  constructor(
    private readonly search: NoisySearch,
    private readonly attempts: Attempts,
    first: Attempt,
  ) {
    this.scores = new Float64Array(attempts.allowed.length);
    this.#sizes = new SizeModel(search.unchanged.length > 0 ? search.unchanged : [first.margin], search.noise);
    this.#blend(first);
  }

  async run(): Promise<void> {
    const { attempts } = this;
    await this.#confirm(await this.#explore());
    if (this.#checks === 0 && attempts.best) await this.#check(attempts.best);
  }

  /** Follows the size that should hold, with a new seed for each try. Gives that size. */
  async #explore(): Promise<number> {
    const { attempts, search } = this;
    let size = this.#firstSize();
    let [hasFlipped, steady] = [false, 0];
    while (!attempts.isOver) {
      const units = this.#top(size);
      const isLate = steady >= SETTLED || attempts.tried >= Math.floor(EXPLORING * search.budget);
      if (units.length === 0 || (isLate && (hasFlipped || units.length < size))) break;
      // Once in reach, the user's own training takes a turn, so that a stop has a set to show.
      const isOwn = (hasFlipped && !attempts.best && attempts.tried % 2 === 0) || attempts.spare === 1;
      const margin = await this.#try(units, isOwn ? 0 : attempts.tried + 1);
      if (margin === undefined) continue;
      hasFlipped ||= margin < 0;
      const next = this.#sizes.next(units.length);
      steady = next === size ? steady + 1 : 0;
      size = next;
    }
    return size;
  }

  /** Checks that size, grows it while it fails, and shrinks it once if it passes with much to spare. */
  async #confirm(first: number): Promise<void> {
    const { attempts } = this;
    let [size, tooSmall, misses] = [first, 0, 0];
    while (!attempts.isOver && this.#checks < MOST_CHECKS) {
      const units = this.#top(size);
      if (units.length <= tooSmall) return;
      const [margin, earlier] = [await this.#try(units, 0), this.passed];
      if (margin === undefined) continue;
      if (margin < 0) await this.#check(units);
      if (earlier || this.search.stop?.aborted) return;
      size = this.#sizes.next(units.length);
      if (this.passed && (size > (1 - WORTH_CHECKING) * units.length || size <= tooSmall)) return;
      if (this.passed) continue;
      tooSmall = units.length;
      size = Math.max(size, Math.ceil(units.length * (1 + STEP * ++misses)));
    }
  }

  async #try(units: readonly number[], seed: number): Promise<number | undefined> {
    const attempt = await this.attempts.run(units, seed);
    if (!attempt) return undefined;
    this.#blend(attempt);
    this.#sizes.observe(units.length, [attempt.margin]);
    return attempt.margin;
  }

  async #check(units: readonly number[]): Promise<void> {
    const { margins, ...controls } = await this.search.check(units);
    this.#checks++;
    this.#sizes.observe(units.length, margins);
    if (holdsIn(controls, this.search.reruns)) this.passed = { units, controls };
    else if (controls.held >= (this.failed?.controls.held ?? 0)) this.failed = { units, controls };
  }

  #blend({ influences }: Attempt): void {
    const weight = Math.max(NEWEST, 1 / ++this.#blended);
    this.scores.set(this.scores.map((score, unit) => (1 - weight) * score + weight * influences[unit]));
  }

  /** The `size` best units that the limits allow. Where the surrogate is blind, the predicted class's rows stand in. */
  #top(size: number): number[] {
    const { attempts, scores } = this;
    const { spec, supporters } = this.search;
    const useful = attempts.allowed.map((isAllowed, unit) => isAllowed && Number(scores[unit] > 0 || supporters[unit]));
    const ranking = scores.map((score, unit) => (score > 0 ? score * (spec.preference?.[unit] ?? 1) : score));
    const units = attempts.admitted(highest(ranking, useful, Math.min(size, spec.maxK ?? size), -Infinity), size);
    while (!attempts.fitsLimit(units)) units.pop();
    return units;
  }

  /** Enough for half the way, by the surrogate's estimate. */
  #firstSize(): number {
    const units = this.#top(this.scores.length);
    let [size, drop] = [0, 0];
    while (size < units.length / 4 && drop < this.#sizes.wantedDrop / 2) drop += this.scores[units[size++]];
    return Math.max(size, 1);
  }
}

/** A set is `flipped` only if it flips the user's own training and holds in the reruns. */
export async function noisySearch(search: NoisySearch): Promise<SearchResult & { controls: Controls }> {
  const attempts = new Attempts(search);
  const unchecked = { tried: 0, held: 0 };
  let [first, rounds]: [Attempt?, NoisyRounds?] = [];
  try {
    first = (await attempts.run([])) as Attempt;
    rounds = new NoisyRounds(search, attempts, first);
    await rounds.run();
  } catch (error) {
    if (!search.stop?.aborted) throw error;
  }
  const { units = attempts.best, controls = unchecked } = rounds?.passed ?? rounds?.failed ?? {};
  if (!units || !first) return { ...attempts.notFound(), controls };
  const status = rounds?.passed ? "flipped" : "unstable";
  return { status, units: byScore(units, first.influences), lowerBound: 1, iterations: attempts.tried, controls };
}
