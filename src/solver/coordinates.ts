// Solvers work in coordinates φ with θ = Tφ, where T brings the Hessian close to the identity.
// Conjugate gradients then need few steps, and float32 suffices even for badly scaled columns.

import { ConvergenceError } from "../base/errors.js";
import { type Arena, padded } from "../linalg/arena.js";
import { cholesky, gram, invertTransposed } from "../linalg/cholesky.js";
import { allocateDense, denseProduct, denseRowAdder, elementsOf, type StoredDense } from "../linalg/dense.js";
import { columnSquares, type Design } from "../linalg/design.js";
import { type BothWays, type LinearMap, minor } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import type { Vector, Vectors } from "../linalg/vectors.js";

export interface StoredDiagonal {
  readonly kind: "diagonal";
  readonly at: number;
  readonly columns: number;
}

export type Square = StoredDense | StoredDiagonal;

/** `penalty` is the penalty's Hessian in the new coordinates. */
export type Coordinates =
  | {
      readonly kind: "whitening";
      readonly transform: StoredDense;
      readonly penalty: StoredDense;
      readonly factor: StoredDense;
    }
  | { readonly kind: "scaling"; readonly transform: StoredDiagonal; readonly penalty: StoredDiagonal };

/** As a share of a column's curvature. It bounds how flat a direction can get, as rows leave or saturate. */
const WEAK_PENALTY = 1e-9;

/** Beside the shared curvature of 1. */
const LEAST_CURVATURE = 1e-6;

const tooLarge = (): Error => new ConvergenceError("The features are too large to train on. Scale them down.");

/** Whitening takes d² memory and d³ time, which pays only while d is modest beside the data. */
function worthWhitening({ kind, rows, columns }: Design): boolean {
  return kind === "dense" && columns <= Math.min(4100, Math.max(2 * rows, 512));
}

export function allocateCoordinates(arena: Arena, design: Design): Coordinates {
  const { columns } = design;
  const square = (): StoredDense => allocateDense(arena, "f64", columns, columns);
  const diagonal = (): StoredDiagonal => ({ kind: "diagonal", at: arena.allocate(8 * padded(columns)), columns });
  return worthWhitening(design)
    ? { kind: "whitening", transform: square(), penalty: square(), factor: square() }
    : { kind: "scaling", transform: diagonal(), penalty: diagonal() };
}

export interface Conditioning {
  /** Whether the Hessian is now the identity. */
  readonly whitened: boolean;
  /** Whether the penalty is so weak that directions can get too flat for float32, or a loose solve, to notice. */
  readonly illConditioned: boolean;
  /**
   * A factor for solvers' tolerances. Scaling leaves collinear columns so, and a small residual can then hide a large
   * error.
   */
  readonly strictness: number;
}

/** Where no direction has less than this share of the usual curvature. */
export const strictnessFor = (flattest: number): number => Math.min(1, Math.max(Math.sqrt(flattest / 2e-5), 1e-3));

/** Sets the coordinates from the Hessian XᵀDX + diag(penalties). With `hasGram`, their `penalty` holds XᵀDX already. */
export function adaptCoordinates(
  arena: Arena,
  coordinates: Coordinates,
  design: Design,
  curvatures: Floats,
  penalties: Float64Array,
  hasGram = false,
): Conditioning {
  const summed = hasGram && coordinates.kind === "whitening" ? elementsOf(arena, coordinates.penalty) : undefined;
  const squares = summed
    ? penalties.map((_, column) => summed[column * (padded(design.columns) + 1)])
    : columnSquares(arena, design, curvatures);
  const diagonal = squares.map((sum, column) => sum + penalties[column]);
  if (!diagonal.every(Number.isFinite)) throw tooLarge();
  const shares = penalties.map((penalty, column) => penalty / diagonal[column]);
  const weakestPenalty = shares.subarray(0, -1).reduce((least, share) => Math.min(least, share), 1);
  const illConditioned = weakestPenalty < WEAK_PENALTY;
  if (coordinates.kind === "scaling" || design.kind === "sparse") {
    arena.floats("f64", coordinates.transform.at, design.columns).set(diagonal.map((entry) => 1 / Math.sqrt(entry)));
    arena.floats("f64", coordinates.penalty.at, design.columns).set(shares);
    return { whitened: false, illConditioned, strictness: strictnessFor(weakestPenalty) };
  }
  const hessian = coordinates.penalty;
  if (!hasGram) gram(arena, hessian, design, curvatures);
  const elements = elementsOf(arena, hessian);
  penalties.forEach((penalty, column) => {
    elements[column * (padded(design.columns) + 1)] += penalty;
  });
  // Large collinear columns drown the penalty in rounding. Jitter changes only the coordinates, never the objective.
  const jitter = [0, 1e-12, 1e-9, 1e-6].find((amount) => cholesky(arena, coordinates.factor, hessian, amount));
  if (jitter === undefined) throw tooLarge();
  invertTransposed(arena, coordinates.transform, coordinates.factor);
  gram(arena, coordinates.penalty, coordinates.transform, penalties);
  const lower = elementsOf(arena, coordinates.factor);
  const isClear = (entry: number, column: number): boolean =>
    lower[column * (padded(design.columns) + 1)] ** 2 > 1e-8 * entry;
  return { whitened: jitter === 0 && diagonal.every(isClear), illConditioned, strictness: 1 };
}

