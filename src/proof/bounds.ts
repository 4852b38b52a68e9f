// Proofs that k units cannot flip a prediction, from how fast the loss's curvature can fall. Norms are in H⁻¹.

import { applyUnits, inOwnBatches, type ThresholdContext } from "../goal/context.js";
import { forEachRowOf } from "../goal/spec.js";
import { residualsAt } from "../influence/influences.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import type { BinaryLoss } from "../loss/loss.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import { converge, sizeOf } from "../solver/newton.js";
import { type Optimum, trainedFit } from "../solver/optimum.js";

/** Room for the trained model's own gradient, and for the error of the solves behind each norm. */
const RESIDUAL = 1e-7;
const NORM_SAFETY = 1.01;

/** Upper bounds for a change to the training set. */
export interface ChangeBounds {
  /** Its first-order move of the query toward the goal. */
  readonly influence: number;
  /** The length of the gradient that it leaves. */
  readonly gradient: number;
  /** The share of the Hessian that it takes away. */
  readonly leverage: number;
}

type Curving = Pick<BinaryLoss, "leastCurvature">;

export const curvingOf = ({ isLeastSquares }: Optimum): Curving =>
  isLeastSquares ? { leastCurvature: () => 1 } : logistic;

/** The most that retraining can move a query of this length toward the goal; infinite where nothing can be said. */
export function mostShift(loss: Curving, change: ChangeBounds, queryLength: number, longestRow: number): number {
  const { influence, gradient, leverage } = change;
  const leastCurvature = (1 - leverage) * loss.leastCurvature((longestRow * gradient) / (1 - leverage));
  return leverage < 1 && leastCurvature > 0
    ? (influence + queryLength * gradient) / (2 * leastCurvature)
    : Number.POSITIVE_INFINITY;
}

/** The trained model as one query sees it, in float64. */
export interface Sensitivity {
  readonly margin: number;
  readonly queryLength: number;
  /** How far a unit of slope taken from each row moves the query toward the goal. */
  readonly shifts: Float64Array;
  readonly residuals: Float64Array;
  readonly curvatures: Float64Array;
}

export function* sensitivityOf(context: ThresholdContext): Task<Sensitivity | undefined> {
  const [{ exact }, { threshold }] = [context.optimum, context];
  const { vectors, rows, columns } = exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const fit = trainedFit(exact, borrowed);
    const direction = { parameters: borrowed.take(vectors, columns), logits: borrowed.take(vectors, rows) };
    const solve = yield* refineSolution(exact.operators, fit.curvatures, threshold.query.exact, direction, 1e-9, 5000);
    if (!solve.converged) return undefined;
    const residuals = borrowed.take(vectors, rows);
    residualsAt(context.optimum, context.spec, exact.logits, residuals);
    return {
      margin: threshold.marginAt(threshold.logit),
      queryLength: NORM_SAFETY * Math.sqrt(solve.energy),
      shifts: Float64Array.from(direction.logits.values, (shift) => threshold.toward * shift),
      residuals: Float64Array.from(residuals.values),
      curvatures: Float64Array.from(fit.curvatures.values),
    };
  } finally {
    borrowed.release();
  }
}

/**
 * Each row's length. Without whitening it takes a solve a row, so this gives up once the bound could not hold for one
 * row.
 */
function* rowLengths(
  context: ThresholdContext,
  { curvatures, residuals }: Sensitivity,
): Task<Float64Array | undefined> {
  const { exact, stored, memo } = context.optimum;
  const { operators, variances } = exact;
  const { vectors } = operators;
  if (stored.whitened) {
    return curvatures.map((curvature, row) => NORM_SAFETY / Math.sqrt(1 / variances.values[row] + curvature));
  }
  const lengths = memo.of(rowLengths, () => new Float64Array(operators.rows));
  let [longest, steepest] = [0, 0];
  function* measure(row: number): Task<void> {
    const borrowed = new BorrowedVectors();
    try {
      if (lengths[row] === 0) {
        const [marker, features] = [borrowed.take(vectors, operators.rows), borrowed.take(vectors, operators.columns)];
        marker.values[row] = 1;
        yield* operators.backward(marker, features);
        marker.values.set(curvatures);
        const solution = {
          parameters: borrowed.take(vectors, operators.columns),
          logits: borrowed.take(vectors, operators.rows),
        };
        const solve = yield* refineSolution(operators, marker, features, solution, 1e-5, 5000);
        lengths[row] = solve.converged ? NORM_SAFETY * Math.sqrt(solve.energy) : Number.POSITIVE_INFINITY;
      }
      longest = Math.max(longest, lengths[row]);
      steepest = Math.max(
        steepest,
        context.spec.allowed[row] && !context.spec.grouping ? Math.abs(residuals[row]) * lengths[row] : 0,
      );
    } finally {
      borrowed.release();
    }
  }
  const hopeless = (): boolean => !(longest * steepest < 1);
  function* tasks(): Generator<Task<void>> {
    for (let row = 0; row < operators.rows && !hopeless() && !context.outOfTime(); row++) yield measure(row);
  }
  yield* inOwnBatches(context, tasks());
  return hopeless() || lengths.includes(0) ? undefined : lengths;
}

