import { InputError } from "../base/errors.js";
import { type FlipRecord, RECORD } from "./record.js";

const CORE_FIELDS: (keyof FlipRecord)[] = ["format", "model", "query", "status", "before", "rows"];

/** Tells a record, however untrue, from something else. Only the former can be refuted. */
export function requireRecord(value: unknown, place: string): void {
  const fields: Record<string, unknown> = typeof value === "object" ? { ...value } : {};
  if (typeof fields.format === "number" && Number.isInteger(fields.format) && fields.format > 2) {
    const message = `${place} is a record of format ${fields.format}, and this version reads formats 1 and 2. Update flipset.`;
    throw new InputError("newer-format", message);
  }
  // A ranking shares most of a record's fields, but claims no outcome.
  const isRanking = "by" in fields && !("status" in fields || "after" in fields);
  if (!isRanking && CORE_FIELDS.filter((name) => name in fields).length > CORE_FIELDS.length / 2) return;
  const what = isRanking ? "a ranking, not a flipset record: its scores are only estimates" : "not a flipset record";
  throw new InputError(
    "bad-record",
    `${place} is ${what}. Give the JSON that explain or whatif printed, an audit's JSON Lines, or a report.`,
  );
}

/** Whether the known fields have the right types. */
export function isRecord(value: unknown): value is FlipRecord {
  return RECORD.safeParse(value).success;
}
