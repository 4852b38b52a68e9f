import { ConvergenceError } from "../base/errors.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import { type Side, sideOf } from "../record/flip.js";
import { editedProblem, spareArena, trainAfresh } from "../solver/afresh.js";
import { placePoint, storeCoefficients } from "../solver/columns.js";
import { refineSolution } from "../solver/conjugate-gradients.js";
import { toCoordinates } from "../solver/coordinates.js";
import { keptShare } from "../solver/kept-share.js";
import { converge, Fit, FULL_PRECISION, type Step, sizeOf } from "../solver/newton.js";
import { dropDependent } from "../solver/null-space.js";
import { applyEdit, Optimum, trainedFit } from "../solver/optimum.js";
import type { Edit, Problem } from "../solver/problem.js";
import { storeOptimum } from "../solver/stored-optimum.js";
import { outcomesOf } from "../task/task.js";
import { goalAt, hasThreshold, type SearchContext, type ThresholdContext } from "./context.js";
import { firstUndetermined } from "./determined.js";
import {
  type BoundedLogits,
  closeBound,
  coefficientsOf,
  quickBound,
  roundedBound,
  unpenalisedBound,
} from "./logit-error.js";
import { rebuiltContext, thresholdShift } from "./rebuilt-context.js";
import { editOf } from "./spec.js";

/** A set that retraining has confirmed, with the cases' logits afterwards. */
export interface Flip {
  readonly units: readonly number[];
  readonly to?: Edit["to"];
  readonly logits: Logits;
}

/** Retrained logits, and the side of the goal on which their error leaves them. */
export interface CheckedLogits extends BoundedLogits {
  readonly side: Side;
  /** The goal's, at these logits. */
  readonly margin: number;
}

/** About the logit's error before the last step, which then removes most of it. */
const LOGIT_ERROR = 4e-6;
/** Covers the loose solves behind that estimate. */
const SAFETY = 2;
/** Under this much work a product, proving the reported logits to `LOGIT_ERROR` costs next to nothing. */
const SMALL_COST = 1e5;
/** The logits' error at which a mean over many cases is left undecided, if it still is. */
const CLOSE_FOR_MANY = 1e-4;
/** The same for a large model with rebuilt features. */
const NEAR_TIE = 1e-2;
/** Well over what a second `fit` leaves of its own training, so that it cannot decide a flip otherwise. */
const SECOND_FIT_ERROR = 1e-6;

/** Where a rough retraining ended, and there H⁻¹ times the goal's gradient, and that gradient's length in H⁻¹. */
export interface Start {
  readonly parameters: Vector;
  readonly direction: Vector;
  readonly queryLength: number;
}

/** An edit, and the coefficients that training reached after it, if it converged. */
export interface Retrained {
  readonly edit: Edit;
  readonly coefficients?: Float64Array;
}

function checked({ goal, optimum, spec }: SearchContext, { logits, error }: BoundedLogits): CheckedLogits {
  const model = outcomesOf(optimum.task, logits, spec.threshold);
  const { margin } = goal.at(model);
  const slack = spec.rebuilding ? SECOND_FIT_ERROR : 0;
  return { logits, error, margin, side: sideOf(-margin, goal.marginError(model, error + slack)) };
}

/** Where the threshold is tuned again, a flip must pass both the first one and the new one. */
export function* confirm(
  context: SearchContext,
  units: readonly number[],
  start?: Start,
  flipsOnly = false,
): Task<CheckedLogits> {
  const edit = editOf(context.spec, units);
  const first = yield* confirmEdit(context, edit, { start, flipsOnly });
  if (first.side !== "flipped" || !context.spec.rebuilding?.tunesThreshold || context.goal.ignoresThreshold)
    return first;
  const shift = yield* thresholdShift(context, edit);
  const { side, margin } = checked(context, { ...first, logits: first.logits.map((logit) => logit + shift) });
  return margin > first.margin ? { ...first, side, margin } : first;
}

export const confirmRetrained = (context: SearchContext, { edit, coefficients }: Retrained): Task<CheckedLogits> =>
  confirmEdit(context, edit, { coefficients, flipsOnly: false });

/**
 * Retrains in float64 after an edit, until a true bound on the logits' error leaves them on one side of the goal, or
 * float64 has no more to give. With `flipsOnly`, logits that hold may be rough.
 */
