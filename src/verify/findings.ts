import { type FlipRecord, RECORD, unknownFields } from "../record/record.js";

/** One way in which a record is untrue or inconsistent. */
export interface Difference {
  /** Such as "after.probability" or "alternatives[0].rows". */
  field: string;
  message: string;
}

/** Collects what is wrong with one record, and what was left unchecked. */
export class Findings {
  readonly differences: Difference[];
  readonly notChecked: Set<string>;
  /** Why retraining could not settle the record. */
  readonly doubts: Set<string>;
  readonly #prefix: string;

  constructor(parent?: Findings, field?: string) {
    this.differences = parent?.differences ?? [];
    this.notChecked = parent?.notChecked ?? new Set();
    this.doubts = parent?.doubts ?? new Set();
    this.#prefix = parent ? `${parent.#prefix}${field}.` : "";
  }

  /** Notes a difference unless `holds`, and returns `holds`. */
  require(holds: boolean, field: string, message: string): boolean {
    if (!holds) this.differences.push({ field: this.#prefix + field, message });
    return holds;
  }

  equal(field: string, claimed: unknown, actual: unknown, source: string): boolean {
    if (canonical(claimed) === canonical(actual)) return true;
    return this.require(false, field, `the record has ${quote(claimed)}, but ${source} ${quote(actual)}`);
  }

  doubt(cause: string): void {
    this.doubts.add(cause);
  }

  skip(what: string): void {
    this.notChecked.add(what);
  }
}

/** A value as it may appear in a one-line message. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > 90 ? `${text.slice(0, 89)}…` : text;
}

/** JSON with sorted keys, since tools that pass a record along may reorder them. */
export function canonical(value: unknown): string | undefined {
  return JSON.stringify(value, (_, inner: unknown) =>
    inner === null || typeof inner !== "object" || Array.isArray(inner)
      ? inner
      : Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))),
  );
}

/** Whether the known fields have the right types. */
export function hasShape(schema: typeof RECORD, value: unknown, findings: Findings): boolean {
  const { error } = schema.safeParse(value, { reportInput: true });
  for (const { path, input, message } of error?.issues.slice(0, 5) ?? []) {
    const field = path.map((key, at) => (typeof key === "number" ? `[${key}]` : `${at ? "." : ""}${String(key)}`));
    findings.require(false, field.join(""), `the record has ${quote(input)} (${message})`);
  }
  return !error;
}

/** Unknown fields are let through, and named as unchecked. */
export function hasRecordShape(value: unknown, findings: Findings): value is FlipRecord {
  if (!hasShape(RECORD, value, findings)) return false;
  for (const field of unknownFields(value as FlipRecord)) findings.skip(`The field ${quote(field)} was not checked.`);
  return true;
}
