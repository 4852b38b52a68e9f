import { describe, expect, test } from "vitest";
import { audit, explain, fit, verify, whatIf } from "../../src/index.js";
import { judgeOf } from "../../src/judge/choose.js";
import { runAlone } from "../../src/linalg/lockstep.js";
import { coefficientOf } from "../../src/query/coefficient.js";
import { planSearch } from "../../src/query/plan.js";
import { intervalsOf } from "../intervals.js";
import { combinations, dot, modelOf, randomness, sparse } from "../reference.js";

/** point · θ after removing some rows, by Gauss–Jordan on the normal equations. NaN if the rest leave it open. */
function refitted({ x, y, weights }, l2, point, removed = []) {
  const lines = point.map((_, i) => [...point.map((_, j) => (i === j && i < point.length - 1 ? l2 : 0)), 0]);
  for (const [row, features] of x.entries()) {
    if (removed.includes(row)) continue;
    const [entries, weight] = [[...features, 1, y[row]], weights?.[row] ?? 1];
    for (const [i, line] of lines.entries())
      for (let j = 0; j < entries.length; j++) line[j] += weight * entries[i] * entries[j];
  }
  const last = [...point, 0];
  for (const [at, pivot] of lines.entries()) {
    if (pivot[at] < 1e-9) continue;
    for (const line of [...lines.slice(at + 1), last]) {
      const factor = line[at] / pivot[at];
      for (let j = at; j < line.length; j++) line[j] -= factor * pivot[j];
    }
  }
  return last.slice(0, -1).every((left) => Math.abs(left) < 1e-7) ? -last.at(-1) : Number.NaN;
}

const KINDS = {
  ridge: { l2: 1 },
  "no penalty": { l2: 0 },
  weights: { l2: 0, weighted: true },
  categories: { l2: 0, categories: 4 },
  "categories with a penalty": { l2: 0.1, categories: 4, layout: sparse },
  groups: { l2: 0, grouped: true, rows: 28 },
  "few neighbours": { l2: 3, layout: sparse, neighbours: 6 },
  "training that stopped short": { l2: 1, off: 0.005 },
};
const LARGEST = 3;

/** A prediction on even seeds and a coefficient on odd ones, with the most that each size of set can raise it. */
async function problem(seed, { l2, rows = 18, categories = 0, weighted, grouped, layout }) {
  const random = randomness(seed);
  const oneHot = (category) => Array.from({ length: categories }, (_, at) => Number(at === category));
  const x = Array.from({ length: rows }, () => [
    ...random.vector(2),
    ...oneHot(Math.floor(categories * random.uniform() ** 2)),
  ]);
  const truth = random.vector(x[0].length);
  const data = {
    x,
    y: x.map((row) => 500 + 30 * (dot(row, truth) + random.normal() / Math.sqrt(random.uniform()))),
    weights: weighted ? x.map((_, row) => (row === 0 ? 0 : 0.2 + 3 * random.uniform() ** 2)) : undefined,
    groups: x.map((_, row) => `g${row >> 1}`),
  };
  const isCoefficient = seed % 2 === 1;
  const query = isCoefficient ? x[0].map((_, at) => Number(at === 0)) : [...random.vector(2), ...x[1].slice(2)];
  const after = (removed) => refitted(data, l2, [...query, Number(!isCoefficient)], removed);
  const units = grouped ? x.slice(rows / 2).map((_, at) => [2 * at, 2 * at + 1]) : x.map((_, row) => [row]);
  const sets = [1, 2, 3].flatMap((size) =>
    [...combinations([...units.keys()], size)].map((set) => ({ set, value: after(set.flatMap((at) => units[at])) })),
  );
  const highest = [0, 1, 2, 3].map((size) =>
    Math.max(after([]), ...sets.filter(({ set, value }) => set.length <= size && value).map(({ value }) => value)),
  );
  const model = await modelOf(data, { regression: true, l2, threshold: 0, ...(layout && { layout }) });
  const options = grouped ? { groupBy: "group" } : {};
  return { model, options, query, isCoefficient, after, sets, highest, random };
}

