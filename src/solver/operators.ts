import { type Design, type LinearMap, type Products, productsOf } from "../linalg/design.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector, Vectors } from "../linalg/vectors.js";
import { adderOf, type Basis, type Square, transformOf } from "./coordinates.js";

/** The preconditioner I − shrink · uuᵀ, for a direction u of unit length. */
export interface Dominant {
  readonly direction: Vector;
  readonly shrink: number;
}

/** The training rows and the penalty in a basis's coordinates, at one precision. It is all that a solver sees. */
export interface Space extends Products {
  readonly vectors: Vectors;
  readonly rows: number;
  readonly columns: number;
  /** What to multiply a tolerance by, for it to mean here what it would if the Hessian were the identity. */
  readonly strictness: number;
  readonly dominant?: Dominant;
  /** output += the penalty's Hessian · input */
  readonly addPenalty: LinearMap;
}

/** Over a copy of the rows that is already in the basis's coordinates. */
export function transformedSpace(design: Design, penalty: Square, vectors: Vectors, strictness: number): Space {
  const { rows, columns } = design;
  return { vectors, rows, columns, strictness, ...productsOf(design, vectors), addPenalty: adderOf(penalty, vectors) };
}

/** Over the rows exactly as they were given. */
export function exactSpace(design: Design, basis: Basis, vectors: Vectors, strictness: number): Space {
  const [space, transform] = [
    transformedSpace(design, basis.penalty, vectors, strictness),
    transformOf(basis, vectors),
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
    ...space,
    forward: (input, output) => entering(input, (from) => space.forward(from, output)),
    backward: (input, output) => leaving(output, (to) => space.backward(input, to)),
    roundTrip: (input, output, through) =>
      entering(input, (from) => leaving(output, (to) => space.roundTrip(from, to, through))),
  };
}
