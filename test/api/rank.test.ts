import { describe, expect, test } from "vitest";
import { RANK_METHODS } from "../../src/api/rank.js";
import { rank } from "../../src/index.js";
import { directScores, highestFirst } from "../influence/direct.js";
import { dense, edited, logitAt, modelOf, randomData, referenceFit, sigmoid, sparse } from "../reference.js";

const SCORED = RANK_METHODS.filter((by) => by !== "random");
const rowsOf = ({ rows }) => rows.map(({ row }) => row);

async function expectDirect(model, data, query, options, top: number) {
  const direct = directScores(data, query, options);
  for (const by of SCORED) {
    const scores = direct.map((each) => each[by]);
    const close = 1e-7 * Math.max(...scores.map(Math.abs));
    const best = highestFirst(scores).slice(0, top);
    const { rows } = await rank(model, query, { by, top, queryLabel: options.queryLabel, jobs: 1 });
    expect(new Set(rowsOf({ rows })).size).toBe(best.length);
    for (const [at, { row, score }] of rows.entries()) {
      expect(Math.abs(score - scores[row]), `${by}, the score of row ${row}`).toBeLessThanOrEqual(close);
      expect(Math.abs(score - scores[best[at]]), `${by}, place ${at}`).toBeLessThanOrEqual(close);
    }
  }
}

describe.each([
  ["dense", dense],
  ["sparse", sparse],
])("%s features", (_, layout) => {
  test.each([
    { l2: 1 },
    { l2: 0.05, penalizeIntercept: true, weighted: true },
    { l2: 3, threshold: 0.2, weighted: true, queryLabel: "0" },
    { l2: 1, weighted: true, classWeight: "balanced", queryLabel: "1" },
  ])("every score and order is the direct one under %o", async ({ weighted, queryLabel, ...options }) => {
    const data = randomData(3, 150, 20, { zeros: 0.7, offset: 0.8 });
    data.x[5].fill(0);
    if (weighted) data.weights = data.y.map((_, row) => (row % 11 === 0 ? 0 : 6 * data.random.uniform()));
    const model = await modelOf(data, { layout, ...options });
    const weights = data.weights?.map((weight, row) => weight * model.summary.settings.classWeights[data.y[row]]);
    for (const [query, top] of [
      [data.draw(), 4],
      [data.draw().fill(0), 9],
      [data.draw(), 1000],
    ])
      await expectDirect(model, { ...data, weights }, query, { ...options, queryLabel }, top);
  });

  test("rows with a leverage near 1 are scored exactly", async () => {
    const data = randomData(4, 40, 6);
    data.x = data.x.map((x, row) => [...x, row === 0 ? 300 : 0]);
    data.x.push([...data.x[1].slice(0, 6), 0]);
    data.y.push(1 - data.y[1]);
    await expectDirect(await modelOf(data, { layout }), data, [...data.draw(), 50], {}, 41);
  });

  test("a column far from 0 changes no score that uses the Hessian", async () => {
    const data = randomData(5, 60, 4);
    const query = data.draw();
    const moved = ([first, ...rest]) => [first + 1e5, ...rest];
    const model = await modelOf({ ...data, x: data.x.map(moved) }, { layout });
    const direct = directScores(data, query);
    for (const by of ["prediction", "leave-one-out", "loss", "relative"]) {
      const scores = direct.map((each) => each[by]);
      const { rows } = await rank(model, moved(query), { by, top: 5 });
      const best = highestFirst(scores).slice(0, 5);
      expect(rows).toMatchObject(best.map((row) => ({ row, score: expect.closeTo(scores[row], 7) })));
    }
  });

  test("identical rows tie, and go by position", async () => {
    const { x, y, draw } = randomData(6, 25, 5, { zeros: 0.2 });
    const model = await modelOf({ x: [...x, ...x, ...x], y: [...y, ...y, ...y] }, { layout });
    const query = draw();
    for (const by of SCORED) {
      const rows = rowsOf(await rank(model, query, { by, top: 5 }));
      expect(rows, by).toEqual([rows[0], rows[0] + 25, rows[0] + 50, rows[3] % 25, rows[3] + 25]);
    }
  });
});

