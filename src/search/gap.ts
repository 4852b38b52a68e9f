// The explorer keeps the features frozen, and a confirmation rebuilds them. The gap between the two margins changes
// slowly from set to set, so the explorer adds the last one measured to its own, and the rounds go on.

import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Incumbent } from "./explorer.js";
import { Rounds } from "./rounds.js";
import type { SolverExplorer } from "./solver-explorer.js";

/** Confirmations to spend in all, and of those, after the first set that holds. */
const MOST = { inAll: 12, afterFlip: 3 };
/** Room to spare under this share of the mean member's influence will not let one go. */
const LEAST_ROOM = 0.02;

/** Grows the best set until it holds, and shrinks it while it holds with room to spare. */
export function* closeGap(explorer: SolverExplorer, incumbent: Incumbent, preference?: Vector): Task<void> {
  for (let [tried, sinceFlip] = [1, 0]; tried < MOST.inAll && incumbent.isUnconfirmed; tried++) {
    const units = incumbent.units as readonly number[];
    if (incumbent.confirmed) sinceFlip++;
    const held = yield* incumbent.confirm();
    const hasRoom = units.length > 1 && explorer.surprise < (-LEAST_ROOM * explorer.firstMargin) / units.length;
    if ((held && !hasRoom) || sinceFlip === MOST.afterFlip || explorer.limits.outOfTime()) return;
    yield* explorer.moveTo(units);
    if (!held) explorer.margin = Math.max(explorer.margin, 0);
    yield* new Rounds(explorer, incumbent, preference).run();
  }
}
