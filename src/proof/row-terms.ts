// What one row can do within an interval for its logit's move δ. Its slope changes by some Δ, which makes its push
// q = Dδ − Δ and its cost c = δΔ. docs/proof.md derives all of this.

import { logistic } from "../loss/logistic.js";
import type { Action } from "../record/record.js";
import type { Optimum } from "../solver/optimum.js";

const { probability, probabilityShift, probabilitySlope, derivativesAt } = logistic;

/** Δ is weight · Δσ while the row is kept, and changedWeight · Δσ − t · pull when it is changed, for some t from 0 to 1. */
export interface RowTerms {
  readonly logit: number;
  readonly weight: number;
  readonly curvature: number;
  readonly changedWeight: number;
  readonly pull: number;
}

export function rowTermsOf({ exact }: Optimum, logits: Float64Array, action: Action, row: number): RowTerms {
  const [logit, example] = [logits[row], exact.examples.values[row]];
  const changed = action === "remove" ? 0 : exact.relabelledExamples.values[row];
  const { slope, curvature } = derivativesAt(logit, example);
  const pull = slope - derivativesAt(logit, changed).slope;
  return { logit, weight: Math.abs(example), curvature, changedWeight: Math.abs(changed), pull };
}

/** Each side of an interval is cut in so many pieces, and each piece is held by one corner. */
const PIECES = 6;

/** A kept row's push is exactly p − φ(δ) times its cost. φ falls from 1 to 0. */
const phi = (move: number): number => (Math.abs(move) < 1e-3 ? 0.5 - move / 12 : 1 / move - 1 / Math.expm1(move));

const [piecePushes, pieceCosts] = [new Float64Array(2 * PIECES), new Float64Array(2 * PIECES)];

/**
 * For a kept row of weight 1 whose logit moves within [−fall, rise]: two corners (push, cost) such that, for any
 * u > 0 and γ ≥ 0, u · push − γ · cost is at most its value at one of them, or 0. The second has the largest push.
 */
function upwardCorners(logit: number, fall: number, rise: number): [number, number, number, number] {
  const p = probability(logit);
  const slope = probabilitySlope(logit);
  const pushAt = (move: number): number => slope * move - probabilityShift(logit, move);
  const edge = (piece: number): number => (piece / PIECES) * (piece > 0 ? fall : rise);
  // From the top down, each piece has less push for its cost, and in the end none.
  let count = 0;
  let most = 0;
  let atTop = pushAt(rise);
  for (let piece = -PIECES; piece < PIECES; piece++) {
    const top = -edge(piece);
    const ratio = p - phi(top) + 1e-9;
    if (!(ratio > 0)) break;
    const bottom = -edge(piece + 1);
    const atBottom = pushAt(bottom);
    // The push turns only at 0 and at −2z.
    const push = Math.max(atTop, atBottom, bottom < -2 * logit && -2 * logit < top ? pushAt(-2 * logit) : 0);
    atTop = atBottom;
    if (!(push > most)) continue;
    most = push;
    piecePushes[count] = push;
    pieceCosts[count++] = push / ratio;
  }
  if (count === 0) return [0, 0, 0, 0];
  const push = piecePushes[0];
  const cost = pieceCosts[0];
  let costOfMost = pieceCosts[count - 1];
  for (let at = 1; at < count; at++)
    costOfMost = Math.min(costOfMost, cost + ((pieceCosts[at] - cost) * (most - push)) / (piecePushes[at] - push));
  // A lower cost is always safe, and this one fits in float32.
  return [push, cost, most, Math.min(costOfMost, 1e20)];
}

/** Four corners (push, cost): two for a positive shift, and two for a negative one. */
export function keptEntries({ logit, weight }: RowTerms, rise: number, fall: number): number[] {
  const [up, down] = [upwardCorners(logit, fall, rise), upwardCorners(-logit, rise, fall)];
  return [...up, -down[0], down[1], -down[2], down[3]].map((entry) => weight * entry);
}

/**
 * The pull, a radius, the largest push, and at each end the rest of the push and what the pull pays. A relabelled row
 * also bends as a kept one does. That push is boxed in by the radius, and its cost is let go.
 */
export function changedEntries(
  { logit, curvature, changedWeight, pull }: RowTerms,
  rise: number,
  fall: number,
): number[] {
  const up = changedWeight && changedWeight * upwardCorners(logit, fall, rise)[2];
  const down = changedWeight && changedWeight * upwardCorners(-logit, rise, fall)[2];
  const [lost, radius] = [curvature - changedWeight * probabilitySlope(logit), (up + down) / 2];
  const [high, low] = [rise, -fall].map((end) => lost * end + (up - down) / 2);
  const span = radius + Math.max(...[high, low, high + pull, low + pull].map(Math.abs));
  return [pull, radius, span, high, pull * rise, low, -pull * fall];
}

/** Far past where every probability is 0 or 1. */
const FARTHEST = 1e3;

/** Every move δ of the row, in the way of `sign`, has δ − own · push + price · cost ≤ reach. */
export interface Limit {
  readonly sign: number;
  readonly own: number;
  readonly price: number;
  readonly reach: number;
}

/** A move at which the limit fails, and which the row's logit therefore never makes. */
export function endOf(terms: RowTerms, { sign, own, price, reach }: Limit, isChanged: boolean): number {
  if (!(own > 0 && reach > 0)) return Number.POSITIVE_INFINITY;
  const weight = isChanged ? terms.changedWeight : terms.weight;
  const pull = isChanged ? Math.max(sign * terms.pull, 0) : 0;
  const [logit, free] = [sign * terms.logit, 1 - own * terms.curvature];
  const over = (move: number): number =>
    move * free + (own + price * move) * (weight * probabilityShift(logit, move) - pull) - reach;
  const slope = free + own * weight * probabilitySlope(logit) - price * pull;
  let [low, atLow, high] = [0, over(0), Math.min((reach + own * pull) / Math.max(slope, 1e-3), FARTHEST)];
  let atHigh = over(high);
  while (!(atHigh > 0)) {
    if (!(high < FARTHEST)) return Number.POSITIVE_INFINITY;
    [low, atLow, high] = [high, atHigh, high * (low === 0 ? 1.1 : 1.5)];
    atHigh = over(high);
  }
  for (let step = 0; step < 20 && high - low > 2e-3 * high; step++) {
    // A little past the secant's root, on the side that is still far. Halving takes over where that is slow.
    const root = low - (atLow * (high - low)) / (atHigh - atLow);
    const near = root * (high - root > root - low ? 1.0009 : 0.9991);
    const move = step < 4 && near > low && near < high ? near : (low + high) / 2;
    const atMove = over(move);
    if (atMove > 0) [high, atHigh] = [move, atMove];
    else [low, atLow] = [move, atMove];
  }
  return high;
}
