import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { InputErrorCode } from "../base/errors.js";
import { isSparse } from "../linalg/matrix.js";
import type { Queries } from "../model/queries.js";
import type { SearchOptions } from "../query/options.js";
import type { FlipRecord } from "../record/record.js";

/** Each release has a queue of its own, so one audit never mixes the searches of two. */
export const VERSION: string = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version;
export const PREFIX = "flipset";

/** A BullMQ job. It only names things by their SHA-256, so no user data is left in BullMQ's own keys. */
export interface Ticket {
  model: string;
  question: string;
  block: string;
}

/** What the blocks of one audit share. Only blocks with the same question are ever joined. */
export interface SharedQuestion {
  options: Omit<SearchOptions, "jobs" | "signal">;
  /** How the queries' features are stored. */
  isSparse: boolean;
  bits: number;
}

export type Outcome = { records: FlipRecord[] } | { failure: string; code?: InputErrorCode };

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

interface EncodedQueries extends Omit<Queries, "features"> {
  columns: number;
  bits: number;
  data: number[];
  sparse?: { indices: number[]; rowSizes: number[] };
}

export function encodeQuestion(options: SharedQuestion["options"], { features }: Queries): string {
  const bits = 8 * features.data.BYTES_PER_ELEMENT;
  return JSON.stringify({ options, isSparse: isSparse(features), bits } satisfies SharedQuestion);
}

/** JSON keeps every finite float exactly, and reads the same under any version of Node. */
export function encodeQueries({ features, records, warnings, resampled }: Queries): string {
  const sparse = isSparse(features)
    ? {
        indices: [...features.indices],
        rowSizes: records.map((_, row) => features.indptr[row + 1] - features.indptr[row]),
      }
    : undefined;
  const [columns, bits, data] = [features.shape[1], 8 * features.data.BYTES_PER_ELEMENT, [...features.data]];
  return JSON.stringify({ columns, bits, data, sparse, records, warnings, resampled } satisfies EncodedQueries);
}

/** Joins blocks of one layout, and tells how many queries each had. */
export function decodeQueries(encoded: readonly string[]): { queries: Queries; sizes: number[] } {
  const blocks = encoded.map((json): EncodedQueries => JSON.parse(json));
  const joined = <T>(part: (block: EncodedQueries) => readonly T[] | undefined) =>
    blocks.flatMap((block) => part(block) ?? []);
  const [{ columns, bits, sparse }] = blocks;
  const records = joined((block) => block.records);
  const data = new (bits === 32 ? Float32Array : Float64Array)(joined((block) => block.data));
  const indices = new Int32Array(joined((block) => block.sparse?.indices));
  const indptr = new Int32Array(records.length + 1);
  for (const [row, size] of joined((block) => block.sparse?.rowSizes).entries()) indptr[row + 1] = indptr[row] + size;
  const features = { shape: [records.length, columns] as const, data, ...(sparse && { indices, indptr }) };
  const resampled = blocks[0].resampled && { resampled: joined((block) => block.resampled) };
  const queries = { features, records, warnings: joined((block) => block.warnings), ...resampled };
  return { queries, sizes: blocks.map((block) => block.records.length) };
}
