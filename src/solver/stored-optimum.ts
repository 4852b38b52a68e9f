import { ARENA_BYTES, type Arena } from "../linalg/arena.js";
import { timesUpperTriangle } from "../linalg/cholesky.js";
import { allocateDense, elementsOf } from "../linalg/dense.js";
import { type Design, productsOf, scaledColumns } from "../linalg/design.js";
import { runAlone } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { Vectors } from "../linalg/vectors.js";
import { type Frame, storedCoefficients, storeProblem } from "./columns.js";
import { findDominant } from "./conjugate-gradients.js";
import { adaptBasis, allocateBasis, type Basis, type Conditioning, type Square, toBasis } from "./coordinates.js";
import { estimatedVariances, exactVariances } from "./leverage.js";
import { transformedSpace } from "./operators.js";
import { differentiate, objectiveOf, type Problem } from "./problem.js";

/** Where a trained model lies in an arena. It is written once, and then read by every thread. */
export interface Layout extends Conditioning {
  readonly frame: Frame;
  readonly design: Design;
  readonly basis: Basis;
  /** The rows and the penalty in the basis's coordinates, in float32. */
  readonly roughDesign: Design;
  readonly roughPenalty: Square;
  /** For solves with those, where the basis only scales. */
  readonly roughDominant?: { readonly at: number; readonly shrink: number };
  /** What is left of the arena, for all the threads to work in. */
  readonly freeBytes: number;
  /** Addresses of float64 vectors. */
  readonly addresses: Readonly<Record<"parameters" | "logits" | "weights" | "relabelledWeights" | "variances", number>>;
}

function toSingle(singles: Vectors, doubles: Vectors, square: Square): Square {
  const { arena } = singles;
  if (square.kind === "diagonal")
    return { ...square, at: singles.from(doubles.view(square.at, square.columns).values).at };
  const single = allocateDense(arena, "f32", square.rows, square.columns);
  elementsOf(arena, single).set(elementsOf(arena, square));
  return single;
}

function dominantOf(singles: Vectors, design: Design, penalty: Square, curvatures: Floats): Layout["roughDominant"] {
  const space = transformedSpace(design, penalty, singles, 1);
  const dominant = runAlone(findDominant(space, singles.from(curvatures), singles.take(design.columns)));
  return dominant && { at: dominant.direction.at, shrink: dominant.shrink };
}

export function layOut(arena: Arena, problem: Problem, trained: Float64Array): Layout {
  const [singles, doubles] = [new Vectors(arena, "f32"), new Vectors(arena, "f64")];
  const { design, frame } = storeProblem(arena, problem);
  const coefficients = storedCoefficients(frame, trained);
  const objective = objectiveOf(problem);
  const [weights, logits] = [doubles.from(objective.weights), doubles.take(design.rows)];
  runAlone(productsOf(design, doubles).forward(doubles.from(coefficients), logits));
  const derivatives = { slopes: doubles.take(design.rows), curvatures: doubles.take(design.rows) };
  differentiate(doubles, derivatives, logits, weights);
  const curvatures = derivatives.curvatures.values;

  const basis = allocateBasis(arena, design);
  const conditioning = adaptBasis(arena, basis, design, curvatures, objective.penalties);
  let roughDesign: Design;
  let variances: Float64Array;
  if (basis.kind === "whitening" && design.kind === "dense") {
    const { product, squaredLengths } = timesUpperTriangle(arena, design, basis.transform);
    [roughDesign, variances] = [product, exactVariances(squaredLengths, curvatures)];
  } else {
    roughDesign = scaledColumns(arena, design, doubles.view(basis.transform.at, design.columns).values);
    variances = estimatedVariances(arena, roughDesign, curvatures);
  }

  const addresses = {
    parameters: doubles.from(toBasis(arena, basis, coefficients)).at,
    logits: logits.at,
    weights: weights.at,
    relabelledWeights: doubles.from(objective.relabelledWeights).at,
    variances: doubles.from(variances).at,
  };
  const roughPenalty = toSingle(singles, doubles, basis.penalty);
  const roughDominant =
    basis.kind === "scaling" ? dominantOf(singles, roughDesign, roughPenalty, curvatures) : undefined;
  const freeBytes = ARENA_BYTES - arena.memory.buffer.byteLength;
  return { ...conditioning, frame, design, basis, roughDesign, roughPenalty, roughDominant, freeBytes, addresses };
}
