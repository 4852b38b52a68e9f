// Approximate inverses of the Hessian, one block for each free logit. They change a solve's speed, never its solution.

import type { Point } from "./objective.js";
import { addScaled, dot, type PlainMatrix, runOf, sum } from "./plain-matrix.js";

export type Preconditioner = (residual: Float64Array, out: Float64Array) => void;

/** Σ curvatures[i] · xᵢxᵢᵀ + diag(penalties) */
interface Block {
  readonly matrix: PlainMatrix;
  readonly curvatures: Float64Array;
  readonly penalties: Float64Array;
}

/** Solves for some of the columns, and leaves the others as they are. */
interface ExactPart {
  readonly columns: Int32Array;
  readonly solve: Preconditioner;
}

/** Cholesky factors this wide take 25 MB. */
const WIDEST_FACTOR = 2500;

function blocksOf({ objective: { matrix, runs, penalties }, curvatures }: Point): Block[] {
  return Array.from({ length: runs }, (_, run) => ({
    matrix,
    curvatures: runOf(curvatures, run, matrix.rows),
    penalties: runOf(penalties, run, matrix.width),
  }));
}

/** Adding the same to every class changes no probability, so steps are kept clear of that. */
function joined(blocks: readonly Preconditioner[], width: number): Preconditioner {
  if (blocks.length === 1) return blocks[0];
  const totals = new Float64Array(width);
  const level = (vector: Float64Array): void => {
    totals.fill(0);
    for (const run of blocks.keys()) addScaled(totals, 1, runOf(vector, run, width));
    for (const run of blocks.keys()) addScaled(runOf(vector, run, width), -1 / blocks.length, totals);
  };
  return (residual, out) => {
    level(residual);
    for (const [run, block] of blocks.entries()) block(runOf(residual, run, width), runOf(out, run, width));
    level(out);
  };
}

function diagonalEntries({ matrix, curvatures, penalties }: Block): Float64Array {
  const squares = penalties.slice();
  for (let row = 0; row < matrix.rows; row++) {
    matrix.forEach(row, (column, value) => {
      squares[column] += curvatures[row] * value * value;
    });
  }
  return squares;
}

/** The diagonal after centring the columns, which undoes both their scale and their offset. */
function centredDiagonal(block: Block, squares = diagonalEntries(block), exact?: ExactPart): Preconditioner {
  const last = block.matrix.width - 1;
  const sums = block.matrix.transposeTimes(block.curvatures);
  const means = sums.map((total, column) => (column === last ? 0 : total / squares[last]));
  for (const column of exact?.columns ?? []) means[column] = 0;
  const spreads = squares.map((square, column) => Math.max(square - sums[column] * means[column], square * 1e-14));
  return (residual, out) => {
    for (let at = 0; at <= last; at++) out[at] = (residual[at] - means[at] * residual[last]) / spreads[at];
    exact?.solve(residual, out);
    out[last] -= dot(means, out);
  };
}

export function diagonalOf(point: Point): Preconditioner {
  const blocks = blocksOf(point).map((block) => centredDiagonal(block));
  return joined(blocks, point.objective.matrix.width);
}

/** All the columns if they fit, or else as many as cost about a third of a pass to solve with. */
export function factorWidth({ matrix, runs }: Point["objective"]): number {
  const widest = Math.floor(WIDEST_FACTOR / Math.sqrt(runs));
  return matrix.width <= widest ? matrix.width : Math.min(widest, Math.ceil(Math.sqrt(matrix.stored / 3)) + 1);
}

/** An exact factor for the columns of most curvature and the intercept, and the centred diagonal for the rest. */
export function factorOf(point: Point): Preconditioner {
  const { width } = point.objective.matrix;
  const blocks = blocksOf(point).map((block): Preconditioner => {
    const diagonal = diagonalEntries(block);
    const heaviest = [...Array(width - 1).keys()].sort((a, b) => diagonal[b] - diagonal[a]);
    const columns = Int32Array.of(...heaviest.slice(0, factorWidth(point.objective) - 1), width - 1).sort();
    return centredDiagonal(block, diagonal, exactPart(block, columns));
  });
  return joined(blocks, width);
}

