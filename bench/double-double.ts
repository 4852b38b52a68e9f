// Logistic regression in 32-digit arithmetic, where a number is the sum of two floats. It shares nothing with src/.

type Wide = readonly [number, number];

const wide = (value: number): Wide => [value, 0];
const negative = (a: Wide): Wide => [-a[0], -a[1]];

function exactSum(a: number, b: number): Wide {
  const sum = a + b;
  const part = sum - a;
  return [sum, a - (sum - part) + (b - part)];
}

function add(a: Wide, b: Wide): Wide {
  const high = exactSum(a[0], b[0]);
  const low = exactSum(a[1], b[1]);
  const first = exactSum(high[0], high[1] + low[0]);
  return exactSum(first[0], first[1] + low[1]);
}

function highHalf(value: number): number {
  const spread = (2 ** 27 + 1) * value;
  return spread - (spread - value);
}

function multiply(a: Wide, b: Wide): Wide {
  const product = a[0] * b[0];
  const x = highHalf(a[0]);
  const y = highHalf(b[0]);
  const lost = x * y - product + x * (b[0] - y) + (a[0] - x) * y + (a[0] - x) * (b[0] - y);
  return exactSum(product, lost + a[0] * b[1] + a[1] * b[0]);
}

const subtract = (a: Wide, b: Wide): Wide => add(a, negative(b));

function divide(a: Wide, b: Wide): Wide {
  const first = wide(a[0] / b[0]);
  return add(first, wide(subtract(a, multiply(first, b))[0] / b[0]));
}

const ONE = wide(1);
const LN2: Wide = [Math.LN2, 2.3190468138462996e-17];
const RECIPROCALS = Array.from({ length: 11 }, (_, at) => divide(ONE, wide(at + 1)));

/** For a ≤ 0. */
function exp(a: Wide): Wide {
  if (a[0] < -600) return wide(0);
  const twos = Math.round(a[0] / Math.LN2);
  const small = multiply(subtract(a, multiply(wide(twos), LN2)), wide(1 / 64));
  let less1 = RECIPROCALS.reduceRight((tail, part) => multiply(multiply(small, part), add(ONE, tail)), wide(0));
  for (let squaring = 0; squaring < 6; squaring++) less1 = multiply(less1, add(less1, wide(2)));
  return multiply(add(ONE, less1), wide(2 ** twos));
}

const dot = (a: readonly Wide[], b: readonly Wide[]): Wide =>
  a.reduce((sum, entry, at) => add(sum, multiply(entry, b[at])), wide(0));

function solve(matrix: Wide[][], target: readonly Wide[]): Wide[] {
  const rows = matrix.map((row, at) => [...row, target[at]]);
  for (const [at, pivot] of rows.entries()) {
    for (const row of rows.filter((other) => other !== pivot)) {
      const factor = divide(row[at], pivot[at]);
      for (let column = at; column < row.length; column++)
        row[column] = subtract(row[column], multiply(factor, pivot[column]));
    }
  }
  return rows.map((row, at) => divide(row[rows.length], row[at]));
}

export interface Rows {
  readonly x: readonly (readonly number[])[];
  readonly y: readonly number[];
  readonly weights: readonly number[];
}

/** The query's logit at the optimum, to about 1e-12, or NaN where even 32 digits do not converge. */
export function exactLogit(
  { x, y, weights }: Rows,
  query: readonly number[],
  { l2, penalizeIntercept }: { l2: number; penalizeIntercept: boolean },
): number {
  const origin = x[0].map((value) => (penalizeIntercept ? 0 : value));
  const [point, ...points] = [query, ...x].map((row) => [...row.map((value, at) => exactSum(value, -origin[at])), ONE]);
  const kept = [...points.keys()].filter((row) => weights[row] > 0);
  const penalties = point.map((_, at) => wide(at < query.length || penalizeIntercept ? l2 : 0));
  let theta = point.map(() => wide(0));

  for (let round = 0; round < 400; round++) {
    const gradient = theta.map((value, at) => multiply(penalties[at], value));
    const hessian = penalties.map((penalty, i) => penalties.map((_, j) => (i === j ? penalty : wide(0))));
    const logits = kept.map((row) => dot(points[row], theta));
    kept.forEach((row, at) => {
      const odds = exp(logits[at][0] > 0 ? negative(logits[at]) : logits[at]);
      const high = divide(ONE, add(ONE, odds));
      const low = multiply(odds, high);
      const slope = multiply(
        wide(y[row] ? -weights[row] : weights[row]),
        logits[at][0] > 0 === (y[row] === 1) ? low : high,
      );
      const curvature = multiply(wide(weights[row]), multiply(high, low));
      points[row].forEach((value, i) => {
        gradient[i] = add(gradient[i], multiply(slope, value));
        const scaled = multiply(curvature, value);
        for (let j = 0; j <= i; j++)
          hessian[i][j] = hessian[j][i] = add(hessian[i][j], multiply(scaled, points[row][j]));
      });
    });
    const step = solve(hessian, gradient);
    const shifts = kept.map((row) => dot(points[row], step)[0]);
    const reach = Math.max(...shifts.map(Math.abs));
    // Plain floats are enough to choose a length: it ends where the objective's slope along the step turns.
    const slopeAt = (length: number): number =>
      kept.reduce((sum, row, at) => {
        const sign = y[row] ? 1 : -1;
        return sum + (weights[row] * sign * shifts[at]) / (1 + Math.exp(sign * (logits[at][0] - length * shifts[at])));
      }, 0) - step.reduce((sum, [move], at) => sum + penalties[at][0] * move * (theta[at][0] - length * move), 0);
    let length = 1;
    while (reach > 0.5 && length < 64 && slopeAt(2 * length) < 0) length *= 2;
    while (length * reach > 1 && slopeAt(length) > 0) length /= 2;
    theta = theta.map((value, at) => subtract(value, multiply(wide(length), step[at])));
    const logit = dot(point, theta)[0];
    if (reach < 1e-9 && Math.abs(dot(point, step)[0]) < 1e-11 * Math.max(1, Math.abs(logit))) return logit;
  }
  return Number.NaN;
}
