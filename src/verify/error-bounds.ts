// True bounds on how far a query's logits are from the exact optimum's, from the gradient that is left. The
// inequalities are those of docs/proof.md. Each error bounds the difference between any two classes' logits.

import type { HessianSolver } from "./newton-step.js";
import { curve, type Point } from "./objective.js";
import { addProducts, addScaled, dot, largest, runOf, sum } from "./plain-matrix.js";
import { floorOf } from "./preconditioners.js";

export interface Estimate {
  /** The free logits. */
  readonly logits: Float64Array;
  readonly error: number;
}

/** Upper bounds on a vector's length over the weights, and on the sum of its magnitudes over the intercepts. */
interface Size {
  readonly weights: number;
  readonly intercepts: number;
}

/** Bounds on the move δ that is left: Σ Δlogit · Δslope over the rows, and |a · δ| given a bound on each |aⱼ|. */
interface Move {
  readonly cost: number;
  along(magnitudes: Float64Array): number;
}

interface PenaltyMove extends Move {
  /** `along`, for any vector of this size. */
  within(size: Size): number;
}

const roundingOf = (terms: number): number => (Math.min(terms, 8 * Math.sqrt(terms)) + 8) * Number.EPSILON * 0.5;
const magnitudesOf = (vector: Float64Array): Float64Array => vector.map(Math.abs);

function sizeOf(vector: Float64Array, width: number): Size {
  let [squares, intercepts] = [0, 0];
  for (let start = 0; start < vector.length; start += width) {
    const weights = vector.subarray(start, start + width - 1);
    squares += dot(weights, weights);
    intercepts += Math.abs(vector[start + width - 1]);
  }
  return { weights: Math.sqrt(squares), intercepts };
}

/**
 * For each class c but the one of most curvature, r, the rows' weights times p_c · p_r: their curvature between the two.
 * It is given as its sum, and the rows' mean length weighted by it.
 */
function linksOf({ objective: { matrix, runs, weights }, probabilities, curvatures }: Point) {
  const { rows, lengths } = matrix;
  const byClass = Array.from({ length: runs }, (_, run) => runOf(probabilities, run, rows));
  const totals = byClass.map((_, run) => sum(runOf(curvatures, run, rows)));
  const reference = byClass[totals.indexOf(Math.max(...totals))] ?? byClass[0];
  const weighted = addProducts(new Float64Array(rows), reference, weights);
  const lengthened = addProducts(new Float64Array(rows), weighted, lengths);
  return byClass
    .filter((each) => each !== reference)
    .map((each) => ({ curvature: dot(each, weighted), meanLength: dot(each, lengthened) / dot(each, weighted) }));
}

/** However the classes are parted in two, the curvature between the parts is at least this. */
function leastCurvature(point: Point): number {
  if (point.objective.runs === 1) return sum(point.curvatures);
  return Math.min(...linksOf(point).map(({ curvature }) => curvature));
}

/** The intercepts follow the weights by at most the length of a row, the `arm`. */
function moveByPenalty(point: Point, gradient: Size, arm = largest(point.objective.matrix.lengths)): PenaltyMove {
  const { matrix, runs, penalties } = point.objective;
  const [l2, isHeld, gaps] = [penalties[0], penalties[matrix.width - 1] > 0, Math.max(runs - 1, 1)];
  const lever = isHeld ? 1 : gaps * arm;
  const joint = ({ weights, intercepts }: Size): number => weights + lever * intercepts;
  const share = isHeld ? 0 : gradient.intercepts / leastCurvature(point);
  const outrun = share < 0.25 ? 2 * gaps * share : Number.POSITIVE_INFINITY;
  const spare = gradient.intercepts * outrun;
  const length = joint(gradient) / l2 + Math.sqrt(spare / l2);
  const within = (size: Size): number => joint(size) * length + size.intercepts * outrun;
  return {
    cost: joint(gradient) ** 2 / (4 * l2) + spare,
    within,
    along: (magnitudes) => within(sizeOf(magnitudes, matrix.width)),
  };
}

