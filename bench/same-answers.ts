// For a change that must alter no answer: this build and another take turns, and every record must be equal.
// Arguments: the other build's dist/, then any words that the names of the wanted runs must hold. Exits 1 on a difference.
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import type * as Library from "#src/index.js";
import type * as Files from "#src/node.js";
import { COMMAND, dataFile, median, rounded, sum } from "./harness.js";

type Build = typeof Library & typeof Files;
/** Fits a model, and gives the work to time. */
type Run = (build: Build) => Promise<{ model: Library.Model; work(): Promise<object[]> }>;

const [other, ...words] = process.argv.slice(2);
const ROUNDS = Number(process.env.FLIPSET_ROUNDS ?? 5);
const QUERIES = Number(process.env.FLIPSET_ROWS ?? 100);

interface Setup extends Library.FitOptions {
  /** Only so many training rows, where each retraining is slow. They are spread over the file, which may be sorted. */
  rows?: number;
  embedded?: boolean;
}

async function fitted(build: Build, set: string, { rows, embedded, ...options }: Setup) {
  const [training, test] = await Promise.all(
    ["train", "test"].map((name) => build.readTable(dataFile(set, `${name}.csv`))),
  );
  const matrixOf = (name: string) => (embedded ? build.readMatrix(dataFile(set, `${name}.npy`)) : undefined);
  const step = Math.floor(training.length / (rows ?? training.length));
  const sample = training.filter((_, row) => row % step === 0).slice(0, rows);
  const model = await build.fit(sample, { ...options, matrix: await matrixOf("train") });
  return { model, test, matrix: await matrixOf("test") };
}

const audit =
  (set: string, setup: Setup, options: Library.AuditOptions = {}): Run =>
  async (build) => {
    const { model, test, matrix } = await fitted(build, set, setup);
    return {
      model,
      async work() {
        const records = [];
        for await (const record of build.audit(model, test, { ...options, matrix, limit: QUERIES }))
          records.push(record);
        return records;
      },
    };
  };

const repair =
  (set: string, setup: Setup, options: Library.RepairOptions = {}): Run =>
  async (build) => {
    const { model, test } = await fitted(build, set, setup);
    return { model, work: async () => [await build.repair(model, test.slice(0, 30), options)] };
  };

const wordsOf = ({ text = "" }: Library.Case): string[] => text.match(/\w+/g) ?? [];

/** Multinomial, with Laplace smoothing. It is smooth, so its flips need no reruns. */
const naiveBayes: Library.Trainer = ({ rows, labels, classes }) => {
  const vocabulary = new Set(rows.flatMap(wordsOf));
  const scorers = classes.map((label) => {
    const own = rows.filter((_, at) => labels[at] === label);
    const [words, counts] = [own.flatMap(wordsOf), new Map<string, number>()];
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    const logChance = (word: string) => Math.log(((counts.get(word) ?? 0) + 1) / (words.length + vocabulary.size));
    return (known: string[]) => Math.log(own.length) + sum(known.map(logChance));
  });
  const scoresOf = (each: Library.Case) =>
    scorers.map((score) => score(wordsOf(each).filter((word) => vocabulary.has(word))));
  return { predict: (cases) => ({ scores: cases.map(scoresOf) }) };
};

const [vectors, trainer] = [
  { embedded: true, l2: 10 },
  { rows: 400, trainer: naiveBayes },
];
const RUNS: Record<string, Run> = {
  "frozen sst2-counts": audit("sst2", {}),
  "frozen sst2-counts, relabel": audit("sst2", {}, { action: "relabel" }),
  "frozen emotion-vectors": audit("emotion", vectors),
  "frozen emotion-vectors, iterative": audit("emotion", vectors, { method: "iterative" }),
  "frozen emotion6": audit("emotion6", {}),
  "frozen emotion6 of 1,000, relabel": audit("emotion6", { rows: 1000 }, { action: "relabel", margin: 0.05 }),
  "frozen adult of 500, prove": audit(
    "adult",
    { rows: 500, label: "income" },
    { rebuildFeatures: false, prove: true, maxK: 2 },
  ),
  "frozen repair of sst2": repair("sst2", { rows: 2000 }),
  "frozen repair of emotion6": repair("emotion6", { rows: 600 }, { prefer: "fewest" }),
  "rebuilt sst2 of 400": audit(
    "sst2",
    { rows: 400, features: "tfidf", classWeight: "balanced" },
    { rebuildFeatures: true },
  ),
  "trainer sst2 of 400": audit("sst2", trainer),
  "trainer emotion6 of 400, target": audit("emotion6", trainer, { target: "anger", retrainings: 8 }),
  "trainer repair of sst2": repair("sst2", trainer, { prefer: "fewest" }),
};

async function load(dist: string): Promise<Build> {
  const [library, files] = ["index.js", "node.js"].map((file) => import(pathToFileURL(resolve(dist, file)).href));
  return { ...(await library), ...(await files) };
}

/** A model is fitted for each turn, since one remembers its retrainings. */
async function turn(run: Run, build: Build) {
  const { model, work } = await run(build);
  const [started, usage] = [performance.now(), process.cpuUsage()];
  const records = await work();
  const [wall, { user, system }] = [performance.now() - started, process.cpuUsage(usage)];
  model.dispose();
  return { records: JSON.parse(JSON.stringify(records)) as Record<string, unknown>[], wall, cpu: user + system };
}

const builds = await Promise.all([other, dirname(dirname(COMMAND))].map(load));
const lines = [];
for (const [name, run] of Object.entries(RUNS)) {
  if (words.length > 0 && !words.some((word) => name.includes(word))) continue;
  const rounds: Awaited<ReturnType<typeof turn>>[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const turns = [];
    // Whichever goes second finds the caches warm, so they swap.
    for (const at of round % 2 ? [1, 0] : [0, 1]) turns[at] = await turn(run, builds[at]);
    rounds.push(turns);
  }
  const [theirs, ours] = rounds[0].map(({ records }) => records);
  const differing = theirs.map((record, at) =>
    Object.keys({ ...record, ...ours[at] }).filter((field) => !isDeepStrictEqual(record[field], ours[at]?.[field])),
  );
  const equal = differing.filter(({ length }) => length === 0).length;
  if (equal !== theirs.length || equal !== ours.length) process.exitCode = 1;
  const [wall, cpu] = (["wall", "cpu"] as const).map((clock) => rounds.map(([a, b]) => b[clock] / a[clock]));
  lines.push({
    run: name,
    equal: `${equal} of ${theirs.length}`,
    flipped: ours.filter(({ status }) => status === "flipped").length,
    "fields that differ": [...new Set(differing.flat())].join(),
    "time over theirs": rounded(median(wall)),
    range: `${rounded(Math.min(...wall))} to ${rounded(Math.max(...wall))}`,
    "CPU over theirs": rounded(median(cpu)),
  });
}
console.table(lines);
