import { type Design, inTwoLegs, type LinearMap, type Products, productsOf } from "../linalg/design.js";
import type { Vectors } from "../linalg/vectors.js";
import { adderOf, type Basis, type Square, transformOf } from "./basis.js";

/** The training rows and the penalty in a basis's coordinates, at one precision. It is all that a solver sees. */
export interface Space extends Products {
  readonly vectors: Vectors;
  readonly rows: number;
  readonly columns: number;
  /** What to multiply a tolerance by, for it to mean here what it would if the Hessian were the identity. */
  readonly strictness: number;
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
  const chain = (first: LinearMap, second: LinearMap): LinearMap =>
    function* (input, output) {
      const between = vectors.takeUncleared(design.columns);
      try {
        yield* first(input, between);
        yield* second(between, output);
      } finally {
        vectors.release(between);
      }
    };
  const [forward, backward] = [chain(transform.forward, space.forward), chain(space.backward, transform.backward)];
  return { ...space, ...inTwoLegs({ forward, backward }, vectors) };
}
