// Large problems take shortcuts that small ones never meet.
import { describe, expect, test } from "vitest";
import { quickBound } from "../../src/goal/logit-error.js";
import { audit, explain, fit, verify } from "../../src/index.js";
import { Arena } from "../../src/linalg/arena.js";
import { runAlone } from "../../src/linalg/lockstep.js";
import { BorrowedVectors } from "../../src/linalg/vectors.js";
import { refineSolution } from "../../src/solver/conjugate-gradients.js";
import { Optimum, pointOf, trainedFit } from "../../src/solver/optimum.js";
import { storeOptimum } from "../../src/solver/stored-optimum.js";
import { dense, logitAt, modelOf, randomData, randomness, referenceFit, sigmoid } from "../reference.js";

/** Words follow Zipf's law, and tend to come in pairs. */
function texts(count, seed) {
  const effects = randomness(1).vector(3002);
  const { uniform } = randomness(seed);
  return Array.from({ length: count }, () => {
    const words = Array.from({ length: 30 }, () => Math.floor(3000 ** uniform())).flatMap((word) =>
      uniform() < 0.7 ? [word, word + 1] : [word],
    );
    const logit = words.reduce((sum, word) => sum + (word > 9 ? effects[word] / 3 : 0), 0);
    return { text: words.map((word) => `w${word}`).join(" "), label: Number(uniform() < sigmoid(logit)) };
  });
}

async function expectConfirmedClosely(model, records) {
  const verdicts = (await verify(model, records)).records;
  for (const [at, { status, after }] of records.entries()) {
    expect([status, verdicts[at].verdict]).toEqual(["flipped", "confirmed"]);
    expect(Math.abs(after.probability - verdicts[at].after.probability)).toBeLessThan(2e-7);
  }
}

describe("on many texts", async () => {
  const model = await fit(texts(4000, 2));

  test("the common block shortens a solve, and leaves its solution alone", () => {
    const [plain, blocked] = [false, true].map((lasting) => {
      const arena = new Arena();
      const { rough } = new Optimum(arena, storeOptimum(arena, model.problem, model.coefficients, lasting));
      const { operators, curvatures } = trainedFit(rough, new BorrowedVectors());
      const { vectors, rows, columns } = operators;
      const solution = { parameters: vectors.take(columns), logits: vectors.take(rows) };
      const target = vectors.from(randomness(3).vector(columns));
      const { steps } = runAlone(refineSolution(operators, curvatures, target, solution, 1e-5, 500));
      return { steps, values: solution.parameters.values };
    });
    expect(blocked.steps).toBeLessThan(0.75 * plain.steps);
    expect(Math.max(...plain.values.map((value, at) => Math.abs(value - blocked.values[at])))).toBeLessThan(2e-3);
  });

  test("flips are confirmed as closely as ever, whatever shares their batch", async () => {
    const queries = texts(3, 4);
    const records = [];
    for await (const record of audit(model, queries, { jobs: 1 })) records.push(record);
    await expectConfirmedClosely(model, records);
    const alone = await explain(model, queries[1].text);
    expect([alone.rows, alone.after]).toEqual([records[1].rows, records[1].after]);
  });
});

test("flips on many dense rows are confirmed as closely as ever", async () => {
  const data = randomData(5, 6000, 80);
  const model = await modelOf(data);
  const records = [];
  for (const action of ["remove", "relabel"]) records.push(await explain(model, data.draw(), { action }));
  await expectConfirmedClosely(model, records);
});

test("the quick bound holds short of the optimum, and one long row does not spoil it", async () => {
  for (let seed = 0; seed < 12; seed++) {
    const data = randomData(seed, 60, 2, { offset: (seed % 3) - 1 });
    data.x = data.x.map((row) => row.map((value) => value + 3 * (seed % 2)));
    data.x[0] = data.x[0].map((value) => 50 * value);
    const [{ problem }, theta, query] = [await modelOf(data), referenceFit(data), data.draw()];
    const rough = Float64Array.from(theta, (each) => each + 1e-9 * data.random.normal());
    const [arena, borrowed] = [new Arena(), new BorrowedVectors()];
    const optimum = new Optimum(arena, storeOptimum(arena, problem, rough));
    const { features } = runAlone(pointOf(optimum, dense([query]), 0, borrowed));
    const { logits, error } = runAlone(quickBound(optimum, trainedFit(optimum.exact, borrowed), [features]));
    expect(error).toBeGreaterThan(Math.abs(logits[0] - logitAt(theta, query)));
    expect(error).toBeLessThan(1e-3);
  }
});
