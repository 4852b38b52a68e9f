import { byScore, highest } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import type { Explorer, Incumbent } from "./explorer.js";

/** How many outsiders to try in each member's place. */
const SUBSTITUTES = 2;
/** How many of the weakest members, and of the strongest outsiders, make up a set's edge. */
const EDGE = 3;

/**
 * Puts units back one at a time, then tries swaps, with no trust in the influences beyond their order.
 * Gives up after `tries` retrainings in a row without a smaller set.
 */
export function* polish(explorer: Explorer, incumbent: Incumbent, tries: number): Task<void> {
  const { limits } = explorer;
  let left = tries;

  function* attempt(units: readonly number[]): Task<boolean> {
    if (left <= 0 || limits.outOfTime()) return false;
    const smaller = yield* incumbent.visit(units);
    left = smaller ? tries : left - 1;
    return smaller;
  }

  function* shorten(units: readonly number[]): Task<boolean> {
    const weakestFirst = byScore(units, explorer.influences.values).reverse();
    const swaps: number[][] = [];
    for (const returned of weakestFirst.slice(0, left)) {
      const rest = units.filter((unit) => unit !== returned);
      if (yield* attempt(rest)) return true;
      const weakest = byScore(rest, explorer.influences.values).at(-1);
      const outsiders = highest(explorer.influences.values, limits.spec.allowed, units.length + SUBSTITUTES);
      for (const substitute of outsiders.filter((unit) => !units.includes(unit)).slice(0, SUBSTITUTES)) {
        swaps.push(rest.map((unit) => (unit === weakest ? substitute : unit)));
      }
    }
    for (const swap of swaps) if (yield* attempt(swap)) return true;
    return false;
  }

  while (left > 0 && incumbent.units && incumbent.size > 1 && (yield* shorten(incumbent.units)));
}

/**
 * Where one unit fewer missed narrowly, tries single swaps at the edge of that set. The influences there
 * are nearly equal, and what they leave out, how rows act on each other, can close the gap.
 */
export function* closeNearMiss(explorer: Explorer, incumbent: Incumbent): Task<void> {
  const { influences, limits, effort } = explorer;
  const miss = incumbent.misses.get(incumbent.size - 1);
  if (!miss || limits.outOfTime()) return;
  const marginal = influences.values[byScore(miss.units, influences.values)[miss.units.length - 1]];
  if (!(miss.margin < effort.nearMiss * marginal)) return;
  if (explorer.units !== miss.units && (yield* incumbent.visit(miss.units))) return;
  const members = new Set(miss.units);
  const outsiders = highest(influences.values, limits.spec.allowed, members.size + EDGE).filter(
    (unit) => !members.has(unit),
  );
  const swaps = byScore(miss.units, influences.values)
    .slice(-EDGE)
    .flatMap((out) =>
      outsiders
        .slice(0, EDGE)
        .map((into) => ({ out, into, margin: explorer.margin + influences.values[out] - influences.values[into] })),
    )
    .filter(({ margin }) => margin < effort.nearMiss * marginal)
    .sort((a, b) => a.margin - b.margin);
  for (const { out, into } of swaps.slice(0, effort.swaps)) {
    const units = miss.units.map((unit) => (unit === out ? into : unit));
    if (yield* incumbent.visit(units, true)) return;
  }
}

/** Starts over, adding the best unit after each retraining. It follows a chain of rows that only matter in turn. */
export function* stepwise(explorer: Explorer, incumbent: Incumbent): Task<boolean> {
  const { limits } = explorer;
  const classCounts = limits.classCounts.copy();
  yield* explorer.restart();
  while (explorer.units.length + 1 < incumbent.size && !limits.outOfTime()) {
    const { units, influences } = explorer;
    const candidates = highest(influences.values, limits.spec.allowed, units.length + EDGE);
    const next = candidates.find((unit) => !units.includes(unit) && classCounts.admit(unit));
    if (next === undefined) return false;
    if (yield* incumbent.visit([...units, next])) return true;
  }
  return false;
}
