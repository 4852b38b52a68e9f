import { existsSync } from "node:fs";
import { InputError } from "#src/base/errors.js";
import { counted } from "#src/base/wording.js";
import * as z from "#src/base/zod.js";
import type { Method } from "#src/record/record.js";
import { journalPathOf } from "#src/results/results.js";
import { METHODS, nameOf, TASKS, type Task } from "../experiments.js";
import type { Inputs } from "../inputs.js";
import {
  countLines,
  FACTS,
  type Facts,
  filesOf,
  ofModel,
  parseSaved,
  readAttribution,
  readExample,
  readSaved,
  type SavedExample,
  type TaskFiles,
  TIMES,
  unusable,
  wholeLines,
} from "../saved.js";

/** What the tables need of a record. */
export interface RowResult {
  readonly flipped: boolean;
  /** The row's true label is the positive one. */
  readonly positive: boolean;
  /** Of any set that was found, confirmed or not. */
  readonly k: number | null;
  /** How far the probability lies from the threshold. */
  readonly confidence: number;
  readonly passes: number;
}

/** One method on the first test rows, in order. */
export interface MethodRun {
  readonly rows: readonly RowResult[];
  readonly seconds?: number;
  readonly threads: readonly number[];
}

export interface TaskResults {
  readonly task: Task;
  readonly facts: Facts;
  readonly runs: Partial<Record<Method, MethodRun>>;
  readonly example?: SavedExample;
  readonly attribution?: ReturnType<typeof readAttribution>;
}

/** None if the method has not been run. */
export const rowsOf = ({ runs }: TaskResults, method: Method) => runs[method]?.rows ?? [];
export const methodsOf = ({ runs }: TaskResults) => METHODS.filter((method) => runs[method]);

const RECORD = z.object({
  model: z.string(),
  method: z.string(),
  query: z.object({ label: z.string().optional() }),
  status: z.string(),
  k: z.number().nullable(),
  iterations: z.number(),
  before: z.object({ probability: z.number() }),
  // Strict, because a record with a margin or a constraint answers another question.
  settings: z.strictObject({ positive: z.string(), threshold: z.number(), margin: z.literal(0) }),
});

function loadRun(files: TaskFiles, facts: Facts, method: Method): MethodRun | undefined {
  const path = files.records(method);
  const rows = Array.from(wholeLines(path), (line) => {
    const record = ofModel(facts.model, path, parseSaved(path, String(line), RECORD));
    const { status, k, iterations, before, settings } = record;
    if (record.method !== method) throw unusable(path, "came from another method");
    const confidence = Math.abs(before.probability - settings.threshold);
    const positive = record.query.label === settings.positive;
    return { flipped: status === "flipped", positive, k, confidence, passes: iterations };
  });
  if (rows.length === 0) return undefined;
  const timed = readSaved(files.times(method), TIMES)?.runs.filter(({ from }) => from < rows.length) ?? [];
  const seconds = timed[0]?.from === 0 ? timed.reduce((sum, run) => sum + run.seconds, 0) : undefined;
  return { rows, seconds, threads: timed.map(({ threads }) => threads) };
}

/** Every finished result in the folder, whichever run made it, and a sentence on each that had to be left out. */
export function loadResults(outputDir: string, inputs: Inputs): { results: TaskResults[]; leftOut: string[] } {
  const leftOut: string[] = [];
  const attempt = <T>(what: string, read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      leftOut.push(`Left out ${what}: ${error.message}`);
    }
  };

  const results = TASKS.flatMap((task) => {
    const [name, files] = [nameOf(task), filesOf(outputDir, task)];
    const facts = attempt(name, () => {
      const found = readSaved(files.facts, FACTS);
      const changed = found && inputs.changedFile(task.set, found);
      if (changed) throw unusable(files.folder, `holds results from another ${changed}`);
      return found;
    });
    if (!facts) return [];
    const runs: TaskResults["runs"] = {};
    for (const method of METHODS) {
      runs[method] = attempt(`${name} (${method})`, () => loadRun(files, facts, method));
      const journal = journalPathOf(files.records(method));
      if (!existsSync(journal)) continue;
      leftOut.push(`Left out an unfinished run of ${name} (${method}), at ${counted(countLines(journal), "row")}.`);
    }
    const load = <T extends { model: string }>(
      step: "example" | "attribution",
      read: (path: string) => T | undefined,
    ) => attempt(`${name} (${step})`, () => ofModel(facts.model, files[step], read(files[step])));
    const [example, attribution] = [load("example", readExample), load("attribution", readAttribution)];
    return [{ task, facts, runs, example, attribution: attribution?.results.length ? attribution : undefined }];
  });
  return { results, leftOut };
}
