// Softmax by plain loops and whole Hessians, and seeded problems to compare it on.
import { dot, randomness, solve } from "./reference.js";

const withOne = (row) => [...row, 1];

export function probabilitiesAt(theta, row) {
  const size = row.length + 1;
  const logits = Array.from({ length: theta.length / size }, (_, at) => dot(withOne(row), theta.slice(at * size)));
  const odds = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  return odds.map((each) => each / odds.reduce((sum, other) => sum + other));
}

export function randomClasses(seed, rows, columns, classes, { spread = 1.2, zeros = 0 } = {}) {
  const random = randomness(seed);
  const truth = random.vector(classes * (columns + 1)).map((value) => (value * spread) / Math.sqrt(columns + 1));
  const draw = () => random.vector(columns).map((value) => (random.uniform() < zeros ? 0 : value));
  const x = Array.from({ length: rows }, draw);
  const y = x.map((row, at) => {
    let left = random.uniform();
    const drawn = probabilitiesAt(truth, row).findIndex((probability) => {
      left -= probability;
      return left < 0;
    });
    return at < 2 * classes ? at % classes : drawn;
  });
  return { x, y, classes, draw, random };
}

function derivatives({ x, y, weights, classes }, theta, { l2 = 1, penalizeIntercept = false, classWeights }) {
  const size = x[0].length + 1;
  const isFree = (at) => at % size === size - 1 && !penalizeIntercept;
  const gradient = theta.map((value, at) => (isFree(at) ? 0 : l2 * value));
  // The ones among the intercepts only pin their sum, which changes no probability.
  const hessian = theta.map((_, i) => theta.map((_, j) => (isFree(i) && isFree(j) ? 1 : i === j ? l2 : 0)));
  x.forEach((row, at) => {
    const [point, p] = [withOne(row), probabilitiesAt(theta, row)];
    const weight = (weights?.[at] ?? 1) * (classWeights?.[y[at]] ?? 1);
    for (let k = 0; k < classes && weight > 0; k++) {
      for (let i = 0; i < size; i++) gradient[k * size + i] += weight * (p[k] - Number(y[at] === k)) * point[i];
      for (let l = 0; l < classes; l++) {
        const bend = weight * p[k] * (Number(k === l) - p[l]);
        for (let i = 0; i < size; i++)
          for (let j = 0; j < size; j++) hessian[k * size + i][l * size + j] += bend * point[i] * point[j];
      }
    }
  });
  return { gradient, hessian };
}

export function softmaxFit(data, options = {}, start = undefined) {
  let theta = start ?? new Array(data.classes * (data.x[0].length + 1)).fill(0);
  for (let round = 0; round < 500; round++) {
    const { gradient, hessian } = derivatives(data, theta, options);
    const step = solve(hessian, gradient);
    const longest = Math.max(...step.map(Math.abs));
    theta = theta.map((value, at) => value - step[at] / Math.max(1, longest));
    if (longest < 1e-6) return theta;
  }
  throw new Error("The reference did not converge.");
}

/** `changes` maps a row to its new label, or to null for a removal. */
export function changed(data, changes) {
  return {
    ...data,
    y: data.y.map((label, row) => changes.get(row) ?? label),
    weights: data.y.map((_, row) => (changes.get(row) === null ? 0 : (data.weights?.[row] ?? 1))),
  };
}

export const changesOf = (record) =>
  new Map(record.rows.map((row, at) => [row, record.action === "relabel" ? Number(record.changes[at].to) : null]));

export const winnerOf = (probabilities) => probabilities.indexOf(Math.max(...probabilities));

function* everyChange(data, action, size, from = 0) {
  if (size === 0) return yield [];
  for (let row = from; row < data.y.length; row++) {
    const labels = action === "relabel" ? [...new Array(data.classes).keys()] : [null];
    for (const rest of everyChange(data, action, size - 1, row + 1))
      for (const label of labels) if (label !== data.y[row]) yield [[row, label], ...rest];
  }
}

/** Whether some set of exactly this size makes `target` win, or without one any other class. */
export function someSetFlips(data, query, size, { action, target, ...options }) {
  const theta = softmaxFit(data, options);
  const first = winnerOf(probabilitiesAt(theta, query));
  for (const changes of everyChange(data, action, size)) {
    const after = changed(data, new Map(changes));
    if (new Set(after.y.filter((_, row) => after.weights[row] > 0)).size < data.classes) continue;
    const winner = winnerOf(probabilitiesAt(softmaxFit(after, options, theta), query));
    if (winner !== first && winner === (target ?? winner)) return true;
  }
  return false;
}
