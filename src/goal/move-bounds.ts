// How far the exact optimum can be from a fit, given a bound on the fit's gradient. docs/proof.md derives these.

import { forEachDesignRow } from "../linalg/design.js";
import type { Vector } from "../linalg/vectors.js";
import type { Fit } from "../solver/newton.js";
import type { Optimum } from "../solver/optimum.js";
import { magnitudeAt, type Rounded, sumOver, whitenedLength } from "../solver/rounded.js";

/** Upper bounds on a vector's length over the weights, and on the sum of its magnitudes over the intercepts. */
interface Size {
  readonly weights: number;
  readonly intercepts: number;
}

/** The move δ that is left to the optimum. */
interface Move {
  /** At least Σ Δlogit · Δslope over the rows. */
  readonly cost: number;
  /** At least |a · δ|, for an a with a part for each logit. */
  along(parts: readonly Rounded[]): number;
}

export function sizeOf(parts: readonly Rounded[]): Size {
  const last = parts[0].values.length - 1;
  let squares = 0;
  for (const part of parts) for (let at = 0; at < last; at++) squares += magnitudeAt(part, at) ** 2;
  return { weights: Math.sqrt(squares), intercepts: sumOver(parts.length, (part) => magnitudeAt(parts[part], last)) };
}

/** Each row's length with its last 1, and the sums that rounding is reckoned from. */
export function rowLengths({ memo, stored, exact }: Optimum) {
  return memo.of(rowLengths, () => {
    const { vectors } = exact.operators;
    const lengths = vectors.take(stored.design.rows);
    let terms = 0;
    forEachDesignRow(vectors.arena, stored.design, (row, start, end, values) => {
      terms = Math.max(terms, end - start);
      let squares = 0;
      for (let at = start; at < end; at++) squares += values[at] * values[at];
      lengths.values[row] = Math.sqrt(squares);
    });
    return { lengths, terms, longest: vectors.maxAbs(lengths), norm: vectors.norm(lengths) };
  });
}

/**
 * The commonest class, as the reference, and the others. The rows' curvature between two is at least `unit` times their
 * parts' product.
 */
function aroundReference(optimum: Optimum, { operators: { vectors, loss }, curvatures }: Fit) {
  const parts = vectors.partsOf(curvatures, loss.width);
  const totals = parts.map((part) => vectors.sumAbs(part));
  const reference = parts[totals.indexOf(Math.max(...totals))] ?? parts[0];
  const heaviest = optimum.memo.of(aroundReference, () =>
    (optimum.weights as Float64Array).reduce((a, b) => Math.max(a, b)),
  );
  const { task, meanWeight } = optimum.stored;
  const unit = meanWeight / (heaviest * Math.max(...task.classWeights));
  return { reference, others: parts.filter((part) => part !== reference), unit };
}

/** However the classes are parted in two, the rows' curvature between the parts is at least this. */
export function leastCurvature(optimum: Optimum, fit: Fit): number {
  const { vectors, loss } = fit.operators;
  if (loss.width === 1) return vectors.sumAbs(fit.curvatures);
  const { reference, others, unit } = aroundReference(optimum, fit);
  return unit * Math.min(...others.map((part) => vectors.dot(part, reference)));
}

/**
 * Of several free intercepts, each is tied to the reference class's by the rows that both classes might claim. Unlike
 * `moveByPenalty`, this bound on a logit's move does not grow with the classes. `kept` is the share of the fit's
 * curvatures that is certain.
 */
