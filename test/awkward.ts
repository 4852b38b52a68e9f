// Seeded problems that are hard on float64 and on proofs, with every option that a bound must allow for.
import { dense, modelOf, randomness, sigmoid, sparse } from "./reference.js";

const CELLS = {
  plain: (random) => () => random.normal(),
  "heavy tails": (random) => () => random.normal() / Math.abs(random.normal()),
  duplicates: (random) => () => Math.floor(3 * random.uniform()),
  "rare columns": (random) => () => Number(random.uniform() < 0.15),
  separable: (random) => () => random.normal(),
  collinear: (random) => () => Math.round(2 * random.normal()),
};
export const KINDS = Object.keys(CELLS);

/** `harsh` adds huge, tiny and offset columns, which only exact arithmetic can check. */
export function awkwardProblem(seed, { rows = 0, harsh = false, kind = KINDS[seed % KINDS.length] } = {}) {
  const random = randomness(seed);
  const pick = (...choices) => choices[Math.floor(random.uniform() * choices.length)];
  const [count, columns] = [rows || pick(4, 6, 8, 10, 12, 16, 24, 40, 80), pick(1, 2, 2, 3, 4)];
  const cell = CELLS[kind](random);
  const draw = () => {
    const row = Array.from({ length: columns }, cell);
    return kind === "collinear" ? [...row, row[0] - row[columns - 1] / 2] : row;
  };
  const plain = Array.from({ length: count + 1 }, draw);
  const truth = random.vector(plain[0].length);
  const score = (row) => row.reduce((sum, value, at) => sum + value * truth[at], 0);
  const y = plain
    .slice(1)
    .map((row) => Number(kind === "separable" ? score(row) > 0 : random.uniform() < sigmoid(score(row))));
  if (y.every((label) => label === y[0])) y[0] = 1 - y[0];

  const common = harsh ? pick(1, 1, 1, 1e4, 1e7, 0) : 1;
  const scales = truth.map(() => common || 10 ** Math.round(12 * random.uniform() - 4));
  const offset = harsh && common === 1 ? pick(0, 0, 0, 0, 1.7e9) : 0;
  const [query, ...x] = plain.map((row) => row.map((value, at) => value * scales[at] + (at === 0 ? offset : 0)));
  const weights = pick(0, 0, 1) ? y.map(() => pick(0.1, 0.5, 1, 1, 2, 7)) : undefined;
  const fitting = {
    layout: pick(dense, dense, sparse),
    l2: pick(1e-6, 1e-4, 0.01, 1, 1, 10, 100),
    threshold: pick(0.5, 0.5, 0.5, 0.25, 0.9, 0.001),
    penalizeIntercept: !offset && pick(false, false, false, true),
    classWeight: pick(undefined, undefined, "balanced"),
  };
  const some = (share) => [...y.keys()].filter(() => random.uniform() < share).map(String);
  const limits = pick({}, {}, {}, { protect: some(0.3) }, { only: ["0", ...some(0.5)] });
  const asking = {
    action: pick("remove", "relabel"),
    margin: pick(0, 0, 0, 0.05, 0.25),
    rebuildFeatures: false,
    ...limits,
  };
  const allowed = [...y.keys()].filter(
    (row) => !asking.protect?.includes(String(row)) && (asking.only?.includes(String(row)) ?? true),
  );
  return {
    kind,
    data: { x, y, weights },
    query,
    fitting,
    asking,
    allowed,
    fit: () => modelOf({ x, y, weights }, fitting),
  };
}

/** The rows after a change, with class weights folded into the row weights. Undefined if a class is left empty. */
export function changed({ data, fitting, asking }, rows) {
  const weightOf = (row) => data.weights?.[row] ?? 1;
  const totals = [0, 1].map((label) => data.y.reduce((sum, own, row) => sum + (own === label ? weightOf(row) : 0), 0));
  const classWeights = totals.map((total) => (fitting.classWeight ? (totals[0] + totals[1]) / (2 * total) : 1));
  const y = data.y.map((label, row) => (asking.action === "relabel" && rows.includes(row) ? 1 - label : label));
  const weights = y.map((label, row) =>
    asking.action === "remove" && rows.includes(row) ? 0 : weightOf(row) * classWeights[label],
  );
  return new Set(y.filter((_, row) => weights[row] > 0)).size === 2 ? { x: data.x, y, weights } : undefined;
}
