import type { Action, FlipRecord } from "../flip/record.js";
import { classSizes, type Edit, keepsBothClasses } from "../model/problem.js";
import { retrain } from "./compute.js";
import type { Model } from "./model.js";
import { partsOf } from "./model.js";

export interface RetrainOptions {
  signal?: AbortSignal;
  /** Retrain on a worker thread. */
  background?: boolean;
}

/** Coefficients held at once, in numbers: 128 MB. */
const BATCH_VALUES = 2 ** 24;
const BATCH_EDITS = 64;

/** What a record does to each of its rows. */
export function actionsOf(record: Pick<FlipRecord, "action" | "changes">): (row: number) => Action {
  const changes = new Map(record.changes?.map(({ row, action }) => [row, action]));
  return (row) => changes.get(row) ?? (record.action === "relabel" ? "relabel" : "remove");
}

export function editOf(rows: readonly number[], actionOf: (row: number) => Action): Edit {
  return {
    remove: rows.filter((row) => actionOf(row) === "remove"),
    relabel: rows.filter((row) => actionOf(row) === "relabel"),
  };
}

/** Retrains for each edit and keeps only what `read` takes from it; null where an edit would empty a class. */
export async function measureEdits<Value>(
  model: Model,
  edits: readonly Edit[],
  read: (coefficients: Float64Array, index: number) => Value,
  { signal, background }: RetrainOptions,
): Promise<(Value | null)[]> {
  const { problem, coefficients } = partsOf(model);
  const sizes = classSizes(problem);
  const possible = [...edits.keys()].filter((index) => keepsBothClasses(problem, sizes, edits[index]));
  const batchSize = Math.max(1, Math.min(BATCH_EDITS, Math.floor(BATCH_VALUES / coefficients.length)));
  const values: (Value | null)[] = edits.map(() => null);
  for (let start = 0; start < possible.length; start += batchSize) {
    signal?.throwIfAborted();
    const batch = possible.slice(start, start + batchSize);
    const batchEdits = batch.map((index) => edits[index]);
    const retrained = await retrain(model, batchEdits, { signal, background });
    batch.forEach((index, at) => {
      values[index] = read(retrained[at], index);
    });
  }
  return values;
}