/**
 * One curvature for each row, for the coordinates that all its logits share: the mean over the ways that they can
 * differ.
 */
export function sharedCurvatures(own: readonly Floats[]): Floats {
  if (own.length === 1) return own[0];
  const shared = new Float64Array(own[0].length);
  for (const part of own) for (let row = 0; row < shared.length; row++) shared[row] += part[row] / (own.length - 1);
  return shared;
}

/**
 * A diagonal preconditioner: one over the Hessian's diagonal in these coordinates, for a logit whose rows have the
 * curvatures `own`.
 */
export function inverseDiagonalOf(
  arena: Arena,
  { transform, penalty }: Coordinates,
  design: Design,
  { own, shared }: Record<"own" | "shared", Floats>,
): Float64Array {
  const { columns } = design;
  const inverse = (curvature: number): number => 1 / Math.max(curvature, LEAST_CURVATURE);
  if (penalty.kind === "diagonal") {
    const [scales, penalties] = [transform, penalty].map(({ at }) => arena.floats("f64", at, columns));
    return columnSquares(arena, design, own).map((sum, at) => inverse(sum * scales[at] ** 2 + penalties[at]));
  }
  // Whitened columns are much alike, so one ratio serves them all.
  const total = (curvatures: Floats): number => (curvatures as Float64Array).reduce((sum, each) => sum + each, 0);
  const [ratio, penalties] = [total(own) / total(shared) || 0, elementsOf(arena, penalty)];
  return new Float64Array(columns).map((_, at) => inverse(ratio + (1 - ratio) * penalties[at * (padded(columns) + 1)]));
}

/** φ = T⁻¹θ, in place, for each logit's coefficients. */
export function toCoordinates(arena: Arena, coordinates: Coordinates, parts: readonly Vector[]): void {
  for (const { values } of parts) values.set(parametersOf(arena, coordinates, values));
}

function parametersOf(arena: Arena, coordinates: Coordinates, coefficients: Floats): Floats {
  if (coordinates.kind === "scaling") {
    const scales = arena.floats("f64", coordinates.transform.at, coefficients.length);
    return coefficients.map((coefficient, column) => coefficient / scales[column]);
  }
  const [lower, pitch] = [elementsOf(arena, coordinates.factor), padded(coefficients.length)];
  const parameters = new Float64Array(coefficients.length);
  coefficients.forEach((coefficient, row) => {
    for (let column = 0; column <= row; column++) parameters[column] += lower[row * pitch + column] * coefficient;
  });
  return parameters;
}

/** output += squareᵀ · input */
export function adderOf(square: Square, vectors: Vectors): LinearMap {
  if (square.kind === "dense") return minor(denseRowAdder(vectors.arena, square, vectors.precision));
  const diagonal = vectors.view(square.at, square.columns);
  // biome-ignore lint/correctness/useYield: a diagonal is applied at once, behind the interface of a batched product.
  return function* (input, output) {
    vectors.addProduct(output, diagonal, input);
  };
}

/** T and Tᵀ. */
export function transformOf({ transform }: Coordinates, vectors: Vectors): BothWays {
  const add = adderOf(transform, vectors);
  const backward: LinearMap = (input, output) => {
    vectors.clear(output);
    return add(input, output);
  };
  if (transform.kind === "diagonal") return { forward: backward, backward };
  return { forward: minor(denseProduct(vectors.arena, transform, vectors.precision)), backward };
}
