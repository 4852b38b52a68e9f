// The record of a search on a statistic of the whole model.
import * as z from "../base/zod.js";
import { type Fields, optional, RECORD_FIELDS, SETTINGS_FIELDS, type Settings, written } from "./record.js";

const count = z.int().min(0);

const figures = {
  before: z.number(),
  /** From retraining. Null without a set. */
  after: z.number().nullable(),
};
export interface Figures extends Fields<typeof figures> {}
const optionalFigures = optional<Figures>(z.object(figures));

const measured = {
  rows: count,
  /** Of all that was read from the rows, which the record does not hold. */
  hash: z.string(),
  /** Of a gap: how many of the rows are in the group, and the two shares or means that it lies between. */
  inGroup: optional(count),
  group: optionalFigures,
  others: optionalFigures,
  /** Over the rows that have a label. A regression has the root of its mean squared error. */
  accuracy: optionalFigures,
  rmse: optionalFigures,
};
/** Some rows that are not the training rows, and what the model does on them. */
export interface Measured extends Fields<typeof measured> {}

const statistic = {
  kind: z.enum(["gap", "loss", "coefficient"]),
  /** A coefficient's column. Or a gap's column and value, unless its group was given row by row. */
  column: optional(z.string()),
  value: optional(z.string()),
  /** The label whose share a gap is in. Without it, the gap is in a regression's mean prediction. */
  label: optional(z.string()),
  /** Of a loss. */
  loss: optional(z.enum(["log", "squared"])),
  /** The line that it must pass. */
  to: z.number(),
  ...figures,
  /** A tuned threshold, and the one that a second `fit` tunes. Each decides the shares and accuracy of its own time. */
  threshold: optionalFigures,
  /** The rows that the search measured a gap or a loss on. */
  on: optional<Measured>(z.object(measured)),
  /** Rows that the search never saw, with the gap or the loss on them. */
  test: optional(written<Measured & Partial<Figures>>(z.object({ ...measured, ...z.object(figures).partial().shape }))),
};
export interface Statistic extends Fields<typeof statistic> {}

const { query, before, after, resampled, evidence, alternatives, deployed, ...ofAnySet } = RECORD_FIELDS;
const { positive, threshold, margin, target, ...settings } = SETTINGS_FIELDS;

const shift = {
  ...ofAnySet,
  /** Releases that know no statistic refuse this format. */
  format: z.literal(2),
  method: z.literal("shift"),
  action: z.enum(["remove", "relabel"]),
  settings: written<Omit<Settings, "positive" | "threshold" | "margin" | "target">>(z.object(settings)),
  /** `flipped` if the statistic passes the line. */
  status: z.enum(["flipped", "unstable", "not-found", "impossible"]),
  statistic: written<Statistic>(z.object(statistic)),
};
export interface ShiftRecord extends Fields<typeof shift> {}

export const SHIFT_RECORD: z.ZodType = z.object(shift);
