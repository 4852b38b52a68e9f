import { expect, test } from "vitest";
import { TrainingRows } from "../../src/influence/attribution.js";
import { hessianFloor, lowerLengths, upperLengths } from "../../src/influence/length-bounds.js";
import { engineOf } from "../../src/judge/solver.js";
import { objectiveOf } from "../../src/solver/problem.js";
import { modelOf, randomData, sparse } from "../reference.js";
import { directScores, highestFirst } from "./direct.js";

async function prepared(data, options = {}) {
  const model = await modelOf(data, { layout: sparse, ...options });
  const { problem, coefficients } = model;
  const lengths: number[] = directScores(data, data.x[0], options).map(({ length }) => length);
  return { model, problem, lengths, training: new TrainingRows(problem, coefficients) };
}

test.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])("every bound holds the true length (seed %i)", async (seed) => {
  const data = randomData(seed, 6 + 9 * (seed % 5), 3 + 2 * seed, { zeros: 0.3 * (seed % 4) });
  if (seed % 3 === 0) data.x = data.x.map((row) => row.map((value) => Math.ceil(Math.abs(value))));
  const options = { l2: 10 ** ((seed % 5) - 2), penalizeIntercept: seed % 2 === 0 };
  const { model, problem, lengths, training } = await prepared(data, options);
  const { penalties } = objectiveOf(problem);
  const floor = hessianFloor(problem.features, training.curvatures, penalties[0]);
  const lower = lowerLengths(problem.features, training.curvatures, penalties);
  const upper = upperLengths(problem.features, training.curvatures, floor);
  const loose = await engineOf(model).solve({ want: "bounds", points: problem.features, floor }, { jobs: 1 });
  for (const [row, length] of lengths.entries()) {
    expect(Math.max(lower[row], loose[row][0])).toBeLessThanOrEqual(length * (1 + 1e-9));
    expect(Math.min(upper[row], loose[row][1])).toBeGreaterThanOrEqual(length * (1 - 1e-9));
  }
});

test("only rows that could lead are solved for, and none a second time", async () => {
  const data = randomData(1, 400, 30, { zeros: 0.85 });
  const { model, lengths, training } = await prepared(data);
  const influences = data.random.vector(400);
  const keyAt = (row: number, length: number) => influences[row] / Math.sqrt(length);
  const solved = { bounds: 0, length: 0 };
  const solve = (rows, floor) => {
    const want = floor ? "bounds" : "length";
    solved[want] += rows.length;
    return engineOf(model).solve({ want, floor, points: sparse(rows.map((row) => data.x[row])) }, { jobs: 1 });
  };
  const top = async () => (await training.lengths(undefined).top(keyAt, 5, solve)).rows;
  const best = highestFirst(lengths.map((length, row) => keyAt(row, length))).slice(0, 5);
  expect(await top()).toEqual(best);
  const first = { ...solved };
  expect(first.bounds).toBeLessThan(100);
  expect(first.length).toBeLessThan(10);
  expect(await top()).toEqual(best);
  expect(solved).toEqual(first);
});
