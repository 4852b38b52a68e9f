import { describe, expect, test } from "vitest";
import { audit, explain, fit, verify } from "../../src/index.js";
import { awkwardProblem, changed, KINDS } from "../awkward.js";
import { intervalsOf } from "../intervals.js";
import {
  combinations,
  dense,
  logitAt,
  modelOf,
  randomData,
  randomness,
  referenceFit,
  sigmoid,
  sparse,
} from "../reference.js";
import { said } from "../telling/said.js";

const ROWS = 22;
const halves = Array.from({ length: ROWS / 2 }, (_, at) => String(2 * at));

const OPTIONS = {
  removal: {},
  relabelling: { asking: { action: "relabel" } },
  "row weights": { weighted: true },
  "class weights": { fitting: { classWeight: "balanced" } },
  "relabelling with both weights": {
    weighted: true,
    fitting: { classWeight: "balanced" },
    asking: { action: "relabel" },
  },
  "a margin": { asking: { margin: 0.02 } },
  protect: { asking: { protect: halves }, largest: 3 },
  only: { asking: { only: halves, action: "relabel" }, largest: 3 },
  groups: { asking: { groupBy: "group" } },
  "a penalised intercept": { fitting: { penalizeIntercept: true, layout: sparse } },
  "a tiny l2": { fitting: { l2: 1e-6 }, rows: 120, asking: { only: halves } },
  "few neighbours": { fitting: { layout: sparse }, neighbours: 8 },
  "few neighbours, relabelling": { fitting: { layout: sparse }, neighbours: 8, asking: { action: "relabel" } },
  "training that stopped short": { off: 0.02 },
};

/** Every allowed set of a few units, retrained by plain loops, beside the intervals for the same question. */
async function enumerated(seed, kind, { fitting, asking, weighted, neighbours, off = 0, rows = ROWS, largest = 2 }) {
  const [{ data, query }, random] = [awkwardProblem(seed, { rows, kind }), randomness(seed)];
  data.weights = weighted ? data.y.map(() => 0.1 + 3 * random.uniform() ** 2) : undefined;
  data.groups = data.y.map((_, row) => `g${row >> 1}`);
  const problem = {
    data,
    fitting: { l2: [1, 10, 100][seed % 3], ...fitting },
    asking: { action: "remove", ...asking },
  };
  const model = await modelOf(data, problem.fitting);
  const coefficients = model.coefficients.map((value) => value + off * random.normal());
  const size = asking?.groupBy ? 2 : 1;
  const units = [...data.y.keys()]
    .slice(0, rows / size)
    .filter((unit) => !asking?.protect?.includes(String(unit)) && (asking?.only?.includes(String(unit)) ?? true));
  const sets = [1, 2, 3].slice(0, largest).flatMap((count) =>
    [...combinations(units, count)].flatMap((set) => {
      const members = size === 1 ? set : set.flatMap((group) => [2 * group, 2 * group + 1]);
      const rest = changed(problem, members);
      return rest ? { set, members, theta: referenceFit(rest, problem.fitting, [...model.coefficients]) } : [];
    }),
  );
  const intervals = await intervalsOf(model, problem.asking, { wanted: size * largest, neighbours, coefficients });
  return { data, query, coefficients, sets, ...intervals };
}

function expectWithin(levels, { data, coefficients, sets }) {
  for (const { size, ends } of levels) {
    const isOutside = ({ members, theta }) =>
      data.x.some((x, row) => {
        const [move, at] = [logitAt(theta, x) - logitAt(coefficients, x), 4 * row + 2 * members.includes(row)];
        return move > ends[at] || -move > ends[at + 1];
      });
    expect(sets.find((each) => each.members.length <= size && isOutside(each))).toBeUndefined();
  }
}

/** Puts the line just inside the best move of each size, both ways. Returns how many bounds above 1 were the minimum. */
function countExact({ query, coefficients, sets, boundFor }, margin = 0) {
  let exact = 0;
  for (const toward of [1, -1]) {
    const moveOf = ({ theta }) => toward * (logitAt(theta, query) - logitAt(coefficients, query));
    for (const size of new Set(sets.map(({ set }) => set.length))) {
      const distance = Math.max(...sets.filter(({ set }) => set.length === size).map(moveOf)) - 1e-7;
      const line = logitAt(coefficients, query) + toward * distance;
      const threshold = sigmoid(line) - toward * margin;
      if (Math.abs(line) > 12 || toward * (threshold - sigmoid(logitAt(coefficients, query))) <= 0) continue;
      const flipping = sets.filter((each) => moveOf(each) > distance).map(({ set }) => set);
      const { lowerBound, rulesOut } = boundFor(query, { threshold });
      expect(lowerBound).toBeLessThanOrEqual(flipping[0].length);
      expect(flipping.find(rulesOut)).toBeUndefined();
      exact += Number(lowerBound > 1 && lowerBound === flipping[0].length);
    }
  }
  return exact;
}

