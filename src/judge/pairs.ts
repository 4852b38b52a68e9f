// A surrogate knows two classes, and a goal's gradient may touch many.

import type { GoalValue } from "../goal/goal.js";
import { bestClass } from "../task/outcome.js";

/** A class that must lose, and one that is to win in its place. */
export interface Rivals {
  readonly decided: number;
  readonly rival: number;
}

export interface Pair extends Rivals {
  /** By case: the margin's derivative in the lead of `decided` over `rival`. */
  readonly weights: number[];
}

/** Each pair costs a surrogate at every retraining. */
const MOST_PAIRS = 3;
const LEAST_SHARE = 0.1;

/** The pairs of classes that carry most of a gradient, the weightiest first. */
export function pairsOf(gradient: GoalValue["gradient"]): Pair[] {
  const pairs = new Map<string, Pair>();
  for (const [at, slopes] of gradient.entries()) {
    const rival = bestClass(slopes.map((slope) => -slope));
    for (const [decided, slope] of slopes.entries()) {
      if (!(slope > 0)) continue;
      const reversed = pairs.get(`${rival},${decided}`);
      const pair = reversed ?? pairs.get(`${decided},${rival}`) ?? { decided, rival, weights: gradient.map(() => 0) };
      pair.weights[at] = reversed ? -slope : slope;
      pairs.set(`${pair.decided},${pair.rival}`, pair);
    }
  }
  const sized = [...pairs.values()]
    .map((pair) => ({ pair, size: pair.weights.reduce((sum, weight) => sum + Math.abs(weight), 0) }))
    .sort((a, b) => b.size - a.size);
  const total = sized.reduce((sum, { size }) => sum + size, 0);
  return sized.flatMap(({ pair, size }, at) =>
    at === 0 || (at < MOST_PAIRS && size > LEAST_SHARE * total) ? pair : [],
  );
}
