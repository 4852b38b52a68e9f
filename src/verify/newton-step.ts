import { curve, type Objective, type Point } from "./objective.js";
import { addProducts, addScaled, dot } from "./plain-matrix.js";
import { diagonalOf, factorOf, factorWidth, type Preconditioner } from "./preconditioners.js";

export interface Solved {
  readonly solution: Float64Array;
  /** X · solution */
  readonly shifts: Float64Array;
  readonly passes: number;
  readonly reached: boolean;
}

const MOST_PASSES = 5000;

/**
 * Solves with the Hessian by conjugate gradients. Once they have cost as much as a Cholesky factor would, one is made,
 * and it serves later systems too, for as long as it works well.
 */
export class HessianSolver {
  #precondition: Preconditioner | undefined;
  #isFactored = false;
  #passes = 0;

  /** Call when the curvatures have changed much. */
  forget(): void {
    if (!this.#isFactored) this.#precondition = undefined;
  }

  solve(point: Point, target: Float64Array, tolerance: number, fresh = false): Solved {
    const price = factorPrice(point.objective);
    const isDue = fresh || (!this.#isFactored && this.#passes > price);
    const precondition = isDue ? this.#factor(point) : (this.#precondition ?? diagonalOf(point));
    this.#precondition = precondition;
    const isWhole = factorWidth(point.objective) === point.objective.matrix.width;
    const allowed = isDue ? MOST_PASSES : Math.min(MOST_PASSES, Math.max(price, isWhole ? 4 : 200));
    const first = conjugateGradients(point, target, precondition, tolerance, allowed);
    this.#passes += first.passes;
    return first.reached || isDue ? first : this.solve(point, target, tolerance, true);
  }

  #factor(point: Point): Preconditioner {
    this.#isFactored = true;
    return factorOf(point);
  }
}

/** About how many passes over the data cost as much as one factorisation. */
function factorPrice(objective: Objective): number {
  const [{ rows, width, stored }, factored] = [objective.matrix, factorWidth(objective)];
  return ((stored * Math.min(stored / rows, factored)) / 2 + factored ** 3 / 6) / (stored + rows + width);
}

function conjugateGradients(
  point: Point,
  target: Float64Array,
  precondition: Preconditioner,
  tolerance: number,
  mostPasses: number,
): Solved {
  const { matrix, penalties } = point.objective;
  const [solution, direction, product] = [0, 1, 2].map(() => new Float64Array(target.length));
  const [shifts, image, curved] = [0, 1, 2].map(() => new Float64Array(point.logits.length));
  const residual = target.slice();
  precondition(residual, direction);
  let size = dot(residual, direction);
  const goal = size * tolerance ** 2;
  let passes = 0;
  for (; size > goal && passes < mostPasses; passes++) {
    curved.set(matrix.times(direction, image));
    addProducts(matrix.transposeTimes(curve(point, curved), product), penalties, direction);
    const length = size / dot(direction, product);
    if (!(length > 0 && length < Number.POSITIVE_INFINITY)) break;
    addScaled(solution, length, direction);
    addScaled(shifts, length, image);
    precondition(addScaled(residual, -length, product), product);
    const nextSize = dot(residual, product);
    direction.set(addScaled(product, nextSize / size, direction));
    size = nextSize;
  }
  return { solution, shifts, passes, reached: size <= goal };
}
