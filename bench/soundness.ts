// Looks for a false word on seeded awkward problems, checking each by 32-digit arithmetic. It exits with 1 if it finds one.
// Arguments: how many problems, and the first seed.

import { ConvergenceError } from "../src/base/errors.js";
import { type FlipRecord, type Model, verify, whatIf } from "../src/index.js";
import { judged, judgeOf } from "../src/judge/choose.js";
import type { SearchOptions } from "../src/query/options.js";
import { planSearch } from "../src/query/plan.js";
import { prepareQuery } from "../src/query/queries.js";
import { recordHead, recordOf } from "../src/query/records.js";
import { awkwardProblem, changed } from "../test/awkward.js";
import { intervalsOf } from "../test/intervals.js";
import { combinations, randomness, sigmoid } from "../test/reference.js";
import { exactLogit } from "./double-double.js";

const [COUNT = 10_000, FIRST = 1] = process.argv.slice(2).map(Number);
const TIE = 1e-9;
/** Sets retrained to check one bound. Where there are more, the likeliest are tried. */
const MOST_SETS = 150;
const MOST_ROWS = 13;

const tally = new Map<string, number>();
const count = (what: string): void => void tally.set(what, (tally.get(what) ?? 0) + 1);

/** Every set under the bound, or failing that the largest such sets among the rows that do most. */
function setsUnder(bound: number, allowed: number[], past: (rows: number[]) => number): number[][] {
  const largest = Math.min(bound - 1, allowed.length);
  const sets: number[][] = [];
  for (let size = 1; size <= largest && sets.length <= MOST_SETS; size++)
    for (const rows of combinations(allowed, size)) if (sets.push(rows) > MOST_SETS) break;
  if (sets.length <= MOST_SETS) {
    count("bounds checked against every set");
    return sets;
  }
  count("bounds checked against the likeliest sets");
  const effects = new Map(allowed.map((row) => [row, past([row])]));
  const ranked = allowed.toSorted((a, b) => (effects.get(b) ?? 0) - (effects.get(a) ?? 0));
  const likeliest = [...combinations(ranked.slice(0, largest + 2), Math.min(largest, 2))].slice(-20);
  const others = likeliest.map((out) =>
    ranked
      .slice(0, largest + 2)
      .filter((row) => !out.includes(row))
      .slice(0, largest),
  );
  return [...ranked.slice(0, largest).map((_, at) => ranked.slice(0, at + 1)), ...others];
}

/** As `explain` with `prove`, but enumerating only a few hundred sets where that would spend ten seconds. */
async function explainBriefly(model: Model, query: number[], options: SearchOptions): Promise<FlipRecord> {
  const [queries, plan] = [await prepareQuery(model, query), planSearch(model, { ...options, prove: true })];
  const units = plan.spec.allowed.reduce((sum, isAllowed) => sum + isAllowed, 0);
  const enough = units <= 7 ? undefined : units <= 10 ? 4 : units <= 16 ? 3 : 2;
  const { value } = await judgeOf(model)
    .findSets(queries, { ...plan.spec, enough }, {})
    .next();
  return recordOf(model, recordHead(model, queries, 0), plan, value);
}

