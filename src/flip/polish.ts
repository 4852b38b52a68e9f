import type { Task } from "../linalg/lockstep.js";
import type { Explorer } from "./explorer.js";
import type { Incumbent } from "./incumbent.js";
import { byScore, highest } from "./ranking.js";

/** How many outsiders to try in each member's place. */
const SUBSTITUTES = 2;

/**
 * Puts units back one at a time, then tries swaps, with no trust in the gains beyond their order.
 * Gives up after `tries` retrainings in a row without a smaller set.
 */
export function* polish(explorer: Explorer, incumbent: Incumbent, tries: number): Task<void> {
  const { subject } = explorer;
  let left = tries;

  function* attempt(units: readonly number[]): Task<boolean> {
    if (left <= 0 || subject.outOfTime() || !subject.census.allows(units)) return false;
    const smaller = yield* incumbent.visit(units);
    left = smaller ? tries : left - 1;
    return smaller;
  }

  function* shorten(units: readonly number[]): Task<boolean> {
    const weakestFirst = byScore(units, explorer.gains.values).reverse();
    const swaps: number[][] = [];
    for (const returned of weakestFirst.slice(0, left)) {
      const rest = units.filter((unit) => unit !== returned);
      if (yield* attempt(rest)) return true;
      const weakest = byScore(rest, explorer.gains.values).at(-1);
      const outsiders = highest(explorer.gains.values, subject.question.allowed, units.length + SUBSTITUTES);
      for (const substitute of outsiders.filter((unit) => !units.includes(unit)).slice(0, SUBSTITUTES)) {
        swaps.push(rest.map((unit) => (unit === weakest ? substitute : unit)));
      }
    }
    for (const swap of swaps) if (yield* attempt(swap)) return true;
    return false;
  }

  while (left > 0 && incumbent.units && incumbent.size > 1 && (yield* shorten(incumbent.units)));
}