function errorByReference(optimum: Optimum, fit: Fit, gradient: Size, query: Size, kept: number): number {
  const { vectors } = fit.operators;
  const { reference, others, unit } = aroundReference(optimum, fit);
  const { lengths, longest } = rowLengths(optimum);
  const weightedLengths = vectors.takeUncleared(reference.values.length);
  vectors.multiply(weightedLengths, reference, lengths);
  // The most that the weights, and then an intercept, can move for a unit move in the Hessian's norm.
  const weightMove = 1 / Math.sqrt(optimum.stored.penalty.weights);
  const interceptMove = Math.max(
    ...others.map((part) => {
      const link = vectors.dot(part, reference);
      return 1 / Math.sqrt(kept * unit * link) + (Math.SQRT2 * weightMove * vectors.dot(part, weightedLengths)) / link;
    }),
  );
  vectors.release(weightedLengths);
  const joint = ({ weights, intercepts }: Size): number => weightMove * weights + interceptMove * intercepts;
  // While no row's logits part by more than about 0.3, the curvature on the way is at least 0.8 of what it is here.
  const isNear = 2 * joint({ weights: longest, intercepts: 1 }) * joint(gradient) < 0.25;
  return isNear ? (joint(query) * joint(gradient)) / 0.8 : Number.POSITIVE_INFINITY;
}

/** How far any one of the query's logits has still to move, by the gradient's size alone. */
export function errorByGradient(optimum: Optimum, fit: Fit, gradient: Size, query: Vector, kept = 1): number {
  const curvature = kept * leastCurvature(optimum, fit);
  const move = moveByPenalty(optimum, gradient, curvature);
  const byPenalty = move.along([query]);
  if (optimum.stored.penalty.intercept > 0) return byPenalty;
  if (fit.operators.loss.width === 1) {
    const { lengths, longest } = rowLengths(optimum);
    if (!(move.along([{ values: Float64Array.of(longest, 1) }]) < 0.1)) return byPenalty;
    // No logit moves by 0.1, so the curvatures all but stay, and the intercept follows their mean row, not the longest.
    const meanLength = (1.25 * fit.operators.vectors.dot(fit.curvatures, lengths)) / (kept * curvature);
    return moveByPenalty(optimum, gradient, curvature, Math.min(meanLength, longest)).along([query]);
  }
  return Math.min(byPenalty, errorByReference(optimum, fit, gradient, sizeOf([query]), kept));
}

/** The penalty holds the weights. A free intercept can outrun them only by as much as its own gradient allows. */
export function moveByPenalty(optimum: Optimum, gradient: Size, curvature: number, rowLength?: number): Move {
  const { weights: l2, intercept: isHeld } = optimum.stored.penalty;
  const gaps = Math.max(optimum.exact.operators.loss.width - 1, 1);
  const interceptMove = isHeld ? 1 : gaps * (rowLength ?? rowLengths(optimum).longest);
  const joint = ({ weights, intercepts }: Size): number => weights + interceptMove * intercepts;
  const share = isHeld ? 0 : gradient.intercepts / curvature;
  const outrun = share < 0.25 ? 2 * gaps * share : Number.POSITIVE_INFINITY;
  const spare = gradient.intercepts * outrun;
  const length = joint(gradient) / l2 + Math.sqrt(spare / l2);
  return {
    cost: joint(gradient) ** 2 / (4 * l2) + spare,
    along(parts) {
      const size = sizeOf(parts);
      return joint(size) * length + size.intercepts * outrun;
    },
  };
}

/** Where the stored coordinates whiten this very Hessian, it holds the parameters far more tightly than the penalty. */
export function moveByHessian({ stored, exact }: Optimum, gradient: Rounded): Move | undefined {
  const { coordinates, whitened, roughDesign } = stored;
  if (!whitened || coordinates.kind !== "whitening") return undefined;
  const { arena } = exact.operators.vectors;
  let longest = 0;
  forEachDesignRow(arena, roughDesign, (row, start, end, values) => {
    if (exact.sampleWeights.values[row] === 0) return;
    longest = Math.max(longest, Math.sqrt(sumOver(end - start, (at) => values[start + at] ** 2)));
  });
  // While no logit moves by more than about 0.1, the curvature stays well over half of what it is here.
  const length = 2 * whitenedLength(arena, coordinates.transform, gradient);
  if (!(longest * length < 0.2)) return undefined;
  return { cost: length ** 2, along: ([part]) => whitenedLength(arena, coordinates.transform, part) * length };
}
