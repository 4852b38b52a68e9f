// Plain loops that share nothing with the kernels, and seeded problems to compare them on.
import { fit } from "../src/index.js";

export function randomness(seed) {
  let state = seed * 2654435761;
  const uniform = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return (((mixed ^ (mixed >>> 14)) >>> 0) + 0.5) / 2 ** 32;
  };
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return { uniform, normal, vector: (length) => Array.from({ length }, normal) };
}

export function dot(a, b) {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += a[at] * b[at];
  return sum;
}

export const sigmoid = (logit) => 1 / (1 + Math.exp(-logit));
export const logitAt = (coefficients, x) => dot(x, coefficients) + coefficients[x.length];

/** Rows from a logistic model whose logits have about this `spread` around `offset`. */
export function randomData(seed, rows, columns, { spread = 1.5, offset = 0, zeros = 0 } = {}) {
  const random = randomness(seed);
  const truth = random.vector(columns).map((value) => (value * spread) / Math.sqrt(columns));
  const draw = () => random.vector(columns).map((value) => (random.uniform() < zeros ? 0 : value));
  const x = Array.from({ length: rows }, draw);
  const y = x.map((row) => Number(random.uniform() < sigmoid(dot(row, truth) + offset)));
  for (const label of [0, 1]) if (!y.includes(label)) y[label] = label;
  return { x, y, draw, random };
}

export const dense = (x) => ({ shape: [x.length, x[0].length] as const, data: Float64Array.from(x.flat()) });

export function sparse(x) {
  const entries = x.map((row) => [...row.entries()].filter(([, value]) => value !== 0));
  const ends = [0];
  for (const row of entries) ends.push(ends.at(-1) + row.length);
  return {
    shape: [x.length, x[0].length] as const,
    data: Float64Array.from(entries.flat(), ([, value]) => value),
    indices: Int32Array.from(entries.flat(), ([column]) => column),
    indptr: Int32Array.from({ length: x.length + 1 }, (_, row) => ends[row]),
  };
}

export function modelOf({ x, y, weights, groups }, { layout = dense, ...options } = {}) {
  const rows = y.map((label, row) => ({
    label,
    ...(weights && { w: weights[row] }),
    ...(groups && { group: groups[row] }),
  }));
  return fit(rows, { matrix: layout(x), ...(weights && { weight: "w" }), ...options });
}

export function solve(matrix, target) {
  const rows = matrix.map((row, at) => [...row, target[at]]);
  for (const [at, pivot] of rows.entries()) {
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[at] / pivot[at];
      for (let column = at; factor !== 0 && column < row.length; column++) row[column] -= factor * pivot[column];
    }
  }
  return rows.map((row, at) => row[rows.length] / row[at]);
}

export function derivatives({ x, y, weights }, theta, { l2 = 1, penalizeIntercept = false } = {}) {
  const size = theta.length;
  const penalty = (column) => (column < size - 1 || penalizeIntercept ? l2 : 0);
  const gradient = theta.map((value, column) => penalty(column) * value);
  const hessian = theta.map((_, row) => theta.map((_, column) => (row === column ? penalty(row) : 0)));
  const point = theta.map(() => 1);
  for (let row = 0; row < x.length; row++) {
    for (let column = 0; column < size - 1; column++) point[column] = x[row][column];
    const [weight, logit] = [weights?.[row] ?? 1, dot(point, theta)];
    const [p, q] = [sigmoid(logit), sigmoid(-logit)];
    for (let i = 0; i < size; i++) {
      gradient[i] += weight * (y[row] ? -q : p) * point[i];
      for (let j = 0; j < size; j++) hessian[i][j] += weight * p * q * point[i] * point[j];
    }
  }
  return { gradient, hessian };
}

export function referenceFit(data, options = {}, start = undefined) {
  let theta = start ?? new Array(data.x[0].length + 1).fill(0);
  for (let round = 0; round < 5000; round++) {
    const { gradient, hessian } = derivatives(data, theta, options);
    const step = solve(hessian, gradient);
    const reach = Math.max(...data.x.map((row) => Math.abs(logitAt(step, row))));
    const moved = (length) => theta.map((value, at) => value - length * step[at]);
    let length = 1;
    while (length * reach > 1 && dot(derivatives(data, moved(length), options).gradient, step) < 0) length /= 2;
    theta = moved(length);
    if (reach < 1e-7) return theta;
  }
  throw new Error("The reference did not converge.");
}

export function edited(data, rows, action = "remove") {
  const changed = new Set(rows);
  if (action === "relabel") return { ...data, y: data.y.map((label, row) => (changed.has(row) ? 1 - label : label)) };
  return { ...data, weights: data.y.map((_, row) => (changed.has(row) ? 0 : (data.weights?.[row] ?? 1))) };
}

export function* combinations(items, size, from = 0) {
  if (size === 0) return yield [];
  for (let at = from; at <= items.length - size; at++) {
    for (const rest of combinations(items, size - 1, at + 1)) yield [items[at], ...rest];
  }
}

/** The fewest of `units`, each a list of rows, that flip the query; undefined if no `largest` of them do. */
export function enumeratedMinimum(data, query, largest, options = {}) {
  const { threshold = 0.5, action, units = data.y.map((_, row) => [row]) } = options;
  const theta = referenceFit(data, options);
  const side = sigmoid(logitAt(theta, query)) > threshold ? 1 : -1;
  for (let size = 1; size <= largest; size++) {
    for (const chosen of combinations(units, size)) {
      const changed = edited(data, chosen.flat(), action);
      if (new Set(changed.y.filter((_, row) => changed.weights?.[row] !== 0)).size < 2) continue;
      const after = sigmoid(logitAt(referenceFit(changed, options, theta), query));
      if (side * (threshold - after) > 1e-10) return size;
    }
  }
  return undefined;
}
