// A row's variance is xᵀH⁻¹x with that row left out of H. With curvature D it gives the
// leverage h = Dv / (1 + Dv), so 1 / (1 − h) = 1 + Dv at any D, and h never reaches 1.

import { type Arena, padded } from "../linalg/arena.js";
import { type Design, forEachDesignRow } from "../linalg/design.js";
import type { Floats } from "../linalg/matrix.js";

const SWEEPS = 3;
/** Past this many values, few columns are held by so few rows that the sweeps would pay. */
const MOST_SWEPT = 8e6;
const LEAST_SHARE = 1e-4;

/** From each row's xᵀH⁻¹x under the whole H. */
export function exactVariances(squaredLengths: Float64Array, curvatures: Floats): Float64Array {
  return squaredLengths.map((length, row) => length / Math.max(1 - curvatures[row] * length, LEAST_SHARE));
}

/** As if the other rows held each column by all of their curvature. */
function firstVariances(arena: Arena, design: Design, curvatures: Floats): Float64Array {
  const variances = new Float64Array(design.rows);
  forEachDesignRow(arena, design, (row, start, end, values) => {
    const curvature = curvatures[row];
    let variance = 0;
    for (let at = start; at < end; at++) {
      const squared = values[at] * values[at];
      variance += squared / Math.max(1 - squared * curvature, LEAST_SHARE);
    }
    variances[row] = variance;
  });
  return variances;
}

/**
 * An estimate by Gaussian belief propagation, for a design scaled so that H has a unit diagonal. Each row tells
 * each of its columns how much curvature it lends, given how loosely its other columns are held.
 */
export function estimatedVariances(arena: Arena, design: Design, curvatures: Floats): Float64Array {
  if (design.kind === "sparse" && design.nonZeros > MOST_SWEPT) return firstVariances(arena, design, curvatures);
  const messages = new Float32Array(design.kind === "dense" ? design.rows * padded(design.columns) : design.nonZeros);
  const held = new Float64Array(design.columns).fill(1);
  const [variances, shares] = [new Float64Array(design.rows), new Float64Array(design.columns)];
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    forEachDesignRow(arena, design, (row, start, end, values, indices) => {
      const curvature = curvatures[row];
      let variance = 0;
      for (let at = start; at < end; at++) {
        const squared = values[at] * values[at];
        if (sweep === 0) messages[at] = squared * curvature;
        shares[at - start] = squared / Math.max(held[indices ? indices[at] : at - start] - messages[at], LEAST_SHARE);
        variance += shares[at - start];
      }
      variances[row] = variance;
      for (let at = start; at < end; at++) {
        const message = (values[at] * values[at] * curvature) / (1 + curvature * (variance - shares[at - start]));
        held[indices ? indices[at] : at - start] += message - messages[at];
        messages[at] = message;
      }
    });
  }
  return variances;
}
