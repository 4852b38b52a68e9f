import { ARENA_BYTES, type Arena } from "../linalg/arena.js";
import { timesUpperTriangle } from "../linalg/cholesky.js";
import { allocateDense, elementsOf } from "../linalg/dense.js";
import { type Design, productsOf, scaledColumns } from "../linalg/design.js";
import { runAlone } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { Vectors } from "../linalg/vectors.js";
import { type ColumnMap, storedCoefficients, storeProblem } from "./columns.js";
import { findDominant } from "./conjugate-gradients.js";
import {
  adaptCoordinates,
  allocateCoordinates,
  type Conditioning,
  type Coordinates,
  type Square,
  toCoordinates,
} from "./coordinates.js";
import { estimatedVariances, exactVariances } from "./leverage.js";
import { type Operators, transformedOperators } from "./operators.js";
import { objectiveOf, type Problem } from "./problem.js";

/** Where a trained model lies in an arena. It is written once, and then read by every thread. */
export interface StoredOptimum extends Conditioning {
  readonly loss: Problem["loss"];
  readonly columnMap: ColumnMap;
  readonly design: Design;
  readonly coordinates: Coordinates;
  /** The rows and the penalty in the solver's coordinates, in float32. */
  readonly roughDesign: Design;
  readonly roughPenalty: Square;
  /** For solves with those, where the coordinates only scale. */
  readonly roughDominant?: { readonly at: number; readonly shrink: number };
  /** What is left of the arena, for all the threads to work in. */
  readonly freeBytes: number;
  /** Addresses of float64 vectors. */
  readonly addresses: Readonly<
    Record<"parameters" | "logits" | "examples" | "relabelledExamples" | "variances", number>
  >;
}

function toSingle(singles: Vectors, doubles: Vectors, square: Square): Square {
  const { arena } = singles;
  if (square.kind === "diagonal")
    return { ...square, at: singles.from(doubles.view(square.at, square.columns).values).at };
  const single = allocateDense(arena, "f32", square.rows, square.columns);
  elementsOf(arena, single).set(elementsOf(arena, square));
  return single;
}

function dominantOf(operators: Operators, curvatures: Floats): StoredOptimum["roughDominant"] {
  const { vectors, columns } = operators;
  const dominant = runAlone(findDominant(operators, vectors.from(curvatures), vectors.take(columns)));
  return dominant && { at: dominant.direction.at, shrink: dominant.shrink };
}

export function storeOptimum(arena: Arena, problem: Problem, trained: Float64Array): StoredOptimum {
  const [singles, doubles] = [new Vectors(arena, "f32"), new Vectors(arena, "f64")];
  const { design, columnMap } = storeProblem(arena, problem);
  const coefficients = storedCoefficients(columnMap, trained);
  const objective = objectiveOf(problem);
  const [examples, logits] = [doubles.from(objective.examples), doubles.take(design.rows)];
  runAlone(productsOf(design, doubles).forward(doubles.from(coefficients), logits));
  const derivatives = { slopes: doubles.take(design.rows), curvatures: doubles.take(design.rows) };
  objective.loss.differentiate(doubles, derivatives, logits, examples);
  const curvatures = derivatives.curvatures.values;

  const coordinates = allocateCoordinates(arena, design);
  const conditioning = adaptCoordinates(arena, coordinates, design, curvatures, objective.penalties);
  let roughDesign: Design;
  let variances: Float64Array;
  if (coordinates.kind === "whitening" && design.kind === "dense") {
    const { product, squaredLengths } = timesUpperTriangle(arena, design, coordinates.transform);
    [roughDesign, variances] = [product, exactVariances(squaredLengths, curvatures)];
  } else {
    roughDesign = scaledColumns(arena, design, doubles.view(coordinates.transform.at, design.columns).values);
    variances = estimatedVariances(arena, roughDesign, curvatures);
  }

  const addresses = {
    parameters: doubles.from(toCoordinates(arena, coordinates, coefficients)).at,
    logits: logits.at,
    examples: examples.at,
    relabelledExamples: doubles.from(objective.relabelledExamples).at,
    variances: doubles.from(variances).at,
  };
  const roughPenalty = toSingle(singles, doubles, coordinates.penalty);
  const roughDominant =
    coordinates.kind === "scaling"
      ? dominantOf(transformedOperators(objective.loss, roughDesign, roughPenalty, singles, 1), curvatures)
      : undefined;
  const freeBytes = ARENA_BYTES - arena.memory.buffer.byteLength;
  return {
    ...conditioning,
    loss: problem.loss,
    columnMap,
    design,
    coordinates,
    roughDesign,
    roughPenalty,
    roughDominant,
    freeBytes,
    addresses,
  };
}