describe.each(Object.entries(KINDS))("the least-squares bound, with %s", (_, kind) => {
  test("never passes the enumerated minimum, and leaves every smallest set open", async () => {
    let [asked, reached] = [0, 0];
    for (let seed = 1; seed <= 10; seed++) {
      const { model, options, query, isCoefficient, sets, highest, random } = await problem(seed, kind);
      const coefficients = model.coefficients.map((value) => value + (kind.off ?? 0) * random.normal());
      const { boundFor } = await intervalsOf(model, options, { wanted: 6, neighbours: kind.neighbours, coefficients });
      for (let size = 1; size <= LARGEST; size++) {
        // Just under the best set's reach is where a bound is likeliest to be caught out.
        for (const share of highest[size] > highest[size - 1] + 1e-3 ? [0.999, 0.3] : []) {
          const to = highest[size - 1] + share * (highest[size] - highest[size - 1]);
          const cases = [query, query.map(() => 0)];
          if (kind.off && !isCoefficient && dot(query, coefficients) + coefficients.at(-1) >= logitOf(model, to))
            continue;
          const bound = isCoefficient
            ? boundFor(cases, {}, coefficientOf(model, "0").goalFor(to))
            : boundFor(query, { threshold: to });
          expect(bound.lowerBound).toBeLessThanOrEqual(size);
          const open = runAlone(bound.openSets(size, 1e4))?.map((set) => set.toSorted((a, b) => a - b).join());
          const smallest = sets.filter(({ set, value }) => set.length === size && value > to);
          if (open) expect(open).toEqual(expect.arrayContaining(smallest.map(({ set }) => set.join())));
          if (size > 1) [asked, reached] = [asked + 1, reached + Number(bound.lowerBound === size)];
        }
      }
    }
    // Otherwise a bound that was one too high could pass.
    expect(reached).toBeGreaterThan(asked / 4);
  });
});

const logitOf = ({ problem: { units } }, value) => (value - units.centre) / units.scale;

test("at least 98% of sets have the enumerated minimum size, before any proof", async () => {
  const misses = [];
  let total = 0;
  for (const [name, kind] of Object.entries(KINDS).slice(0, 6)) {
    for (let seed = 101; seed <= 110; seed++) {
      const { model, options, query, isCoefficient, after, highest, random } = await problem(seed, kind);
      for (const size of [2, 3].filter((each) => highest[each] > highest[each - 1] + 1e-3)) {
        const to = highest[size - 1] + random.uniform() * (highest[size] - highest[size - 1]);
        const { spec } = planSearch(model, options);
        const { cases, goalFor } = coefficientOf(model, "0");
        const asked = isCoefficient ? undefined : await explain(model, query, { ...options, to });
        const { units, lowerBound } = asked
          ? {
              units: asked.groups?.values.map((name) => Number(name.slice(1))) ?? asked.rows,
              ...(asked.groups ?? asked),
            }
          : await judgeOf(model).findSet(goalFor(to), cases, spec, {});
        expect(lowerBound).toBeLessThanOrEqual(size);
        expect(after(kind.grouped ? units.flatMap((at) => [2 * at, 2 * at + 1]) : units)).toBeGreaterThan(to);
        total++;
        if (units.length !== size) misses.push(`${name}, seed ${seed}: ${units.length} for ${size}`);
      }
    }
  }
  expect(misses.length, misses.join("\n")).toBeLessThanOrEqual(0.02 * total);
});

