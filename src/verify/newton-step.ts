import { curve, type Hessian, type Objective, type Point } from "./objective.js";
import { addProducts, addScaled, dot, sum } from "./plain-matrix.js";
import { diagonalOf, factorOf, factorWidth, type Preconditioner } from "./preconditioners.js";

export interface Solved {
  readonly solution: Float64Array;
  /** X · solution */
  readonly shifts: Float64Array;
  readonly passes: number;
  readonly reached: boolean;
}

interface System {
  readonly target: Float64Array;
  readonly precondition: Preconditioner;
  readonly mostPasses: number;
}

const MOST_PASSES = 5000;
/** A row is flat if it curves less than this share of the penalty, and of the mean row. */
const FLAT = 0.02;

/**
 * Solves with the Hessian by conjugate gradients. Once they have cost as much as a Cholesky factor would, one is made,
 * and it serves later systems too, for as long as it works well.
 */
export class HessianSolver {
  #precondition: Preconditioner | undefined;
  #isFactored = false;
  #passes = 0;
  #centre: Point | undefined;

  /** Later systems are near this point, so the next factor that falls due is made there. */
  centreOn(point: Point): void {
    [this.#centre, this.#isFactored, this.#passes] = [point, false, 0];
  }

  /** Call when the curvatures have changed much. */
  forget(): void {
    if (!this.#isFactored) this.#precondition = undefined;
  }

  solve(point: Point, target: Float64Array, tolerance: number, fresh = false): Solved {
    const price = factorPrice(point.objective);
    if (fresh) this.#factor(point);
    else if (!this.#isFactored && this.#passes > price) this.#factor(this.#centre ?? point);
    this.#precondition ??= diagonalOf(point);
    const isWhole = factorWidth(point.objective) === point.objective.matrix.width;
    const allowed = fresh ? MOST_PASSES : Math.min(MOST_PASSES, Math.max(price, isWhole ? 4 : 200));
    const system = { target, precondition: this.#precondition, mostPasses: allowed };
    const thin = isWhole ? undefined : withoutFlatRows(point);
    const rough = thin && conjugateGradients(thin, system, Math.max(0.7 * tolerance, FLAT / 2));
    const first = conjugateGradients(point, system, tolerance, rough?.solution);
    this.#passes += first.passes + (rough?.passes ?? 0) / 2;
    return first.reached || fresh ? first : this.solve(point, target, tolerance, true);
  }

  #factor(point: Point): void {
    [this.#precondition, this.#isFactored] = [factorOf(point), true];
  }
}

/** About how many passes over the data cost as much as one factorisation. */
function factorPrice(objective: Objective): number {
  const [{ rows, width, stored }, factored] = [objective.matrix, factorWidth(objective)];
  return ((stored * Math.min(stored / rows, factored)) / 2 + factored ** 3 / 6) / (3 * (stored + rows + width));
}

/** Long texts leave most rows far from the line. A Hessian without them is nearly the same, and much cheaper to use. */
function withoutFlatRows({ objective, probabilities, curvatures }: Point): Hessian | undefined {
  const { matrix, runs, weights, penalties } = objective;
  const [{ rows, lengths }, mean] = [matrix, sum(curvatures) / matrix.rows];
  const kept: number[] = [];
  for (let row = 0; row < rows; row++) {
    let curvature = 0;
    for (let at = row; at < curvatures.length; at += rows) curvature += curvatures[at];
    if (curvature > FLAT * Math.min(penalties[0] / lengths[row] ** 2, mean)) kept.push(row);
  }
  if (kept.length === 0 || kept.length > rows / 2) return undefined;
  const pick = (values: Float64Array): Float64Array =>
    new Float64Array((values.length / rows) * kept.length).map(
      (_, at) => values[Math.floor(at / kept.length) * rows + kept[at % kept.length]],
    );
  return {
    objective: { matrix: matrix.only(kept), runs, weights: pick(weights), penalties },
    probabilities: pick(probabilities),
    curvatures: pick(curvatures),
  };
}

/** A `guess` is only the first direction tried, so a poor one costs a pass and no accuracy. */
function conjugateGradients(hessian: Hessian, system: System, tolerance: number, guess?: Float64Array): Solved {
  const { matrix, penalties } = hessian.objective;
  const { target, precondition, mostPasses } = system;
  const [solution, direction, product] = [0, 1, 2].map(() => new Float64Array(target.length));
  const [shifts, image, curved] = [0, 1, 2].map(() => new Float64Array(hessian.curvatures.length));
  const residual = target.slice();
  precondition(residual, direction);
  let size = dot(residual, direction);
  const goal = size * tolerance ** 2;
  const slope = guess ? dot(residual, guess) : 0;
  if (guess && slope > 0) direction.set(guess);
  let passes = 0;
  for (; size > goal && passes < mostPasses; passes++) {
    const isGuess = passes === 0 && slope > 0;
    curve(hessian, matrix.times(direction, image), curved);
    addProducts(matrix.transposeTimes(curved, product), penalties, direction);
    const length = (isGuess ? slope : size) / dot(direction, product);
    if (!(length > 0 && length < Number.POSITIVE_INFINITY)) break;
    addScaled(solution, length, direction);
    addScaled(shifts, length, image);
    precondition(addScaled(residual, -length, product), product);
    const nextSize = dot(residual, product);
    direction.set(addScaled(product, isGuess ? 0 : nextSize / size, direction));
    size = nextSize;
  }
  return { solution, shifts, passes, reached: size <= goal };
}
