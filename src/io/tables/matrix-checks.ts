import { InputError } from "../../base/errors.js";
import { counted } from "../../base/wording.js";
import { type Floats, isSparse, type Matrix } from "../../linalg/matrix.js";
import { LIMITS, sizeText, tooLarge } from "../limits.js";
import type { NpyNumbers } from "../npy.js";

export function checkMatrixShape(shape: readonly number[], name: string): [number, number] {
  const [rows, columns] = shape;
  if (shape.length !== 2 || !shape.every((size) => Number.isInteger(size) && size > 0)) {
    throw new InputError(
      "bad-matrix",
      `${name} has the shape (${shape.join(", ")}). Save it with one row for each example and one column for each feature.`,
    );
  }
  if (rows > LIMITS.rows) throw tooLarge(name, `has more than ${counted(LIMITS.rows, "row")}`);
  if (columns > LIMITS.matrixColumns) {
    throw tooLarge(name, `has more than ${counted(LIMITS.matrixColumns, "column")}`, "Use fewer features.");
  }
  return [rows, columns];
}

/** The narrowest floats that hold every value exactly. */
export function toFloats(data: NpyNumbers, name: string): Floats {
  if (data instanceof Float32Array || data instanceof Float64Array) return data;
  const Type = data.BYTES_PER_ELEMENT <= 2 ? Float32Array : Float64Array;
  if (data.length * Type.BYTES_PER_ELEMENT > LIMITS.matrixBytes) {
    throw tooLarge(name, `needs, as floats, more than ${sizeText(LIMITS.matrixBytes)}`);
  }
  return new Type(data);
}

export function checkFinite(matrix: Matrix, name: string): void {
  const { data, shape } = matrix;
  let at = 0;
  while (at < data.length && Number.isFinite(data[at])) at++;
  if (at === data.length) return;
  const [row, column] = isSparse(matrix)
    ? [matrix.indptr.findIndex((start) => start > at) - 1, matrix.indices[at]]
    : [Math.floor(at / shape[1]), at % shape[1]];
  throw new InputError(
    "bad-matrix",
    `${name} has ${data[at]} at row ${row}, column ${column} (counted from 0). Replace it with a finite number.`,
  );
}
