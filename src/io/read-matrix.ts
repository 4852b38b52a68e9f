import { InputError } from "../base/errors.js";
import type { DenseMatrix, Matrix } from "../linalg/matrix.js";
import { LIMITS } from "./limits.js";
import { decodeNpy, isNpy, type NpyArray } from "./npy.js";
import { nameOf, readBytes, startsWith } from "./tables/bytes.js";
import { checkFinite, checkMatrixShape, toFloats } from "./tables/matrix-checks.js";

/** An array of one dimension is one row, as a single query's features are usually saved. */
function toDense({ shape, data }: NpyArray, name: string): DenseMatrix {
  return { shape: checkMatrixShape(shape.length === 1 ? [1, shape[0]] : shape, name), data: toFloats(data, name) };
}

async function decodeMatrix(bytes: Buffer, name: string): Promise<Matrix> {
  if (isNpy(bytes)) return toDense(decodeNpy(bytes, name), name);
  if (startsWith(bytes, "PK")) {
    const content = (await import("./tables/npz.js")).readNpz(bytes, name);
    return "indptr" in content ? content : toDense(content, name);
  }
  throw new InputError(
    "bad-matrix",
    `${name} is not a .npy or .npz file. Save the features with numpy.save or scipy.sparse.save_npz.`,
  );
}

/** Reads ready-made features from NumPy's .npy or SciPy's sparse .npz. "-" is standard input. */
export async function readMatrix(path: string): Promise<Matrix> {
  const { bytes } = await readBytes(path, LIMITS.matrixBytes);
  const matrix = await decodeMatrix(bytes, nameOf(path));
  checkFinite(matrix, nameOf(path));
  return matrix;
}
