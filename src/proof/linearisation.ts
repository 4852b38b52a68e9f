// The trained model as the interval bound needs it: a way to the shifts xⱼᵀH⁻¹x, and how inexact all of it is.

import { coefficientsOf, gradientAt } from "../goal/logit-error.js";
import { type HessianFloor, mostLength } from "../influence/length-bounds.js";
import { type Arena, padded } from "../linalg/arena.js";
import { timesUpperTriangle } from "../linalg/cholesky.js";
import { allocateDense, elementsOf, type StoredDense } from "../linalg/dense.js";
import { type Design, forEachDesignRow } from "../linalg/design.js";
import { runAlone } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { adaptCoordinates } from "../solver/coordinates.js";
import { type Optimum, trainedFit } from "../solver/optimum.js";
import {
  conditionOf,
  type Rounded,
  roundedProduct,
  roundingOf,
  squaredRows,
  sumOver,
  whitenedLength,
} from "../solver/rounded.js";

/** Rows W = XT in float32, whose products with each other are the shifts. */
export interface Whitened {
  readonly kind: "whitened";
  readonly rows: StoredDense;
  readonly transform: StoredDense;
}

/** With too many columns for that, each row is solved for once, and only its `count` largest shifts are kept. */
export interface Solved {
  readonly kind: "solved";
  readonly count: number;
  /** The addresses of the neighbours' rows and shifts, `count` for each row. */
  readonly neighbours: number;
  readonly shifts: number;
  readonly floor: HessianFloor;
}

/** Plain data, so threads can share it. */
export interface Linearisation {
  readonly basis: Whitened | Solved;
  /** The address of `rowMeasures`. */
  readonly measures: number;
  readonly coefficients: Float64Array;
  readonly logits: Float64Array;
  /** At least how far the trained model's logits are from those of `coefficients`. */
  readonly logitError: number;
  /** At least the length in H⁻¹ of the gradient that training left. */
  readonly gradient: number;
  /**
   * At least the error of a shift beside its two lengths, and the relative error of H and of each remainder and cost.
   */
  readonly rounding: number;
}

/** One logit to bound, of a point x, by way of some v ≈ H⁻¹x. Lengths are in H⁻¹. */
export interface SolvedPoint {
  /** Each row's xⱼ · v, in float32, to be multiplied by `sign`. */
  readonly shifts: Vector;
  readonly sign: number;
  /** Of x, or of Hv if that is longer. */
  readonly length: number;
  /** At least the length of x − Hv. */
  readonly solveError: number;
  /** A shift given as 0 may be any up to this size. */
  readonly truncation: number;
}

/** Each training row's own `SolvedPoint`, but for its shifts. A length is 0 until the row has been solved for. */
export function rowMeasures({ exact: { operators } }: Optimum, { measures }: Pick<Linearisation, "measures">) {
  const { rows, vectors } = operators;
  const [lengths, solveErrors, truncations] = [0, 1, 2].map((at) =>
    vectors.arena.floats("f64", measures + 8 * at * rows, rows),
  );
  return { lengths, solveErrors, truncations };
}

/** Rows that training did not whiten are copied and whitened here, up to this size. */
const COPY = { columns: 1500, cells: 1e8 };
const NEIGHBOURS = 512;
const MOST_ROUNDING = 1e-3;
/** Beyond it, float32 could overflow. */
const LONGEST_ROW = 1e8;

interface Basis {
  readonly basis: Linearisation["basis"];
  /** At least what a relative error in H's entries can be, beside H itself. */
  readonly condition: number;
  /** The length of each float32 sum behind a shift. */
  readonly summed: number;
  readonly lengths: ArrayLike<number>;
  lengthOf(vector: Required<Rounded>): number;
}

function denseCopy(arena: Arena, design: Design): StoredDense {
  if (design.kind === "dense") return design;
  const copy = allocateDense(arena, design.precision, design.rows, design.columns);
  const [elements, pitch] = [elementsOf(arena, copy), padded(design.columns)];
  forEachDesignRow(arena, design, (row, start, end, values, indices = new Uint32Array()) => {
    for (let at = start; at < end; at++) elements[row * pitch + indices[at]] = values[at];
  });
  return copy;
}

