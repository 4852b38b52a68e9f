import { expect, test } from "vitest";
import { explain, whatIf } from "../../src/index.js";
import { dense, modelOf, randomData, randomness, sparse } from "../reference.js";
import { expectTrueFlip } from "./checks.js";

test("a class made of identical rows always keeps one", async () => {
  for (let seed = 1; seed <= 8; seed++) {
    const random = randomness(seed);
    const twin = random.vector(3);
    const x = [twin, twin, twin, ...Array.from({ length: 30 }, () => random.vector(3))];
    const model = await modelOf({ x, y: x.map((_, row) => Number(row < 3)) }, { classWeight: "balanced" });
    expect((await explain(model, twin, { maxK: 3 })).rows.filter((row) => row < 3).length).toBeLessThan(3);
  }
});

test.each([dense, sparse])("shifting a column by 1.7 billion changes no set, in %o features", async (layout) => {
  const data = randomData(2, 120, 3);
  const shift = ([a, b, c], by) => [a, by + Math.round(10 * b), c];
  const near = { ...data, x: data.x.map((row) => shift(row, 0)) };
  const far = await modelOf({ ...data, x: data.x.map((row) => shift(row, 1.7e9)) }, { layout });
  for (const query of [data.draw(), data.draw(), data.draw()]) {
    const record = await explain(far, shift(query, 1.7e9));
    expectTrueFlip(record, near, shift(query, 0));
    expect(record.k).toBe((await explain(await modelOf(near, { layout }), shift(query, 0))).k);
    const { after } = await whatIf(far, shift(query, 1.7e9), { remove: record.ids });
    expect(after.probability).toBeCloseTo(record.after.probability, 6);
  }
});

test("when the fewest groups hold too many rows, more and smaller groups are found", async () => {
  const data = randomData(1, 400, 3);
  const query = data.draw();
  const { alternatives } = await explain(await modelOf(data), query, { alternatives: 1 });
  // The second best set makes two groups, and the best set's rows are each their own.
  data.groups = data.y.map((_, row) => (alternatives[0].rows.includes(row) ? `large ${row % 2}` : `single ${row}`));
  const model = await modelOf(data);
  const fewest = await explain(model, query, { groupBy: "group" });
  const limited = await explain(model, query, { groupBy: "group", maxK: fewest.k - 1 });
  expectTrueFlip(limited, data, query);
  expect(limited.k).toBeLessThan(fewest.k);
  expect(limited.groups.count).toBeGreaterThan(fewest.groups.count);
});

test("separable rows on a scale of a million are retrained to the same answer as on a scale of one", async () => {
  for (let seed = 1; seed <= 6; seed++) {
    const data = randomData(seed, 30, 3, { spread: 8 });
    const query = data.draw();
    const enlarge = (row) => row.map((value) => value * 1e6);
    const record = await explain(await modelOf({ ...data, x: data.x.map(enlarge) }, { l2: 1e2 }), enlarge(query));
    expectTrueFlip(record, data, query, { l2: 1e-10 });
  }
});
