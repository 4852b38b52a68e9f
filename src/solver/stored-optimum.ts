import { ARENA_BYTES, type Arena } from "../linalg/arena.js";
import { allocateTriangleProduct } from "../linalg/cholesky.js";
import { allocateDense, elementsOf } from "../linalg/dense.js";
import { type Design, productsOf, scaledColumns } from "../linalg/design.js";
import { type Divisible, runPart } from "../linalg/divisible.js";
import { runAlone } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { stackedLength, type Vector, Vectors } from "../linalg/vectors.js";
import type { TaskSpec } from "../task/task.js";
import { type ColumnMap, storeCoefficients, storeProblem } from "./columns.js";
import { type CommonBlock, commonBlockOf } from "./common-block.js";
import {
  adaptCoordinates,
  allocateCoordinates,
  type Conditioning,
  type Coordinates,
  inverseDiagonalOf,
  type Square,
  sharedCurvatures,
  toCoordinates,
} from "./coordinates.js";
import { estimatedVariances, exactVariances } from "./leverage.js";
import { dropDependent, type NullSpace } from "./null-space.js";
import { type Operators, stackedMap, transformedOperators } from "./operators.js";
import { findDominant } from "./preconditioner.js";
import { objectiveOf, type Problem, taskOf } from "./problem.js";

/** Where a trained model lies in an arena. It is written once, and then read by every thread. */
export interface StoredOptimum extends Conditioning {
  readonly task: TaskSpec;
  readonly meanWeight: number;
  /** On each weight and on the intercept, at the scale of the sample weights. */
  readonly penalty: { readonly weights: number; readonly intercept: number };
  readonly columnMap: ColumnMap;
  /** Only where there is no penalty. */
  readonly nullSpace?: NullSpace;
  readonly design: Design;
  readonly coordinates: Coordinates;
  /** The rows and the penalty in the solver's coordinates, in float32. */
  readonly roughDesign: Design;
  readonly roughPenalty: Square;
  /** For solves with those, where the coordinates only scale. */
  readonly roughBlock?: CommonBlock;
  readonly roughDominant?: { readonly at: number; readonly eigenvalue: number };
  /** What is left of the arena, for all the threads to work in. */
  readonly freeBytes: number;
  /** Addresses of float64 vectors. The last three have one entry a row, and the rest a part for each logit. */
  readonly addresses: Readonly<
    Record<"parameters" | "logits" | "sampleWeights" | "variances" | "labels" | "weights", number> & {
      inverseDiagonal?: number;
    }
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
  const dominant = runAlone(findDominant(operators, curvatures, vectors.take(columns)));
  return dominant && { at: dominant.direction.at, eigenvalue: dominant.eigenvalue };
}

/** One that is `lasting` will serve many solves, and is worth more preparation. */
export function storeOptimum(arena: Arena, problem: Problem, trained: Float64Array, lasting = false): StoredOptimum {
  const steps = storing(arena, problem, trained, lasting);
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    runPart(arena, step.value);
  }
}

/** The same, leaving the long products to its caller. */
export function* storing(
  arena: Arena,
  problem: Problem,
  trained: Float64Array,
  lasting: boolean,
): Generator<Divisible, StoredOptimum> {
  const [singles, doubles] = [new Vectors(arena, "f32"), new Vectors(arena, "f64")];
  const { design, columnMap, nullSpace } = storeProblem(arena, problem);
  const objective = objectiveOf(problem);
  const { loss } = objective;
  const stacked = (length: number): Vector => doubles.take(stackedLength(length, loss.width));
  const [parameters, logits] = [stacked(design.columns), stacked(design.rows)];
  const sampleWeights = doubles.from(objective.sampleWeights);
  storeCoefficients(columnMap, trained, doubles.partsOf(parameters, loss.width));
  if (nullSpace) dropDependent(nullSpace, parameters.values);
  runAlone(stackedMap(doubles, loss.width, productsOf(design, doubles).forward)(parameters, logits));
  const derivatives = { slopes: stacked(design.rows), curvatures: stacked(design.rows) };
  loss.differentiate(doubles, derivatives, logits, sampleWeights);
  const own = loss.ownCurvatures(derivatives.curvatures.values);
  const curvatures = sharedCurvatures(own);

  const coordinates = allocateCoordinates(arena, design);
  const whitens = coordinates.kind === "whitening" && design.kind === "dense";
  if (whitens) yield { out: coordinates.penalty, matrix: design, weights: curvatures };
  const conditioning = adaptCoordinates(
    arena,
    coordinates,
    design,
    curvatures,
    nullSpace?.penalties ?? objective.penalties,
    whitens,
  );
  let roughDesign: Design;
  let variances: Float64Array;
  if (whitens) {
    const whitened = allocateTriangleProduct(arena, design, coordinates.transform);
    yield whitened;
    [roughDesign, variances] = [whitened.product, exactVariances(whitened.squaredLengths, curvatures)];
  } else {
    roughDesign = scaledColumns(arena, design, doubles.view(coordinates.transform.at, design.columns).values);
    variances = estimatedVariances(arena, roughDesign, curvatures);
  }

  toCoordinates(arena, coordinates, doubles.partsOf(parameters, loss.width));
  const inverseDiagonal = loss.width > 1 ? stacked(design.columns) : undefined;
  for (const [at, { values }] of inverseDiagonal ? doubles.partsOf(inverseDiagonal, loss.width).entries() : [])
    values.set(inverseDiagonalOf(arena, coordinates, design, { own: own[at], shared: curvatures }));
  const addresses = {
    parameters: parameters.at,
    logits: logits.at,
    sampleWeights: sampleWeights.at,
    inverseDiagonal: inverseDiagonal?.at,
    variances: doubles.from(variances).at,
    labels: doubles.from(problem.labels).at,
    weights: doubles.from(problem.weights).at,
  };
  const roughPenalty = toSingle(singles, doubles, coordinates.penalty);
  const rough = () => transformedOperators(loss, roughDesign, roughPenalty, singles, 1);
  const suitsBlock = lasting && loss.width === 1 && !conditioning.illConditioned;
  const roughBlock = suitsBlock ? commonBlockOf(rough(), roughDesign, curvatures) : undefined;
  const roughDominant = coordinates.kind === "scaling" && !roughBlock ? dominantOf(rough(), curvatures) : undefined;
  const freeBytes = ARENA_BYTES - arena.memory.buffer.byteLength;
  return {
    ...conditioning,
    // Several logits share their coordinates, which make no one's Hessian the identity.
    whitened: conditioning.whitened && loss.width === 1,
    task: taskOf(problem).spec,
    meanWeight: objective.meanWeight,
    penalty: { weights: objective.penalties[0], intercept: objective.penalties[design.columns - 1] },
    columnMap,
    nullSpace,
    design,
    coordinates,
    roughDesign,
    roughPenalty,
    roughBlock,
    roughDominant,
    freeBytes,
    addresses,
  };
}
