import { describe, expect, test } from "vitest";
import { Memo } from "../../src/base/memo.js";
import { openContext } from "../../src/goal/context.js";
import { PredictionGoal } from "../../src/goal/prediction.js";
import { ClassCounts } from "../../src/goal/spec.js";
import { explain } from "../../src/index.js";
import { highest } from "../../src/influence/ranking.js";
import { Arena } from "../../src/linalg/arena.js";
import { runAlone } from "../../src/linalg/lockstep.js";
import { BorrowedVectors } from "../../src/linalg/vectors.js";
import { curvatureBound, rulesOutRow, sensitivityOf } from "../../src/proof/bounds.js";
import { countSubsets, subsets } from "../../src/proof/subsets.js";
import { Optimum } from "../../src/solver/optimum.js";
import { storeOptimum } from "../../src/solver/stored-optimum.js";
import { dense, edited, logitAt, modelOf, randomData, randomness, referenceFit, sparse } from "../reference.js";

async function caseOf(data, query, action, options) {
  const { problem, coefficients } = await modelOf(data, options);
  const arena = new Arena();
  const optimum = new Optimum(arena, storeOptimum(arena, problem, coefficients));
  const spec = { method: "search", action, threshold: 0.5, margin: 0, allowed: Uint8Array.from(data.y).fill(1) };
  const classCounts = ClassCounts.of(spec, problem);
  const first = optimum.task.predict([logitAt(coefficients, query)], spec.threshold);
  const source = { goal: new PredictionGoal(spec, first.label), cases: dense([query]), before: [first] };
  return runAlone(
    openContext({ optimum, spec, classCounts, memo: new Memo(), lanes: 8 }, source, new BorrowedVectors()),
  );
}

describe.each([dense, sparse].flatMap((layout) => ["remove", "relabel"].map((action) => [layout, action])))(
  "%o, %s",
  (layout, action) => {
    test("a row's influence is the slope of the retrained logit", async () => {
      const data = randomData(1, 60, 4, { zeros: 0.3 });
      const query = data.draw();
      const context = await caseOf(data, query, action, { layout });
      const { residuals, shifts } = runAlone(sensitivityOf(context));
      const logitAfter = (share) => {
        const weights = [...data.y.map((_, row) => (row === 7 ? 1 - share : 1)), action === "relabel" ? share : 0];
        return logitAt(referenceFit({ x: [...data.x, data.x[7]], y: [...data.y, 1 - data.y[7]], weights }), query);
      };
      const slope = (logitAfter(1e-4) - logitAfter(-1e-4)) / 2e-4;
      expect(context.threshold.toward * context.cases.scale * residuals[7] * shifts[7]).toBeCloseTo(slope, 7);
    });

    test("each screen rules a row out at a margin well past its effect, and never at one within it", async () => {
      const data = randomData(2, 150, 3, { zeros: 0.3 });
      const query = data.draw();
      const context = await caseOf(data, query, action, { layout });
      const sensitivity = runAlone(sensitivityOf(context));
      const theta = referenceFit(data);
      for (let row = 0; row < 40; row++) {
        const shift = logitAt(referenceFit(edited(data, [row], action), {}, theta), query) - logitAt(theta, query);
        const screens = (margin) => [
          runAlone(curvatureBound(context, { ...sensitivity, margin })).rulesOut(row),
          runAlone(rulesOutRow(context, { ...sensitivity, margin }, row)),
        ];
        expect(screens((context.threshold.toward * shift) / context.cases.scale)).toEqual([false, false]);
        expect(screens(1)).toEqual([true, true]);
      }
    });

    test("on many rows the curvature bound reaches past enumeration, and stays under the set found", async () => {
      const data = randomData(4, 1500, 2);
      const query = [0.6, -0.6];
      const context = await caseOf(data, query, action, { layout });
      const { lowerBound } = runAlone(curvatureBound(context, runAlone(sensitivityOf(context))));
      expect(lowerBound).toBeGreaterThan(3);
      const record = await explain(await modelOf(data, { layout }), query, { action });
      expect(record.k).toBeGreaterThanOrEqual(lowerBound);
    });
  },
);

test("subsets lists each choice among twins once", () => {
  const classes = [[0, 1, 2], [3], [4, 5], [6]];
  const counts = countSubsets(classes, 7);
  expect(counts.reduce((sum, count) => sum + count)).toBe(4 * 2 * 3 * 2);
  counts.forEach((count, size) => {
    const sets = [...subsets(classes, size)];
    expect(sets.map((set) => new Set(set).size)).toEqual(new Array(count).fill(size));
    expect(new Set(sets.map((set) => set.toSorted().join())).size).toBe(count);
  });
});

test("selection equals a full sort, with ties by position", () => {
  for (let seed = 1; seed <= 100; seed++) {
    const random = randomness(seed);
    const scores = Float32Array.from(random.vector(300), (score) => Math.round(score * seed));
    const allowed = Uint8Array.from(scores, () => Number(random.uniform() < 0.8));
    const count = 1 + ((7 * seed) % 130);
    const sorted = [...scores.keys()]
      .filter((at) => allowed[at] && scores[at] > 0)
      .sort((a, b) => scores[b] - scores[a]);
    expect(highest(scores, allowed, count)).toEqual(sorted.slice(0, count));
  }
});
