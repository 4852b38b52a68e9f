// The Moore–Penrose inverse of AᵀA, by a Cholesky factorisation that pivots, and stops at the rank.

type Product = (input: Float64Array) => Float64Array;

/** A column is dependent if those before it leave less than this share of its square. */
const LEAST_PIVOT = 1e-11;
/** The square cannot show much less than that, so A itself must show that under this share of its length is left. */
const DEPENDENT = 1e-9;

export function dot(a: Float64Array, b: Float64Array, length = a.length): number {
  let sum = 0;
  for (let at = 0; at < length; at++) sum += a[at] * b[at];
  return sum;
}

export function projectOut(basis: readonly Float64Array[], vector: Float64Array): Float64Array {
  for (const unit of basis) {
    const along = dot(unit, vector);
    for (let at = 0; along !== 0 && at < vector.length; at++) vector[at] -= along * unit[at];
  }
  return vector;
}

export interface Factorisation {
  /** Each column's squared length. */
  readonly squares: readonly number[];
  /** Each column that is a sum of others, with the null vector of A that is 1 there and 0 at the other such columns. */
  readonly dependent: readonly { readonly column: number; readonly direction: Float64Array }[];
  /** An orthonormal basis of those vectors. */
  readonly basis: readonly Float64Array[];
  /** The product with (AᵀA)⁺. */
  readonly solve: Product;
}

/**
 * From the products with A, of `size` columns, and with Aᵀ, and AᵀA if it is `known`. Undefined if some column is neither clearly a sum of others
 * nor clearly not.
 */
export function factorise(
  size: number,
  forward: Product,
  backward: Product,
  known?: Float64Array[],
): Factorisation | undefined {
  const axis = (column: number): Float64Array => new Float64Array(size).fill(1, column, column + 1);
  const gram = known ?? Array.from({ length: size }, (_, column) => backward(forward(axis(column))));
  const squares = gram.map((entries, column) => entries[column]);
  const [left, lower] = [[...squares], gram.map(() => new Float64Array(size))];
  const [pivots, rest] = [[] as number[], new Set(gram.keys())];
  for (;;) {
    let [pivot, most] = [-1, LEAST_PIVOT];
    for (const column of rest)
      if (squares[column] > 0 && left[column] > most * squares[column])
        [pivot, most] = [column, left[column] / squares[column]];
    if (pivot < 0) break;
    rest.delete(pivot);
    const [rank, root] = [pivots.push(pivot) - 1, Math.sqrt(left[pivot])];
    lower[pivot][rank] = root;
    for (const column of rest) {
      lower[column][rank] = (gram[pivot][column] - dot(lower[pivot], lower[column], rank)) / root;
      left[column] -= lower[column][rank] ** 2;
    }
  }

  /** With the dependent columns held at 0. */
  const solve: Product = (target) => {
    const [between, solution] = [new Float64Array(pivots.length), new Float64Array(size)];
    for (const [at, column] of pivots.entries())
      between[at] = (target[column] - dot(lower[column], between, at)) / lower[column][at];
    for (let at = pivots.length - 1; at >= 0; at--) {
      const [column, entries] = [pivots[at], lower[pivots[at]]];
      solution[column] = between[at] / entries[at];
      for (let earlier = 0; earlier < at; earlier++) between[earlier] -= solution[column] * entries[earlier];
    }
    return solution;
  };

  const basis: Float64Array[] = [];
  const dependent: Factorisation["dependent"][number][] = [];
  for (const column of rest) {
    let direction = axis(column);
    for (let count = 0; count < 2; count++)
      direction = solve(backward(forward(direction))).map((excess, at) => direction[at] - excess);
    const image = forward(direction);
    if (!(dot(image, image) <= DEPENDENT ** 2 * Math.abs(squares[column]))) return undefined;
    dependent.push({ column, direction: direction.slice() });
    // Twice, since once leaves rounding along the basis.
    projectOut(basis, projectOut(basis, direction));
    const length = Math.sqrt(dot(direction, direction));
    basis.push(direction.map((entry) => entry / length));
  }
  return { squares, dependent, basis, solve: (target) => projectOut(basis, solve(projectOut(basis, target.slice()))) };
}