function* confirmEdit(
  frozen: SearchContext,
  edit: Edit,
  { start, coefficients, flipsOnly }: { start?: Start; coefficients?: Float64Array; flipsOnly: boolean },
): Task<CheckedLogits> {
  const borrowed = new BorrowedVectors();
  let best: CheckedLogits | undefined;
  const isSettled = ({ logits, error, isUndetermined }: BoundedLogits): boolean => {
    if (isUndetermined) best = { logits, error, isUndetermined, side: "held", margin: Number.POSITIVE_INFINITY };
    if (!Number.isFinite(error) || !logits.every(Number.isFinite)) return false;
    const result = checked(frozen, { logits, error });
    const { side } = result;
    const isExact = frozen.optimum.cost > SMALL_COST || error < LOGIT_ERROR;
    // A closer bound costs a solve for each case, so a search over many would sooner try another set.
    const isCloseEnough = flipsOnly && frozen.goal.isMean === true && error < CLOSE_FOR_MANY;
    const isFinal = side === "undecided" ? isCloseEnough : isExact || isCloseEnough || (flipsOnly && side === "held");
    if (isFinal || !best || error < best.error) best = result;
    return isFinal;
  };
  try {
    const context = yield* rebuiltContext(frozen, edit, borrowed);
    const [{ optimum }, { features }] = [context, context.cases];
    const { operators, parameters } = optimum.exact;
    const fit = new Fit(operators, borrowed);
    const { nullSpace } = optimum.stored;
    if (coefficients) {
      const parts = operators.vectors.partsOf(fit.parameters, operators.loss.width);
      storeCoefficients(optimum.stored.columnMap, coefficients, parts);
      if (nullSpace) dropDependent(nullSpace, parts[0].values);
      toCoordinates(operators.vectors.arena, optimum.stored.coordinates, parts);
    }
    yield* fit.startFrom(coefficients ? fit.parameters : (start?.parameters ?? parameters));
    applyEdit(fit, optimum, edit);
    const isNear = !optimum.rescaling?.isFar && !nullSpace;
    const isThere = nullSpace
      ? yield* settleUnpenalised(context, fit, edit, isSettled)
      : isNear && coefficients && isSettled(yield* quickBound(optimum, fit, features));
    const isDone =
      isThere || (isNear && (yield* settleNearby(context, fit, { start, flipsOnly, borrowed, isSettled })));
    // Rebuilt features have no closer bound short of training from zero, so a search would sooner try another set.
    const isNearTie = (best?.error ?? Infinity) < NEAR_TIE;
    const isLeft = flipsOnly && isNearTie && optimum.rescaling && optimum.cost > SMALL_COST;
    if (!isDone && !isLeft) {
      const reached = operators.vectors.partsOf(yield* coefficientsOf(optimum, fit, borrowed), operators.loss.width);
      const fallback = Float64Array.from(reached.flatMap(({ values }) => [...values]));
      const problem = editedProblem(operators.vectors.arena, optimum, edit);
      isSettled(boundAfresh(problem, features, fallback));
    }
    if (best) return best;
    throw new ConvergenceError(
      "The retrained model's error could not be bounded. Scale the features to similar sizes.",
    );
  } finally {
    borrowed.release();
  }
}

interface Settling {
  readonly start?: Start;
  readonly flipsOnly: boolean;
  readonly borrowed: BorrowedVectors;
  isSettled(bound: BoundedLogits): boolean;
}

/** The bounds hold wherever training ends, so one that does not converge may still settle the query. */
function rethrowUnlessUnconverged(error: unknown): void {
  if (!(error instanceof ConvergenceError)) throw error;
}

/** From the trained model and in its coordinates, ever more closely. The first stage nearly always settles it. */
function* settleNearby(
  context: SearchContext,
  fit: Fit,
  { start, flipsOnly, borrowed, isSettled }: Settling,
): Task<boolean> {
  const [{ optimum }, { features, scale }] = [context, context.cases];
  const [{ helper }, { width }] = [optimum, optimum.task.loss];
  try {
    // The query's length in H⁻¹ means little until the curvatures have settled.
    if (!start) yield* converge(fit, { goal: 0.1, isEnough: () => true, helper });
    const queryLength = Math.max(start?.queryLength || (yield* lengthInInverseHessian(context, fit, borrowed)), 1);
    const goal = LOGIT_ERROR / (SAFETY * queryLength * scale);
    const margin = () => goalAt(context, fit.parameters).margin;
    const isEnough = ({ decrement }: Step): boolean =>
      decrement < goal || (flipsOnly && margin() > 100 * SAFETY * queryLength * decrement);

    if (start && helper && hasThreshold(context) && optimum.cost > SMALL_COST) {
      const bound = yield* convergeForQuery(context, fit, start.direction, goal, borrowed);
      if (bound && isSettled(bound)) return true;
    }
    // Solves for several logits are long, so none is spent on measuring what the last one left.
    const leavesLittle = (step: Step): boolean => isEnough(step) || step.decrement * sizeOf(step) < goal;
    const first = width > 1 ? { goal: 3 * goal, isEnough: leavesLittle } : { goal, isEnough };
    yield* converge(fit, { ...first, helper });
    if (isSettled(yield* quickBound(optimum, fit, features))) return true;
    yield* converge(fit, { goal: goal / 1000, isEnough: (step) => step.decrement < goal / 10, helper });
    if (isSettled(yield* quickBound(optimum, fit, features))) return true;
    yield* converge(fit, { goal: FULL_PRECISION, isEnough: (step) => sizeOf(step) < 100 * FULL_PRECISION, helper });
    if (isSettled(yield* quickBound(optimum, fit, features))) return true;
  } catch (error) {
    rethrowUnlessUnconverged(error);
  }
  // The closer bounds read the stored rows entry by entry.
  if (optimum.rescaling) return false;
  if (width > 1 && isSettled(yield* roundedBound(optimum, fit, features))) return true;
  return isSettled(yield* closeBound(optimum, fit, features));
}

