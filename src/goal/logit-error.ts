// True bounds on how far a query's logits are from their values at the exact optimum. They rest on the gradient that
// is left, and on no solve being accurate. docs/proof.md derives them.

import { forEachDesignRow } from "../linalg/design.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { stackedMap } from "../solver/operators.js";
import type { Optimum } from "../solver/optimum.js";
import {
  magnitudeAt,
  penalisedSums,
  type Rounded,
  roundedProduct,
  roundingOf,
  sumOver,
  whitenedLength,
} from "../solver/rounded.js";

export interface BoundedLogits {
  readonly logits: Logits;
  /** Of one logit, or of the difference between any two of several. */
  readonly error: number;
}

/** A fit's logits are summed step by step, in coordinates whose condition is at most about 1e7. */
const DRIFT = 1e-8;
/** The kernels' exponential stops falling here. */
const UNDERFLOW = 1e-130;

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

function sizeOf(parts: readonly Rounded[]): Size {
  const last = parts[0].values.length - 1;
  let squares = 0;
  for (const part of parts) for (let at = 0; at < last; at++) squares += magnitudeAt(part, at) ** 2;
  return { weights: Math.sqrt(squares), intercepts: sumOver(parts.length, (part) => magnitudeAt(parts[part], last)) };
}

/** Each row's length with its last 1, and the sums that rounding is reckoned from. */
function rowLengths({ memo, stored, exact }: Optimum) {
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

/** The commonest class, and the others. The rows' curvature between two is at least `unit` times their parts' product. */
function aroundHub(optimum: Optimum, { operators: { vectors, loss }, curvatures }: Fit) {
  const parts = vectors.partsOf(curvatures, loss.width);
  const totals = parts.map((part) => vectors.sumAbs(part));
  const hub = parts[totals.indexOf(Math.max(...totals))] ?? parts[0];
  const heaviest = optimum.memo.of(aroundHub, () => (optimum.weights as Float64Array).reduce((a, b) => Math.max(a, b)));
  const { classWeights, meanWeight } = optimum.stored;
  const unit = meanWeight / (heaviest * Math.max(...classWeights));
  return { hub, others: parts.filter((part) => part !== hub), unit };
}

/** However the classes are parted in two, the rows' curvature between the parts is at least this. */
function leastCurvature(optimum: Optimum, fit: Fit): number {
  const { vectors, loss } = fit.operators;
  if (loss.width === 1) return vectors.sumAbs(fit.curvatures);
  const { hub, others, unit } = aroundHub(optimum, fit);
  return unit * Math.min(...others.map((part) => vectors.dot(part, hub)));
}

/**
 * Of several free intercepts, each is tied to the hub's by the rows that both classes might claim. Unlike
 * `moveByPenalty`, this bound on a logit's move does not grow with the classes. `kept` is the share of the fit's
 * curvatures that is certain.
 */
function errorByHub(optimum: Optimum, fit: Fit, gradient: Size, query: Size, kept: number): number {
  const { vectors } = fit.operators;
  const { hub, others, unit } = aroundHub(optimum, fit);
  const { lengths, longest } = rowLengths(optimum);
  const reaches = vectors.takeUncleared(hub.values.length);
  vectors.multiply(reaches, hub, lengths);
  // The most that the weights, and then an intercept, can move for a unit move in the Hessian's norm.
  const give = 1 / Math.sqrt(optimum.stored.penalty.weights);
  const lever = Math.max(
    ...others.map((part) => {
      const link = vectors.dot(part, hub);
      return 1 / Math.sqrt(kept * unit * link) + (Math.SQRT2 * give * vectors.dot(part, reaches)) / link;
    }),
  );
  vectors.release(reaches);
  const joint = ({ weights, intercepts }: Size): number => give * weights + lever * intercepts;
  // While no row's logits part by more than about 0.3, the curvature on the way is at least 0.8 of what it is here.
  const isNear = 2 * joint({ weights: longest, intercepts: 1 }) * joint(gradient) < 0.25;
  return isNear ? (joint(query) * joint(gradient)) / 0.8 : Number.POSITIVE_INFINITY;
}

/** How far any one of the query's logits has still to move, by the gradient's size alone. */
function errorByGradient(optimum: Optimum, fit: Fit, gradient: Size, query: Vector, kept = 1): number {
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
  return Math.min(byPenalty, errorByHub(optimum, fit, gradient, sizeOf([query]), kept));
}

/** The penalty holds the weights. A free intercept can outrun them only by as much as its own gradient allows. */
function moveByPenalty(optimum: Optimum, gradient: Size, curvature: number, rowLength?: number): Move {
  const { weights: l2, intercept: isHeld } = optimum.stored.penalty;
  const gaps = Math.max(optimum.exact.operators.loss.width - 1, 1);
  const lever = isHeld ? 1 : gaps * (rowLength ?? rowLengths(optimum).longest);
  const joint = ({ weights, intercepts }: Size): number => weights + lever * intercepts;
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
function moveByHessian({ stored, exact }: Optimum, gradient: Rounded): Move | undefined {
  const { coordinates, whitened, roughDesign } = stored;
  if (!whitened || coordinates.kind !== "whitening") return undefined;
  const { arena } = exact.operators.vectors;
  let longest = 0;
  forEachDesignRow(arena, roughDesign, (row, start, end, values) => {
    if (exact.examples.values[row] === 0) return;
    longest = Math.max(longest, Math.sqrt(sumOver(end - start, (at) => values[start + at] ** 2)));
  });
  // While no logit moves by more than about 0.1, the curvature stays well over half of what it is here.
  const length = 2 * whitenedLength(arena, coordinates.transform, gradient);
  if (!(longest * length < 0.2)) return undefined;
  return { cost: length ** 2, along: ([part]) => whitenedLength(arena, coordinates.transform, part) * length };
}

/** A fit's coefficients. What all the classes share changes no probability, and is taken out. */
export function* coefficientsOf(
  optimum: Optimum,
  fit: Pick<Fit, "parameters">,
  borrowed: BorrowedVectors,
): Task<Vector> {
  const { vectors, columns, loss } = optimum.exact.operators;
  const coefficients = borrowed.take(vectors, columns);
  yield* stackedMap(vectors, loss.width, optimum.transform.forward)(fit.parameters, coefficients);
  if (loss.width === 1) return coefficients;
  const [parts, mean] = [
    vectors.partsOf(coefficients, loss.width),
    borrowed.take(vectors, optimum.stored.design.columns),
  ];
  for (const part of parts) vectors.addScaled(mean, mean, 1 / loss.width, part);
  for (const part of parts) vectors.addScaled(part, part, -1, mean);
  return coefficients;
}

/** For the price of one pass, which also leaves the fit's gradient in `out`. It is close enough to settle ordinary problems. */
export function* quickBound(optimum: Optimum, fit: Fit, query: Vector, out?: Vector): Task<BoundedLogits> {
  const { vectors, loss } = optimum.exact.operators;
  const { penalty, design } = optimum.stored;
  const partsOf = (stacked: Vector): readonly Vector[] => vectors.partsOf(stacked, loss.width);
  const borrowed = new BorrowedVectors();
  try {
    const coefficients = yield* coefficientsOf(optimum, fit, borrowed);
    const gradient = borrowed.take(vectors, coefficients.values.length);
    yield* stackedMap(vectors, loss.width, optimum.raw.backward)(fit.slopes, gradient);
    if (out) {
      yield* stackedMap(vectors, loss.width, optimum.transform.backward)(gradient, out);
      yield* fit.operators.addPenalty(fit.parameters, out);
    }
    vectors.addScaled(gradient, gradient, penalty.weights, coefficients);
    const { lengths, terms, norm } = rowLengths(optimum);
    const [last, size] = [design.columns - 1, vectors.norm(coefficients)];
    const summing = roundingOf(design.rows) * Math.sqrt(loss.width) * vectors.norm(fit.slopes) + UNDERFLOW;
    const moving = 4 * roundingOf(terms) * (size + loss.width);
    const left = {
      weights: summing * norm + DRIFT * penalty.weights * size,
      intercepts: summing * Math.sqrt(design.rows),
    };
    for (const [at, { values }] of partsOf(gradient).entries()) {
      const [curvatures, intercept] = [partsOf(fit.curvatures)[at], partsOf(coefficients)[at].values[last]];
      left.weights += moving * vectors.weightedSquares(curvatures, lengths);
      left.intercepts +=
        moving * vectors.dot(curvatures, lengths) + roundingOf(0) * Math.abs(penalty.weights * intercept);
      left.intercepts += Math.abs(values[last] + (penalty.intercept - penalty.weights) * intercept);
      values[last] = 0;
    }
    left.weights += vectors.norm(gradient);
    const error = errorByGradient(optimum, fit, left, query) + DRIFT * vectors.norm(query) * size;
    return {
      logits: partsOf(coefficients).map((part) => vectors.dot(query, part)),
      error: Math.min(loss.width, 2) * error,
    };
  } finally {
    borrowed.release();
  }
}

/** Sets the fit's logits from these coefficients, and gives its gradient with all that rounding may have done to it. */
export function gradientAt(optimum: Optimum, fit: Fit, coefficients: readonly Vector[]) {
  const { vectors, loss } = fit.operators;
  const { stored } = optimum;
  const partsOf = (stacked: Vector): readonly Vector[] => vectors.partsOf(stacked, loss.width);
  const logits = coefficients.map((part) => roundedProduct(vectors.arena, stored, "forward", part));
  for (const [at, { values }] of partsOf(fit.logits).entries()) values.set(logits[at].values);
  fit.refresh();
  const byRow = (parts: readonly Rounded[]): Float64Array =>
    new Float64Array(stored.design.rows).map((_, row) =>
      partsOf(fit.examples).some(({ values }) => values[row] !== 0)
        ? Math.min(loss.width, 2) * Math.max(...parts.map((part) => magnitudeAt(part, row)))
        : 0,
    );
  const growth = byRow(logits.map(({ slack }) => ({ values: slack }))).map((slack) => Math.expm1(slack));
  // Of several logits, a slope near 0 is the difference of two near the row's weight.
  const floorOf = (at: number, row: number): number =>
    UNDERFLOW + (loss.width > 1 ? roundingOf(loss.width) * partsOf(fit.curvatures)[at].values[row] : 0);
  const curvatures = loss
    .ownCurvatures(fit.curvatures.values)
    .map((own, at) => Float64Array.from(own, (curvature, row) => curvature + floorOf(at, row)));
  const slopes = partsOf(fit.slopes).map(({ values }, at) => ({
    values,
    slack: curvatures[at].map(
      (own, row) => own * growth[row] + roundingOf(0) * Math.abs(values[row]) + floorOf(at, row),
    ),
  }));
  const sumsOf = (terms: Rounded, at: number) => penalisedSums(vectors.arena, stored, terms, coefficients[at].values);
  const [gradient, summed] = [slopes.map(sumsOf), slopes.map(({ values }, at) => sumsOf({ values }, at))];
  const leastKept = Math.exp(-growth.reduce((most, each) => Math.max(most, each)));
  return { gradient, summed, slopes, curvatures, growth, leastKept, byRow };
}

/** The quick bound with rounding followed entry by entry. Of several logits, it spares `closeBound` a solve for each. */
export function* roundedBound(optimum: Optimum, fit: Fit, query: Vector): Task<BoundedLogits> {
  const { vectors, loss } = optimum.exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const coefficients = yield* coefficientsOf(optimum, fit, borrowed);
    const theta = vectors.partsOf(coefficients, loss.width);
    const { gradient, leastKept } = gradientAt(optimum, fit, theta);
    const rounding = roundingOf(query.values.length) * vectors.norm(query) * vectors.norm(coefficients);
    const error = errorByGradient(optimum, fit, sizeOf(gradient), query, leastKept) + rounding;
    return { logits: theta.map((part) => vectors.dot(query, part)), error: Math.min(loss.width, 2) * error };
  } finally {
    borrowed.release();
  }
}

/**
 * With v ≈ H⁻¹x, a logit has −v · gradient still to move, up to terms of second order. Rounding is followed entry
 * by entry. `isStored` says that the fit is the optimum's own trained model.
 */
export function* closeBound(optimum: Optimum, fit: Fit, query: Vector, isStored = false): Task<BoundedLogits> {
  const { stored, exact, transform } = optimum;
  const { vectors, loss } = exact.operators;
  const [{ rows, columns }, { width }, { arena }] = [stored.design, loss, vectors];
  const partsOf = (stacked: Vector): readonly Vector[] => vectors.partsOf(stacked, width);
  const overAll = (length: number, term: (part: number, at: number) => number): number =>
    sumOver(width, (part) => sumOver(length, (at) => term(part, at)));
  const borrowed = new BorrowedVectors();
  try {
    const theta = partsOf(yield* coefficientsOf(optimum, fit, borrowed));
    const { gradient, summed, slopes, curvatures, growth, leastKept, byRow } = gradientAt(optimum, fit, theta);
    const moves = [
      moveByPenalty(optimum, sizeOf(gradient), leastKept * leastCurvature(optimum, fit)),
      isStored ? moveByHessian(optimum, gradient[0]) : undefined,
    ];
    const [target, heading, parameters] = [0, 1, 2].map(() => borrowed.take(vectors, exact.operators.columns));
    const [solution, curved] = [0, 1].map(() => borrowed.take(vectors, exact.operators.rows));
    const [logits, errors]: number[][] = [[], []];
    for (let logit = 0; logit < width; logit++) {
      // Of several, each logit is taken from the mean of them all.
      const x = partsOf(target);
      for (const [at, part] of x.entries())
        vectors.scale(part, Number(at === logit) - (width > 1 ? 1 / width : 0), query);
      yield* stackedMap(vectors, width, transform.backward)(target, heading);
      const scale = vectors.maxAbs(heading);
      vectors.scale(heading, 1 / scale, heading);
      for (const vector of [parameters, solution]) vectors.clear(vector);
      yield* refineSolution(exact.operators, fit.curvatures, heading, { parameters, logits: solution }, 1e-10, 2000);
      vectors.scale(parameters, scale, parameters);
      const v = partsOf(yield* coefficientsOf(optimum, { parameters }, borrowed));

      const shifts = v.map((part) => roundedProduct(arena, stored, "forward", part));
      const [widest, shiftSlack] = [byRow(shifts), byRow(shifts.map(({ slack }) => ({ values: slack })))];
      for (const [at, { values }] of partsOf(solution).entries()) values.set(shifts[at].values);
      loss.timesCurvature(vectors, curved, fit.curvatures, solution);
      const residual = partsOf(curved).map(({ values }, at) => {
        const bent = (row: number): number =>
          width > 1 ? partsOf(fit.curvatures)[at].values[row] : curvatures[at][row];
        const slack = curvatures[at].map(
          (own, row) =>
            own * (shiftSlack[row] + 3 * widest[row] * growth[row]) + roundingOf(width) * bent(row) * widest[row],
        );
        const image = penalisedSums(arena, stored, { values, slack }, v[at].values);
        return { ...image, values: image.values.map((entry, column) => x[at].values[column] - entry) };
      });

      const term = (part: number, at: number): number => x[part].values[at] * theta[part].values[at];
      const step = (part: number, at: number): number => v[part].values[at] * summed[part].values[at];
      const firstOrder =
        overAll(columns, (part, at) => Math.abs(v[part].values[at]) * summed[part].slack[at]) +
        overAll(rows, (part, row) => widest[row] * slopes[part].slack[row]) +
        roundingOf(width * columns) *
          overAll(columns, (part, at) => Math.abs(term(part, at)) + Math.abs(step(part, at)));
      const largestShift = widest.reduce((most, shift) => Math.max(most, shift));
      const secondOrder = moves.flatMap((move) => (move ? move.along(residual) + largestShift * move.cost : []));
      logits.push(overAll(columns, (part, at) => term(part, at) - step(part, at)));
      errors.push(firstOrder + Math.min(...secondOrder.filter((each) => each >= 0)));
    }
    return { logits, error: Math.min(width, 2) * Math.max(...errors) };
  } finally {
    borrowed.release();
  }
}
