// Solves against the trained model's Hessian. Every x here has a trailing 1, and H is that of `objectiveOf`.

import { ConvergenceError } from "../base/errors.js";
import { option } from "../base/options.js";
import { type Job, lockstep, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { inGivenOrder } from "../solver/columns.js";
import { solveHessian } from "../solver/conjugate-gradients.js";
import { type Optimum, pointOf, trainedFit } from "../solver/optimum.js";
import { type HessianFloor, mostLength } from "./length-bounds.js";

/**
 * What to find for each point x, and the numbers that come back:
 * - `hessianProducts`: xᵢᵀH⁻¹x for every training row i, then xᵀH⁻¹x.
 * - `length`: xᵀH⁻¹x, twice.
 * - `bounds`: a lower and an upper bound on it, for about a third of the work.
 */
export type Solves = { readonly points: Matrix } & (
  | { readonly want: "hessianProducts" | "length" }
  | { readonly want: "bounds"; readonly floor: HessianFloor }
);

/** The error in a length is the square of the residual's. */
const TOLERANCES = { hessianProducts: 1e-11, length: 1e-7, bounds: 1e-2 };
const MOST_STEPS = 20_000;

/** The most that an unfinished solve has yet to add, which is rᵀH⁻¹r for its residual r. */
function mostRemaining(
  { stored: { coordinates, columnMap }, exact }: Optimum,
  residual: Vector,
  floor: HessianFloor,
): number {
  if (coordinates.kind !== "scaling") return Number.POSITIVE_INFINITY;
  const scales = exact.operators.vectors.view(coordinates.transform.at, residual.values.length).values;
  const unscaled = residual.values.map((value, column) => value / scales[column]);
  return mostLength(floor, inGivenOrder(columnMap, unscaled));
}

function* solveOne(
  optimum: Optimum,
  curvatures: Vector,
  solves: Solves,
  row: number,
  borrowed: BorrowedVectors,
): Task<Float64Array> {
  const { operators } = optimum.exact;
  const { vectors, rows, columns } = operators;
  const { unit: residual, scale } = yield* pointOf(optimum, solves.points, row, borrowed);
  const solution = { parameters: borrowed.take(vectors, columns), logits: borrowed.take(vectors, rows) };
  const solve = yield* solveHessian(operators, curvatures, residual, solution, TOLERANCES[solves.want], MOST_STEPS);
  if (!solve.converged) {
    throw new ConvergenceError(
      `The scores did not converge. Raise ${option("l2")}, or scale the features to similar sizes.`,
    );
  }
  // Conjugate gradients approach the length from below.
  const length = solve.energy * scale ** 2;
  if (solves.want === "length") return Float64Array.of(length, length);
  if (solves.want === "bounds")
    return Float64Array.of(length, length + mostRemaining(optimum, residual, solves.floor) * scale ** 2);
  vectors.scale(solution.logits, scale, solution.logits);
  const hessianProducts = new Float64Array(rows + 1);
  hessianProducts.set(solution.logits.values);
  hessianProducts[rows] = length;
  return hessianProducts;
}

/** Solves in lockstep for the points that `claimed` names. */
export function* solveEach(
  optimum: Optimum,
  solves: Solves,
  claimed: Iterable<number>,
  report: (index: number, value: Float64Array) => void,
  lanes: number,
): Task<void> {
  const shared = new BorrowedVectors();
  function* solve(curvatures: Vector, row: number): Task<void> {
    const borrowed = new BorrowedVectors();
    try {
      report(row, yield* solveOne(optimum, curvatures, solves, row, borrowed));
    } finally {
      borrowed.release();
    }
  }
  function* jobs(curvatures: Vector): Generator<Job> {
    for (const row of claimed) yield { task: solve(curvatures, row) };
  }
  try {
    yield* lockstep(jobs(trainedFit(optimum.exact, shared).curvatures), lanes);
  } finally {
    shared.release();
  }
}
