// Every attribution score from its definition, with an explicit inverse of the Hessian.
import { derivatives, dot, logitAt, referenceFit, sigmoid, solve } from "../reference.js";

export function directScores(data, query: number[], options = {}) {
  const theta = referenceFit(data, options);
  const { hessian } = derivatives(data, theta, options);
  const unit = (at: number) => theta.map((_, column) => Number(column === at));
  const inverse = theta.map((_, at) => solve(hessian, unit(at)));
  const under = (a, b) => inverse.reduce((sum, row, at) => sum + a[at] * dot(row, b), 0);
  const cosine = (a, b, inner = dot) => inner(a, b) / Math.sqrt(inner(a, a) * inner(b, b)) || 0;

  const logit = logitAt(theta, query);
  const p = sigmoid(logit);
  const predicted = Number(p > (options.threshold ?? 0.5));
  const toFlip = predicted ? -1 : 1;
  const queryGradient = [...query, 1].map((value) => (p - Number(options.queryLabel ?? predicted)) * value);
  return data.x.map((x: number[], row: number) => {
    const [point, weight, own] = [[...x, 1], data.weights?.[row] ?? 1, sigmoid(logitAt(theta, x))];
    const gradient = point.map((value) => weight * (own - data.y[row]) * value);
    const shift = under([...query, 1], gradient);
    const length = under(point, point);
    return {
      length,
      prediction: toFlip * p * (1 - p) * shift,
      "leave-one-out": toFlip * (sigmoid(logit + shift / (1 - weight * own * (1 - own) * length)) - p),
      loss: under(queryGradient, gradient),
      relative: cosine(queryGradient, gradient, under),
      "gradient-dot": dot(queryGradient, gradient),
      "gradient-cosine": cosine(queryGradient, gradient),
      euclidean: -x.reduce((sum, value, column) => sum + (value - query[column]) ** 2, 0),
      dot: dot(x, query),
      cosine: cosine(x, query),
    };
  });
}

export const highestFirst = (scores: number[]) => [...scores.keys()].sort((a, b) => scores[b] - scores[a] || a - b);
