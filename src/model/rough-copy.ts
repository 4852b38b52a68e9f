// A large sparse model waits on memory, so float32 solves, which need half as much of it, bring it most of the way.
import type { Design } from "../linalg/design.js";
import { runAlone } from "../linalg/lockstep.js";
import { Vectors } from "../linalg/vectors.js";
import type { Basis, StoredDiagonal } from "./basis.js";
import { findDominant } from "./dominant.js";
import type { Fit } from "./newton.js";
import { exactSpace, type Space } from "./space.js";

const LARGE_NON_ZEROS = 1e5;

export interface RoughCopy {
  readonly space: Space;
  /** Call after the basis has changed. */
  update(fit: Fit): void;
}

/** The same rows in float32, where that pays. */
export function roughCopyOf(design: Design, basis: Basis, doubles: Vectors): RoughCopy | undefined {
  const suits = design.kind === "sparse" && design.precision === "f32" && design.nonZeros >= LARGE_NON_ZEROS;
  if (!suits || basis.kind !== "scaling") return undefined;
  const { columns, rows } = design;
  const singles = new Vectors(doubles.arena, "f32");
  const [transform, penalty, direction] = [singles.take(columns), singles.take(columns), singles.take(columns)];
  const diagonal = (at: number): StoredDiagonal => ({ kind: "diagonal", at, columns });
  const rough = { ...basis, transform: diagonal(transform.at), penalty: diagonal(penalty.at) };
  const space = { ...exactSpace(design, rough, singles, 1) };
  const curvatures = singles.take(rows);
  return {
    space,
    update(fit) {
      singles.copy(transform, doubles.view(basis.transform.at, columns));
      singles.copy(penalty, doubles.view(basis.penalty.at, columns));
      singles.copy(curvatures, fit.curvatures);
      space.strictness = fit.space.strictness;
      // The last direction is close, since the curvatures change slowly.
      space.dominant = runAlone(findDominant(space, curvatures, direction, space.dominant ? 1 : undefined));
    },
  };
}
