import { addScaled, dot, type PlainMatrix } from "./plain-matrix.js";

/** H = Σ curvatures[i] · xᵢxᵢᵀ + diag(penalties) */
export interface Hessian {
  readonly matrix: PlainMatrix;
  readonly curvatures: Float64Array;
  readonly penalties: Float64Array;
}

type Preconditioner = (residual: Float64Array) => Float64Array;

/** A Cholesky factor this wide takes 50 MB. */
const WIDEST_FACTOR = 2500;
const MOST_PASSES = 5000;

/**
 * Solves H·step = −gradient by conjugate gradients. Once they have cost as much as a Cholesky factor would, one is
 * made, and it preconditions later systems too. A preconditioner changes only the speed, never the solution.
 */
export class StepSolver {
  #factor: Preconditioner | undefined;
  #passesSinceFactor = 0;

  solve(hessian: Hessian, gradient: Float64Array, tolerance: number): { step: Float64Array; solved: boolean } {
    const price = factorPrice(hessian.matrix);
    const allowed = Math.min(MOST_PASSES, Math.max(price, 4));
    // An old factor is kept for as long as it still works well.
    if (!this.#factor && this.#passesSinceFactor > price) this.#factor = choleskyOf(hessian);
    const first = conjugateGradients(hessian, gradient, this.#factor ?? diagonalOf(hessian), tolerance, allowed);
    this.#passesSinceFactor += first.passes;
    if (first.solved || price === Number.POSITIVE_INFINITY) return first;
    this.#factor = choleskyOf(hessian);
    return conjugateGradients(hessian, gradient, this.#factor, tolerance, MOST_PASSES);
  }
}

/** About how many passes over the data cost as much as one factorisation. */
function factorPrice({ rows, width, stored }: PlainMatrix): number {
  if (width > WIDEST_FACTOR) return Number.POSITIVE_INFINITY;
  return ((stored * stored) / rows / 2 + width ** 3 / 6) / (2 * stored + rows + width);
}

function conjugateGradients(
  hessian: Hessian,
  gradient: Float64Array,
  precondition: Preconditioner,
  tolerance: number,
  mostPasses: number,
): { step: Float64Array; solved: boolean; passes: number } {
  const step = new Float64Array(gradient.length);
  const residual = gradient.map((value) => -value);
  let direction = precondition(residual);
  let size = dot(residual, direction);
  const goal = size * tolerance ** 2;
  let passes = 0;
  for (; size > goal && passes < mostPasses; passes++) {
    const product = multiply(hessian, direction);
    const length = size / dot(direction, product);
    addScaled(step, length, direction);
    addScaled(residual, -length, product);
    const next = precondition(residual);
    const nextSize = dot(residual, next);
    addScaled(next, nextSize / size, direction);
    [direction, size] = [next, nextSize];
  }
  return { step, solved: size <= goal, passes };
}

function multiply({ matrix, curvatures, penalties }: Hessian, vector: Float64Array): Float64Array {
  const product = new Float64Array(vector.length);
  for (let at = 0; at < vector.length; at++) product[at] = penalties[at] * vector[at];
  for (let row = 0; row < matrix.rows; row++) {
    if (curvatures[row] > 0) matrix.addRow(row, curvatures[row] * matrix.dot(row, vector), product);
  }
  return product;
}

/** The diagonal of H after centring the columns, which undoes both their scale and their offset. */
function diagonalOf({ matrix, curvatures, penalties }: Hessian): Preconditioner {
  const last = matrix.width - 1;
  const sums = new Float64Array(matrix.width);
  const squares = penalties.slice();
  for (let row = 0; row < matrix.rows; row++) {
    matrix.forEach(row, (column, value) => {
      sums[column] += curvatures[row] * value;
      squares[column] += curvatures[row] * value * value;
    });
  }
  const means = sums.map((sum, column) => (column === last ? 0 : sum / squares[last]));
  const spreads = squares.map((square, column) => Math.max(square - sums[column] * means[column], square * 1e-14));
  return (residual) => {
    const result = new Float64Array(residual.length);
    for (let at = 0; at <= last; at++) result[at] = (residual[at] - means[at] * residual[last]) / spreads[at];
    result[last] -= dot(means, result);
    return result;
  };
}

function choleskyOf(hessian: Hessian): Preconditioner {
  const lower = lowerTriangleOf(hessian);
  // Collinear columns leave pivots that rounding can turn negative, so the diagonal is raised by a hair.
  for (let lift = 1e-14; ; lift *= 100) {
    const factor = factorise(lower, lift);
    if (factor) return (residual) => solveFactored(factor, residual);
    if (lift > 1) return diagonalOf(hessian);
  }
}

function lowerTriangleOf({ matrix, curvatures, penalties }: Hessian): Float64Array[] {
  const lower = Array.from(penalties, (penalty, at) => new Float64Array(at + 1).fill(penalty, at));
  const columns = new Int32Array(matrix.width);
  const values = new Float64Array(matrix.width);
  for (let row = 0; row < matrix.rows; row++) {
    if (curvatures[row] === 0) continue;
    let count = 0;
    matrix.forEach(row, (column, value) => {
      if (value === 0) return;
      columns[count] = column;
      values[count++] = value;
    });
    addOuterProduct(lower, curvatures[row], columns.subarray(0, count), values);
  }
  return lower;
}

function addOuterProduct(lower: Float64Array[], factor: number, columns: Int32Array, values: Float64Array): void {
  for (let a = 0; a < columns.length; a++) {
    const line = lower[columns[a]];
    const scaled = factor * values[a];
    for (let b = 0; b <= a; b++) line[columns[b]] += scaled * values[b];
  }
}

function factorise(lower: Float64Array[], lift: number): Float64Array[] | undefined {
  const factor = lower.map((line) => line.slice());
  for (const [i, line] of factor.entries()) {
    line[i] *= 1 + lift;
    for (let j = 0; j <= i; j++) {
      const other = factor[j];
      let rest = line[j];
      for (let at = 0; at < j; at++) rest -= line[at] * other[at];
      line[j] = j < i ? rest / other[j] : Math.sqrt(rest);
    }
    if (!(line[i] > 0)) return undefined;
  }
  return factor;
}

function solveFactored(factor: Float64Array[], vector: Float64Array): Float64Array {
  const result = vector.slice();
  for (let i = 0; i < factor.length; i++) {
    const line = factor[i];
    for (let at = 0; at < i; at++) result[i] -= line[at] * result[at];
    result[i] /= line[i];
  }
  for (let i = factor.length - 1; i >= 0; i--) {
    const line = factor[i];
    result[i] /= line[i];
    for (let at = 0; at < i; at++) result[at] -= line[at] * result[i];
  }
  return result;
}
