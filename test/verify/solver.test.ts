import { describe, expect, test } from "vitest";
import type { Matrix } from "../../src/linalg/matrix.js";
import type { Edit, Problem } from "../../src/solver/problem.js";
import { quickBounds } from "../../src/verify/error-bounds.js";
import { HessianSolver } from "../../src/verify/newton-step.js";
import { curve, pointAt } from "../../src/verify/objective.js";
import { addProducts, addScaled, largest, PlainMatrix } from "../../src/verify/plain-matrix.js";
import { CheckingSolver } from "../../src/verify/solver.js";
import { dot, logitAt, referenceFit } from "../reference.js";
import { probabilitiesAt, randomClasses, softmaxFit } from "../softmax-reference.js";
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

const answerTo = (problem: Problem, query: number[], edit?: Edit) =>
  new CheckingSolver(problem).answer(dense([query]), edit);

/** The largest entry of the gradient, as a share of the terms that it sums. It is 0 only at the optimum. */
function imbalance(problem: Problem, rows: number[][]): number {
  const solver = new CheckingSolver(problem);
  const answers = rows.map((row) => solver.answer(dense([row]), undefined, () => true));
  // The weights are −Xᵀ · slopes / l2 there, so any difference of logits follows from the slopes.
  const slopesOf = (label: number) =>
    answers.map(({ probabilities }, row) => probabilities[label] - Number(problem.labels[row] === label));
  const [first, last] = [0, problem.classWeights.length - 1];
  const slopes = slopesOf(last).map((slope, row) => (last > 1 ? slope - slopesOf(first)[row] : slope));
  const logitOf = (row: number) => answers[row].logits[last] - answers[row].logits[first];
  const gaps = rows.slice(1, 8).map((other, at) => {
    const terms = rows.map(
      (row, of) =>
        slopes[of] *
        dot(
          row,
          other.map((value, column) => value - rows[0][column]),
        ),
    );
    const moved = problem.l2 * (logitOf(at + 1) - logitOf(0));
    return (
      Math.abs(terms.reduce((sum, term) => sum + term, moved)) / terms.reduce((sum, term) => sum + Math.abs(term), 1e-9)
    );
  });
  return Math.max(...gaps, problem.penalizeIntercept ? 0 : Math.abs(slopes.reduce((sum, slope) => sum + slope)));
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
      const { rows, labels } = randomRows(seed, 30, cells);
      const problem = problemOf((seed === 1 ? dense : sparse)(rows), labels, { l2, penalizeIntercept: seed === 3 });
      expect(imbalance(problem, rows)).toBeLessThan(1e-5);
    }
  });
});

test.each([dense, sparse])("four classes of %o features reach one too", (layout) => {
  const { rows } = randomRows(6, 60, SHAPES.plain);
  const labels = rows.map(([first], row) => (first > 0.2 ? 3 : row % 4));
  expect(imbalance(problemOf(layout(rows), labels, { classWeights: [1, 1, 1, 1], l2: 0.1 }), rows)).toBeLessThan(1e-8);
});

test("an answer that is taken early is still within its error of the optimum, for two classes and for three", () => {
  for (let seed = 1; seed <= 12; seed++) {
    const { rows, labels } = randomRows(seed, 40, SHAPES.plain);
    const classes = seed % 2 ? { classWeights: [1, 2, 1] } : {};
    const problem = problemOf(dense(rows), seed % 2 ? labels.fill(2, 30) : labels, { l2: 0.01, ...classes });
    const solver = new CheckingSolver(problem);
    solver.answer(dense([rows[0]]));
    const [early, exact] = [true, false].map((enough) =>
      solver.answer(dense([rows[0]]), { remove: [0, 5] }, () => enough),
    );
    const lead = ({ logits }) => logits[1] - logits[0];
    expect(exact.error).toBeLessThan(1e-10);
    expect(Math.abs(lead(early) - lead(exact))).toBeLessThanOrEqual(early.error + exact.error);
  }
});

