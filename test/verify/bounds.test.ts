import { expect, test } from "vitest";
import { explain, verify } from "../../src/index.js";
import { modelOf, randomData } from "../reference.js";

const data = randomData(1, 24, 2);
data.groups = data.y.map((_, row) => `g${row >> 1}`);
const model = await modelOf(data);
const queries = Array.from({ length: 12 }, data.draw);
const sized = await Promise.all(queries.map(async (query) => (await explain(model, query, { maxK: 3 })).k));
const query = queries[sized.indexOf(3)];
const record = await explain(model, query);
const verdictOf = async (given, options = {}) => (await verify(model, given, { prove: true, ...options })).records[0];
const noSet = { status: "impossible", after: null, k: null, rows: [], ids: [] };

test("true bounds are proved again, under each limit, and said to be unproved unless asked", async () => {
  const limits = [
    {},
    { maxK: 2 },
    { protect: [record.ids[0]], maxK: 3 },
    { groupBy: "group", alternatives: 1, maxK: 6 },
  ];
  for (const options of limits) {
    const made = await explain(model, query, { ...options, prove: true });
    expect(await verdictOf(made)).toMatchObject({ verdict: "confirmed", boundsProved: true });
    expect(await verdictOf(made, { prove: false })).toMatchObject({ verdict: "confirmed", boundsProved: false });
  }
});

test("a bound or an impossibility that a set contradicts is refuted by that set", async () => {
  const larger = await explain(model, query, { margin: 0.1 });
  expect(larger.k).toBeGreaterThan(3);
  const raised = { ...larger, settings: record.settings, lowerBound: 4 };
  for (const [forged, field] of [
    [raised, "lowerBound"],
    [{ ...record, ...noSet }, "status"],
  ]) {
    const { differences } = await verdictOf(forged);
    expect(differences).toEqual([{ field, message: expect.stringContaining("a set of 3 rows flips") }]);
  }
});

test("a bound that is neither proved nor contradicted is said to be so", async () => {
  const wide = randomData(2, 400, 30);
  const large = await modelOf(wide);
  const found = await explain(
    large,
    wide.draw().map((value) => 5 * value),
  );
  const [{ verdict, cause }] = (await verify(large, { ...found, lowerBound: found.k }, { prove: true })).records;
  expect([verdict, cause]).toEqual(["unknown", expect.stringContaining("neither proved nor refuted")]);
});

test.each(["flipped ", "Flipped", ""])("the status %j is damage, not a later version's", async (status) => {
  expect((await verify(model, { ...record, status })).ok).toBe(false);
});
