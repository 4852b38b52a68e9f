import type { Flip } from "../goal/confirm.js";
import type { ClassCounts, SearchSpec } from "../goal/spec.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector, Vectors } from "../linalg/vectors.js";

/** Which sets may be tried, and for how long. */
export interface Limits {
  readonly spec: Pick<SearchSpec, "allowed" | "maxK">;
  readonly classCounts: ClassCounts;
  outOfTime(): boolean;
}

/** Retrains for a set as strictly as the judge can. Gives the flip, if it is one. */
export type Confirmation = () => Task<Flip | undefined>;

/** How hard to try for a smaller set, at the price of this explorer's moves. */
export interface Effort {
  /** The share of the margin that each of the first rounds aims to leave. */
  readonly firstAims: readonly number[];
  /** The share of a set that a further move must promise to save. */
  readonly leastSaving: number;
  /** Rounds in a row without a smaller set, once there is one. */
  readonly patience: number;
  /** A miss by under this share of its weakest member's influence is worth so many `swaps`. */
  readonly nearMiss: number;
  readonly swaps: number;
  /** For a gradient that swings. Every ranking is averaged with the last, and the best set is trimmed. */
  readonly isCautious?: boolean;
  /** Descent takes over once a larger set does worse. A margin that moves in steps often does so by chance. */
  readonly descends?: boolean;
}

/** A model that follows the search from set to set. It is all that the rounds and the polish know of one. */
export interface Explorer {
  readonly limits: Limits;
  readonly effort: Effort;
  /** The set where it stands, and the distance from there to the goal. */
  readonly units: readonly number[];
  margin: number;
  /** How far each unit moves the query toward the goal: by joining the set, or if it is in it, by staying. */
  readonly influences: Vector;
  readonly vectors: Vectors;
  /** Zeros, one for each unit, that last as long as the explorer. */
  perUnit(): Vector;
  /** Goes back to the trained model. */
  restart(): Task<void>;
  /**
   * Retrains with these units changed, closely enough to tell which side of the goal the query is on. A trial may leave
   * rough influences.
   */
  moveTo(units: readonly number[], isTrial?: boolean): Task<void>;
  /** For `units`, or by default for the present set. One for the present set lapses when the next is asked for. */
  confirmation(units?: readonly number[]): Confirmation;
}

/**
 * The smallest set so far. Confirming is slow, so at first a set that flips for the explorer is taken on trust,
 * and only the last is confirmed. If that fails, every later set is confirmed on the spot.
 */
export class Incumbent {
  confirmed: Flip | undefined;
  private trusted: { units: readonly number[]; confirm: Confirmation } | undefined;
  private strict = false;
  /** The set of each size that came closest without flipping. */
  readonly misses = new Map<number, { units: readonly number[]; margin: number }>();

  constructor(private readonly explorer: Explorer) {}

  get units(): readonly number[] | undefined {
    return (this.trusted ?? this.confirmed)?.units;
  }

  get size(): number {
    return this.units?.length ?? Number.POSITIVE_INFINITY;
  }

  /** Moves the explorer to a set, and keeps the set if it flips and is the smallest yet. */
  *visit(units: readonly number[], isTrial = false): Task<boolean> {
    const { explorer } = this;
    if (!explorer.limits.classCounts.allows(units)) return false;
    yield* explorer.moveTo(units, isTrial);
    if (explorer.margin >= 0 && explorer.margin < (this.misses.get(units.length)?.margin ?? Number.POSITIVE_INFINITY)) {
      this.misses.set(units.length, { units, margin: explorer.margin });
    }
    if (!(explorer.margin < 0) || units.length >= this.size) return false;
    this.trusted = { units, confirm: explorer.confirmation() };
    if (!this.strict || (yield* this.settle())) return true;
    explorer.margin = 0;
    return false;
  }

  get isUnconfirmed(): boolean {
    return this.trusted !== undefined;
  }

  /** Confirms the set held on trust, if there is one. False if it had to be dropped. */
  *confirm(): Task<boolean> {
    const { trusted } = this;
    this.trusted = undefined;
    return !trusted || (yield* this.test(trusted.units, trusted.confirm));
  }

  /** The same, and after a failure nothing more is taken on trust. */
  *settle(): Task<boolean> {
    const held = yield* this.confirm();
    this.strict ||= !held;
    return held;
  }

  /** Confirms a set, and keeps it if it flips and is the smallest yet. */
  *test(units: readonly number[], confirm = this.explorer.confirmation(units)): Task<boolean> {
    if (!this.explorer.limits.classCounts.allows(units)) return false;
    const flip = yield* confirm();
    if (flip && units.length < this.size) [this.confirmed, this.trusted] = [flip, undefined];
    return flip !== undefined;
  }
}
