// The heart of the search: score every unit at the retrained model, take the shortest prefix that should flip, retrain.

import type { SearchSpec } from "../goal/spec.js";
import { descending } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import { keyOfSet } from "../solver/problem.js";
import { descend, trim } from "./descent.js";
import type { Explorer, Incumbent } from "./explorer.js";

const MOST_ROUNDS = 200;

interface Proposal {
  readonly units: number[];
  /** The margin that the influences promise. */
  readonly margin: number;
  /** The influence of its last unit. */
  readonly marginal: number;
}

interface Sample {
  readonly size: number;
  readonly margin: number;
}

export class Rounds {
  /** Set once the influences have promised a flip and missed by more than a unit's worth. */
  damped = false;
  /** Set once the set has grown far past `maxK` without a flip. */
  overLimit = false;
  private readonly ranking: Vector;
  private flip: Sample | undefined;
  private miss: Sample | undefined;
  private earlierFlip: Sample | undefined;

  constructor(
    private readonly explorer: Explorer,
    private readonly incumbent: Incumbent,
    /** Multiplies each unit's influence when ranking. */
    private readonly preference?: Vector,
  ) {
    this.ranking = explorer.perUnit();
  }

  /** Goes on from wherever the explorer stands, until no smaller set is in sight. */
  *run(mostRounds = MOST_ROUNDS): Task<void> {
    const { explorer, incumbent } = this;
    yield* this.rounds(mostRounds);
    if (explorer.effort.isCautious) yield* trim(explorer, incumbent);
  }

  private *rounds(mostRounds: number): Task<void> {
    const { explorer, incumbent } = this;
    const seen = new Set([keyOfSet(explorer.units)]);
    this.flip = explorer.margin < 0 ? { size: explorer.units.length, margin: explorer.margin } : undefined;
    this.miss = this.earlierFlip = undefined;
    for (let [round, idle] = [0, 0]; round < mostRounds && idle < explorer.effort.patience; round++) {
      if (incumbent.size === 1 || explorer.limits.outOfTime()) return;
      const isAveraged = this.damped || explorer.effort.isCautious;
      this.rank(round > 0 && isAveraged && !this.preference ? 0.5 : 0);
      const proposal = incumbent.units ? this.shrink() : this.grow(round);
      const key = keyOfSet(proposal?.units);
      if (!proposal || seen.has(key)) return;
      seen.add(key);
      const shrinking = incumbent.units !== undefined;
      const { units: last, margin: lastMargin } = explorer;
      const flipped = yield* incumbent.visit(proposal.units);
      if (explorer.effort.descends && !shrinking && explorer.margin > lastMargin) {
        yield* descend(explorer, incumbent, last, this.preference);
        if (!incumbent.units) return;
        continue;
      }
      if (flipped) this.earlierFlip = this.flip;
      this[flipped ? "flip" : "miss"] = { size: proposal.units.length, margin: explorer.margin };
      if (shrinking && !flipped && explorer.margin - proposal.margin > proposal.marginal) this.damped = true;
      idle = shrinking && !flipped ? idle + 1 : 0;
    }
  }

  /** Keeping part of the last ranking damps the swings between sets on ill-conditioned problems. */
  private rank(kept: number): void {
    const { influences, vectors } = this.explorer;
    if (kept === 0) vectors.clear(this.ranking);
    else vectors.scale(this.ranking, kept, this.ranking);
    vectors.addScaled(this.ranking, this.ranking, (1 - kept) / vectors.sumAbs(influences), influences);
    if (this.preference) vectors.multiply(this.ranking, this.ranking, this.preference);
  }

  /** Until a flip is known the set must grow, but not so fast that it leaves its own estimates behind. */
  private grow(round: number): Proposal | undefined {
    const { units, margin, limits, effort } = this.explorer;
    const { maxK = Number.POSITIVE_INFINITY } = limits.spec;
    // The rounds overshoot and come back, so a set somewhat over the limit may still end under it.
    this.overLimit = units.length > 4 * maxK + 16;
    if (this.overLimit) return undefined;
    const least = Math.max(units.length + 1, round < 3 ? 0 : Math.ceil(1.1 * units.length));
    const most = units.length === 0 ? Number.POSITIVE_INFINITY : 3 * units.length;
    const aim = margin * (effort.firstAims[round] ?? 0);
    let proposal = this.prefix(least, most, aim);
    if (proposal.margin >= aim && proposal.units.length < most) {
      // No prefix suffices. Taking every helpful unit at once can end at twice the size.
      proposal = this.prefix(0, Math.max(2 * units.length, 8), Number.NEGATIVE_INFINITY);
    }
    return proposal.units.length > 0 ? proposal : undefined;
  }

  private shrink(): Proposal | undefined {
    const { margin } = this.explorer;
    const most = Math.ceil(this.incumbent.size * (1 - this.explorer.effort.leastSaving)) - 1;
    const proposal = this.prefix(1, most, 0);
    if (proposal.units.length === 0) return undefined;
    const between = this.damped ? this.interpolate() : undefined;
    if (between !== undefined && (margin >= 0 || proposal.units.length < between)) {
      return this.prefix(between, between, 0);
    }
    const hopeless = proposal.margin > proposal.marginal && proposal.margin > 0.7 * margin;
    const stuck = margin > 0 && proposal.margin > 0.9 * margin;
    return hopeless || stuck ? undefined : proposal;
  }

  /**
   * The size at which a line reaches the goal, through the last flip and the last miss or, if nearer, the flip before.
   */
  private interpolate(): number | undefined {
    const { flip, miss, earlierFlip: earlier } = this;
    if (!flip || !miss || miss.size >= flip.size - 1) return undefined;
    const isNearer = earlier && earlier.margin < flip.margin && earlier.size - flip.size < flip.size - miss.size;
    const other = isNearer ? earlier : miss;
    const size = other.size + (other.margin / (other.margin - flip.margin)) * (flip.size - other.size);
    return Math.min(Math.max(Math.ceil(size) || 0, miss.size + 1), this.incumbent.size - 1);
  }

  /** The shortest prefix of the ranking, of `least` to `most` units, that promises a margin under `aim`. */
  private prefix(least: number, most: number, aim: number): Proposal {
    const { influences, limits, units: present } = this.explorer;
    const classCounts = limits.classCounts.copy();
    const units: number[] = [];
    let margin = present.reduce((sum, unit) => sum + influences.values[unit], this.explorer.margin);
    let marginal = 0;
    const expected = Math.min(most, Math.max(least, 2 * present.length + 32));
    for (const unit of descending(this.ranking.values, limits.spec.allowed, expected)) {
      if (!classCounts.admit(unit)) continue;
      units.push(unit);
      marginal = influences.values[unit];
      margin -= marginal;
      if (units.length >= most || (units.length >= least && margin < aim)) break;
    }
    return { units, margin, marginal };
  }
}

/** The spec's preference, as the rounds take it. */
export function preferenceOf(explorer: Explorer, { preference }: SearchSpec): Vector | undefined {
  if (!preference) return undefined;
  const vector = explorer.perUnit();
  vector.values.set(preference);
  return vector;
}