function whitening(optimum: Optimum, curvatures: Floats) {
  const { coordinates, design, roughDesign, whitened, penalty } = optimum.stored;
  if (coordinates.kind === "whitening" && roughDesign.kind === "dense")
    return whitened ? { ...coordinates, rows: roughDesign } : undefined;
  const { arena } = optimum.exact.operators.vectors;
  const square = (): StoredDense => allocateDense(arena, "f64", design.columns, design.columns);
  const own = { kind: "whitening", transform: square(), penalty: square(), factor: square() } as const;
  const penalties = new Float64Array(design.columns).fill(penalty.weights).fill(penalty.intercept, -1);
  const copy = denseCopy(arena, design);
  if (!adaptCoordinates(arena, own, copy, curvatures, penalties).whitened) return undefined;
  return { ...own, rows: timesUpperTriangle(arena, copy, own.transform).product };
}

function whitenedBasis(optimum: Optimum, curvatures: Floats): Basis | undefined {
  const white = whitening(optimum, curvatures);
  if (!white) return undefined;
  const { arena } = optimum.exact.operators.vectors;
  const { rows, transform } = white;
  const lengths = squaredRows(arena, rows).map(Math.sqrt);
  if (!lengths.every((length) => length < LONGEST_ROW)) return undefined;
  return {
    basis: { kind: "whitened", rows, transform },
    condition: conditionOf(arena, white),
    summed: rows.columns,
    lengths,
    lengthOf: (vector) => whitenedLength(arena, transform, vector),
  };
}

function solvedBasis({ stored, exact }: Optimum, curvatures: Floats, mostNeighbours: number): Basis | undefined {
  const { arena } = exact.operators.vectors;
  const { design, penalty } = stored;
  const sums = roundedProduct(arena, stored, "backward", { values: curvatures }).values as Float64Array;
  const curvature = sums[design.columns - 1];
  const floor = { mean: sums.subarray(0, -1).map((sum) => sum / curvature), curvature, penalty: penalty.weights };
  // At least the norm of H⁻¹.
  const inverseNorm = (1 + sumOver(floor.mean.length, (at) => floor.mean[at] ** 2)) / floor.penalty + 1 / curvature;
  const squares = squaredRows(arena, design);
  if (!squares.every((square) => square * inverseNorm < LONGEST_ROW ** 2)) return undefined;
  const trace = sumOver(design.rows, (row) => curvatures[row] * squares[row]);
  const count = Math.min(mostNeighbours, design.rows);
  const [neighbours, shifts] = [0, 1].map(() => arena.allocate(4 * count * design.rows));
  return {
    basis: { kind: "solved", count, neighbours, shifts, floor },
    condition: (trace + penalty.weights) * inverseNorm,
    summed: 0,
    lengths: [],
    lengthOf: ({ values, slack }) =>
      Math.sqrt(mostLength(floor, values)) + Math.sqrt(inverseNorm * sumOver(slack.length, (at) => slack[at] ** 2)),
  };
}

/** Whether each row must be solved for. */
export const isWide = ({ stored: { coordinates, design } }: Optimum): boolean =>
  coordinates.kind === "scaling" && (design.columns > COPY.columns || design.rows * design.columns > COPY.cells);

/** Undefined where rounding could be too large to allow for. `neighbours` insists on solving for each row. */
export function linearise(optimum: Optimum, neighbours?: number): Linearisation | undefined {
  const { exact, stored } = optimum;
  const { rows, columns } = stored.design;
  const borrowed = new BorrowedVectors();
  try {
    const fit = trainedFit(exact, borrowed);
    const found =
      isWide(optimum) || neighbours
        ? solvedBasis(optimum, fit.curvatures.values, neighbours ?? NEIGHBOURS)
        : whitenedBasis(optimum, fit.curvatures.values);
    if (!found) return undefined;
    const coefficients = runAlone(coefficientsOf(optimum, fit, borrowed));
    const { gradient, growth } = gradientAt(optimum, fit, [coefficients]);
    const logits = Float64Array.from(fit.logits.values);
    const logitError = logits.reduce(
      (most, logit, row) => Math.max(most, growth[row] + Math.abs(logit - exact.logits.values[row])),
      0,
    );
    const double = 8 * (roundingOf(rows) + roundingOf(columns)) * found.condition;
    const rounding = (found.summed + 24) * 2 ** -24 + double + 4 * logitError;
    if (!(rounding < MOST_ROUNDING)) return undefined;
    const measures = exact.operators.vectors.arena.allocate(3 * 8 * rows);
    rowMeasures(optimum, { measures }).lengths.set(found.lengths);
    const { basis, lengthOf } = found;
    const values = Float64Array.from(coefficients.values);
    return { basis, measures, coefficients: values, logits, logitError, gradient: lengthOf(gradient[0]), rounding };
  } finally {
    borrowed.release();
  }
}
