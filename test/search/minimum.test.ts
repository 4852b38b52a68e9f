import { expect, test } from "vitest";
import { explain } from "../../src/index.js";
import { dense, enumeratedMinimum, modelOf, randomData, sparse } from "../reference.js";
import { expectTrueFlip } from "./checks.js";

const MORE = Number(process.env.FLIPSET_SEEDS ?? 0);

// Every set smaller than the search's is enumerated, so the larger the sets, the fewer the rows.
test.each([
  { rows: 36, largest: 4, sizes: [1, 2, 3, 4] },
  { rows: 12, largest: 12, sizes: [5, 6] },
])(
  "on $rows rows the search reaches the enumerated minimum, for sets of up to $largest",
  async ({ rows, largest, sizes }) => {
    const seen = new Set();
    for (let seed = 1; seed <= (MORE || 30); seed++) {
      const data = randomData(seed, rows, 1 + (seed % 4), { spread: 1 });
      const [query, options] = [data.draw(), { l2: [1, 0.1, 3][seed % 3] }];
      const record = await explain(await modelOf(data, { layout: seed % 2 ? dense : sparse, ...options }), query);
      // With few rows, a class may have none to spare.
      if (rows === largest && record.status === "impossible") continue;
      expectTrueFlip(record, data, query, options);
      if (record.k > largest) continue;
      expect(enumeratedMinimum(data, query, record.k - 1, options)).toBeUndefined();
      if (record.k <= 4) expect(record.lowerBound).toBe(record.k);
      seen.add(record.k);
    }
    expect([...seen]).toEqual(expect.arrayContaining(sizes));
  },
  0,
);

test("no bound and no `impossible` contradicts enumeration, under any constraint", async () => {
  const statuses = new Set();
  for (let seed = 1; seed <= (MORE || 90); seed++) {
    const data = randomData(seed, 24, seed % 5 ? 2 : 30, { zeros: 0.2 });
    const { uniform } = data.random;
    const grouped = uniform() < 0.4;
    data.groups = data.y.map((_, row) => (grouped ? Math.floor(9 * uniform()) : row));
    const free = data.y.map(() => uniform() < (grouped ? 0.9 : seed % 5 ? 0.35 : 0.2));
    const ids = (wanted) => [...free.keys()].filter((row) => free[row] === wanted).map(String);
    const action = uniform() < 0.5 ? "remove" : "relabel";
    const settings = {
      l2: uniform() < 0.5 ? 1 : 10,
      threshold: 0.3 + 0.4 * uniform(),
      penalizeIntercept: uniform() < 0.3,
    };
    const query = data.draw();
    const record = await explain(
      await modelOf(data, { layout: uniform() < 0.5 ? dense : sparse, ...settings }),
      query,
      {
        action,
        prove: uniform() < 0.7,
        ...(seed % 2 ? { only: ids(true) } : { protect: ids(false) }),
        ...(grouped && { groupBy: "group" }),
      },
    );
    const units = [...new Set(data.groups)]
      .map((group) => [...free.keys()].filter((row) => data.groups[row] === group))
      .filter((rows) => rows.every((row) => free[row]));
    const minimum = enumeratedMinimum(data, query, units.length, { ...settings, action, units });
    statuses.add(record.status);
    if (minimum === undefined) {
      expect(record.status).toBe("impossible");
      continue;
    }
    expectTrueFlip(record, data, query, settings);
    expect(record.rows.every((row) => free[row])).toBe(true);
    expect(record.groups ? [record.groups.count, record.groups.lowerBound] : [record.k, record.lowerBound]).toEqual([
      minimum,
      minimum,
    ]);
  }
  expect([...statuses].sort()).toEqual(["flipped", "impossible"]);
}, 0);
