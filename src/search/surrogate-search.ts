// The search under one seed of a trainer, where every retraining is dear: the same rounds, and then only the tries that promise most.

import { noSet, rowsOf, type SearchResult, type SearchSpec } from "../goal/spec.js";
import { byScore, highest } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import { countSubsets, subsets } from "../proof/subsets.js";
import { Attempts, type TrainerSearch } from "./attempts.js";
import { Incumbent } from "./explorer.js";
import { type LinearSearch, searchOnSurrogate } from "./linear-search.js";
import { preferenceOf, Rounds } from "./rounds.js";
import { SurrogateExplorer } from "./surrogate-explorer.js";

/** A further retraining must be expected to take this share off the set. */
const WORTH_TRYING = 0.005;
/** For a smooth model the rounds have come close: only sets of this share of the best are tried, until so many miss in a row. */
const SMOOTH_REACH = 0.9;
const SMOOTH_PATIENCE = 2;
/** Sizes are weighed up at gaps below the best that grow by this share. */
const SIZE_STEP = 0.3;
/** How many members at the edge of a set may give way to the next in line, to make a set that is new. */
const EDGE = 3;

/** Where the surrogate is blind, ever more of the predicted class goes. */
function* widen(explorer: SurrogateExplorer, incumbent: Incumbent, supporters: Uint8Array): Task<void> {
  const { limits, influences, attempts } = explorer;
  const spare = (): number => Math.ceil(attempts.spare / 2);
  const most = Math.min(
    supporters.reduce((sum, one) => sum + one, 0),
    limits.spec.maxK ?? Infinity,
  );
  for (let size = explorer.units.length; !incumbent.units && !limits.outOfTime() && size < most; ) {
    // However few retrainings are left, the last of them goes all the way.
    size = Math.min(most, Math.ceil(Math.max(size, 1) * Math.max(2, (most / Math.max(size, 1)) ** (1 / spare()))));
    const open = supporters.map((isSupporter, unit) => isSupporter & attempts.allowed[unit]);
    const units = attempts.admitted(highest(influences.values, open, most, Number.NEGATIVE_INFINITY), size);
    if (units.length > 0 && !explorer.hasTried(units)) yield* incumbent.visit(units);
  }
}

/** The top `size` units, or if they have been tried, the nearest set that has not. */
function untriedSet(explorer: SurrogateExplorer, order: readonly number[], size: number): number[] | undefined {
  for (let skipped = 0; skipped <= Math.min(EDGE, size); skipped++) {
    const units = explorer.attempts.admitted(skipped === 0 ? order : order.toSpliced(size - skipped, 1), size);
    if (units.length === size && !explorer.hasTried(units)) return units;
  }
  return undefined;
}

/** Tries smaller sets in order of what each is expected to save, its chance of flipping times its gain in log size. */
function* retry(explorer: SurrogateExplorer, incumbent: Incumbent): Task<void> {
  const { limits, influences } = explorer;
  const { allowed, maxK = Infinity } = limits.spec;
  for (let misses = 0; incumbent.units && incumbent.size > 1 && !limits.outOfTime(); ) {
    if (explorer.isSmooth && misses >= SMOOTH_PATIENCE) return;
    const least = explorer.isSmooth ? Math.max(1, Math.floor(SMOOTH_REACH * incumbent.size)) : 1;
    const top = highest(influences.values, allowed, incumbent.size + EDGE, Number.NEGATIVE_INFINITY);
    // Where the set's own rows are not the top ones, the surrogate may be what is wrong.
    const own = byScore(incumbent.units, influences.values);
    let best = { units: undefined as number[] | undefined, saving: WORTH_TRYING };
    for (
      let size = Math.min(incumbent.size - 1, maxK);
      size >= least;
      size -= Math.ceil(SIZE_STEP * (incumbent.size - size))
    ) {
      for (const units of [untriedSet(explorer, top, size), untriedSet(explorer, own, size)]) {
        if (!units) continue;
        const saving = (explorer.forecast?.chanceOfFlip(units) ?? 0) * Math.log(incumbent.size / size);
        if (saving > best.saving) best = { units, saving };
      }
    }
    if (!best.units) return;
    misses = (yield* incumbent.visit(best.units)) ? 0 : misses + 1;
  }
}

/** Tries every set of each size in turn, while the budget covers all of a size. Returns the first size not ruled out. */
function* enumerate(explorer: SurrogateExplorer, incumbent: Incumbent, { allowed }: SearchSpec): Task<number> {
  const { limits, attempts } = explorer;
  const singles = [...allowed.keys()].flatMap((unit) => (allowed[unit] ? [[unit]] : []));
  let size = 1;
  for (; size < incumbent.size && size <= singles.length; size++) {
    if (countSubsets(singles, size)[size] > attempts.spare + explorer.tried.length) break;
    const open = [...subsets(singles, size)].filter(
      (units) => limits.classCounts.allows(units) && attempts.fitsLimit(units) && !explorer.hasTried(units),
    );
    if (open.length > attempts.spare) break;
    for (const units of open) if (explorer.limits.outOfTime() || (yield* incumbent.visit(units))) return size;
  }
  return size;
}

/** Given a surrogate that is nearly the model, it searches on that first. */
export async function surrogateSearch(search: TrainerSearch, linear?: LinearSearch): Promise<SearchResult> {
  const { spec, classCounts, budget, stop } = search;
  const attempts = new Attempts(search);
  const units = linear && (await searchOnSurrogate(linear, spec, attempts));
  if (units) return { status: "flipped", units, lowerBound: 1, iterations: attempts.tried };

  const limits = { spec: { ...spec, allowed: attempts.allowed }, classCounts, outOfTime: () => attempts.isOver };
  const explorer = new SurrogateExplorer(limits, attempts);
  let lowerBound = 1;
  const incumbent = new Incumbent(explorer);
  const firstInfluences = explorer.perUnit();

  function* explore(): Task<void> {
    yield* explorer.restart();
    explorer.vectors.copy(firstInfluences, explorer.influences);
    const rounds = new Rounds(explorer, incumbent, preferenceOf(explorer, spec));
    yield* rounds.run(Math.ceil(budget / 2));
    if (!incumbent.units) {
      yield* widen(explorer, incumbent, search.supporters);
      yield* rounds.run();
    }
    // What follows looks only for fewer rows.
    if (spec.preference && attempts.best) return;
    yield* retry(explorer, incumbent);
    // A set over the limit on rows must not end the enumeration.
    lowerBound = yield* enumerate(
      explorer,
      attempts.best === incumbent.units ? incumbent : new Incumbent(explorer),
      spec,
    );
  }
  try {
    if (!stop?.aborted) await explorer.run(explore());
  } catch (error) {
    if (!stop?.aborted) throw error;
  }

  const { best, tried } = attempts;
  if (best)
    return {
      status: "flipped",
      units: byScore(best, firstInfluences.values),
      lowerBound: Math.min(lowerBound, best.length),
      iterations: tried,
    };
  if (lowerBound > spec.allowed.reduce((sum, one) => sum + one, 0)) {
    return noSet(
      "impossible",
      `Every allowed set was retrained for, and none ${search.description}.`,
      tried,
      lowerBound,
    );
  }
  if (!incumbent.units) return attempts.notFound(lowerBound);
  const reason = `The smallest set found has ${rowsOf(spec.grouping, incumbent.units).length} rows, and the limit is ${spec.maxK}.`;
  return noSet("not-found", reason, tried, lowerBound);
}
