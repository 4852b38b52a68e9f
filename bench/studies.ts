// The fewest rows that change a published coefficient's sign, beside greedy refitting in NumPy, which also checks each
// set. Both are timed from a table in memory, so flipset's time includes its fit. Arguments: studies' names.
import { fit, shift } from "#src/index.js";
import { readTable } from "#src/node.js";
import { dataFile, median, pythonOn, rounded } from "./harness.js";

interface Study {
  readonly label: string;
  readonly coefficient: string;
  readonly categorical: string[];
  readonly groupBy?: string;
}

const TRIALS = ["bosnia", "ethiopia", "india", "mexico", "mongolia", "morocco", "philippines"];
const STUDIES: Record<string, Study> = {
  ...Object.fromEntries(
    TRIALS.map((name) => [`microcredit-${name}`, { label: "profit", coefficient: "treatment", categorical: [] }]),
  ),
  "minimum-wage": { label: "employment", coefficient: "nj_after", categorical: [], groupBy: "store" },
  voting: { label: "incarceration", coefficient: "covered_after_1965", categorical: ["state", "year"] },
  nightlights: { label: "lngdp14", coefficient: "lndn13_fiw", categorical: ["countrycode", "year"] },
};
const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 5);

const lines = [];
for (const [name, study] of Object.entries(STUDIES)) {
  if (process.argv.length > 2 && !process.argv.includes(name)) continue;
  const { label, coefficient, categorical, groupBy } = study;
  const path = dataFile("studies", `${name}.csv`);
  const table = await readTable(path);
  const timed = async (prove: boolean) => {
    const started = performance.now();
    const roles = groupBy ? { ignore: groupBy } : { id: "id" };
    const model = await fit(table, { label, categorical, regression: true, l2: 0, ...roles });
    const record = await shift(model, { coefficient, groupBy, prove });
    model.dispose();
    return { record, milliseconds: performance.now() - started };
  };
  const runs = [];
  for (let round = 0; round < ROUNDS; round++) runs.push(await timed(false));
  const [{ record }, proof] = [runs[0], await timed(true)];

  const question = JSON.stringify({ ...study, path, rounds: ROUNDS, rows: record.rows });
  const [one, two] = [1, 2].map((threads) => JSON.parse(pythonOn(threads, "studies.py", question)));
  if (!(one.before * one.after < 0)) throw new Error(`NumPy finds no change of sign in ${name}: ${one.after}`);
  const ours = median(runs.map(({ milliseconds }) => milliseconds));
  const theirs = Math.min(one.milliseconds, two.milliseconds);
  lines.push({
    study: name,
    k: record.groups?.count ?? record.k,
    "lower bound": (proof.record.groups ?? proof.record).lowerBound,
    "greedy k": one.k,
    "NumPy's coefficient": `${rounded(one.before)} to ${rounded(one.after)}`,
    ms: rounded(ours),
    "greedy ms": rounded(theirs),
    ratio: rounded(ours / theirs),
    "with proof, ms": rounded(proof.milliseconds),
  });
}
console.table(lines);
