import { ConvergenceError } from "../errors.js";
import type { Task } from "../linalg/lockstep.js";
import type { Fit, Step } from "./newton.js";
import type { Space } from "./space.js";

const MOST_NEWTON_STEPS = 300;
const MOST_SOLVER_STEPS = 5000;
/** Float32 solves that need more steps than this are losing to rounding. */
const MOST_HELPER_STEPS = 400;
/** Steps this small that have stopped shrinking are rounding noise. */
const NOISE_CEILING = 1e-6;
export const FULL_PRECISION = 1e-11;

export interface Convergence {
  /** The decrement to expect to stop at; it only sets how closely steps are solved. */
  readonly goal: number;
  /** Whether to stop after this step. Asked only once the quadratic model holds. */
  isEnough(step: Step): boolean;
  readonly helper?: Space;
  /** Runs before each further step. */
  between?(step: Step): Task<void>;
}

export const sizeOf = (step: Step): number => Math.max(step.decrement, step.reach);

/** Steps until that is enough, or float64 has no more to give. Returns the last step, which bounds the remaining error. */
export function* converge(fit: Fit, convergence: Convergence): Task<Step> {
  let { helper } = convergence;
  let [previous, stalls] = [Number.POSITIVE_INFINITY, 0];
  // Newton's own error is about the gradient squared: solving more closely than that, or than the goal, is waste.
  const tolerance = (length: number): number =>
    Math.min(0.1, Math.max(0.3 * length, (0.3 * convergence.goal) / length, 1e-4));
  for (let count = 0; count < MOST_NEWTON_STEPS; count++) {
    const step = yield* fit.step({ tolerance, helper, mostSteps: helper ? MOST_HELPER_STEPS : MOST_SOLVER_STEPS });
    const size = sizeOf(step);
    if (step.solve.converged && step.reach < 0.25 && convergence.isEnough(step)) return step;
    const stalled = step.reach < 0.01 && size > previous / 2;
    stalls = stalled && !helper && step.solve.converged ? stalls + 1 : 0;
    if (size < FULL_PRECISION / 100 && step.solve.converged) return step;
    if (stalls >= 2 && size < NOISE_CEILING) return step;
    if (!Number.isFinite(size) && !helper) break;
    if (stalled || !step.solve.converged || count > 40) helper = undefined;
    previous = size;
    if (convergence.between) yield* convergence.between(step);
  }
  throw new ConvergenceError("Training did not converge. Raise --l2, or scale the features to similar sizes.");
}
