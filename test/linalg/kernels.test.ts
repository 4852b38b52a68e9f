import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openPool } from "#threads";
import { newControl } from "../../src/engine/work.js";
import { Arena, padded } from "../../src/linalg/arena.js";
import {
  allocateTriangleProduct,
  cholesky,
  gram,
  invertTransposed,
  timesUpperTriangle,
} from "../../src/linalg/cholesky.js";
import { allocateDense, elementsOf } from "../../src/linalg/dense.js";
import { productsOf, storeDesign } from "../../src/linalg/design.js";
import { partsIn } from "../../src/linalg/divisible.js";
import { lockstep, runAlone } from "../../src/linalg/lockstep.js";
import { Vectors } from "../../src/linalg/vectors.js";
import { dense, dot, randomData, randomness, sigmoid, sparse } from "../reference.js";

const arena = new Arena();
const sizes = fc.record({
  seed: fc.nat(1e6),
  rows: fc.oneof(fc.integer({ min: 1, max: 150 }), fc.integer({ min: 250, max: 270 })),
  columns: fc.integer({ min: 1, max: 40 }),
  batch: fc.integer({ min: 1, max: 37 }),
});
const largestError = (actual, expected) => Math.max(...expected.map((value, at) => Math.abs(actual[at] - value)));
const transposed = (x) => x[0].map((_, column) => x.map((row) => row[column]));

