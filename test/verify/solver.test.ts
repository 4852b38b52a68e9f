import { describe, expect, test } from "vitest";
import { ConvergenceError } from "../../src/base/errors.js";
import { forEachInRow, type Matrix } from "../../src/linalg/matrix.js";
import { type Problem, probabilities } from "../../src/solver/problem.js";
import { CheckingSolver } from "../../src/verify/solver.js";
import { seededRandom } from "./random.js";

function dense(rows: number[][]): Matrix {
  return { shape: [rows.length, rows[0].length], data: Float64Array.from(rows.flat()) };
}

function sparse(rows: number[][]): Matrix {
  const kept = rows.map((row) => [...row.keys()].filter((column) => row[column] !== 0));
  let stored = 0;
  return {
    shape: [rows.length, rows[0].length],
    data: Float64Array.from(rows.flat().filter((value) => value !== 0)),
    indices: Int32Array.from(kept.flat()),
    indptr: Int32Array.from([0, ...kept.map(({ length }) => (stored += length))]),
  };
}

function problemOf(features: Matrix, labels: number[], rest: Partial<Problem> = {}): Problem {
  const weights = new Float64Array(labels.length).fill(1);
  return {
    features,
    labels: Uint8Array.from(labels),
    weights,
    classWeights: [1, 1],
    l2: 1,
    penalizeIntercept: false,
    ...rest,
  };
}

function randomRows(seed: number, count: number, cells: (random: () => number) => number[]) {
  const random = seededRandom(seed);
  const rows = Array.from({ length: count }, () => cells(random));
  return { rows, labels: rows.map((_, row) => (row < 2 ? row : Number(random() < 0.4))) };
}

function solved(problem: Problem, edit = {}): Float64Array {
  const solution = new CheckingSolver(problem).train(edit);
  if (!solution) throw new Error("a class is empty");
  return solution.coefficients;
}

/** The largest entry of the gradient, as a share of the terms that it sums. */
function imbalance(problem: Problem, coefficients: Float64Array): number {
  const last = coefficients.length - 1;
  const gradient = coefficients.map((value, at) => (at < last || problem.penalizeIntercept ? problem.l2 * value : 0));
  const scale = gradient.map(Math.abs);
  probabilities(problem.features, coefficients).forEach((probability, row) => {
    const label = problem.labels[row];
    const add = (column: number, value: number) => {
      const term = problem.weights[row] * problem.classWeights[label] * (probability - label) * value;
      gradient[column] += term;
      scale[column] += Math.abs(term);
    };
    forEachInRow(problem.features, row, add);
    add(last, 1);
  });
  return gradient.reduce((most, value, at) => Math.max(most, Math.abs(value) / (scale[at] + 1e-6)), 0);
}

const SHAPES: Record<string, (random: () => number) => number[]> = {
  plain: (random) => Array.from({ length: 6 }, () => random() - 0.5),
  unscaled: (random) => [1.7e9 + 3e7 * random(), 1e5 * random(), 1e-4 * random(), random()],
  collinear: (random) => [1e6 * random()].flatMap((value) => [value, value, -2 * value, 1, 0]),
  "wider than tall": (random) => Array.from({ length: 150 }, () => random()),
  "too wide to factorise": (random) => Array.from({ length: 2600 }, () => Number(random() < 0.01)),
};

describe.each(Object.entries(SHAPES))("%s features", (_, cells) => {
  test.each([1e-4, 1, 1e3])("reach a stationary point at l2 = %s", (l2) => {
    for (const seed of [1, 2, 3]) {
      const { rows, labels } = randomRows(seed, 60, cells);
      const problem = problemOf((seed === 1 ? dense : sparse)(rows), labels, { l2, penalizeIntercept: seed === 3 });
      expect(imbalance(problem, solved(problem))).toBeLessThan(1e-8);
    }
  });
});

test.each([1e-4, 1e-8])("separable data converges at l2 = %s", (l2) => {
  const { rows } = randomRows(4, 80, (random) => [100 * (random() - 0.5), random()]);
  const labels = rows.map(([first]) => Number(first > 0));
  const problem = problemOf(dense(rows), labels, { l2 });
  expect(imbalance(problem, solved(problem))).toBeLessThan(1e-6);
});

test("with no signal, the intercept is the weighted log odds", () => {
  const rest = { weights: Float64Array.of(2, 1, 1), classWeights: [1, 3] as const };
  expect(solved(problemOf(dense([[0], [0], [0]]), [1, 0, 0], rest))[1]).toBeCloseTo(Math.log(6 / 2), 12);
});

test("a removal equals deletion, and a relabelled row takes the weight of its new class", () => {
  const { rows, labels } = randomRows(5, 30, SHAPES.plain);
  const rest = { classWeights: [0.5, 4] as const };
  const edited = solved(problemOf(dense(rows), labels, rest), { remove: [29], relabel: [0] });
  const byHand = solved(problemOf(dense(rows.slice(0, 29)), labels.slice(0, 29).with(0, 1), rest));
  for (const [at, value] of byHand.entries()) expect(edited[at]).toBeCloseTo(value, 10);
});

test("an edit that empties a class gives no model", () => {
  expect(new CheckingSolver(problemOf(dense([[0], [1], [2]]), [1, 0, 0])).train({ relabel: [0] })).toBeUndefined();
});

test("a problem that overflows is an error, not a result", () => {
  expect(() => solved(problemOf(dense([[1e200], [-1e200], [1e200]]), [1, 0, 0]))).toThrow(ConvergenceError);
});
