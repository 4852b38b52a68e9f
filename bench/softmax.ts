// Softmax beside scikit-learn, on the six emotions. Arguments: any of agreement, flips, speed.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { fit } from "#src/index.js";
import { readMatrix, readTable } from "#src/node.js";
import { prepareQueries } from "#src/query/queries.js";
import { recordHead } from "#src/query/records.js";
import type { Row } from "../src/table/table.js";
import { dataFile, flipset, python, type Run, readRecords, rounded, SCRATCH, seededUniform, sum } from "./harness.js";

const [TRAIN, TEST] = ["train.csv", "test.csv"].map((name) => dataFile("emotion6", name));
const [MODEL, RESULTS] = ["model.flipset", "results.jsonl"].map((name) => join(SCRATCH, name));
const uniform = seededUniform();

const both = <T>(read: (split: string) => Promise<T>) => Promise.all(["train", "test"].map(read));
const tables = (set: string) => both((split) => readTable(dataFile(set, `${split}.csv`)));

/** Mean word vectors. Those rows have two labels, so each is cut in three by the text's length. */
async function dense() {
  const labelOf = ({ label, text }: Row) => `${label}-${Math.min(2, Math.floor(String(text).length / 60))}`;
  const rows = (await tables("emotion")).map((table) => table.map((row) => ({ label: labelOf(row) })));
  return { rows, matrices: await both((split) => readMatrix(dataFile("emotion", `${split}.npy`))) };
}

/** Census rows, with one of six places in a household as the label. */
async function table() {
  const cellsOf = (row: Row) => ({
    ...Object.fromEntries(["age", "hours-per-week", "education", "race", "sex"].map((name) => [name, row[name]])),
    label: String(row.relationship).trim(),
  });
  return { rows: (await tables("adult")).map((rows) => rows.map(cellsOf)), matrices: undefined };
}

async function agreement(): Promise<void> {
  const counts = async () => ({ rows: await tables("emotion6"), matrices: undefined });
  for (const [kind, read] of Object.entries({ counts, dense, table })) {
    const { rows, matrices } = await read();
    const train = rows[0].map((row) => ({ ...row, weight: Math.floor(8 * uniform()) / 2 }));
    const found: Record<string, unknown> = {};
    for (const [name, options] of [
      ["unweighted", { ignore: "weight" }],
      ["weighted", { weight: "weight", classWeight: "balanced" }],
    ] as const) {
      const model = await fit(train, { ...options, matrix: matrices?.[0] });
      const queries = await prepareQueries(model, rows[1], { matrix: matrices?.[1] });
      found[name] = rows[1].map((_, at) => recordHead(model, queries, at).before.probabilities);
    }
    const path = join(mkdtempSync(join(SCRATCH, kind)), "found.json");
    writeFileSync(path, JSON.stringify({ train, test: rows[1], found }));
    console.log(python("softmax.py", "agreement", kind, path));
  }
}

function flips(): void {
  flipset("fit", TRAIN, "-o", MODEL);
  flipset("audit", MODEL, TEST, "-o", RESULTS, "--limit", "200");
  const records = readRecords(RESULTS);
  const flipped = records.filter(({ status }) => status === "flipped").length;
  const first = sum(records.slice(0, 40).map(({ k }) => k ?? Number.NaN));
  console.log(`${flipped} of ${records.length} flipped. The first 40 take ${first} rows.`);
  console.log(python("softmax.py", "confirm", RESULTS));
}

/** The same texts, with each class cut in ten by a random linear rule on their words. */
async function sixtyClasses(): Promise<string> {
  const parts = Array.from({ length: 10 }, () => new Map<string, number>());
  const effectOf = (effects: Map<string, number>, word: string): number => {
    if (!effects.has(word)) effects.set(word, uniform() - 0.5);
    return effects.get(word) ?? 0;
  };
  const rows = (await readTable(TRAIN)).map((row) => {
    const words = String(row.text).match(/\w{5,}/g) ?? [];
    const scores = parts.map((effects) => 0.5 * uniform() + sum(words.map((word) => effectOf(effects, word))));
    return { ...row, label: `${row.label}-${scores.indexOf(Math.max(...scores))}` };
  });
  const path = join(SCRATCH, "sixty.csv");
  writeFileSync(path, stringify(rows, { header: true }));
  return path;
}

async function speed(): Promise<void> {
  const texts = join(SCRATCH, "texts.csv");
  writeFileSync(texts, stringify([...(await readTable(TEST))], { header: true, columns: ["id", "text"] }));
  const audit = (queries: number): Run => {
    const run = flipset("audit", MODEL, texts, "-o", RESULTS, "--limit", String(queries));
    if (readRecords(RESULTS).some(({ status }) => status !== "flipped")) throw new Error("A query did not flip.");
    return { ...run, seconds: run.seconds / queries, cpuSeconds: run.cpuSeconds / queries };
  };
  const measure = (train: string): Record<string, number> => {
    const [fitted, query] = [flipset("fit", train, "-o", MODEL), audit(12)];
    return {
      "fit, CPU s": rounded(fitted.cpuSeconds),
      "fit, MB": rounded(fitted.peakMegabytes),
      "a query of 12, CPU s": rounded(query.cpuSeconds),
      "audit, MB": rounded(query.peakMegabytes),
    };
  };
  const six = measure(TRAIN);
  const { seconds, cpuSeconds } = audit(100);
  console.log(`A query of 100, start-up included: ${rounded(seconds)} s, and ${rounded(cpuSeconds)} s of CPU`);
  for (const [name, refit] of Object.entries<number>(JSON.parse(python("softmax.py", "refit")))) {
    const shares = `${rounded(seconds / refit)} of that, or ${rounded(cpuSeconds / refit)} in CPU`;
    console.log(`  A scikit-learn refit, ${name}: ${rounded(refit)} s on one thread. A query takes ${shares}`);
  }
  const sixty = measure(await sixtyClasses());
  const growth = Object.fromEntries(Object.keys(six).map((name) => [name, rounded(sixty[name] / six[name])]));
  console.table({ "6 classes": six, "60 classes": sixty, growth });
}

for (const [name, run] of Object.entries({ agreement, flips, speed })) {
  if (process.argv.length === 2 || process.argv.includes(name)) await run();
}
