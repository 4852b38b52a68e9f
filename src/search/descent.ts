// A mean loss has a floor, near which its gradient turns with every change of set, and the rounds swing ever wider.
// These two keep the set that they have, and change it by steps that must each pay.

import { byScore, highest } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector } from "../linalg/vectors.js";
import type { Explorer, Incumbent } from "./explorer.js";

/** The first step, as a share of the set. */
const FIRST_STEP = 0.1;
const MOST_STEPS = 60;

/** Adds the best outsiders to a set that misses, and takes a shorter step wherever the margin did not fall. */
export function* descend(
  explorer: Explorer,
  incumbent: Incumbent,
  start: readonly number[],
  preference?: Vector,
): Task<void> {
  const { limits, influences } = explorer;
  const scoresNow = () => influences.values.map((influence, unit) => influence * (preference?.values[unit] ?? 1));
  let [units, step] = [start, Math.ceil(FIRST_STEP * Math.max(start.length, 1))];
  if (yield* incumbent.visit(units)) return;
  let [margin, scores] = [explorer.margin, scoresNow()];
  for (let count = 0; count < MOST_STEPS && step >= 1 && !limits.outOfTime(); count++) {
    const members = new Set(units);
    const outsiders = highest(scores, limits.spec.allowed, members.size + step).filter((unit) => !members.has(unit));
    if (outsiders.length === 0) return;
    const next = [...units, ...outsiders.slice(0, step)];
    if (yield* incumbent.visit(next)) return;
    const hasPaid = explorer.units === next && explorer.margin < margin;
    if (hasPaid) [units, margin, scores] = [next, explorer.margin, scoresNow()];
    step = hasPaid ? Math.ceil(1.5 * step) : Math.floor(step / 3);
  }
}

/** Puts back the weakest members of the best set, many at a time while it still flips, and then ever fewer. */
export function* trim(explorer: Explorer, incumbent: Incumbent): Task<void> {
  let { units } = incumbent;
  if (!units) return;
  if (explorer.units !== units) yield* explorer.moveTo(units);
  units = byScore(units, explorer.influences.values);
  for (let step = Math.ceil(FIRST_STEP * units.length); step >= 1 && units.length > 1; ) {
    if (explorer.limits.outOfTime()) return;
    const rest: number[] = units.slice(0, Math.max(units.length - step, 1));
    if (yield* incumbent.visit(rest)) units = byScore(rest, explorer.influences.values);
    else step = Math.floor(step / 2);
  }
}