// A bound that equals the minimum would be false if it were one higher.
describe("against enumeration, the intervals hold, and the bound is never above the minimum and sometimes at it", () => {
  const exactByKind = Object.fromEntries(KINDS.map((kind) => [kind, 0]));
  test.each(Object.keys(OPTIONS))("%s", async (name) => {
    let exact = 0;
    for (const [at, kind] of KINDS.entries()) {
      const found = await enumerated(1 + at + 7 * Object.keys(OPTIONS).indexOf(name), kind, OPTIONS[name]);
      expectWithin(found.levels, found);
      const count = countExact(found, OPTIONS[name].asking?.margin);
      [exact, exactByKind[kind]] = [exact + count, exactByKind[kind] + count];
    }
    expect(exact).toBeGreaterThan(0);
  });
  test("on every kind of data", () => expect(Math.min(...Object.values(exactByKind))).toBeGreaterThan(0));
});

describe("with prove", async () => {
  const data = randomData(5, 200, 3);
  const model = await modelOf(data);
  const queries = Array.from({ length: 18 }, data.draw);
  const rows = queries.map((_, id) => ({ id }));
  const records = [];
  for await (const each of audit(model, rows, { matrix: dense(queries), prove: true })) records.push(each);
  const at = records.findIndex(({ k, lowerBound, proofLimit }) => lowerBound > 5 && k > lowerBound && !proofLimit);
  const [query, record] = [queries[at], records[at]];

  test("a bound is the same alone, and verify proves it again", async () => {
    expect((await explain(await modelOf(data), query, { prove: true })).lowerBound).toBe(record.lowerBound);
    const { records: verdicts } = await verify(await modelOf(data), [record, ...records.slice(0, 1)], { prove: true });
    expect(verdicts.filter(({ verdict }) => verdict !== "confirmed")).toEqual([]);
  });

  test("it is said plainly, with why it stops", () => {
    expect(said(model, record)).toContain(
      `no ${record.lowerBound - 1} rows can change this decision, and these ${record.k} do.`,
    );
    expect(
      said(
        model,
        records.find(({ proofLimit }) => proofLimit),
      ),
    ).toMatch(/does not close beyond \d+ rows/);
  });

  test("no set within a lower limit on size exists", async () => {
    expect((await explain(model, query, { prove: true, maxK: record.lowerBound - 1 })).status).toBe("impossible");
  });

  test("progress is shown, and a time limit that has passed ends the proof", async () => {
    const [fresh, passes] = [await modelOf(data), new Set()];
    const hurried = await explain(fresh, query, { prove: true, timeLimit: 1e-9 });
    expect(hurried.proofLimit).toContain("time limit");
    expect(hurried.lowerBound).toBeLessThan(record.lowerBound);
    const whole = await explain(fresh, query, { prove: true, onProving: ({ pass }) => passes.add(pass) });
    expect([whole.lowerBound, passes.size > 2]).toEqual([record.lowerBound, true]);
  });

  test("stored coefficients that are not the rows' prove nothing", async () => {
    const stale = await modelOf(data);
    stale.coefficients[0] += 0.1;
    const [{ verdict, cause }] = (await verify(stale, record, { prove: true })).records;
    expect([verdict, cause]).toEqual(["unknown", expect.stringContaining("stored coefficients")]);
  });
});

test("on word counts, the bound passes what enumeration can reach", async () => {
  const random = randomness(3);
  const word = (label) => `w${2 * Math.floor(3000 ** random.uniform()) + (random.uniform() < 0.7 ? label : 1 - label)}`;
  const texts = Array.from({ length: 240 }, (_, row) => ({
    label: row % 2,
    text: Array.from({ length: 30 }, () => word(row % 2)).join(" "),
  }));
  const model = await fit(texts, { l2: 100 });
  expect(model.coefficients.length).toBeGreaterThan(1500);
  expect((await explain(model, "w3 w5 w7 w9", { prove: true, maxK: 6 })).status).toBe("impossible");
  expect((await explain(model, "w3 w5 w7 w9")).k).toBeGreaterThan(6);
});