describe.each([
  ["f32", "f32", 1e-4],
  ["f32", "f64", 1e-12],
  ["f64", "f64", 1e-12],
] as const)("%s rows times %s vectors", (stored, precision, tolerance) => {
  const vectors = new Vectors(arena, precision);

  test.each([dense, sparse])("%o products equal plain loops at ragged sizes, alone or in a batch", (layout) => {
    const property = fc.property(sizes, ({ seed, rows, columns, batch }) => {
      const { x: drawn, random } = randomData(seed, rows, columns, { zeros: 0.6 });
      const x = drawn.map((row) => row.map(stored === "f32" ? Math.fround : Number));
      const products = productsOf(storeDesign(arena, layout(x)), vectors);
      const withOnes = x.map((row) => [...row, 1]);
      for (const [map, matrix] of [
        [products.forward, withOnes],
        [products.backward, transposed(withOnes)],
      ]) {
        const inputs = Array.from({ length: batch }, () => vectors.from(random.vector(matrix[0].length)));
        const outputs = inputs.map(() => vectors.from(random.vector(matrix.length)));
        runAlone(
          lockstep(
            inputs.map((input, at) => ({ task: map(input, outputs[at]) })),
            batch,
          ),
        );
        const alone = vectors.take(matrix.length);
        for (const [at, input] of inputs.entries()) {
          expect(
            largestError(
              outputs[at].values,
              matrix.map((row) => dot(row, input.values)),
            ),
          ).toBeLessThan(tolerance);
          runAlone(map(input, alone));
          expect(
            largestError(arena.floats(precision, outputs[at].at, padded(matrix.length)), [
              ...alone.values,
              ...new Array(padded(matrix.length) - matrix.length).fill(0),
            ]),
          ).toBe(0);
        }
        vectors.release(...inputs, ...outputs, alone);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 25 });
  });

  // The wide rows take the prefetching path.
  test.each([
    [dense, 21, 0],
    [sparse, 21, 0.6],
    [sparse, 4200, 0.99],
  ])("a %o round trip over %i columns equals its two legs exactly, in any company", (layout, columns, zeros) => {
    const { x, random } = randomData(1, 301, columns, { zeros });
    const products = productsOf(
      storeDesign(arena, layout(x.map((row) => row.map(stored === "f32" ? Math.fround : Number)))),
      vectors,
    );
    const [input, weights] = [vectors.from(random.vector(columns + 1)), vectors.from(random.vector(301))];
    const blank = () => ({
      weights,
      image: vectors.take(301),
      weighted: vectors.take(301),
      output: vectors.take(columns + 1),
    });
    const split = blank();
    runAlone(products.forward(input, split.image));
    vectors.multiply(split.weighted, weights, split.image);
    runAlone(products.backward(split.weighted, split.output));
    expect(vectors.norm(split.output)).toBeGreaterThan(0);
    for (const trips of [1, 2, 6, 15]) {
      const [oneWay, fused] = [blank(), Array.from({ length: trips }, blank)];
      const tasks = [
        products.backward(split.weighted, oneWay.output),
        products.forward(input, oneWay.image),
        ...fused.map((trip) => products.roundTrip(input, trip.output, trip)),
      ];
      runAlone(
        lockstep(
          tasks.map((task) => ({ task })),
          tasks.length,
        ),
      );
      for (const { output, image } of [oneWay, ...fused]) {
        expect(largestError(output.values, split.output.values)).toBe(0);
        expect(largestError(image.values, split.image.values)).toBe(0);
      }
    }
  });
});

test("sparse products are the same at addresses past 2 GiB", () => {
  const { x, random } = randomData(2, 301, 4200, { zeros: 0.99 });
  const [input, weights] = [random.vector(4201), random.vector(301)];
  // Pages that are never touched cost no memory.
  const [low, high] = [0, 2 ** 31].map((skipped) => {
    const own = new Arena();
    own.allocate(skipped);
    const vectors = new Vectors(own, "f64");
    const products = productsOf(storeDesign(own, sparse(x)), vectors);
    return [1, 8].flatMap((trips) => {
      const outputs = Array.from({ length: trips }, () => vectors.take(4201));
      const through = () => ({ weights: vectors.from(weights), image: vectors.take(301) });
      const jobs = outputs.map((output) => ({ task: products.roundTrip(vectors.from(input), output, through()) }));
      runAlone(lockstep(jobs, trips));
      return [...outputs[trips - 1].values];
    });
  });
  expect(dot(low, low)).toBeGreaterThan(0);
  expect(largestError(high, low)).toBe(0);
});

describe.each([
  ["f32", 1e-6],
  ["f64", 1e-14],
] as const)("%s elementwise kernels", (precision, tolerance) => {
  const vectors = new Vectors(arena, precision);

  test("equal plain loops at every length", () => {
    for (let length = 1; length < 70; length++) {
      const random = randomness(length);
      const [a, b, out] = [0, 1, 2].map(() => vectors.from(random.vector(length)));
      const [p, q] = [[...a.values], [...b.values]];
      const near = (actual, expected) => expect(largestError(actual, expected)).toBeLessThan(100 * tolerance);
      near([vectors.dot(a, b), vectors.maxAbs(a)], [dot(p, q), Math.max(...p.map(Math.abs))]);
      near([vectors.sumAbs(a)], [dot(p, p.map(Math.sign))]);
      near(
        [vectors.weightedSquares(a, b)],
        [
          dot(
            p,
            q.map((value) => value ** 2),
          ),
        ],
      );
      vectors.multiply(out, a, b);
      vectors.addProduct(out, a, a);
      vectors.addScaled(out, out, -3, b);
      vectors.scale(out, 0.5, out);
      const squares = vectors.addScaledSquares(out, 2, a);
      const expected = p.map((value, at) => (value * q[at] + value ** 2 - 3 * q[at]) / 2 + 2 * value);
      near(out.values, expected);
      near([squares / dot(expected, expected)], [1]);
    }
  });

  test("the logistic derivatives keep their relative accuracy, and stay finite at ±1000", () => {
    const logits = vectors.from([-1000, 1000, ...Array.from({ length: 321 }, (_, at) => at / 4 - 40)]);
    const [slopes, curvatures] = [vectors.take(323), vectors.take(323)];
    for (const weight of [2, -2]) {
      vectors.logistic(slopes, curvatures, logits, vectors.from(new Array(323).fill(weight)));
      logits.values.forEach((logit, at) => {
        const [slope, curvature] = [
          -weight * sigmoid(-Math.sign(weight) * logit),
          2 * sigmoid(logit) * sigmoid(-logit),
        ];
        expect(Math.abs(slopes.values[at] - slope)).toBeLessThan(tolerance * Math.abs(slope) + (at < 2 ? 1e-18 : 0));
        expect(Math.abs(curvatures.values[at] - curvature)).toBeLessThan(tolerance * curvature + (at < 2 ? 1e-18 : 0));
      });
    }
  });
});

test.each([
  [5, 2],
  [300, 17],
  [530, 70],
])("whitening %i × %i rows by their Gram matrix makes it the identity", (rows, columns) => {
  const { x, random } = randomData(rows, rows, columns);
  const design = storeDesign(arena, dense(x));
  const weights = Float64Array.from(x, random.uniform);
  const [square, factor, inverse] = [0, 1, 2].map(() => allocateDense(arena, "f64", columns + 1, columns + 1));
  const pitch = padded(columns + 1);
  gram(arena, square, design, weights);
  expect(elementsOf(arena, square)[1]).toBeCloseTo(
    dot(
      x.map((row) => row[0] * row[1]),
      weights,
    ),
    10,
  );
  expect(cholesky(arena, factor, square, 0)).toBe(true);
  invertTransposed(arena, inverse, factor);
  const { product, squaredLengths } = timesUpperTriangle(arena, design, inverse);
  gram(arena, square, product, weights);
  const identity = Array.from({ length: pitch * (columns + 1) }, (_, at) => Number(at % (pitch + 1) === 0));
  expect(largestError(elementsOf(arena, square), identity)).toBeLessThan(1e-6);
  expect(dot([...squaredLengths], weights)).toBeCloseTo(columns + 1, 9);
});

test("threads that share out the whitening get the very bits that one does", async () => {
  const { x, random } = randomData(1, 4200, 70);
  const [matrix, weights] = [storeDesign(arena, dense(x)), Float64Array.from(x, random.uniform)];
  const [whole, out] = [0, 1].map(() => allocateDense(arena, "f64", 71, 71));
  const [upper, shared] = [allocateDense(arena, "f64", 71, 71), []];
  gram(arena, whole, matrix, weights);
  invertTransposed(arena, upper, whole);
  const [alone, product] = [timesUpperTriangle, allocateTriangleProduct].map((make) => make(arena, matrix, upper));
  const pool = await openPool({ memory: arena.memory }, 2);
  for (const job of [{ out, matrix, weights }, product]) {
    const work = { kind: "parts", control: newControl(), job };
    shared.push(partsIn(job));
    await Promise.all([0, 1].map(() => pool.run(work, () => {})));
  }
  pool.close();
  const bytesOf = (stored) => Buffer.from(elementsOf(arena, stored).slice().buffer);
  expect(shared).toEqual([2, 2]);
  expect(bytesOf(out).equals(bytesOf(whole))).toBe(true);
  expect(bytesOf(product.product).equals(bytesOf(alone.product))).toBe(true);
  expect(product.squaredLengths).toEqual(alone.squaredLengths);
});