test.each([3, 9, 24])("among %i classes the quick bound is true, and within reach of the real error", (classes) => {
  const data = randomClasses(classes, 8 * classes, 2, classes, { zeros: 0.3 });
  const [theta, query] = [softmaxFit(data, { l2: 0.5 }), data.draw()];
  const truth = probabilitiesAt(theta, query).map(Math.log);
  const objective = { ...objectiveOf(sparse(data.x), data.y, 0.5), runs: classes };
  objective.penalties = Float64Array.from(theta, (_, at) => (at % 3 === 2 ? 0 : 0.5));
  // All the coefficients are off, or only one intercept, which the penalty does not hold.
  for (const noise of [data.random.vector(theta.length), theta.map((_, at) => Number(at === 5))]) {
    const rough = Float64Array.from(theta, (each, at) => each + 1e-8 * noise[at]);
    const { logits, error } = quickBounds(pointAt(objective, rough))(Float64Array.of(...query, 1));
    const gaps = logits.map((logit, at) => logit - truth[at]);
    const looseness = error / (Math.max(...gaps) - Math.min(...gaps));
    expect(looseness).toBeGreaterThan(1);
    expect(looseness).toBeLessThan(1e4);
  }
});

function objectiveOf(features: Matrix, labels: number[], l2: number) {
  const matrix = new PlainMatrix(features);
  const penalties = new Float64Array(matrix.width).fill(l2, 0, -1);
  return { matrix, runs: 1, labels, weights: new Float64Array(matrix.rows).fill(1), penalties };
}

test("one long row of no curvature leaves the quick bound true, and close", () => {
  // The other rows are all but copies of the intercept, so it follows the weight as far as it can.
  const { rows, labels } = randomRows(7, 40, (random) => [5 + 0.01 * random()]);
  const solver = new CheckingSolver(problemOf(dense(rows), labels));
  const [intercept, atOne] = [0, 1].map((value) => solver.answer(dense([[value]])).logits[1]);
  const moved = Float64Array.of(atOne - intercept + 1e-8, intercept - 5.005e-8);
  const objective = objectiveOf(dense([...rows, [-1000]]), [...labels, 0], 1);
  objective.weights[rows.length] = 0;
  const { logits, error } = quickBounds(pointAt(objective, moved))(Float64Array.of(0, 1));
  expect(error / Math.abs(logits[0] - intercept)).toBeGreaterThan(1);
  expect(error / Math.abs(logits[0] - intercept)).toBeLessThan(3);
});

test("a solve that starts without the flat rows still ends on the whole Hessian", () => {
  const { rows, labels } = randomRows(8, 200, SHAPES["too wide to factorise"]);
  const objective = objectiveOf(sparse(rows), labels, 1);
  const logits = Float64Array.from(rows, (_, row) => (row % 4 ? 8 : 0));
  const point = pointAt(objective, new Float64Array(objective.matrix.width), logits);
  const { solution, shifts } = new HessianSolver().solve(point, point.gradient, 1e-9);
  const image = addProducts(objective.matrix.transposeTimes(curve(point, shifts)), objective.penalties, solution);
  expect(largest(addScaled(image, -1, point.gradient))).toBeLessThan(1e-6);
});

test.each([1e-4, 1e-8])("separable data converges at l2 = %s", (l2) => {
  const { rows } = randomRows(4, 80, (random) => [100 * (random() - 0.5), random()]);
  const labels = rows.map(([first]) => Number(first > 0));
  const { logits, error } = answerTo(problemOf(dense(rows), labels, { l2 }), [1, 0.5]);
  expect(error).toBeLessThan(1e-6);
  expect(logits[1]).toBeCloseTo(logitAt(referenceFit({ x: rows, y: labels }, { l2 }), [1, 0.5]), 5);
});

test("with no signal, the intercept is the weighted log odds", () => {
  const rest = { weights: Float64Array.of(2, 1, 1), classWeights: [1, 3] as const };
  expect(answerTo(problemOf(dense([[0], [0], [0]]), [1, 0, 0], rest), [0]).logits[1]).toBeCloseTo(Math.log(6 / 2), 12);
});

test("a removal equals deletion, and a relabelled row takes the weight of its new class", () => {
  const { rows, labels } = randomRows(5, 30, SHAPES.plain);
  const rest = { classWeights: [0.5, 4] as const };
  const edited = answerTo(problemOf(dense(rows), labels, rest), rows[3], { remove: [29], relabel: [0] });
  const byHand = answerTo(problemOf(dense(rows.slice(0, 29)), labels.slice(0, 29).with(0, 1), rest), rows[3]);
  expect(edited.logits[1]).toBeCloseTo(byHand.logits[1], 10);
});

test("an edit that empties a class gives no model", () => {
  expect(answerTo(problemOf(dense([[0], [1], [2]]), [1, 0, 0]), [0], { relabel: [0] })).toBeUndefined();
});

test("of a problem that overflows, nothing is said", () => {
  expect(answerTo(problemOf(dense([[1e200], [-1e200], [1e200]]), [1, 0, 0]), [1]).error).toBe(Infinity);
});
