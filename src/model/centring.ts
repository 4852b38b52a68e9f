// A column such as a timestamp, far from 0 and varying little, is all but a copy of the intercept, and rounding
// drowns what sets it apart. A free intercept absorbs any shift, so solvers get the column less one of its values.
// That subtraction is exact, since the numbers are so close.
import { forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import type { Problem } from "./problem.js";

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
