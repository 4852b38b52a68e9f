import { expect, test } from "vitest";
import { explain } from "../../src/index.js";
import {
  dense,
  derivatives,
  edited,
  logitAt,
  modelOf,
  randomData,
  referenceFit,
  sigmoid,
  solve,
  sparse,
} from "../reference.js";

/** The paper's algorithms with a direct solve: the set after each pass. */
function passesOf(data, query, moveParameters) {
  const trained = referenceFit(data);
  const p = sigmoid(logitAt(trained, query));
  const hessianAt = (theta, removed) => {
    const factor = data.y.length / (data.y.length - removed.length);
    return derivatives({ ...data, weights: edited(data, removed).weights.map((weight) => weight * factor) }, theta)
      .hessian;
  };
  const passes = [];
  for (let [theta, removed, candidates] = [trained, [], [...data.y.keys()]]; ; ) {
    const hessian = hessianAt(theta, removed);
    const moveOf = (row) =>
      solve(
        hessian,
        [...data.x[row], 1].map((value) => value * (sigmoid(logitAt(theta, data.x[row])) - data.y[row])),
      );
    const influenceOf = (move) => (p > 0.5 ? -1 : 1) * p * (1 - p) * logitAt(move, query);
    const scored = candidates
      .map(moveOf)
      .map((move, at) => ({ row: candidates[at], move, influence: influenceOf(move) }));
    scored.sort((a, b) => b.influence - a.influence);
    const sums = scored.map((_, at) => scored.slice(0, at + 1).reduce((sum, entry) => sum + entry.influence, 0));
    const chosen = scored.slice(0, 1 + sums.findIndex((sum) => sum > Math.abs(p - 0.5)));
    if (chosen.length === 0 || chosen.length === removed.length) return passes;
    candidates = removed = chosen.map(({ row }) => row);
    passes.push(removed);
    if (moveParameters) theta = trained.map((value, at) => chosen.reduce((moved, { move }) => moved + move[at], value));
  }
}

test.each([dense, sparse])("greedy and iterative equal a direct computation on %o features", async (layout) => {
  const data = randomData(5, 200, 12, { zeros: 0.5, spread: 3 });
  const model = await modelOf(data, { layout });
  const statuses = new Set();
  for (let count = 0; count < 25; count++) {
    const query = data.draw();
    for (const options of [
      { method: "greedy" },
      { method: "iterative" },
      { method: "iterative", moveParameters: true },
    ]) {
      const record = await explain(model, query, options);
      const passes = passesOf(data, query, options.moveParameters);
      expect(record.rows).toEqual(passes.at(options.method === "greedy" ? 0 : -1) ?? []);
      statuses.add(record.status);
      if (record.rows.length === 0) continue;
      const after = sigmoid(logitAt(referenceFit(edited(data, record.rows)), query));
      expect(record.after.probability).toBeCloseTo(after, 6);
      expect(record.status).toBe(after > 0.5 === record.before.probability > 0.5 ? "unconfirmed" : "flipped");
    }
  }
  expect([...statuses].sort()).toEqual(["flipped", "not-found", "unconfirmed"]);
});
