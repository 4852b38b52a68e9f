import { existsSync } from "node:fs";
import { z } from "zod";
import { InputError } from "#src/base/errors.js";
import { counted } from "#src/base/wording.js";
import type { Method } from "#src/record/record.js";
import { journalPathOf } from "#src/results/results.js";
import * as saved from "../saved.js";
import type { Sources } from "../sources.js";
import { readAttribution } from "../step-attribution.js";
import { METHODS, nameOf, TASKS, type Task } from "../tasks.js";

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
export interface Run {
  readonly rows: readonly RowResult[];
  readonly seconds?: number;
  readonly threads: readonly number[];
}

export interface TaskResults {
  readonly task: Task;
  readonly facts: saved.Facts;
  readonly runs: Partial<Record<Method, Run>>;
  readonly example?: saved.SavedExample;
  readonly attribution?: ReturnType<typeof readAttribution>;
}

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

function loadRun(files: saved.TaskFiles, facts: saved.Facts, method: Method): Run | undefined {
  const path = files.records(method);
  const rows = Array.from(saved.wholeLines(path), (line) => {
    const { model, status, k, iterations, before, settings, ...record } = saved.parseSaved(path, String(line), RECORD);
    saved.checkModel(path, model, facts.model);
    if (record.method !== method) throw saved.unusable(path, "came from another method");
    const confidence = Math.abs(before.probability - settings.threshold);
    const positive = record.query.label === settings.positive;
    return { flipped: status === "flipped", positive, k, confidence, passes: iterations };
  });
  if (rows.length === 0) return undefined;
  const timed = saved.readSaved(files.times(method), saved.TIMES)?.runs.filter(({ from }) => from < rows.length) ?? [];
  const seconds = timed[0]?.from === 0 ? timed.reduce((sum, run) => sum + run.seconds, 0) : undefined;
  return { rows, seconds, threads: timed.map(({ threads }) => threads) };
}

/** Every finished result in the folder, whichever run made it, and a sentence on each that had to be left out. */
export function loadResults(outputDir: string, sources: Sources): { results: TaskResults[]; leftOut: string[] } {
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
    const [name, files] = [nameOf(task), saved.filesOf(outputDir, task)];
    const facts = attempt(name, () => {
      const found = saved.readSaved(files.facts, saved.FACTS);
      const changed = found && sources.changedFile(task.set, found);
      if (changed) throw saved.unusable(files.folder, `holds results from another ${changed}`);
      return found;
    });
    if (!facts) return [];
    const ofModel = <T extends { model: string }>(path: string, found: T | undefined) => {
      if (found) saved.checkModel(path, found.model, facts.model);
      return found;
    };
    const runs: TaskResults["runs"] = {};
    for (const method of METHODS) {
      runs[method] = attempt(`${name} (${method})`, () => loadRun(files, facts, method));
      const journal = journalPathOf(files.records(method));
      if (!existsSync(journal)) continue;
      leftOut.push(
        `Left out an unfinished run of ${name} (${method}), at ${counted(saved.countLines(journal), "row")}.`,
      );
    }
    const example = attempt(`${name} (example)`, () =>
      ofModel(files.example, saved.readSaved(files.example, saved.EXAMPLE)),
    );
    const attribution = attempt(`${name} (attribution)`, () =>
      ofModel(files.attribution, readAttribution(files.attribution)),
    );
    return [{ task, facts, runs, example, attribution: attribution?.results.length ? attribution : undefined }];
  });
  return { results, leftOut };
}
