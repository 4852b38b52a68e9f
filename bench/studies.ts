// The fewest rows that change a published coefficient's sign, beside greedy refitting in NumPy, which also checks each
// set. Times are medians in a running process, from a table in memory, and the last columns are for whole
// processes. Arguments: studies' names.
import { join } from "node:path";
import { fit, shift } from "#src/index.js";
import { readTable } from "#src/node.js";
import { dataFile, flipset, median, pythonOn, rounded, SCRATCH } from "./harness.js";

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
const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 41);

function wholeProcesses(study: Study, path: string) {
  const [model, { label, coefficient, categorical }] = [join(SCRATCH, "study.flipset"), study];
  const roles = ["--label", label, "--id", "id", ...categorical.flatMap((name) => ["--categorical", name])];
  const fitting = flipset("fit", path, "-o", model, "--regression", "--l2", "0", ...roles);
  const shifting = flipset("shift", model, "--coefficient", coefficient);
  const started = performance.now();
  pythonOn(1, "studies.py", JSON.stringify({ ...study, path, rounds: 1 }));
  const greedy = (performance.now() - started) / 1000;
  return { "fit s": rounded(fitting.seconds), "shift s": rounded(shifting.seconds), "greedy s": rounded(greedy) };
}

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
    const fitted = performance.now();
    const record = await shift(model, { coefficient, groupBy, prove });
    model.dispose();
    return { record, fitting: fitted - started, milliseconds: performance.now() - fitted };
  };
  const runs = [];
  for (let round = 0; round < ROUNDS; round++) runs.push(await timed(false));
  const [{ record }, proof] = [runs[0], await timed(true)];

  const question = JSON.stringify({ ...study, path, rounds: Math.min(ROUNDS, 5), rows: record.rows });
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
    "fit ms": rounded(median(runs.map(({ fitting }) => fitting))),
    "shift ms": rounded(ours),
    "greedy ms": rounded(theirs),
    "shift / greedy": rounded(ours / theirs),
    "with proof, ms": rounded(proof.milliseconds),
    ...(groupBy ? {} : wholeProcesses(study, path)),
  });
}
console.table(lines);
