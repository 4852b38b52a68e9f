// True bounds on how far some cases' logits are from their values at the exact optimum. They rest on the gradient that
// is left, and on no solve being accurate. docs/proof.md derives them.

import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { stackedMap } from "../solver/operators.js";
import type { Optimum } from "../solver/optimum.js";
import {
  conditionOf,
  magnitudeAt,
  penalisedSums,
  type Rounded,
  roundedProduct,
  roundingOf,
  sumOver,
  whitenedLength,
} from "../solver/rounded.js";
import { errorByGradient, leastCurvature, moveByHessian, moveByPenalty, rowLengths, sizeOf } from "./move-bounds.js";

export interface BoundedLogits {
  /** One case after another. */
  readonly logits: Logits;
  /** For any case: of its one logit, or of the difference between any two of several. */
  readonly error: number;
  /** The rows leave some case's logit open, so no goal on it is met. */
  readonly isUndetermined?: boolean;
}

/** A fit's logits are summed step by step, in coordinates whose condition is at most about 1e7. */
const DRIFT = 1e-8;
/** The kernels' exponential stops falling here. */
const UNDERFLOW = 1e-130;

/** Each case's logits under these coefficients, with the largest of their errors. */
function boundEach(
  { vectors, loss }: Fit["operators"],
  coefficients: Vector,
  queries: Iterable<Vector>,
  errorOf: (query: Vector) => number,
): BoundedLogits {
  const logits: number[] = [];
  let error = 0;
  for (const query of queries) {
    for (const part of vectors.partsOf(coefficients, loss.width)) logits.push(vectors.dot(query, part));
    error = Math.max(error, errorOf(query));
  }
  return { logits, error: Math.min(loss.width, 2) * error };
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

/**
 * For the price of one pass, which also leaves the fit's gradient in `out`. It is close enough to settle ordinary
 * problems.
 */
export function* quickBound(optimum: Optimum, fit: Fit, queries: Iterable<Vector>, out?: Vector): Task<BoundedLogits> {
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
    return boundEach(
      fit.operators,
      coefficients,
      queries,
      (query) => errorByGradient(optimum, fit, left, query) + DRIFT * vectors.norm(query) * size,
    );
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
      partsOf(fit.sampleWeights).some(({ values }) => values[row] !== 0)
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

/**
 * The quick bound with rounding followed entry by entry. Of several logits, it spares `closeBound` a solve for each.
 */
export function* roundedBound(optimum: Optimum, fit: Fit, queries: Iterable<Vector>): Task<BoundedLogits> {
  const { vectors, loss } = optimum.exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const coefficients = yield* coefficientsOf(optimum, fit, borrowed);
    const theta = vectors.partsOf(coefficients, loss.width);
    const { gradient, leastKept } = gradientAt(optimum, fit, theta);
    const [left, size] = [sizeOf(gradient), vectors.norm(coefficients)];
    return boundEach(fit.operators, coefficients, queries, (query) => {
      const rounding = roundingOf(query.values.length) * vectors.norm(query) * size;
      return errorByGradient(optimum, fit, left, query, leastKept) + rounding;
    });
  } finally {
    borrowed.release();
  }
}

/**
 * For least squares with no penalty, and cases that the rows determine. The fit's Hessian is at least `kept` times the
 * stored one, and a logit has exactly −xᵀH⁻¹ · gradient still to move.
 */
export function* unpenalisedBound(
  optimum: Optimum,
  fit: Fit,
  queries: Iterable<Vector>,
  kept: number,
): Task<BoundedLogits> {
  const { vectors } = optimum.exact.operators;
  const [{ arena }, { coordinates, design }] = [vectors, optimum.stored];
  if (coordinates.kind !== "whitening") return { logits: [], error: Number.POSITIVE_INFINITY };
  const borrowed = new BorrowedVectors();
  try {
    const coefficients = yield* coefficientsOf(optimum, fit, borrowed);
    const [gradient] = gradientAt(optimum, fit, [coefficients]).gradient;
    const drift = (roundingOf(design.rows) + roundingOf(design.columns)) * conditionOf(arena, coordinates);
    const left = whitenedLength(arena, coordinates.transform, gradient) / Math.max(kept - drift, 0);
    return boundEach(fit.operators, coefficients, queries, (query) => {
      const length = whitenedLength(arena, coordinates.transform, query);
      const terms = sumOver(design.columns, (at) => Math.abs(query.values[at] * coefficients.values[at]));
      return length * left + roundingOf(design.columns) * terms;
    });
  } finally {
    borrowed.release();
  }
}

/**
 * With v ≈ H⁻¹x, a logit has −v · gradient still to move, up to terms of second order. Rounding is followed entry
 * by entry. `isStored` says that the fit is the optimum's own trained model.
 */
export function* closeBound(
  optimum: Optimum,
  fit: Fit,
  queries: Iterable<Vector>,
  isStored = false,
): Task<BoundedLogits> {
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
    const [target, inSolver, parameters] = [0, 1, 2].map(() => borrowed.take(vectors, exact.operators.columns));
    const [solution, curved] = [0, 1].map(() => borrowed.take(vectors, exact.operators.rows));
    const [logits, errors]: number[][] = [[], []];
    function* boundOne(query: Vector, logit: number): Task<void> {
      // Of several, each logit is taken from the mean of them all.
      const x = partsOf(target);
      for (const [at, part] of x.entries())
        vectors.scale(part, Number(at === logit) - (width > 1 ? 1 / width : 0), query);
      yield* stackedMap(vectors, width, transform.backward)(target, inSolver);
      const scale = vectors.maxAbs(inSolver);
      vectors.scale(inSolver, 1 / scale, inSolver);
      for (const vector of [parameters, solution]) vectors.clear(vector);
      yield* refineSolution(exact.operators, fit.curvatures, inSolver, { parameters, logits: solution }, 1e-10, 2000);
      vectors.scale(parameters, scale, parameters);
      const v = partsOf(yield* coefficientsOf(optimum, { parameters }, borrowed));

      const shifts = v.map((part) => roundedProduct(arena, stored, "forward", part));
      const [widest, shiftSlack] = [byRow(shifts), byRow(shifts.map(({ slack }) => ({ values: slack })))];
      for (const [at, { values }] of partsOf(solution).entries()) values.set(shifts[at].values);
      loss.timesCurvature(vectors, curved, fit.curvatures, solution);
      const residual = partsOf(curved).map(({ values }, at) => {
        const curvatureOf = (row: number): number =>
          width > 1 ? partsOf(fit.curvatures)[at].values[row] : curvatures[at][row];
        const slack = curvatures[at].map(
          (own, row) =>
            own * (shiftSlack[row] + 3 * widest[row] * growth[row]) +
            roundingOf(width) * curvatureOf(row) * widest[row],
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
    for (const query of queries) for (let logit = 0; logit < width; logit++) yield* boundOne(query, logit);
    return { logits, error: Math.min(width, 2) * errors.reduce((most, each) => Math.max(most, each)) };
  } finally {
    borrowed.release();
  }
}
