import { z } from "zod";
import type { FlipRecord } from "../record/record.js";
import { type Findings, quote } from "./findings.js";

const count = z.int().min(0);
const probability = z.number().min(0).max(1);
const prediction = z.object({ label: z.string(), probability });
const cells = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]));
const idList = z.union([z.array(z.string()), z.object({ count, hash: z.string() })]);

const query = z.object({
  id: z.string(),
  text: z.string().optional(),
  values: cells.optional(),
  features: z.object({ data: z.array(z.number()), indices: z.array(count).optional() }).optional(),
  label: z.string().optional(),
});

const settings = z.object({
  positive: z.string(),
  threshold: z.number(),
  margin: z.number().min(0).lt(1),
  maxK: count.optional(),
  timeLimit: z.number().min(0).optional(),
  moveParameters: z.boolean().optional(),
  prove: z.boolean().optional(),
  protect: idList.optional(),
  only: idList.optional(),
  groupBy: z.string().optional(),
  exclude: idList.optional(),
});

const change = z.object({
  row: count,
  action: z.enum(["remove", "relabel"]),
  to: z.string().nullable(),
  reason: z.string().nullish(),
});

const evidence = z.object({
  row: count,
  id: z.string(),
  label: z.string(),
  text: z.string().optional(),
  values: cells.optional(),
});

const record = z.object({
  format: z.literal(1),
  model: z.string(),
  query,
  method: z.string(),
  action: z.enum(["remove", "relabel", "mixed"]),
  settings,
  status: z.string(),
  before: prediction,
  after: prediction.nullable(),
  k: count.nullable(),
  lowerBound: z.int().min(1),
  rows: z.array(count),
  ids: z.array(z.string()),
  iterations: count.optional(),
  reason: z.string().nullish(),
  warnings: z.array(z.string()).optional(),
  groups: z.object({ column: z.string(), values: z.array(z.string()), count, lowerBound: count }).nullish(),
  changes: z.array(change).optional(),
  evidence: z.array(evidence).optional(),
  alternatives: z.array(z.looseObject({})).optional(),
  deployed: prediction.extend({ agrees: z.boolean() }).optional(),
});

/** Whether the known fields have the right types. Unknown fields are let through, and named as unchecked. */
export function hasRecordShape(value: unknown, findings: Findings): value is FlipRecord {
  const { error } = record.safeParse(value, { reportInput: true });
  for (const { path, input, message } of error?.issues.slice(0, 5) ?? []) {
    const field = path.map((key, at) => (typeof key === "number" ? `[${key}]` : `${at ? "." : ""}${String(key)}`));
    findings.require(false, field.join(""), `the record has ${quote(input)} (${message})`);
  }
  if (error) return false;

  const known = value as FlipRecord;
  const parts = [
    ["", known, record],
    ["query.", known.query, query],
    ["settings.", known.settings, settings],
  ] as const;
  for (const [prefix, part, schema] of parts) {
    for (const key of Object.keys(part)) {
      if (!Object.hasOwn(schema.shape, key)) findings.skip(`The field ${quote(prefix + key)} was not checked.`);
    }
  }
  return true;
}
