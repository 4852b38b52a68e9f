import { InputError } from "../base/errors.js";
import * as z from "../base/zod.js";

const MAX_ROWS_A_PAGE = 100;
const MAX_CASES = 1000;

/** zod's own records drop a key named "__proto__", which here is an ordinary column or id. */
function recordOf<Value>(value: z.ZodType<Value>, what: string) {
  const isRecord = (given: unknown) => typeof given === "object" && given !== null && !Array.isArray(given);
  return z.custom<Record<string, Value>>(
    (given) => isRecord(given) && Object.values(given as object).every((one) => value.safeParse(one).success),
    `expected an object of ${what}`,
  );
}

const cell = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const ids = z.array(z.string());
const action = z.enum(["remove", "relabel"]);
const prefer = z.enum(["fewest", "doubtful"]);
const newLabels = recordOf(z.string(), "new labels, by id").optional();
const reasons = recordOf(z.string().max(10_000), "texts of up to 10,000 characters, by id").optional();
const target = z.string().optional();
/** For a regression: the value to pass, in place of the server's. */
const to = z.number().optional();
const resamples = z.int().min(1).max(1000);
const words = z.string().max(200);

const values = recordOf(cell, "texts, numbers, booleans or nulls, by column");
const recordedCase = z.object({
  id: z.string(),
  text: z.string().optional(),
  values: values.optional(),
  label: z.string().optional(),
  features: z.object({ data: z.array(z.number()), indices: z.array(z.int().min(0)).optional() }).optional(),
});

const query = z.union(
  [
    z.strictObject({ test: z.string(), fingerprint: z.string().optional() }),
    z.strictObject({ case: recordedCase }),
    z.strictObject({ text: z.string() }),
    z.strictObject({ values }),
    z.strictObject({ features: z.array(z.number()) }),
  ],
  'expected one of {"test": id}, {"case": a record’s query}, {"text": text}, {"values": {column: value}} or {"features": [numbers]}',
);

// Ranges are left to the library, which checks them for every caller.
const search = z.strictObject({
  action: action.optional(),
  target,
  to,
  prefer: prefer.optional(),
  protect: ids.optional(),
  only: ids.optional(),
  margin: z.number().optional(),
  maxK: z.number().optional(),
  timeLimit: z.number().optional(),
  groupBy: z.string().optional(),
  prove: z.boolean().optional(),
});

const changes = z.strictObject({ remove: ids.optional(), relabel: ids.optional(), protect: ids.optional() });

export const predictRequest = z.strictObject({ query });
export const explainRequest = search.extend({ query });
const cases = z.array(query).min(1).max(MAX_CASES);
export const casesRequest = z.strictObject({ cases });
export const repairRequest = search
  .pick({ protect: true, only: true, margin: true, maxK: true, timeLimit: true })
  .extend({
    cases,
    action: action.default("relabel"),
    prefer: prefer.default("doubtful"),
  });
export const runningRequest = z.union([explainRequest, repairRequest], "expected the body of an /explain or a /repair");
export const retrainRequest = changes.extend({ cases: cases.optional() });
export const whatIfRequest = changes.extend({ query, target, to, reasons, others: z.boolean().optional() });
export const evidenceRequest = z.strictObject({
  query,
  ids: ids.max(MAX_ROWS_A_PAGE),
  action: action.default("remove"),
  to: newLabels,
});
export const rowsRequest = z.union(
  [z.strictObject({ ids: ids.max(MAX_ROWS_A_PAGE) }), z.strictObject({ search: words.min(1) })],
  `expected {"ids": [up to ${MAX_ROWS_A_PAGE} ids]} or {"search": words}`,
);
export const doubtsRequest = z.strictObject({ ids: ids.max(MAX_ROWS_A_PAGE) });
export const resampleRequest = z.strictObject({ query, resamples, to });
export const traitRequest = z.strictObject({ column: z.string(), value: z.string() });
export const correctedRequest = changes;
export const reportRequest = z
  .strictObject({
    query,
    search: search.optional(),
    found: ids.optional(),
    to: newLabels,
    resamples: resamples.optional(),
    changes: changes.extend({ target, to }).optional(),
    marks: changes.optional(),
    reasons,
    redact: z.boolean().optional(),
  })
  .refine((body) => !(body.search && body.changes), 'give "search" or "changes", not both')
  .refine(
    (body) => !((body.found || body.resamples) && body.changes),
    '"found" and "resamples" go with "search", not with "changes"',
  );
export const predictionsRequest = z.strictObject({
  sort: z.enum(["fragile", "firm", "confident", "file"]).default("fragile"),
  search: words.default(""),
  wrong: z.stringbool().default(false),
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(50),
});

/** A row of the test file by its id, a case from a record wherever it now is, or a new case. */
export type CaseQuery = z.output<typeof query>;
export type SearchQuestion = z.output<typeof search>;
export type RepairRequest = z.output<typeof repairRequest>;
export type ReportRequest = z.output<typeof reportRequest>;
export type PredictionsRequest = z.output<typeof predictionsRequest>;

export function validated<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new InputError("bad-option", `${path.length > 0 ? `"${path.join(".")}"` : "The request"}: ${message}.`);
}
