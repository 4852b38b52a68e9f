import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { SearchOptions } from "../../api/options.js";
import type { Queries } from "../../api/parts.js";
import type { InputErrorCode } from "../../errors.js";
import type { FlipRecord } from "../../flip/record.js";
import { isSparse } from "../../linalg/matrix.js";

/** Each release has a queue of its own, so one audit never mixes the searches of two. */
export const VERSION: string = JSON.parse(
  readFileSync(new URL("../../../package.json", import.meta.url), "utf8"),
).version;
export const PREFIX = "flipset";

/** A BullMQ job. It only names things by their SHA-256, so no user data is left in BullMQ's own keys. */
export interface Ticket {
  model: string;
  question: string;
  block: string;
}

/** The options that decide a record. */
export type Question = Omit<SearchOptions, "jobs" | "signal">;

export type Outcome = { records: FlipRecord[] } | { failure: string; code?: InputErrorCode };

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** JSON keeps every finite float exactly, and reads the same under any version of Node. */
export function encodeQueries({ features, records, warnings }: Queries): string {
  const sparse = isSparse(features) && { indices: [...features.indices], indptr: [...features.indptr] };
  const bits = 8 * features.data.BYTES_PER_ELEMENT;
  return JSON.stringify({ shape: features.shape, bits, data: [...features.data], ...sparse, records, warnings });
}

export function decodeQueries(json: string): Queries {
  const { shape, bits, data, indices, indptr, records, warnings } = JSON.parse(json);
  const sparse = indptr && { indices: new Int32Array(indices), indptr: new Int32Array(indptr) };
  const values = bits === 32 ? new Float32Array(data) : new Float64Array(data);
  return { features: { shape, data: values, ...sparse }, records, warnings };
}
