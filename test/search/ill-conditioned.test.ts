import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { ConvergenceError } from "../../src/base/errors.js";
import { explain, fit, verify, whatIf } from "../../src/index.js";
import { SolverJudge } from "../../src/judge/solver.js";
import { awkwardProblem } from "../awkward.js";
import { dense, modelOf, randomData, sparse } from "../reference.js";

// Relabelling row 0 balances both kinds of row, so the optimum is exactly 0 and every probability exactly a half.
const tied = (scale) => ({
  x: [[1, 1, 2], [1, 1, 2], ...new Array(4).fill([2, 0, 0])].map((row) => row.map((value) => value * scale)),
  y: [0, 0, 1, 1, 0, 0],
});

// The last of each is the verdict on a forged flip. Where rounding could hide a real one, verify cannot tell.
test.each(
  [dense, sparse].flatMap((layout) =>
    [
      [1, 1, "refuted"],
      [1, 1e-6, "unknown"],
      [1, 1e-9, "unknown"],
      [1e3, 1, "unknown"],
      [1e5, 1, "unknown"],
    ].map((each) => [layout, ...each]),
  ),
)("an exact tie is no flip: %o features of size %d, l2 = %d", async (layout, scale, l2, verdict) => {
  const model = await modelOf(tied(scale), { layout, l2 });
  const query = [scale, 0, 0];
  const [found, tie] = [
    await explain(model, query, { action: "relabel" }),
    await whatIf(model, query, { relabel: ["0"] }),
  ];
  expect([found.status, tie.status]).toEqual(["flipped", "unchanged"]);
  expect(found.after.probability).toBeGreaterThan(0.55);
  const forged = { ...tie, status: "flipped", after: { label: "1", probability: 0.5000001 } };
  const [ofFound, ofTie, ofForged] = (await verify(model, [found, tie, forged])).records;
  expect(ofFound.verdict).toBe("confirmed");
  expect(ofTie.verdict).toBe("confirmed");
  expect(ofForged.verdict).toBe(verdict);
});

test("a set that retraining cannot settle stops the bound, with a warning", async () => {
  const record = await explain(await modelOf(tied(1), { l2: 1e-9 }), [1, 0, 0], { action: "relabel", prove: true });
  expect(record).toMatchObject({ k: 2, lowerBound: 1, warnings: [expect.stringContaining("could not tell")] });
});

test("training ends where equal rows of huge values leave one direction flat", async () => {
  const { fit: fitted, query, asking } = awkwardProblem(7196, { harsh: true });
  const record = await explain(await fitted(), query, { ...asking, prove: true });
  expect(record).toMatchObject({ status: "not-found", warnings: [expect.stringContaining("could not tell")] });
});

test("a tie is no flip with rebuilt features", async () => {
  const rows = tied(1).y.map((label, row) => ({ label, text: row < 2 ? "aa bb cc cc" : "aa aa" }));
  for (const l2 of [1e-6, 1e-9, 1e-11]) {
    const model = await fit(rows, { l2, features: "tfidf" });
    for (const query of ["aa", "bb", "cc", "aa bb"])
      expect((await whatIf(model, query, { relabel: ["0"], rebuildFeatures: true })).status).toBe("unchanged");
  }
});

test("a what-if that is well past the line but cannot be proved is refused, and not called unchanged", async () => {
  const data = randomData(1, 60, 3);
  const [model, query] = [await modelOf(data), data.draw()];
  const { ids } = await explain(model, query, { margin: 0.05 });
  const { retrain } = SolverJudge.prototype;
  const spy = vi.spyOn(SolverJudge.prototype, "retrain").mockImplementation(async function (trials, options) {
    return (await retrain.call(this, trials, options)).map(([outcome]) => [{ ...outcome, unproved: true }]);
  });
  await expect(whatIf(model, query, { remove: ids }).finally(() => spy.mockRestore())).rejects.toThrow("cannot prove");
});

test("a row is found though training without it stalls on rounding", async () => {
  const model = await modelOf({ x: [1e7, 1e7, 2e7, 2e7].map((value) => [value, 0]), y: [0, 0, 1, 1] });
  const record = await explain(model, [19_999_000, 0], { action: "relabel", prove: true });
  expect(record).toMatchObject({ status: "flipped", k: 1, rows: [2] });
  expect((await verify(model, record)).confirmed).toBe(1);
});

test("columns twelve orders of size apart give their set with its evidence", async () => {
  const { query, ...data } = JSON.parse(
    readFileSync(new URL("../fixtures/mixed-scales.json", import.meta.url), "utf8"),
  );
  const record = await explain(await modelOf(data, { threshold: 0.001 }), query, { evidence: true });
  expect(record.rows).toEqual([7]);
  expect(record.evidence[0].effect).toBeCloseTo(record.after.probability - record.before.probability, 6);
});

test("a retraining that fails in the evidence leaves a gap there, and the answer whole", async () => {
  const data = randomData(1, 60, 3);
  const [model, query] = [await modelOf(data), data.draw()];
  const { rows } = await explain(model, query);
  const { retrain } = SolverJudge.prototype;
  const spy = vi.spyOn(SolverJudge.prototype, "retrain").mockImplementation(function (trials, options) {
    const fails = trials.some(({ edit }) => edit.remove[0] === rows[0]);
    return fails ? Promise.reject(new ConvergenceError("No.")) : retrain.call(this, trials, options);
  });
  const record = await explain(model, query, { evidence: true }).finally(() => spy.mockRestore());
  expect(record.evidence.map(({ effect }) => effect === null)).toEqual(rows.map((_, at) => at === 0));
  expect(rows.length).toBeGreaterThan(1);
});

test("a true record on singular rows is confirmed at its true figure", async () => {
  const [both, one] = [
    [1e4, 1e4],
    [0, 2e4],
  ];
  const model = await modelOf(
    { x: [both, both, one, one, both, both], y: [1, 0, 1, 1, 0, 0] },
    { layout: sparse, l2: 1e-4 },
  );
  const [{ verdict, after }] = (await verify(model, await explain(model, [0, 19_999]))).records;
  expect(verdict).toBe("confirmed");
  expect(after.probability).toBeCloseTo(0.25, 6);
});

test.each([1e12, 1e17])("a column of size %d is no bar to a flip, or to verifying it", async (scale) => {
  const data = randomData(3, 200, 3);
  const enlarge = ([a, b, c]) => [a, b * scale, c];
  const model = await modelOf({ ...data, x: data.x.map(enlarge) });
  const record = await explain(model, enlarge(data.draw()));
  expect(record.status).toBe("flipped");
  expect((await verify(model, record)).confirmed).toBe(1);
});