export interface CurvatureBound {
  /** No set of fewer units flips the prediction. */
  readonly lowerBound: number;
  rulesOut(unit: number): boolean;
}

export function* curvatureBound(context: ThresholdContext, sensitivity: Sensitivity): Task<CurvatureBound> {
  const lengths = yield* rowLengths(context, sensitivity);
  if (!lengths) return { lowerBound: 1, rulesOut: () => false };
  const { action, allowed, grouping } = context.spec;
  const { sampleWeights, relabelledWeights } = context.optimum.exact;
  const { margin, queryLength, shifts, residuals, curvatures } = sensitivity;
  const byUnit = (of: (row: number) => number): Float64Array =>
    Float64Array.from(allowed, (isAllowed, unit) => {
      let sum = 0;
      if (isAllowed) forEachRowOf(grouping, unit, (row) => (sum += sampleWeights.values[row] === 0 ? 0 : of(row)));
      return Math.max(sum, 0);
    });
  const lostShare = (row: number): number =>
    action === "remove"
      ? 1
      : Math.max(
          1 - logistic.weightOf(relabelledWeights.values[row]) / logistic.weightOf(sampleWeights.values[row]),
          0,
        );
  const parts = [
    byUnit((row) => residuals[row] * shifts[row]),
    byUnit((row) => Math.abs(residuals[row]) * lengths[row]),
    byUnit((row) => lostShare(row) * curvatures[row] * lengths[row] ** 2),
  ];
  const longestRow = lengths.reduce(
    (longest, length, row) => (sampleWeights.values[row] ? Math.max(longest, length) : longest),
    0,
  );
  const fallsShort = ([influence, gradient, leverage]: number[]): boolean =>
    mostShift(
      curvingOf(context.optimum),
      { influence: influence + queryLength * RESIDUAL, gradient: gradient + RESIDUAL, leverage },
      queryLength,
      longestRow,
    ) < margin;

  const descending = parts.map((part) => part.toSorted().reverse());
  let [lowerBound, sums] = [1, descending.map((part) => part[0])];
  while (lowerBound <= allowed.length && fallsShort(sums)) {
    sums = sums.map((sum, part) => sum + descending[part][lowerBound]);
    lowerBound++;
  }
  return { lowerBound, rulesOut: (unit) => fallsShort(parts.map((part) => part[unit])) };
}

// Retraining without one row does not depend on the query, so it is done once and summed up in two numbers.
// With q = DΔz − Δslope for each row, HΔθ = Xᵀq exactly, and so any query's logit moves by Σ qⱼ (xⱼ·H⁻¹x).
// The changed row's own term is kept, and the rest is at most ‖x‖ √(Σ qⱼ²/Dⱼ) by Cauchy-Schwarz.

const GOAL = 1e-4;
/** Covers the retraining's remaining error many times over. */
const SLACK = 50 * GOAL;

interface Effect {
  readonly own: number;
  readonly rest: number;
}

function* effectOf(context: ThresholdContext, row: number): Task<Effect> {
  const { exact, helper } = context.optimum;
  const { vectors, rows } = exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const [before, after] = [trainedFit(exact, borrowed), trainedFit(exact, borrowed)];
    applyUnits(after, context.optimum, context.spec, [row]);
    yield* converge(after, { goal: GOAL, isEnough: (step) => sizeOf(step) < GOAL, helper });
    const terms = borrowed.take(vectors, rows);
    vectors.addScaled(terms, after.logits, -1, before.logits);
    vectors.multiply(terms, terms, before.curvatures);
    vectors.addScaled(terms, terms, -1, after.slopes);
    vectors.addScaled(terms, terms, 1, before.slopes);
    const [q, curvatures] = [terms.values, before.curvatures.values];
    let squares = 0;
    for (let other = 0; other < rows; other++)
      if (other !== row && q[other] !== 0) squares += q[other] ** 2 / curvatures[other];
    return { own: q[row], rest: Math.sqrt(squares) + SLACK };
  } finally {
    borrowed.release();
  }
}

/** Whether changing this row alone provably leaves the prediction as it is. */
export function* rulesOutRow(
  context: ThresholdContext,
  { margin, queryLength, shifts }: Sensitivity,
  row: number,
): Task<boolean> {
  const byAction = context.optimum.memo.of(effectOf, () => ({
    remove: new Map<number, Effect>(),
    relabel: new Map<number, Effect>(),
  }));
  const known = byAction[context.spec.action];
  const effect = known.get(row) ?? (yield* effectOf(context, row));
  known.set(row, effect);
  return effect.own * shifts[row] + queryLength * effect.rest < margin;
}
