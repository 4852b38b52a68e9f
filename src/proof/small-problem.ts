// With a few dozen rows and a handful of columns, a call into the kernels costs more than the arithmetic.
// Enumeration there rules sets out with a direct Newton's method, and leaves only the doubtful ones to be retrained.

import type { ThresholdContext } from "../goal/context.js";
import { rowsOf } from "../goal/spec.js";
import { type LinearMap, runAlone } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { logistic } from "../loss/logistic.js";
import type { Optimum } from "../solver/optimum.js";
import { curvingOf, mostShift } from "./bounds.js";

const MOST_STEPS = 20;
const ROUNDING = 1e-9;

/** A map's matrix in row order, one column at a time. */
function matrixOf({ exact: { operators } }: Optimum, map: LinearMap, rows: number): Float64Array {
  const matrix = new Float64Array(rows * operators.columns);
  for (let column = 0; column < operators.columns; column++) {
    const [input, output] = [operators.vectors.take(operators.columns), operators.vectors.take(rows)];
    input.values[column] = 1;
    runAlone(map(input, output));
    for (let row = 0; row < rows; row++) matrix[row * operators.columns + column] = output.values[row];
    operators.vectors.release(input, output);
  }
  return matrix;
}

export class SmallProblem {
  private readonly loss: ReturnType<typeof curvingOf>;
  /** Of least squares: what each row's logit would be if it were fitted exactly. */
  private readonly targets?: Floats;
  private readonly size: number;
  private readonly rows: Float64Array;
  private readonly penalty: Float64Array;
  private readonly sampleWeights: Float64Array;
  private readonly parameters: Float64Array;
  private readonly gradient: Float64Array;
  /** The Hessian's lower triangle, and then in its place the Cholesky factor L. */
  private readonly factor: Float64Array;
  private readonly scratch: Float64Array;

  constructor(optimum: Optimum) {
    const { operators } = optimum.exact;
    const { units } = optimum.stored.task;
    this.loss = curvingOf(optimum);
    this.targets = units && optimum.labels.map((label) => (label - units.centre) / units.scale);
    this.size = operators.columns;
    this.rows = matrixOf(optimum, operators.forward, operators.rows);
    this.penalty = matrixOf(optimum, operators.addPenalty, operators.columns);
    this.sampleWeights = new Float64Array(operators.rows);
    this.factor = new Float64Array(this.size ** 2);
    [this.parameters, this.gradient, this.scratch] = [0, 1, 2].map(() => new Float64Array(this.size));
  }

  /** Whether changing these units provably leaves the prediction as it is. */
  rulesOut({ spec, optimum, threshold }: ThresholdContext, units: readonly number[]): boolean {
    const { gradient, parameters, scratch, sampleWeights } = this;
    const query = threshold.query.exact.values;
    for (let row = 0; row < sampleWeights.length; row++) sampleWeights[row] = optimum.exact.sampleWeights.values[row];
    for (const row of rowsOf(spec.grouping, units)) {
      sampleWeights[row] = spec.action === "remove" ? 0 : optimum.exact.relabelledWeights.values[row];
    }
    for (let column = 0; column < this.size; column++) parameters[column] = optimum.exact.parameters.values[column];
    for (let step = 0; step < MOST_STEPS; step++) {
      this.differentiate();
      if (!this.factorise()) return false;
      const length = this.whiten(gradient, 0, gradient);
      const queryLength = this.whiten(query, 0, scratch);
      const change = {
        influence: -threshold.toward * this.dot(scratch, 0, gradient),
        gradient: length,
        leverage: 0,
      };
      const margin = threshold.marginAt(this.dot(query, 0, parameters)) - ROUNDING;
      if (
        mostShift(this.loss, change, queryLength, 0) < margin &&
        mostShift(this.loss, change, queryLength, this.longestRow()) < margin
      )
        return true;
      if (length < 1e-6) return false;
      this.advance();
    }
    return false;
  }

  private dot(a: Floats, start: number, b: Float64Array): number {
    let sum = 0;
    for (let column = 0; column < this.size; column++) sum += a[start + column] * b[column];
    return sum;
  }

  private differentiate(): void {
    const { targets, size, rows, sampleWeights, gradient, factor, penalty, parameters } = this;
    for (let at = 0; at < factor.length; at++) factor[at] = penalty[at];
    for (let column = 0; column < size; column++) gradient[column] = this.dot(penalty, column * size, parameters);
    for (let row = 0, start = 0; row < sampleWeights.length; row++, start += size) {
      if (sampleWeights[row] === 0) continue;
      const [logit, weight] = [this.dot(rows, start, parameters), sampleWeights[row]];
      const { slope, curvature } = targets
        ? { slope: weight * (logit - targets[row]), curvature: weight }
        : logistic.derivativesAt(logit, weight);
      for (let i = 0; i < size; i++) {
        gradient[i] += slope * rows[start + i];
        const scaled = curvature * rows[start + i];
        for (let j = 0; j <= i; j++) factor[i * size + j] += scaled * rows[start + j];
      }
    }
  }

  private factorise(): boolean {
    const { size, factor } = this;
    for (let i = 0; i < size; i++) {
      for (let j = 0; j <= i; j++) {
        let rest = factor[i * size + j];
        for (let k = 0; k < j; k++) rest -= factor[i * size + k] * factor[j * size + k];
        if (j === i && !(rest > 1e-10 * factor[i * size + i])) return false;
        factor[i * size + j] = j === i ? Math.sqrt(rest) : rest / factor[j * size + j];
      }
    }
    return true;
  }

  /** out = L⁻¹a. Returns its length, which is a's length in H⁻¹. */
  private whiten(a: Floats, start: number, out: Float64Array): number {
    const { size, factor } = this;
    let squares = 0;
    for (let i = 0; i < size; i++) {
      let rest = a[start + i];
      for (let j = 0; j < i; j++) rest -= factor[i * size + j] * out[j];
      out[i] = rest / factor[i * size + i];
      squares += out[i] * out[i];
    }
    return Math.sqrt(squares);
  }

  private longestRow(): number {
    let longest = 0;
    for (let row = 0; row < this.sampleWeights.length; row++) {
      if (this.sampleWeights[row] !== 0)
        longest = Math.max(longest, this.whiten(this.rows, row * this.size, this.scratch));
    }
    return longest;
  }

  /** Takes the Newton step from the whitened gradient, shortened where it would move some logit far. */
  private advance(): void {
    const { size, factor, gradient: step, parameters } = this;
    for (let i = size - 1; i >= 0; i--) {
      for (let j = i + 1; j < size; j++) step[i] -= factor[j * size + i] * step[j];
      step[i] /= factor[i * size + i];
    }
    let largestShift = 0;
    for (let start = 0; start < this.rows.length && !this.targets; start += size)
      largestShift = Math.max(largestShift, Math.abs(this.dot(this.rows, start, step)));
    for (let column = 0; column < size; column++) parameters[column] -= Math.min(1, 4 / largestShift) * step[column];
  }
}
