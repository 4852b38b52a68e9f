import { describe, expect, test } from "vitest";
import { CoefficientGoal, contrastOf } from "../../src/goal/coefficient.js";
import { withMethods } from "../../src/goal/kinds.js";
import { PredictionGoal } from "../../src/goal/prediction.js";
import type { SearchSpec } from "../../src/goal/spec.js";
import { SolverJudge } from "../../src/judge/solver.js";
import { Surrogate } from "../../src/search/surrogate.js";
import { classification } from "../../src/task/classification.js";
import { combinations, dense, edited, modelOf, randomData, referenceFit, sparse } from "../reference.js";

const coefficientCases = (columns, column) =>
  dense([1, 0].map((value) => Array.from({ length: columns }, (_, at) => (at === column ? value : 0))));

async function searchFor(
  data,
  column,
  value,
  { action = "remove", layout = dense, isContrast = true, ...limits } = {},
) {
  const model = await modelOf(data, { layout });
  const toward = Math.sign(value - model.coefficients[column]);
  const allowed = Uint8Array.from(data.y).fill(1);
  const spec = { method: "search", action, threshold: 0.5, margin: 0, allowed, ...limits } as SearchSpec;
  const cases = { features: coefficientCases(data.x[0].length, column) };
  const goal = Object.assign(new CoefficientGoal(value, toward), { isContrast });
  const result = await new SolverJudge(model).findSet(goal, cases, spec, {});
  const refit = (rows) => referenceFit(edited(data, rows, action))[column];
  return { ...result, refit, passes: (rows) => toward * (refit(rows) - value) > 0 };
}

describe("a coefficient's goal", () => {
  test.each(
    [dense, sparse].flatMap((layout) =>
      ["remove", "relabel"].flatMap((action) => [true, false].map((isContrast) => ({ layout, action, isContrast }))),
    ),
  )("gets a set that a plain refit confirms: $layout.name, $action, as one case: $isContrast", async (options) => {
    const data = randomData(3, 300, 5, { zeros: 0.3 });
    const { status, units, outcomes, refit, passes } = await searchFor(data, 2, 0, options);
    expect(status).toBe("flipped");
    expect(passes(units)).toBe(true);
    expect(contrastOf(outcomes)).toBeCloseTo(refit(units), 5);
    for (const spared of units) expect(passes(units.filter((row) => row !== spared))).toBe(false);
  });

  test("gets a set of the enumerated minimum size, and proves it", async () => {
    for (let seed = 1; seed <= 5; seed++) {
      const data = randomData(seed, 16, 2);
      const first = referenceFit(data)[0];
      const { units, lowerBound, passes } = await searchFor(data, 0, first - 0.5 * Math.sign(first), { prove: true });
      expect(passes(units)).toBe(true);
      expect([...combinations([...data.y.keys()], units.length - 1)].some(passes)).toBe(false);
      expect(lowerBound).toBe(units.length);
    }
  });

  test("is followed through a column that the solver centres", async () => {
    const data = randomData(3, 200, 3);
    const { units } = await searchFor(data, 1, 0);
    const shifted = { ...data, x: data.x.map(([a, b, c]) => [a, b + 1e4, c]) };
    expect((await searchFor(shifted, 1, 0)).units.toSorted()).toEqual(units.toSorted());
  });

  test("is named when no set meets it", async () => {
    const { status, reason } = await searchFor(randomData(3, 40, 2), 0, 50);
    expect(status).toBe("not-found");
    expect(reason).toBe("The search found no allowed set that carries the coefficient past the value.");
  });

  test("is scored by a trainer's surrogate, from a weight for each case", async () => {
    const data = randomData(4, 300, 3);
    const { problem } = await modelOf(data);
    const influences = new Surrogate(problem, false).influences(coefficientCases(3, 1), "remove", [], [1, -1]);
    const rows = [...data.y.keys()].slice(0, 20);
    const falls = rows.map((row) => referenceFit(data)[1] - referenceFit(edited(data, [row]))[1]);
    expect(Math.hypot(...rows.map((row) => influences[row] - falls[row]))).toBeLessThan(0.05 * Math.hypot(...falls));
  });
});

test.each([
  [[0.7], { margin: 0.1 }],
  [[1, 0.2, -0.5], { margin: 0 }],
  [[9, -4, -9], { margin: 0, target: 1 }],
])("a prediction's gradient is its margin's slope, also on another thread: %j", (logits, rule) => {
  const { predict } = classification({ classWeights: Array(Math.max(logits.length, 2)).fill(1) });
  const first = predict(logits, 0.5);
  const goal = withMethods(structuredClone(new PredictionGoal({ threshold: 0.5, ...rule }, first.label)));
  const { margin, gradient } = goal.at([first]);
  expect(margin).toBeGreaterThan(0);
  for (const [at, slope] of gradient[0].slice(-logits.length).entries()) {
    const moved = predict(logits.with(at, logits[at] + 1e-6), 0.5);
    expect((goal.at([moved]).margin - margin) / 1e-6).toBeCloseTo(slope, 1);
  }
});

test("a goal that is not listed cannot be sent to another thread", () => {
  expect(() => withMethods({ kind: "unlisted" })).toThrow(/missing from goal\/kinds/);
});