async function check(seed: number): Promise<void> {
  const problem = awkwardProblem(seed, { harsh: true });
  const { query, fitting, asking, allowed } = problem;
  const fault = (what: string, detail: unknown = ""): void => {
    count(what);
    console.log(`seed ${seed} (${problem.kind}): ${what}`, detail);
  };
  const model = judged(await problem.fit(), { rebuildFeatures: false });
  const record = await explainBriefly(model, query, asking);
  const toward = record.before.label === "1" ? -1 : 1;
  const wanted = Math.min(Math.max(fitting.threshold + toward * asking.margin, 0), 1);
  const retrained = new Map<string, { rows: number[]; logit?: number }>();
  const past = (rows: number[]): number => {
    const key = rows.toSorted().join();
    const rest = retrained.has(key) ? undefined : changed(problem, rows);
    if (rest) retrained.set(key, { rows, logit: exactLogit(rest, query, fitting) });
    const logit = retrained.get(key)?.logit;
    if (rest && Number.isNaN(logit)) count("sets beyond 32 digits");
    return logit === undefined ? Number.NEGATIVE_INFINITY : toward * (logit - Math.log(wanted / (1 - wanted)));
  };
  const checkFlip = ({ status, rows }: FlipRecord): void => {
    if (status === "flipped" && past(rows) <= TIE) fault("FALSE flip", rows);
  };

  count(record.status);
  if (record.warnings?.length) count("with a set that float64 could not settle");
  checkFlip(record);
  // One problem in four goes the way of word counts.
  const shape = { wanted: Math.min(record.k ?? MOST_ROWS, MOST_ROWS), neighbours: seed % 8 < 2 ? 5 : undefined };
  const intervals = await intervalsOf(model, asking, shape);
  const byIntervals = wanted > 0 && wanted < 1 ? intervals.boundFor(query).lowerBound : 1;
  if (byIntervals > 1) count("bounds above 1 from the intervals alone");
  const bound = Math.max(record.status === "impossible" ? allowed.length + 1 : record.lowerBound, byIntervals);
  if (bound > (record.k ?? bound)) fault("FALSE bound", "above its own k");
  const counter = bound > 1 && setsUnder(bound, allowed, past).find((rows) => past(rows) > TIE + 1e-11);
  if (counter) fault("FALSE bound", counter);

  // The sharpest test of the intervals is a threshold that the best set of its size only just passes.
  const moved = [...retrained.values()].flatMap(({ rows, logit = Number.NaN }) =>
    Math.abs(logit) < 10 ? { rows, logit } : [],
  );
  const furthestFirst = moved.sort((a, b) => toward * (b.logit - a.logit));
  for (const size of new Set(moved.map(({ rows }) => rows.length))) {
    const { rows, logit } = furthestFirst.find((each) => each.rows.length === size) ?? moved[0];
    const threshold = sigmoid(logit - toward * 10 * TIE);
    if (size > shape.wanted || !(toward * (threshold - (record.before.probability ?? threshold)) > TIE)) continue;
    const { lowerBound, rulesOut } = intervals.boundFor(query, { threshold, margin: 0 });
    if (lowerBound > size || rulesOut(rows)) fault("FALSE bound at a near threshold", rows);
    count(`near thresholds${size > 1 && lowerBound === size ? " with an exact bound above 1" : ", others"}`);
  }

  const random = randomness(seed);
  const rows = record.k ? record.rows.slice(1) : allowed.filter(() => random.uniform() < 0.3);
  const records: FlipRecord[] = [record];
  if (rows.length > 0 && changed(problem, rows)) {
    try {
      records.push(await whatIf(model, query, { [asking.action]: rows.map(String), margin: asking.margin }));
      checkFlip(records[1]);
      if (records[1].status === "unchanged" && past(rows) > 1e-6) fault("what-ifs that missed a flip", past(rows));
    } catch (error) {
      if (!(error instanceof ConvergenceError)) throw error;
      count("what-ifs refused");
    }
  }
  for (const { verdict, differences, cause } of (await verify(model, records)).records) {
    if (verdict === "refuted") fault("FALSE refutation or record", differences);
    else if (cause) fault("verify cannot tell", process.env.FLIPSET_CAUSES ? cause : "");
    else count("verify confirms");
  }
  model.dispose();
}

for (let seed = FIRST; seed < FIRST + COUNT; seed++) {
  await check(seed).catch((error) => {
    if (!(error instanceof ConvergenceError)) throw new Error(`Seed ${seed} failed.`, { cause: error });
    count("refused: no convergence");
    console.log(`seed ${seed}: ${error.message}`);
  });
}
console.table(Object.fromEntries([...tally].sort()));
process.exitCode = Number([...tally.keys()].some((what) => what.startsWith("FALSE")));
