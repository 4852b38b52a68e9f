import { expect, test } from "vitest";
import { Forecast } from "../../src/search/forecast.js";
import { Surrogate } from "../../src/search/surrogate.js";
import { dense, edited, logitAt, modelOf, randomData, randomness, referenceFit } from "../reference.js";

test.each(["remove", "relabel"])(
  "under balanced weights, a row's gain to %s is the move that refitting gives",
  async (action) => {
    const data = randomData(4, 400, 3, { offset: -1.5 });
    const query = data.draw();
    const logitAfter = (rows) => {
      const changed = edited(data, rows, action);
      const kept = changed.weights ?? changed.y.map(() => 1);
      const totals = [0, 1].map((label) => kept.filter((weight, row) => weight && changed.y[row] === label).length);
      const weights = kept.map((weight, row) => (weight * (totals[0] + totals[1])) / (2 * totals[changed.y[row]]));
      return logitAt(referenceFit({ ...changed, weights }), query);
    };
    const { problem } = await modelOf(data, { classWeight: "balanced" });
    const rows = [...data.y.keys()].slice(0, 30);
    const moves = rows.map((row) => logitAfter([]) - logitAfter([row]));
    const errorOf = (balanced) => {
      const influences = new Surrogate(problem, balanced).influences(dense([query]), action, []);
      return Math.hypot(...rows.map((row) => influences[row] - moves[row])) / Math.hypot(...moves);
    };
    expect(errorOf(true)).toBeLessThan(0.15);
    expect(errorOf(true)).toBeLessThan(errorOf(false) / 2);
  },
);

test("the forecast is sure of a smooth trainer, unsure of a noisy one, and learns a row that the guide overrates", () => {
  const influences = new Float64Array(40).fill(0.1);
  const first = (size) => [...influences.keys()].slice(0, size);
  const forecastOf = (marginOf, sets) =>
    new Forecast(
      sets.map((units) => ({ units, margin: marginOf(units) })),
      influences,
      influences,
    );
  const sets = [0, 10, 24, 18, 22, 19, 21, 23, 20].map(first);
  const smooth = (units) => 1.95 - 0.1 * units.length;
  expect(forecastOf(smooth, sets).chanceOfFlip(first(16))).toBeLessThan(0.01);
  const random = randomness(1);
  expect(forecastOf((units) => smooth(units) + 0.5 * random.normal(), sets).chanceOfFlip(first(16))).toBeGreaterThan(
    0.03,
  );

  const idle = (units) => smooth(units.filter((unit) => unit !== 19));
  const corrected = forecastOf(idle, sets).correctedInfluences();
  expect(corrected[19]).toBeLessThan(0.6 * corrected[20]);
});