/** With no penalty, the trained model's coordinates serve only while the rows keep their rank. */
function* settleUnpenalised(
  { optimum, cases: { features } }: SearchContext,
  fit: Fit,
  edit: Edit,
  isSettled: Settling["isSettled"],
): Task<boolean> {
  const kept = keptShare(optimum, edit);
  if (kept === 0 || firstUndetermined(optimum, features) !== undefined) return false;
  try {
    yield* converge(fit, { goal: FULL_PRECISION, isEnough: (step) => step.decrement < LOGIT_ERROR });
  } catch (error) {
    rethrowUnlessUnconverged(error);
  }
  return isSettled(yield* unpenalisedBound(optimum, fit, features, kept));
}

/**
 * A last Newton step would move the one logit by −H⁻¹x · gradient, so with that direction at hand it needs no solve.
 * Undefined if the gradient shows that the decrement is not yet under `goal`.
 */
function* convergeForQuery(
  { optimum, cases: { features, scale }, threshold }: ThresholdContext,
  fit: Fit,
  direction: Vector,
  goal: number,
  borrowed: BorrowedVectors,
): Task<BoundedLogits | undefined> {
  const { vectors, columns } = fit.operators;
  const isEnough = ({ decrement, largestShift, solve }: Step): boolean =>
    decrement * (solve.left + largestShift / 8) < goal;
  const { solve } = yield* converge(fit, { goal, isEnough, helper: optimum.helper });
  const [gradient, widened] = [borrowed.take(vectors, columns), borrowed.take(vectors, columns)];
  const bound = yield* quickBound(optimum, fit, features, gradient);
  // A step is solved for at unit length, so its energy turns a gradient's length into a decrement.
  if (!(vectors.norm(gradient) * Math.sqrt(solve.energy) < goal)) return undefined;
  vectors.copy(widened, direction);
  const shift = -scale * threshold.toward * vectors.dot(widened, gradient);
  return { logits: [bound.logits[0] + shift], error: bound.error + Math.abs(shift) };
}

/**
 * Trains from zero, and bounds the cases' logits in coordinates of their own. `fallback` stands in if training fails.
 */
function boundAfresh(problem: Problem, cases: Iterable<Vector>, fallback: Float64Array): BoundedLogits {
  let coefficients = fallback;
  try {
    coefficients = trainAfresh(problem);
  } catch (error) {
    rethrowUnlessUnconverged(error);
  }
  if (!coefficients.every(Number.isFinite)) return { logits: [], error: Number.POSITIVE_INFINITY };
  const [arena, borrowed] = [spareArena(), new BorrowedVectors()];
  const fresh = new Optimum(arena, storeOptimum(arena, problem, coefficients));
  const { vectors } = fresh.exact.operators;
  const point = vectors.take(fresh.stored.design.columns);
  function* placed(): Generator<Vector> {
    for (const { values } of cases) {
      placePoint(
        fresh.stored.columnMap,
        { shape: [1, values.length - 1], data: values },
        0,
        point.values,
        values.at(-1),
      );
      yield point;
    }
  }
  if (firstUndetermined(fresh, placed()) !== undefined)
    return { logits: [], error: Number.POSITIVE_INFINITY, isUndetermined: true };
  const fit = trainedFit(fresh.exact, borrowed);
  return runAlone(
    fresh.stored.nullSpace ? unpenalisedBound(fresh, fit, placed(), 1) : closeBound(fresh, fit, placed(), true),
  );
}

function* lengthInInverseHessian(context: SearchContext, fit: Fit, borrowed: BorrowedVectors): Task<number> {
  const { operators } = context.optimum.rough;
  const { vectors } = operators;
  const curvatures = borrowed.take(vectors, operators.rows);
  vectors.copy(curvatures, fit.curvatures);
  const direction = {
    parameters: borrowed.take(vectors, operators.columns),
    logits: borrowed.take(vectors, operators.rows),
  };
  const descent = borrowed.take(vectors, operators.columns);
  context.cases.descent(goalAt(context, fit.parameters).gradient, descent);
  return Math.sqrt((yield* refineSolution(operators, curvatures, descent, direction, 0.05, 1000)).energy);
}
