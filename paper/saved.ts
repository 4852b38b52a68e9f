// The files in DIR/results/<task>/, from which every table and figure is made.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "#src/base/errors.js";
import * as z from "#src/base/zod.js";
import { RANK_METHODS } from "#src/influence/attribution.js";
import { fileLines, isWhole } from "#src/io/read-file.js";
import { writeFileAtomically } from "#src/io/write-file.js";
import type { Method } from "#src/record/record.js";
import { METHODS, nameOf, type Task } from "./experiments.js";

const format = z.literal(1);

export const FACTS = z.object({
  format,
  model: z.string(),
  /** Each file's fingerprint and each setting that the model came from, by the name a user knows it by. */
  inputs: z.record(z.string(), z.union([z.string(), z.number()])),
  /** The file or encoder that embedded the texts, without its folder. */
  embedder: z.object({ name: z.string(), maxTokens: z.number().optional() }).optional(),
  trainRows: z.number(),
  testRows: z.number(),
  positiveShare: z.number(),
  /** On the first `rows` test rows. F1 and AUC are null where those lack a class. */
  metrics: z
    .object({ rows: z.number(), accuracy: z.number(), f1: z.number().nullable(), auc: z.number().nullable() })
    .optional(),
});

export const TIMES = z.object({
  format,
  /** One for each run that added records, starting at record `from`. */
  runs: z.array(z.object({ from: z.number(), seconds: z.number(), threads: z.number() })),
});

const ROW = z.object({ id: z.string(), label: z.string(), text: z.string() });
const PREDICTION = z.object({ label: z.string(), probability: z.number() });

const EXAMPLE = z.object({
  format,
  model: z.string(),
  query: ROW.extend({ row: z.number() }),
  answers: z.array(
    z.object({
      method: z.enum(METHODS),
      status: z.string(),
      before: PREDICTION,
      after: PREDICTION.nullable(),
      k: z.number().nullable(),
      lowerBound: z.number(),
      /** The set's first rows. */
      rows: z.array(ROW),
      /** The first row of the whole set that fits what the paper says of its own. */
      named: ROW.nullable(),
    }),
  ),
});

const ATTRIBUTION_HEADER = z.object({ format, model: z.string(), sizes: z.array(z.number()).min(1), seed: z.number() });

export type Facts = z.output<typeof FACTS>;
export type SavedExample = z.output<typeof EXAMPLE>;

export function filesOf(outputDir: string, task: Task) {
  const folder = join(outputDir, "results", nameOf(task));
  return {
    folder,
    facts: join(folder, "task.json"),
    example: join(folder, "example.json"),
    attribution: join(folder, "attribution.jsonl"),
    records: (method: Method) => join(folder, `${method}.jsonl`),
    times: (method: Method) => join(folder, `${method}.time.json`),
  };
}

export type TaskFiles = ReturnType<typeof filesOf>;

export function unusable(path: string, why: string): InputError {
  return new InputError("cannot-resume", `${path} ${why}. Delete it to compute it again, or choose another -o.`);
}

export function parseSaved<T>(path: string, json: string, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    throw unusable(path, "is damaged, or was not written by this release of flipset reproduce");
  }
}

export function readSaved<T>(path: string, schema: z.ZodType<T>): T | undefined {
  return existsSync(path) ? parseSaved(path, readFileSync(path, "utf8"), schema) : undefined;
}

export function save(path: string, value: unknown): Promise<void> {
  return writeFileAtomically(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** Passes on what was read from `path`, unless it came from another model. */
export function ofModel<T extends { model: string } | undefined>(model: string, path: string, found: T): T {
  if (found && found.model !== model) throw unusable(path, "came from another model");
  return found;
}

/** A torn last line, which a killed run leaves, is passed over. */
export function* wholeLines(path: string): Generator<Buffer> {
  if (!existsSync(path)) return;
  for (const line of fileLines(path)) if (isWhole(line)) yield line;
}

export function countLines(path: string): number {
  let count = 0;
  for (const _ of wholeLines(path)) count++;
  return count;
}

export const readExample = (path: string) => readSaved(path, EXAMPLE);

/** The file is a header line, and then a line for each test row, in order. */
export function readAttribution(path: string) {
  if (!existsSync(path)) return undefined;
  const lines = [...wholeLines(path)];
  const header = parseSaved(path, String(lines[0]), ATTRIBUTION_HEADER);
  const changes = z.record(z.enum(RANK_METHODS), z.array(z.number()).length(header.sizes.length));
  const result = z.object({ id: z.string(), changes });
  const results = lines.slice(1).map((line) => parseSaved(path, String(line), result));
  return { ...header, results, bytes: lines.reduce((sum, line) => sum + line.length, 0) };
}
