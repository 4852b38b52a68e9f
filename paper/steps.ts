import { appendFileSync, statSync, truncateSync } from "node:fs";
import { availableParallelism } from "node:os";
import { auditPrepared } from "#src/api/audit.js";
import { InputError } from "#src/base/errors.js";
import { counted, integer } from "#src/base/wording.js";
import { startProgress } from "#src/cli/progress.js";
import { notice, warn } from "#src/cli/terminal.js";
import { metricsOf } from "#src/fit/metrics.js";
import { readTable } from "#src/io/read-table.js";
import { writeFileAtomically } from "#src/io/write-file.js";
import type { Model } from "#src/model/model.js";
import { sliceQueries } from "#src/model/queries.js";
import { settingsOf } from "#src/query/plan.js";
import type { FlipRecord, Method, WithProbabilities } from "#src/record/record.js";
import { journalPathOf, openResults } from "#src/results/results.js";
import { probabilities } from "#src/solver/problem.js";
import { cellText } from "#src/table/cells.js";
import { columnsOf, findColumn, placeOf, type Table } from "#src/table/table.js";
import { attributionSizes, measureAttribution } from "./attribution.js";
import { nameOf } from "./experiments.js";
import { PAPER_EXAMPLES, type PaperExample } from "./published.js";
import {
  countLines,
  ofModel,
  readAttribution,
  readExample,
  readSaved,
  type SavedExample,
  save,
  TIMES,
  unusable,
} from "./saved.js";
import type { FittedTask, OpenTask } from "./task.js";

/** One piece of a task's work. Whether it is done is known without the model. */
export interface Step {
  isDone(): boolean;
  run(fitted: FittedTask): Promise<void>;
}

const SAVE_EVERY_MS = 1000;
const LISTED_ROWS = 5;
const SEED = 0;

/** The results for the test rows after the `kept` ones, with progress shown as each is dealt with. */
async function* resumed<T>(label: string, kept: number, total: number, rest: AsyncIterable<T>): AsyncGenerator<T> {
  if (kept > 0) notice(`${label} resumes after ${integer(kept)} of ${counted(total, "row")}.`);
  const progress = startProgress(label, kept);
  let done = kept;
  try {
    for await (const result of rest) {
      yield result;
      progress.update({ done: ++done, total });
    }
  } finally {
    progress.stop();
  }
}

/** Table A2. Only BERT's features cost enough for a limit to apply. */
export function accuracyStep({ task, files, test, saved }: OpenTask, limit: number): Step {
  const rows = task.features === "bert" ? limit : test.length;
  return {
    isDone: () => (saved?.metrics?.rows ?? 0) >= rows,
    async run({ model, facts, first }) {
      const { features, records } = await first(rows);
      const unlabelled = records.findIndex(({ label }) => label === undefined);
      if (unlabelled >= 0) {
        const wayOut = `Give every test row the label ${model.classes.join(" or ")}`;
        throw new InputError("bad-labels", `${placeOf(test, unlabelled)} has no usable label. ${wayOut}.`);
      }
      const scored = {
        probabilities: probabilities(features, model.coefficients),
        labels: Uint8Array.from(records, ({ label }) => Number(label === model.classes[1])),
        weights: new Float64Array(rows).fill(1),
      };
      // JSON turns the NaN of an undefined F1 or AUC into null.
      await save(files.facts, { ...facts, metrics: { rows, ...metricsOf(scored, model.threshold) } });
    },
  };
}

/** Adds this run's wall time to that of the runs whose records are kept. A killed run loses about a second. */
function startClock(path: string, from: number, threads: number) {
  const earlier = readSaved(path, TIMES)?.runs.filter((run) => run.from < from) ?? [];
  const started = performance.now();
  let savedAt = Number.NEGATIVE_INFINITY;
  return async (isLast: boolean) => {
    const now = performance.now();
    if (!isLast && now - savedAt < SAVE_EVERY_MS) return;
    savedAt = now;
    await save(path, { format: 1, runs: [...earlier, { from, seconds: (now - started) / 1000, threads }] });
  };
}

/** One method on the first test rows. The records are those of `flipset audit`. */
export function auditStep({ job: { jobs }, task, files, test }: OpenTask, method: Method, limit: number): Step {
  const path = files.records(method);
  return {
    isDone: () => countLines(path) >= limit,
    async run({ model, first }) {
      // An interrupted run under a higher limit keeps all that it found.
      const total = Math.min(test.length, Math.max(limit, countLines(journalPathOf(path))));
      const queries = await first(total);
      const settings = settingsOf(model, { method });
      const plan = { model: model.hash, method, action: "remove", settings, queries: queries.records } as const;
      const results = await openResults(path, plan, { resume: true, onKept() {} });
      try {
        const kept = results.count;
        warn(results.warnings);
        const tick = startClock(files.times(method), kept, jobs ?? availableParallelism());
        const rest = auditPrepared(model, sliceQueries(queries, kept, total), { method, jobs });
        for await (const record of resumed(`${nameOf(task)}: ${method}`, kept, total, rest)) {
          await tick(results.count + 1 === total);
          results.append(record);
        }
        await results.finish();
      } finally {
        results.close();
      }
    },
  };
}

