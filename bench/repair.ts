// Plants faults with planted.py, repairs ten cases, and has scikit-learn fit the table that was written.
// Usage: repair.ts [SETS] [SEEDS], as in sst2,tweets 3,4
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { randomScores } from "#src/base/random.js";
import { commonTraits } from "#src/cause/common.js";
import { rowsWithTrait } from "#src/cause/traits.js";
import { explain, fit, type Model, repair } from "#src/index.js";
import { topRows } from "#src/influence/ranking.js";
import { readTable, saveCorrectedTable } from "#src/node.js";
import { dataFile, python, SCRATCH } from "./harness.js";

const [sets, seeds] = [process.argv[2] ?? "emotion,sst2", process.argv[3] ?? "0,1,2"].map((list) => list.split(","));
const RANDOM_SETS = 200;
const file = (name: string): string => join(SCRATCH, name);
const percent = (count: number, total: number): string => `${((100 * count) / total).toFixed(1)}%`;

/** How many of the cases, and of the other test rows, scikit-learn gets wrong after fitting this table. */
const wrongUnder = (table: string): number[] =>
  JSON.parse(python("refit.py", "wrong", ...[table, "cases", "test"].map((name) => file(`${name}.csv`))));

/** How often random sets with the same size and labels show any trait. */
function falseAlarms(model: Model, rows: readonly number[]): string {
  const { labels } = model.problem;
  const byLabel = model.classes.map((_, label) => [...labels.keys()].filter((row) => labels[row] === label));
  const drawn = (seed: number) =>
    byLabel.flatMap((among, label) =>
      topRows(randomScores(seed, labels.length), rows.filter((row) => labels[row] === label).length, among),
    );
  const traits = Array.from({ length: RANDOM_SETS }, (_, seed) => commonTraits(model, drawn(seed), []));
  return percent(traits.filter(({ length }) => length > 0).length, RANDOM_SETS);
}

async function measure(set: string, fault: "noise" | "backdoor", seed: string) {
  python("planted.py", set, fault, SCRATCH, "--seed", seed);
  const [training, cases, test] = await Promise.all(
    ["train", "cases", "test"].map((name) => readTable(file(`${name}.csv`))),
  );
  const planted = new Set(readFileSync(file("planted.txt"), "utf8").split("\n"));
  const model = await fit(training);
  const record = await repair(model, cases, { test, prefer: fault === "noise" ? "doubtful" : "fewest" });
  const wrongAfter = async (changes: Parameters<typeof saveCorrectedTable>[1]): Promise<number[]> => {
    await saveCorrectedTable(model, changes, file("corrected.csv"));
    return wrongUnder("corrected");
  };
  const [wrongCases, wrongTests] = await wrongAfter(record);
  const [trait] = record.common ?? [];
  const removal = trait && { model: model.hash, action: "remove" as const, rows: rowsWithTrait(model, trait) };
  const found = record.ids.filter((id) => planted.has(id)).length;
  const result = {
    task: `${set} ${fault} ${seed}`,
    corrected: `${cases.length - wrongCases} of ${cases.length}`,
    planted: `${found} of ${record.k}`,
    share: percent(found, record.k),
    "first trait": trait?.value ?? "",
    "random sets": falseAlarms(model, record.rows),
    "test wrong": percent(1 - (record.others?.accuracy?.before ?? 0), 1),
    repaired: percent(wrongTests, test.length),
    "trait removed": removal ? percent((await wrongAfter(removal))[1], test.length) : "",
    "never planted": percent(wrongUnder("clean")[1], test.length),
  };
  model.dispose();
  return result;
}

const results = [];
for (const fault of ["noise", "backdoor"] as const)
  for (const set of sets) for (const seed of seeds) results.push(await measure(set, fault, seed));
console.table(results);

const german = await readTable(dataFile("german", "german.csv"));
const model = await fit(german.slice(0, 960), { label: "credit_risk" });
const { rows, common } = await explain(model, german[960], { rebuildFeatures: false });
console.log(`german, row 960: ${rows.length} rows. Random sets with a trait: ${falseAlarms(model, rows)}`);
console.table(common);