/**
 * With two classes, the arm is really the rows' mean length, weighted by their mean curvature along the move. Once no
 * logit moves by 0.1, rounding included, that is under exp(0.2) < 1.25 times the mean weighted by their curvature here.
 */
function moveByMeanRow(point: Point, gradient: Size, rounding: number): Move {
  const { matrix, runs } = point.objective;
  const longest = largest(matrix.lengths);
  const move = moveByPenalty(point, gradient, longest);
  const isNear = runs === 1 && move.within({ weights: longest, intercepts: 1 }) + rounding * longest < 0.1;
  const arm = isNear ? (1.25 * dot(point.curvatures, matrix.lengths)) / sum(point.curvatures) : longest;
  return arm < longest ? moveByPenalty(point, gradient, arm) : move;
}

/**
 * Of many free intercepts, each is tied to one reference class's by the rows that both classes might claim. Unlike
 * `moveByPenalty`, this bound does not grow with the number of classes.
 */
function moveByReferenceClass(point: Point, gradient: Size, rounding: number): Move | undefined {
  const { matrix, runs, penalties } = point.objective;
  if (runs === 1 || penalties[matrix.width - 1] > 0) return undefined;
  // The most that the weights, and any intercept, can move for a move of length 1 in the Hessian's norm.
  const perWeights = penalties[0] ** -0.5;
  const perIntercept = Math.max(
    ...linksOf(point).map(({ curvature, meanLength }) => curvature ** -0.5 + Math.SQRT2 * perWeights * meanLength),
  );
  const joint = ({ weights, intercepts }: Size): number => perWeights * weights + perIntercept * intercepts;
  const longest = largest(matrix.lengths);
  // Then the move is at most 1.16 times `joint(gradient)` long, and 1.25 leaves room for the rounding of the logits.
  const isNear = 2 * joint({ weights: longest, intercepts: 1 }) * joint(gradient) < 0.25 && rounding * longest < 0.01;
  if (!isNear) return undefined;
  const length = 1.25 * joint(gradient);
  return { cost: joint(gradient) * length, along: (magnitudes) => joint(sizeOf(magnitudes, matrix.width)) * length };
}

/** Huge columns make the penalty's hold look weak, though the rows hold them tightly. */
function moveByHessian(point: Point, gradient: Float64Array): Move | undefined {
  const floor = floorOf(point);
  if (!floor) return undefined;
  const { matrix, weights } = point.objective;
  const lengthOf = (vector: Float64Array): number => Math.sqrt(sum(vector.map((entry, at) => entry ** 2 / floor[at])));
  const length = 2 * lengthOf(gradient);
  const rowLengths = matrix.magnitudes.times(floor.map((entry) => entry ** -0.5));
  // While no logit moves by more than about 0.1, the curvature stays well over half of what it is here.
  if (!rowLengths.every((rowLength, row) => weights[row] === 0 || rowLength * length < 0.2)) return undefined;
  return { cost: length ** 2, along: (magnitudes) => lengthOf(magnitudes) * length };
}

const logitsOf = ({ objective: { runs }, coefficients }: Point, query: Float64Array): Float64Array =>
  new Float64Array(runs).map((_, run) => dot(query, runOf(coefficients, run, query.length)));

/** For any query, at no further pass over the rows. It is close enough to settle ordinary problems. */
export function quickBounds(point: Point): (query: Float64Array) => Estimate {
  const { objective, coefficients, slopes, curvatures, gradient } = point;
  const { rows, width, fullest, lengths } = objective.matrix;
  const size = Math.sqrt(dot(coefficients, coefficients));
  const [summing, moving] = [roundingOf(rows + objective.runs), 4 * roundingOf(fullest) * size];
  let { weights, intercepts } = sizeOf(gradient, width);
  for (let start = 0; start < slopes.length; start += rows) {
    for (let row = 0; row < rows; row++) {
      const slack = summing * Math.abs(slopes[start + row]) + moving * lengths[row] * curvatures[start + row];
      weights += slack * lengths[row];
      intercepts += slack;
    }
  }
  weights += summing * objective.penalties[0] * size;
  const moves = [moveByMeanRow, moveByReferenceClass].flatMap((by) => by(point, { weights, intercepts }, moving) ?? []);
  return (query) => {
    const error =
      Math.min(...moves.map((move) => move.along(query))) + roundingOf(width) * Math.sqrt(dot(query, query)) * size;
    return { logits: logitsOf(point, query), error: objective.runs > 1 ? 2 * error : error };
  };
}

