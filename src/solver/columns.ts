// Solvers see the columns centred and reordered. This is the way there, and back.
import type { Arena } from "../linalg/arena.js";
import { inLayoutOf } from "../linalg/build-matrix.js";
import { type Design, storeDesign } from "../linalg/design.js";
import { type Floats, forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import { commonestFirst } from "../linalg/sparse.js";
import type { Vector } from "../linalg/vectors.js";
import { type NullSpace, nullSpaceOf } from "./null-space.js";
import { lossOf, type Problem } from "./problem.js";

/** Plain data, so threads can share it. */
export interface ColumnMap {
  readonly centres: Centres;
  /** Where each column is stored. The intercept stays last. */
  readonly places: Uint32Array;
}

/** Rows without a penalty are stored dense, since only whitening can vouch for a solve on them. */
export function storeProblem(
  arena: Arena,
  problem: Problem,
): { design: Design; columnMap: ColumnMap; nullSpace?: NullSpace } {
  const { features: given, centres } = centred(problem);
  const nullSpace = problem.l2 === 0 ? nullSpaceOf(given, problem.weights) : undefined;
  const features = nullSpace ? inLayoutOf({ shape: [0, 0], data: new Float64Array() }, given) : given;
  const places = isSparse(features)
    ? commonestFirst(features)
    : new Uint32Array(features.shape[1] + 1).map((_, column) => column);
  return {
    design: storeDesign(arena, features, places, lossOf(problem).width),
    columnMap: { centres, places },
    nullSpace,
  };
}

/** Writes a row of features, with its last 1, into a vector of zeros. A weighted sum of rows ends in the weights' `total`. */
export function placePoint({ centres, places }: ColumnMap, points: Matrix, row: number, out: Floats, total = 1): void {
  forEachInRow(points, row, (column, value) => {
    out[places[column]] = value;
  });
  out[out.length - 1] = total;
  for (const [column, centre] of centres) out[places[column]] -= total * centre;
}

export const inGivenOrder = ({ places }: ColumnMap, stored: Floats): Float64Array =>
  new Float64Array(places.length).map((_, column) => stored[places[column]]);

const interceptShift = ({ centres }: ColumnMap, coefficients: Floats): number =>
  centres.reduce((sum, [column, centre]) => sum + centre * coefficients[column], 0);

/** Writes the coefficients of each logit into its part. */
export function storeCoefficients(columnMap: ColumnMap, all: Floats, parts: readonly Vector[]): void {
  const { places } = columnMap;
  parts.forEach(({ values }, at) => {
    const given = all.subarray(at * places.length, (at + 1) * places.length);
    for (let column = 0; column < places.length; column++) values[places[column]] = given[column];
    values[places.length - 1] += interceptShift(columnMap, given);
  });
}

export function givenCoefficients(columnMap: ColumnMap, parts: readonly Vector[]): Float64Array {
  const { length } = columnMap.places;
  const all = new Float64Array(parts.length * length);
  parts.forEach(({ values }, at) => {
    const given = inGivenOrder(columnMap, values);
    given[length - 1] -= interceptShift(columnMap, given);
    all.set(given, at * length);
  });
  // The penalty wants each column's sum over the classes at 0, and no solve looks that way to mend its rounding.
  for (let column = 0; column < length && parts.length > 1; column++) {
    let sum = 0;
    for (let at = column; at < all.length; at += length) sum += all[at];
    for (let at = column; at < all.length; at += length) all[at] -= sum / parts.length;
  }
  return all;
}

// A column such as a timestamp, far from 0 and varying little, is all but a copy of the intercept, and rounding
// drowns what sets it apart. A free intercept absorbs any shift, so solvers get the column less one of its values.
// That subtraction is exact, since the numbers are so close.

/** (column, what was taken from it) */
export type Centres = readonly (readonly [number, number])[];

const FAR = 100;

/** Where a row keeps a column's value, or −1 if it has none. */
function placeOf(features: Matrix, row: number, column: number): number {
  if (!isSparse(features)) return row * features.shape[1] + column;
  const start = features.indptr[row];
  const offset = features.indices.subarray(start, features.indptr[row + 1]).indexOf(column);
  return offset < 0 ? -1 : start + offset;
}

export function centred({ features, penalizeIntercept }: Problem): { features: Matrix; centres: Centres } {
  const { data, shape } = features;
  const staysNear = ([column, centre]: readonly [number, number]): boolean => {
    for (let row = 1; row < shape[0]; row++) {
      if (!(FAR * Math.abs(data[placeOf(features, row, column)] - centre) < Math.abs(centre))) return false;
    }
    return true;
  };
  const firstRow: [number, number][] = [];
  if (!penalizeIntercept) forEachInRow(features, 0, (column, value) => firstRow.push([column, value]));
  const centres = firstRow.filter((entry) => Math.abs(entry[1]) > FAR && staysNear(entry));
  if (centres.length === 0) return { features, centres };
  const shifted = data.slice();
  for (const [column, centre] of centres) {
    for (let row = 0; row < shape[0]; row++) shifted[placeOf(features, row, column)] -= centre;
  }
  return { features: { ...features, data: shifted }, centres };
}
