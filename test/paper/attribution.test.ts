import { DOMParser } from "linkedom";
import { expect, test } from "vitest";
import { attributionSizes, measureAttribution } from "../../paper/attribution.js";
import { attributionChart } from "../../paper/report/attribution-chart.js";
import { RANK_METHODS } from "../../src/influence/attribution.js";
import { sliceQueries } from "../../src/model/queries.js";
import { prepareQueries } from "../../src/query/queries.js";
import { directScores, highestFirst } from "../influence/direct.js";
import { dense, edited, logitAt, modelOf, randomData, referenceFit, sigmoid, sparse } from "../reference.js";

const data = randomData(2, 60, 5);
const points = [data.draw(), data.draw(), data.draw()];
const sizes = [2, 7, 15];

async function prepared(layout = dense) {
  const model = await modelOf(data, { layout });
  const rows = points.map((_, at) => ({ id: `q${at}` }));
  return { model, queries: await prepareQueries(model, rows, { matrix: layout(points) }) };
}

async function measured(model, queries, options) {
  const results = [];
  for await (const result of measureAttribution(model, queries, { sizes, jobs: 1, ...options })) results.push(result);
  return results;
}

test("sizes span the paper's range, and at most half of small data", () => {
  expect(attributionSizes(6920)).toEqual([50, 100, 200, 500, 1000, 2000, 3000]);
  expect(attributionSizes(60)).toEqual([1, 2, 5, 10, 20, 30]);
  expect(attributionSizes(3)).toEqual([1]);
});

test.each([dense, sparse])("each change is that of retraining without the method's top rows", async (layout) => {
  const { model, queries } = await prepared(layout);
  const results = await measured(model, queries, {});
  expect(results.map(({ id }) => id)).toEqual(["q0", "q1", "q2"]);
  for (const [at, point] of points.entries()) {
    const direct = directScores(data, point);
    const without = (rows: number[]) => sigmoid(logitAt(referenceFit(edited(data, rows)), point));
    for (const by of RANK_METHODS.filter((method) => method !== "random")) {
      const order = highestFirst(direct.map((scores) => scores[by]));
      const changes = sizes.map((size) => expect.closeTo(Math.abs(without(order.slice(0, size)) - without([])), 6));
      expect(results[at].changes[by], by).toEqual(changes);
    }
  }
});

test("a result depends on the seed, but not on other queries or on threads", async () => {
  const { model, queries } = await prepared();
  const progress = [];
  const all = await measured(model, queries, { onProgress: ({ done }) => progress.push(done) });
  expect(progress).toEqual([1, 2, 3]);
  expect(await measured(model, sliceQueries(queries, 1, 3), { jobs: 2 })).toEqual(all.slice(1));
  const [reseeded] = await measured(model, sliceQueries(queries, 0, 1), { seed: 1 });
  expect(reseeded.changes.random).not.toEqual(all[0].changes.random);
  model.dispose();
});

test("a class's last row is passed over, and sizes that leave no room for it are refused", async () => {
  const { model, queries } = await prepared();
  const [{ changes }] = await measured(model, sliceQueries(queries, 0, 1), { sizes: [58] });
  const order = highestFirst(directScores(data, points[0]).map(({ dot }) => dot));
  const kept = [0, 1].map((label) => order.findLast((row) => data.y[row] === label));
  const removed = order.filter((row) => !kept.includes(row));
  const [before, after] = [data, edited(data, removed)].map((rows) => sigmoid(logitAt(referenceFit(rows), points[0])));
  expect(changes.dot[0]).toBeCloseTo(Math.abs(after - before), 6);
  await expect(measured(model, queries, { sizes: [59] })).rejects.toThrow(/from 1 to 58/);
});

test("the chart draws each method's mean, and keeps labels apart where lines coincide", () => {
  const resultOf = (first: number, rest: number) => ({
    id: "q",
    changes: Object.fromEntries(RANK_METHODS.map((by, at) => [by, sizes.map(() => (at === 0 ? first : rest))])),
  });
  const svg = attributionChart(sizes, [resultOf(0.1, 0.4), resultOf(0.7, 0.4)]);
  expect(svg).toMatch(/^<svg [^>]*xmlns="http:\/\/www.w3.org\/2000\/svg"/);
  expect(svg).not.toContain("NaN");
  const document = new DOMParser().parseFromString(svg, "image/svg+xml");
  const paths = RANK_METHODS.map((by) => document.querySelector(`[aria-description="${by}"] path`).getAttribute("d"));
  expect(new Set(paths).size).toBe(1);
  const labels = [...document.querySelectorAll("text")];
  const heights = RANK_METHODS.map((by) => labels.find((text) => text.textContent.split(" ")[0] === by))
    .map((text) => Number(text.getAttribute("transform").match(/,([\d.]+)/)[1]))
    .sort((a, b) => a - b);
  expect(Math.min(...heights.slice(1).map((height, at) => height - heights[at]))).toBeGreaterThan(14);
  expect(() => attributionChart([1, 2], [resultOf(0, 0)])).toThrow(RangeError);
});