function exactPart(block: Block, columns: Int32Array): ExactPart | undefined {
  const lower = lowerTriangleOf(block, columns);
  // Collinear columns leave pivots that rounding can turn negative, so the diagonal is raised by a hair.
  let factor: Float64Array[] | undefined;
  for (let lift = 1e-15; !factor && lift < 1; lift *= 100) factor = factorise(lower, lift);
  if (!factor) return undefined;
  const part = new Float64Array(columns.length);
  const solve: Preconditioner = (residual, out) => {
    for (let at = 0; at < part.length; at++) part[at] = residual[columns[at]];
    solveUpper(factor, solveLower(factor, part));
    for (let at = 0; at < part.length; at++) out[columns[at]] = part[at];
  };
  return { columns, solve };
}

/** A diagonal that the Hessian is no less than, where it can be factored whole and with digits to spare. */
export function floorOf(point: Point): Float64Array | undefined {
  const [block, ...others] = blocksOf(point);
  const { width } = block.matrix;
  if (others.length > 0 || width > WIDEST_FACTOR) return undefined;
  const factor = factorise(lowerTriangleOf(block, Int32Array.from(block.penalties.keys())), 0);
  if (!factor) return undefined;
  const diagonal = diagonalEntries(block);
  // The trace of the inverse, once scaled to a unit diagonal, is at least its largest eigenvalue.
  const trace = sum(
    diagonal.map((entry, column) => {
      const solved = solveLower(factor, new Float64Array(width).fill(1, column, column + 1));
      return entry * dot(solved, solved);
    }),
  );
  return trace * width < 1e12 ? diagonal.map((entry) => entry / (2 * trace)) : undefined;
}

function lowerTriangleOf(block: Block, columns: Int32Array): Float64Array[] {
  const lower = Array.from(columns, (column, at) => new Float64Array(at + 1).fill(block.penalties[column], at));
  const placeOf = new Int32Array(block.matrix.width).fill(-1);
  for (const [place, column] of columns.entries()) placeOf[column] = place;
  (block.matrix.isDense ? addDenseSquares : addSparseSquares)(lower, block, placeOf);
  return lower;
}

/** Four rows share each reading of the triangle. */
function addDenseSquares(lower: Float64Array[], { matrix, curvatures }: Block, placeOf: Int32Array): void {
  const four = new Float64Array(4 * lower.length);
  for (let first = 0; first < matrix.rows; first += 4) {
    four.fill(0);
    for (let row = first; row < Math.min(first + 4, matrix.rows); row++) {
      const scale = Math.sqrt(curvatures[row]);
      matrix.forEach(row, (column, value) => {
        if (placeOf[column] >= 0) four[4 * placeOf[column] + row - first] = scale * value;
      });
    }
    for (const line of lower) addFourProducts(line, four);
  }
}

function addFourProducts(line: Float64Array, four: Float64Array): void {
  const own = 4 * (line.length - 1);
  const a = four[own];
  const b = four[own + 1];
  const c = four[own + 2];
  const d = four[own + 3];
  for (let place = 0, at = 0; place < line.length; place++, at += 4)
    line[place] += a * four[at] + b * four[at + 1] + (c * four[at + 2] + d * four[at + 3]);
}

function addSparseSquares(lower: Float64Array[], { matrix, curvatures }: Block, placeOf: Int32Array): void {
  const [places, values] = [new Int32Array(lower.length), new Float64Array(lower.length)];
  for (let row = 0; row < matrix.rows; row++) {
    if (curvatures[row] === 0) continue;
    let count = 0;
    matrix.forEach(row, (column, value) => {
      if (value === 0 || placeOf[column] < 0) return;
      places[count] = placeOf[column];
      values[count++] = value;
    });
    addOuterProduct(lower, curvatures[row], places.subarray(0, count), values);
  }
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
      const rest = line[j] - dot(line, factor[j], j);
      line[j] = j < i ? rest / factor[j][j] : Math.sqrt(rest);
    }
    if (!(line[i] > 0)) return undefined;
  }
  return factor;
}

function solveLower(factor: Float64Array[], vector: Float64Array): Float64Array {
  for (let i = 0; i < factor.length; i++) vector[i] = (vector[i] - dot(factor[i], vector, i)) / factor[i][i];
  return vector;
}

function solveUpper(factor: Float64Array[], vector: Float64Array): void {
  for (let i = factor.length - 1; i >= 0; i--) {
    const line = factor[i];
    const solved = vector[i] / line[i];
    vector[i] = solved;
    let at = 0;
    for (; at + 4 <= i; at += 4) {
      vector[at] -= line[at] * solved;
      vector[at + 1] -= line[at + 1] * solved;
      vector[at + 2] -= line[at + 2] * solved;
      vector[at + 3] -= line[at + 3] * solved;
    }
    for (; at < i; at++) vector[at] -= line[at] * solved;
  }
}
