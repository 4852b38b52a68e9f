import { expect, test } from "vitest";
import { resampleOf, withResamples } from "../../src/cause/resamples.js";
import { audit, explain, fit, type Model, type Trainer } from "../../src/index.js";
import { outcomeOf } from "../../src/judge/judge.js";
import { prepareQueries } from "../../src/query/queries.js";
import { resampledInWords } from "../../src/telling/resampled.js";
import { bayes } from "../verify/bayes.js";
import { notes } from "./planted.js";

test.each([2, 3])("the count is that of models fitted afresh on the same draws, of %i classes", async (classes) => {
  const [training, queries, resamples] = [notes(90, 1, classes), notes(20, 2, classes, "q"), 10];
  const model = await fit(training);
  const decisionsOf = async (each: Model) => {
    const prepared = await prepareQueries(each, queries, {});
    return queries.map((_, at) => outcomeOf(each, prepared, at).label);
  };
  const first = await decisionsOf(model);
  const differ = queries.map(() => 0);
  for (let index = 0; index < resamples; index++) {
    const { times = [] } = resampleOf(model.problem, index);
    const weighted = training.map((row, at) => ({ ...row, weight: times[at] }));
    for (const [at, label] of (await decisionsOf(await fit(weighted, { weight: "weight" }))).entries())
      differ[at] += Number(label !== first[at]);
  }
  expect(Math.max(...differ)).toBeGreaterThan(2);
  const { resampled = [] } = await withResamples(model, await prepareQueries(model, queries, {}), { resamples });
  // Resampled models are solved roughly, so a near tie may fall the other way.
  expect(resampled.reduce((gap, each, at) => gap + Math.abs(each.differ - differ[at]), 0)).toBeLessThanOrEqual(1);
  expect((await explain(model, queries[3], { resamples })).resampled).toEqual(resampled[3]);
});

test("a trainer is given each resample once for a whole audit", async () => {
  const sizes: number[] = [];
  const trainer: Trainer = (training) => {
    if (new Set(training.rows.map(({ row }) => row)).size < training.rows.length) sizes.push(training.rows.length);
    return bayes("probabilities")(training);
  };
  const model = await fit(notes(60, 1), { trainer });
  for await (const { resampled } of audit(model, notes(3, 2), { trainer, resamples: 6, retrainings: 1 }))
    expect(resampled?.models).toBe(6);
  expect(sizes).toHaveLength(6);
});

test.each([
  [100, 1, /1 decides otherwise\. The decision is settled.*It takes 7 rows picked/],
  [100, 10, /likely but not settled/],
  [100, 40, /close to chance.*no surprise that 7 rows/],
  [5, 0, /none decides otherwise\. That is too few models/],
])("of %i models, %i that differ are put in words", (models, differ, words) => {
  expect(resampledInWords({ resampled: { models, differ }, k: 7 })).toMatch(words);
});