/** With v ≈ H⁻¹x, a logit has −v · gradient still to move, up to terms of second order. Rounding is followed entry by entry. */
export function closeBound(point: Point, query: Float64Array, solver: HessianSolver): Estimate {
  const { objective, coefficients, slopes, curvatures, gradient } = point;
  const { matrix, runs, penalties, weights } = objective;
  const { rows, width, magnitudes } = matrix;
  const [acrossRounding, downRounding] = [roundingOf(width), roundingOf(rows + runs)];
  const spread = runs > 1 ? 2 : 1;
  /** For each row, the most that rounding has moved its logits apart, or the most that they differ. */
  const byRow = (values: Float64Array, factor: number): Float64Array =>
    weights.map((weight, row) => {
      let most = 0;
      for (let at = row; at < values.length && weight > 0; at += rows) most = Math.max(most, Math.abs(values[at]));
      return spread * factor * most;
    });
  const slackOfSums = (terms: Float64Array, vector: Float64Array): Float64Array =>
    addProducts(magnitudes.transposeTimes(magnitudesOf(terms)), penalties, magnitudesOf(vector)).map(
      (total) => downRounding * total,
    );

  const growth = byRow(magnitudes.times(magnitudesOf(coefficients)), acrossRounding).map(Math.expm1);
  const slopeSlack = curvatures.map((curvature, at) => curvature * growth[at % rows]);
  const sumSlack = slackOfSums(slopes, coefficients);
  const steepest = addScaled(addScaled(magnitudes.transposeTimes(slopeSlack), 1, sumSlack), 1, magnitudesOf(gradient));
  const moves = [moveByPenalty(point, sizeOf(steepest, width)), moveByHessian(point, steepest)];

  const logits = new Float64Array(runs);
  const errors = logits.map((_, run) => {
    // Only differences between classes mean anything, so each logit is taken from the mean of them all.
    const share = (at: number): number => Number(Math.floor(at / width) === run) - (runs > 1 ? 1 / runs : 0);
    const target = coefficients.map((_, at) => share(at) * query[at % width]);
    const { solution: adjoint } = solver.solve(point, target, 1e-11, run === 0);
    const shiftSlack = byRow(magnitudes.times(magnitudesOf(adjoint)), acrossRounding);
    const shifts = matrix.times(adjoint);
    const widest = addScaled(byRow(shifts, 1), 1, shiftSlack);
    const curved = curve(point, shifts);
    const curvedSlack = curvatures.map(
      (curvature, at) =>
        curvature * (shiftSlack[at % rows] + widest[at % rows] * (3 * growth[at % rows] + downRounding)),
    );
    const image = addProducts(matrix.transposeTimes(curved), penalties, adjoint);
    const residual = addScaled(magnitudes.transposeTimes(curvedSlack), 1, slackOfSums(curved, adjoint));
    addScaled(residual, 1, magnitudesOf(addScaled(image, -1, target)));

    logits[run] = dot(target, coefficients) - dot(adjoint, gradient);
    const firstOrder =
      dot(magnitudesOf(adjoint), addScaled(sumSlack.slice(), roundingOf(gradient.length), magnitudesOf(gradient))) +
      sum(slopeSlack.map((slack, at) => slack * widest[at % rows])) +
      roundingOf(target.length) * dot(magnitudesOf(target), magnitudesOf(coefficients));
    const secondOrder = moves.flatMap((move) => (move ? move.along(residual) + largest(widest) * move.cost : []));
    return firstOrder + Math.min(...secondOrder.filter((term) => term >= 0));
  });
  return { logits, error: spread * largest(errors) };
}
