// What one row can do within an interval for its logit's move δ. Its slope changes by some Δ. Its remainder q = Dδ − Δ
// is what the linearised slope misses of that, and its cost is c = δΔ. docs/proof.md derives all of this.

import { logistic } from "../loss/logistic.js";
import type { Action } from "../record/record.js";
import type { Optimum } from "../solver/optimum.js";

const { probability, probabilityShift, probabilitySlope, derivativesAt } = logistic;

/**
 * Δ is weight · Δσ while the row is kept, and changedWeight · Δσ − t · residual when it is changed, for some t from 0
 * to 1.
 */
export interface RowTerms {
  readonly logit: number;
  readonly weight: number;
  readonly curvature: number;
  readonly changedWeight: number;
  readonly residual: number;
}

export function rowTermsOf({ exact }: Optimum, logits: Float64Array, action: Action, row: number): RowTerms {
  const [logit, signedWeight] = [logits[row], exact.sampleWeights.values[row]];
  const changed = action === "remove" ? 0 : exact.relabelledWeights.values[row];
  const { slope, curvature } = derivativesAt(logit, signedWeight);
  const residual = slope - derivativesAt(logit, changed).slope;
  return { logit, weight: Math.abs(signedWeight), curvature, changedWeight: Math.abs(changed), residual };
}

/** Each side of an interval is cut in so many pieces, and each piece is held by one corner. */
const PIECES = 6;

/** A kept row's remainder is exactly p − φ(δ) times its cost. φ falls from 1 to 0. */
const phi = (move: number): number => (Math.abs(move) < 1e-3 ? 0.5 - move / 12 : 1 / move - 1 / Math.expm1(move));

const [pieceRemainders, pieceCosts] = [new Float64Array(2 * PIECES), new Float64Array(2 * PIECES)];

/**
 * For a kept row of weight 1 whose logit moves within [−fall, rise]: two corners (remainder, cost) such that, for any
 * u > 0 and γ ≥ 0, u · remainder − γ · cost is at most its value at one of them, or 0. The second has the largest
 * remainder.
 */
function upwardCorners(logit: number, fall: number, rise: number): [number, number, number, number] {
  const p = probability(logit);
  const slope = probabilitySlope(logit);
  const remainderAt = (move: number): number => slope * move - probabilityShift(logit, move);
  const edge = (piece: number): number => (piece / PIECES) * (piece > 0 ? fall : rise);
  // From the top down, each piece has less remainder for its cost, and in the end none.
  let count = 0;
  let most = 0;
  let atTop = remainderAt(rise);
  for (let piece = -PIECES; piece < PIECES; piece++) {
    const top = -edge(piece);
    const ratio = p - phi(top) + 1e-9;
    if (!(ratio > 0)) break;
    const bottom = -edge(piece + 1);
    const atBottom = remainderAt(bottom);
    // The remainder turns only at 0 and at −2z.
    const remainder = Math.max(atTop, atBottom, bottom < -2 * logit && -2 * logit < top ? remainderAt(-2 * logit) : 0);
    atTop = atBottom;
    if (!(remainder > most)) continue;
    most = remainder;
    pieceRemainders[count] = remainder;
    pieceCosts[count++] = remainder / ratio;
  }
  if (count === 0) return [0, 0, 0, 0];
  const remainder = pieceRemainders[0];
  const cost = pieceCosts[0];
  let costOfMost = pieceCosts[count - 1];
  for (let at = 1; at < count; at++)
    costOfMost = Math.min(
      costOfMost,
      cost + ((pieceCosts[at] - cost) * (most - remainder)) / (pieceRemainders[at] - remainder),
    );
  // A lower cost is always safe, and this one fits in float32.
  return [remainder, cost, most, Math.min(costOfMost, 1e20)];
}

/** Four corners (remainder, cost): two for a positive shift, and two for a negative one. */
export function keptEntries({ logit, weight }: RowTerms, rise: number, fall: number): number[] {
  const [up, down] = [upwardCorners(logit, fall, rise), upwardCorners(-logit, rise, fall)];
  return [...up, -down[0], down[1], -down[2], down[3]].map((entry) => weight * entry);
}

/**
 * The residual, a radius, the largest remainder, and at each end the rest of the remainder and what the residual takes
 * off the cost. A relabelled row also has a kept one's remainder, which the radius covers, and whose cost is let go.
 */
export function changedEntries(
  { logit, curvature, changedWeight, residual }: RowTerms,
  rise: number,
  fall: number,
): number[] {
  const up = changedWeight && changedWeight * upwardCorners(logit, fall, rise)[2];
  const down = changedWeight && changedWeight * upwardCorners(-logit, rise, fall)[2];
  const [lost, radius] = [curvature - changedWeight * probabilitySlope(logit), (up + down) / 2];
  const [high, low] = [rise, -fall].map((end) => lost * end + (up - down) / 2);
  const span = radius + Math.max(...[high, low, high + residual, low + residual].map(Math.abs));
  return [residual, radius, span, high, residual * rise, low, -residual * fall];
}

/** Far past where every probability is 0 or 1. */
const FARTHEST = 1e3;

/** Every move δ of the row, in the way of `sign`, has δ − own · remainder + multiplier · cost ≤ bound. */
export interface MoveLimit {
  readonly sign: number;
  readonly own: number;
  readonly multiplier: number;
  readonly bound: number;
}

/** A move at which the limit fails, and which the row's logit therefore never makes. */
export function endOf(terms: RowTerms, { sign, own, multiplier, bound }: MoveLimit, isChanged: boolean): number {
  if (!(own > 0 && bound > 0)) return Number.POSITIVE_INFINITY;
  const weight = isChanged ? terms.changedWeight : terms.weight;
  const residual = isChanged ? Math.max(sign * terms.residual, 0) : 0;
  const [logit, free] = [sign * terms.logit, 1 - own * terms.curvature];
  const over = (move: number): number =>
    move * free + (own + multiplier * move) * (weight * probabilityShift(logit, move) - residual) - bound;
  const slope = free + own * weight * probabilitySlope(logit) - multiplier * residual;
  let [low, atLow, high] = [0, over(0), Math.min((bound + own * residual) / Math.max(slope, 1e-3), FARTHEST)];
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