describe("with no penalty", () => {
  const random = randomness(5);
  const rows = Array.from({ length: 60 }, (_, row) => {
    const [size, town] = [1000 + 200 * random.normal(), row < 2 ? "Ely" : row === 2 ? "Wye" : ["Ayr", "Rye"][row % 2]];
    return { size, double: 2 * size, age: random.normal(), town, price: size / 10 + 5 * random.normal() };
  });
  const fitted = (options) => fit(rows, { label: "price", regression: true, l2: 0, ignore: "double", ...options });
  const inEly = { size: 1000, age: 0, town: "Ely" };

  test("a prediction for a new category is refused, in an audit for that row alone", async () => {
    const model = await fitted();
    const records = [];
    for await (const record of audit(model, [{ ...inEly, town: "Rum" }, inEly], { to: 99 })) records.push(record);
    expect(records.map(({ status }) => status)).toEqual(["not-found", "flipped"]);
    expect(records[0].reason).toMatch(/do not determine this prediction/);
    expect((await verify(model, records)).confirmed).toBe(2);
  });

  test("no set may empty the query's category, though it may empty another", async () => {
    const model = await fitted();
    const record = await explain(model, inEly, { to: 1e4, only: ["0", "1"], prove: true });
    expect(record.status).toBe("impossible");
    await expect(whatIf(model, inEly, { remove: ["0", "1"], to: 99 })).rejects.toThrow(/do not determine/);
    const { after } = await whatIf(model, inEly, { remove: ["2", "7"], to: 99 });
    const rest = await fit(rows.toSpliced(7, 1).toSpliced(2, 1), {
      label: "price",
      regression: true,
      l2: 0,
      ignore: "double",
    });
    expect(after.value).toBeCloseTo((await explain(rest, inEly, { to: 99 })).before.value, 8);
  });

  test("verify refutes a set that leaves the prediction open, and a bound that is too high", async () => {
    const model = await fitted();
    const query = { ...inEly, town: "Ayr" };
    const to = (await explain(model, query, { to: 0, maxK: 1 })).before.value + 1.2;
    const record = await explain(model, query, { to, prove: true });
    expect([record.lowerBound, record.k > 2]).toEqual([record.k, true]);
    const larger = await explain(model, query, { to, protect: record.ids });
    expect(larger.k).toBeGreaterThan(record.k);
    const { protect, ...settings } = larger.settings;
    const open = await whatIf(model, inEly, { remove: ["0", "5"], to });
    const changes = [open.changes[0], { ...open.changes[1], row: 1, id: "1" }];
    const forged = [
      { ...larger, settings, lowerBound: larger.k },
      { ...open, rows: [0, 1], ids: ["0", "1"], changes },
    ];
    const { records } = await verify(model, JSON.parse(JSON.stringify([record, ...forged])), { prove: true });
    expect(records.map(({ verdict }) => verdict)).toEqual(["confirmed", "refuted", "refuted"]);
    expect(JSON.stringify(records[1].differences)).toMatch(/flips the prediction/);
    expect(JSON.stringify(records[2].differences)).toMatch(/do not determine/);
  });

  test("a coefficient is in its column's own units, and refused if another column is its double", async () => {
    const ask = async (model, column) => {
      const { cases, goalFor } = coefficientOf(model, column);
      return judgeOf(model).findSet(goalFor(0), cases, planSearch(model, { to: 0 }).spec, {});
    };
    const data = { x: rows.map(({ size, age }) => [size, age]), y: rows.map(({ price }) => price) };
    const plain = await fitted({ ignore: ["double", "town"], threshold: 0 });
    expect(coefficientOf(plain, "size").before).toBeCloseTo(refitted(data, 0, [1, 0, 0]), 10);
    const doubled = await fitted({ ignore: "town", threshold: 0 });
    await expect(ask(doubled, "size")).rejects.toThrow(/do not determine this coefficient/);
    const { units, outcomes } = await ask(doubled, "age");
    expect(coefficientOf(doubled, "age").valueOf(outcomes)).toBeCloseTo(refitted(data, 0, [0, 1, 0], units), 8);
  });
});
