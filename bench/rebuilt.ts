// Default audits beside frozen ones, and whether their flips survive a second `fit` on the edited file. Arguments: task names.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { type FitOptions, fit, type Row, whatIf } from "../src/index.js";
import { readTable } from "../src/node.js";
import type { FlipRecord } from "../src/record/record.js";
import { dataFile, flipset, median, readRecords, rounded, SCRATCH, sum } from "./harness.js";

const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 3);
/** The flips that are tried by a second `fit`, and the queries that are timed. */
const [REFITTED, TIMED] = [40, Number(process.env.FLIPSET_QUERIES ?? 200)];
const MOST_ROWS = Number(process.env.FLIPSET_ROWS ?? Number.POSITIVE_INFINITY);
const ACTION = process.env.FLIPSET_ACTION ?? "remove";

type Rows = { train: readonly Row[]; test: readonly Row[] };

const texts = (set: string) => async (): Promise<Rows> => ({
  train: (await readTable(dataFile(set, "train.csv"))).slice(0, MOST_ROWS),
  test: await readTable(dataFile(set, "test.csv")),
});

/** A fifth of the ages are missing. */
const titanic = (label: (row: Row) => unknown) => async (): Promise<Rows> => {
  const rows = (await readTable(dataFile("titanic", "titanic.csv"))).map((row) => {
    const { PassengerId, Sex, Age, SibSp, Parch, Fare, Embarked } = row;
    return { id: PassengerId, Sex, Age, SibSp, Parch, Fare, Embarked, label: label(row) } as Row;
  });
  return { train: rows.slice(0, 600), test: rows.slice(600) };
};
const [survival, fate] = [titanic((row) => row.Survived), titanic((row) => `${row.Pclass}-${row.Survived}`)];

const TASKS: Record<string, [() => Promise<Rows>, FitOptions]> = {
  "tfidf-2": [texts("hate"), { features: "tfidf" }],
  "min-df-2": [texts("hate"), { minDf: 3 }],
  "max-features-2": [texts("hate"), { features: "tfidf", maxFeatures: 2000 }],
  "missing-2": [survival, {}],
  "balanced-2": [survival, { classWeight: "balanced" }],
  "balanced-tfidf-2": [texts("hate"), { features: "tfidf", classWeight: "balanced" }],
  "tfidf-6": [texts("emotion6"), { features: "tfidf" }],
  "min-df-6": [texts("emotion6"), { minDf: 3 }],
  "missing-6": [fate, {}],
  "balanced-6": [texts("emotion6"), { classWeight: "balanced" }],
};

function saved(name: string, rows: readonly Row[]): string {
  const path = join(SCRATCH, name);
  writeFileSync(path, stringify([...rows], { header: true }));
  return path;
}

async function survives({ train, test }: Rows, options: FitOptions, record: FlipRecord, at: number): Promise<boolean> {
  const [changed, labels] = [new Set(record.rows), new Map(record.changes?.map(({ row, to }) => [row, to]))];
  const edited = train.flatMap<Row>((row, position) =>
    labels.has(position) ? { ...row, label: labels.get(position) } : changed.has(position) ? [] : row,
  );
  const model = await fit(await readTable(saved("edited.csv", edited)), options);
  const { before } = await whatIf(model, test[at]);
  model.dispose();
  return record.status === "flipped" && before.label === record.after?.label;
}

async function measure(name: string) {
  const [read, options] = TASKS[name];
  const rows = await read();
  const [model, results] = [join(SCRATCH, "model.flipset"), join(SCRATCH, "results.jsonl")];
  const flags = Object.entries(options).flatMap(([key, value]) => [
    `--${key.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`,
    String(value),
  ]);
  flipset("fit", saved("train.csv", rows.train), "-o", model, ...flags);
  const test = saved("test.csv", rows.test.slice(0, Math.max(TIMED, REFITTED)));
  const audit = (...more: string[]) => ({
    ...flipset("audit", model, test, "-o", results, "--action", ACTION, ...more),
    records: readRecords(results),
  });
  const rounds = Array.from({ length: ROUNDS }, () => ({ frozen: audit("--no-rebuild-features"), rebuilt: audit() }));
  const ratio = (of: "seconds" | "cpuSeconds") =>
    rounded(median(rounds.map((each) => each.rebuilt[of] / each.frozen[of])));
  const [{ frozen, rebuilt }] = rounds;
  let survivors = 0;
  for (const [at, record] of rebuilt.records.slice(0, REFITTED).entries())
    survivors += Number(await survives(rows, options, record, at));
  const meanK = (records: FlipRecord[]) =>
    rounded(Math.exp(sum(records.map(({ k }) => Math.log(k ?? 1))) / records.length));
  return {
    task: name,
    [`of ${REFITTED}, survive`]: survivors,
    "no set": rebuilt.records.filter(({ status }) => status !== "flipped").length,
    "frozen k": meanK(frozen.records),
    "rebuilt k": meanK(rebuilt.records),
    "frozen, s": rounded(frozen.seconds),
    "time ratio": ratio("seconds"),
    "CPU ratio": ratio("cpuSeconds"),
  };
}

const table = [];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TASKS)) {
  table.push(await measure(name));
  console.error(JSON.stringify(table.at(-1)));
}
console.table(table);
