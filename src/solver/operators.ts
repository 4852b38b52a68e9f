import { type Design, productsOf } from "../linalg/design.js";
import { type LinearMap, type Products, type Task, together } from "../linalg/lockstep.js";
import { stackedLength, type Vector, type Vectors } from "../linalg/vectors.js";
import type { Loss } from "../loss/loss.js";
import { adderOf, type Coordinates, type Square, transformOf } from "./coordinates.js";

/**
 * Scaled columns leave the Hessian one eigenvalue far above the rest, since common words all rise and fall with the
 * intercept. Conjugate gradients would spend a step of every solve on it, and more as rounding brings it back.
 */
export interface Dominant {
  /** Of unit length, for one logit. */
  readonly direction: Vector;
  readonly eigenvalue: number;
}

interface Preconditioner {
  /** About H⁻¹. Where there is one, it stands in for the rest. */
  readonly inverse?: LinearMap;
  readonly dominant?: Dominant;
  /**
   * With several logits, which share their coordinates: one over each parameter's own curvature. It is applied so that
   * the classes sum to zero, which also keeps a solve out of the flat direction where all intercepts rise together.
   */
  readonly inverseDiagonal?: Vector;
}

/**
 * The training rows, the loss and the penalty in the solver's coordinates, at one precision. It is all that a solver
 * sees.
 */
export interface Operators extends Products {
  readonly loss: Loss;
  readonly vectors: Vectors;
  /** The lengths of a vector of logits, and of one of parameters. With one logit, they are those of the design. */
  readonly rows: number;
  readonly columns: number;
  /** What to multiply a tolerance by, for it to mean here what it would if the Hessian were the identity. */
  readonly strictness: number;
  /** The trained model's Hessian is the identity, and each half of a product with it has its own price. */
  readonly isWhitened?: boolean;
  readonly preconditioner?: Preconditioner;
  /** output += the penalty's Hessian · input */
  readonly addPenalty: LinearMap;
}

/** Over a copy of the rows that is already in the solver's coordinates. */
export function transformedOperators(
  loss: Loss,
  design: Design,
  penalty: Square,
  vectors: Vectors,
  strictness: number,
): Operators {
  const { rows, columns } = design;
  return {
    loss,
    vectors,
    rows,
    columns,
    strictness,
    ...productsOf(design, vectors),
    addPenalty: adderOf(penalty, vectors),
  };
}

/** Over the rows exactly as they were given. */
export function exactOperators(
  loss: Loss,
  design: Design,
  coordinates: Coordinates,
  vectors: Vectors,
  strictness: number,
): Operators {
  const [operators, transform] = [
    transformedOperators(loss, design, coordinates.penalty, vectors, strictness),
    transformOf(coordinates, vectors),
  ];
  function* inOwnCoordinates(use: (between: Vector) => Task<void>): Task<void> {
    const between = vectors.takeUncleared(design.columns);
    try {
      yield* use(between);
    } finally {
      vectors.release(between);
    }
  }
  const entering = (input: Vector, product: (transformed: Vector) => Task<void>): Task<void> =>
    inOwnCoordinates(function* (between) {
      yield* transform.forward(input, between);
      yield* product(between);
    });
  const leaving = (output: Vector, product: (untransformed: Vector) => Task<void>): Task<void> =>
    inOwnCoordinates(function* (between) {
      yield* product(between);
      yield* transform.backward(between, output);
    });
  return {
    ...operators,
    forward: (input, output) => entering(input, (from) => operators.forward(from, output)),
    backward: (input, output) => leaving(output, (to) => operators.backward(input, to)),
    roundTrip: (input, output, through) =>
      entering(input, (from) => leaving(output, (to) => operators.roundTrip(from, to, through))),
  };
}

/** The same map for each part of a stacked vector. */
export function stackedMap(vectors: Vectors, width: number, map: LinearMap): LinearMap {
  if (width === 1) return map;
  return (input, output) => {
    const outputs = vectors.partsOf(output, width);
    return together(vectors.partsOf(input, width).map((part, at) => map(part, outputs[at])));
  };
}

/** For all of the loss's logits, from a maker of operators for one. */
export function stackedOperators(single: () => Operators): Operators {
  const operators = single();
  const { vectors, rows, columns } = operators;
  const { width } = operators.loss;
  if (width === 1) return operators;
  return {
    ...operators,
    rows: stackedLength(rows, width),
    columns: stackedLength(columns, width),
    forward: stackedMap(vectors, width, operators.forward),
    // In batches of its own, since a sparse batch that goes both ways pays for both in every lane.
    backward: stackedMap(vectors, width, single().backward),
    addPenalty: stackedMap(vectors, width, operators.addPenalty),
  };
}