/** Copies of a set differ in case, accents and punctuation, so only the words are compared. */
function wordsOf(text: string): string {
  const words = text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu);
  return ` ${words?.join(" ")} `;
}

function textsOf(table: Table): string[] {
  const column = findColumn(columnsOf(table), "text") ?? "text";
  return table.map((row) => cellText(row[column]));
}

function answerOf(model: Model, texts: string[], record: WithProbabilities<FlipRecord>, { named }: PaperExample) {
  const { problem, classes, ids } = model;
  const rows = record.rows.map((row) => ({ id: ids[row], label: classes[problem.labels[row]], text: texts[row] }));
  const phrases = named.phrases.map(wordsOf);
  const fits = rows.find(
    ({ label, text }) => label === named.label && phrases.every((one) => wordsOf(text).includes(one)),
  );
  const { status, before, after, k, lowerBound } = record;
  return { status, before, after, k, lowerBound, rows: rows.slice(0, LISTED_ROWS), named: fits ?? null };
}

/** The paper's example, wherever it lies among the test rows. Undefined if it is not there. */
export function exampleStep({ job: { methods }, task, files, test, trainPath }: OpenTask): Step | undefined {
  const example = PAPER_EXAMPLES[task.set];
  if (!example) return undefined;
  const wanted = wordsOf(example.text);
  const row = textsOf(test).findIndex((text) => wordsOf(text).startsWith(wanted));
  if (row < 0) return undefined;
  const missing = (saved?: SavedExample) =>
    methods.filter((one) => !saved?.answers.some(({ method }) => method === one));
  return {
    isDone: () => missing(readExample(files.example)).length === 0,
    async run({ model, only }) {
      const saved = ofModel(model.hash, files.example, readExample(files.example));
      const [queries, texts] = [await only(row), textsOf(await readTable(trainPath))];
      const hasIds = findColumn(columnsOf(test), "id") !== undefined;
      const { id, label = "", text = "" } = queries.records[0];
      const query = { row, id: hasIds ? id : String(row), label, text };
      const answers = saved?.answers ?? [];
      for (const method of missing(saved)) {
        for await (const record of auditPrepared(model, queries, { method })) {
          answers.push({ method, ...answerOf(model, texts, record as WithProbabilities<FlipRecord>, example) });
        }
        await save(files.example, { format: 1, model: model.hash, query, answers } satisfies SavedExample);
      }
    },
  };
}

/** Two runs that both appended would count rows twice, so the one that finds the file changed gives way. */
function appenderTo(path: string): (value: unknown) => void {
  let bytes = statSync(path).size;
  return (value) => {
    if (statSync(path, { throwIfNoEntry: false })?.size !== bytes) {
      throw new Error(`Something else has changed ${path}. Is another run writing to it?`);
    }
    const line = Buffer.from(`${JSON.stringify(value)}\n`);
    appendFileSync(path, line);
    bytes += line.length;
  };
}

/** Figure A.1, on the first test rows. */
export function attributionStep({ job: { jobs }, task, files }: OpenTask, total: number): Step {
  const path = files.attribution;
  return {
    isDone: () => (readAttribution(path)?.results.length ?? 0) >= total,
    async run({ model, first }) {
      const queries = await first(total);
      const saved = ofModel(model.hash, path, readAttribution(path));
      // A longer run keeps the sizes and the seed that it started with.
      const { sizes, seed } = saved ?? { sizes: attributionSizes(model.summary.rows), seed: SEED };
      const kept = saved?.results.length ?? 0;
      if (saved) {
        if (saved.results.some(({ id }, at) => id !== queries.records[at].id)) {
          throw unusable(path, "does not follow the test file row for row");
        }
        truncateSync(path, saved.bytes);
      } else await writeFileAtomically(path, `${JSON.stringify({ format: 1, model: model.hash, sizes, seed })}\n`);
      const append = appenderTo(path);
      const rest = measureAttribution(model, sliceQueries(queries, kept, total), { sizes, seed, jobs });
      for await (const result of resumed(`${nameOf(task)}: attribution`, kept, total, rest)) append(result);
    },
  };
}
