// Products with the stored rows that also say how far rounding may have moved each entry.

import type { Arena } from "../linalg/arena.js";
import { elementsOf, type StoredDense } from "../linalg/dense.js";
import { type Design, forEachDesignRow } from "../linalg/design.js";
import type { Floats } from "../linalg/matrix.js";
import type { StoredOptimum } from "./stored-optimum.js";

/** Each true entry is within `slack` of its `values`. */
export interface Rounded {
  readonly values: Floats;
  readonly slack?: Floats;
}

/** The relative error of a float64 sum of this many terms. Past 64 terms, errors are taken to fall both ways. */
export const roundingOf = (terms: number): number => (Math.min(terms, 8 * Math.sqrt(terms)) + 8) * 2 ** -53;

export function sumOver(count: number, term: (at: number) => number): number {
  let sum = 0;
  for (let at = 0; at < count; at++) sum += term(at);
  return sum;
}

export const magnitudeAt = ({ values, slack }: Rounded, at: number): number =>
  Math.abs(values[at]) + (slack?.[at] ?? 0);

/** X · input, or Xᵀ · input. */
export function roundedProduct(
  arena: Arena,
  { design }: StoredOptimum,
  way: "forward" | "backward",
  input: Rounded,
): Required<Rounded> {
  const isForward = way === "forward";
  const [length, terms] = isForward ? [design.rows, design.columns] : [design.columns, design.rows];
  const [values, slack, rounding] = [new Float64Array(length), new Float64Array(length), roundingOf(terms)];
  const factors = Float64Array.from(input.values);
  const widths = factors.map((value, at) => rounding * Math.abs(value) + (input.slack?.[at] ?? 0));
  forEachDesignRow(arena, design, (row, start, end, entries, indices) => {
    for (let at = start; at < end; at++) {
      const column = indices ? indices[at] : at - start;
      const from = isForward ? column : row;
      const to = isForward ? row : column;
      values[to] += entries[at] * factors[from];
      slack[to] += Math.abs(entries[at]) * widths[from];
    }
  });
  return { values, slack };
}

/** Xᵀ · terms + the penalty times `coefficients`: a gradient, or a product with the Hessian. */
export function penalisedSums(
  arena: Arena,
  stored: StoredOptimum,
  terms: Rounded,
  coefficients: Floats,
): Required<Rounded> {
  const sums = roundedProduct(arena, stored, "backward", terms);
  coefficients.forEach((coefficient, column) => {
    const term = stored.penalty[column < coefficients.length - 1 ? "weights" : "intercept"] * coefficient;
    sums.values[column] += term;
    sums.slack[column] += roundingOf(0) * Math.abs(term);
  });
  return sums;
}

export function squaredRows(arena: Arena, matrix: Design): Float64Array {
  const squares = new Float64Array(matrix.rows);
  forEachDesignRow(arena, matrix, (row, start, end, values) => {
    for (let at = start; at < end; at++) squares[row] += values[at] * values[at];
  });
  return squares;
}

/** At least what a relative error in H's entries can be, beside H itself. H is the `factor` times its transpose. */
export function conditionOf(arena: Arena, { factor, transform }: Record<"factor" | "transform", StoredDense>): number {
  // Σ Hⱼⱼ (H⁻¹)ⱼⱼ is at least the norm of the inverse, once H is scaled to a unit diagonal.
  const [diagonal, inverseDiagonal] = [factor, transform].map((matrix) => squaredRows(arena, matrix));
  return factor.columns * sumOver(factor.columns, (at) => diagonal[at] * inverseDiagonal[at]);
}

/** At least ‖Tᵀa‖ for an upper triangular T, whatever the signs of a's entries. */
export function whitenedLength(arena: Arena, transform: StoredDense, vector: Rounded): number {
  const upper = elementsOf(arena, transform);
  const pitch = Math.sqrt(upper.length);
  const entry = (column: number): number =>
    sumOver(column + 1, (row) => Math.abs(upper[row * pitch + column]) * magnitudeAt(vector, row));
  return Math.sqrt(sumOver(transform.columns, (column) => entry(column) ** 2));
}