describe("against retraining", () => {
  const data = randomData(7, 40, 8);
  const theta = referenceFit(data);
  const query = data.draw();

  test.each([1, -1])("prediction is the slope of the probability toward a flip (side %i)", async (side) => {
    const point = query.map((value) => side * value);
    const { rows, before } = await rank(await modelOf(data), point, { top: 40 });
    for (const { row, score } of rows) {
      const at = (weight: number) => {
        const weights = data.y.map((_, other) => (other === row ? weight : 1));
        return sigmoid(logitAt(referenceFit({ ...data, weights }, {}, theta), point));
      };
      expect(score).toBeCloseTo(((before.label === "1" ? -1 : 1) * (at(0.999) - at(1.001))) / 0.002, 6);
    }
  });

  test("leave-one-out is much closer than prediction to really leaving the row out", async () => {
    const model = await modelOf(data);
    const errorOf = async (by) => {
      const { rows, before } = await rank(model, query, { by, top: 40 });
      const real = (row: number) => sigmoid(logitAt(referenceFit(edited(data, [row]), {}, theta), query));
      const toFlip = before.label === "1" ? -1 : 1;
      return rows.reduce((sum, { row, score }) => sum + Math.abs(score - toFlip * (real(row) - before.probability)), 0);
    };
    expect(await errorOf("leave-one-out")).toBeLessThan((await errorOf("prediction")) / 2);
  });
});

describe("the ranking", () => {
  const data = randomData(8, 50, 4);
  const query = data.draw();

  test("a saturated prediction keeps its order, though its scores round to 0", async () => {
    const model = await modelOf(data);
    const [near, far] = await Promise.all([1e4, 1e7].map((size) => rank(model, [size, size, size, size])));
    expect(far.rows.map(({ score }) => score)).toEqual(new Array(10).fill(0));
    expect(rowsOf(far)).toEqual(rowsOf(near));
    expect(rowsOf(far)).not.toEqual([...new Array(10).keys()]);
  });

  test("random repeats under a seed, and favours no row", async () => {
    const model = await modelOf(data);
    const order = async (seed?: number) => rowsOf(await rank(model, query, { by: "random", top: 25, seed }));
    expect(await order()).toEqual(await order(0));
    expect(await order(2 ** 32)).not.toEqual(await order(0));
    const counts = new Array(50).fill(0);
    for (let seed = 0; seed < 200; seed++) for (const row of await order(seed)) counts[row]++;
    expect(counts.filter((count) => Math.abs(count - 100) > 30)).toEqual([]);
  });

  test("says what it answered, and warns of an option that the method does not read", async () => {
    const model = await modelOf(data);
    const loss = await rank(model, query, { by: "loss" });
    expect(loss).toMatchObject({ model: model.hash, estimated: true, settings: { queryLabel: loss.before.label } });
    expect(loss.warnings).toBeUndefined();
    expect((await rank(model, query, { seed: 1, queryLabel: "0" })).warnings).toEqual([
      expect.stringContaining("`queryLabel` has no effect"),
      expect.stringContaining("`seed` has no effect"),
    ]);
  });

  test.each([
    [{ by: "constructor" }, /`by` is "constructor".*leave-one-out/],
    [{ method: "loss" }, /no option "method".*by, top/],
    [{ top: 0 }, /`top` is 0/],
    [{ seed: 0.5 }, /`seed` is 0.5/],
    [{ queryLabel: "spam" }, /`queryLabel` is "spam".*"0" or "1"/],
    [null, /must be an object/],
  ])("refuses %o", async (options, message) => {
    const refusal = rank(await modelOf(data), query, options);
    await expect(refusal).rejects.toMatchObject({ code: "bad-option", message: expect.stringMatching(message) });
  });

  test("stops when aborted or disposed", async () => {
    const model = await modelOf(data);
    await expect(rank(model, query, { by: "dot", signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
    model.dispose();
    await expect(rank(model, query)).rejects.toMatchObject({ code: "disposed-model" });
  });
});
