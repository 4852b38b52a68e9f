// A person's work on one case, or on several that are repaired together, as one value that never changes. Undo, storage and files all hold these.
import * as z from "zod/mini";
import { counted, isRow } from "../../src/base/wording.js";
import type { Action, FlipRecord, RecordQuery, RepairRecord } from "../../src/record/record.js";
import type { CaseInfo, CasesInfo } from "../../src/server/protocol.js";

export type Choice = Action | "protect";

const action = z.enum(["remove", "relabel"]);
const prefer = z.optional(z.literal("doubtful"));
const ids = z.array(z.string());
const text = z.optional(z.string());
export const CHOICE = z.nullable(z.enum(["remove", "relabel", "protect"]));

const MARK = z.object({
  id: z.string(),
  /** Null once it is taken back. */
  choice: CHOICE,
  /** A relabelled row's new label. Of two classes, it may be left out. */
  to: text,
  /** A reason belongs to the choice that it was given for, and comes back with it. */
  reasons: z.object({ remove: text, relabel: text, protect: text }),
  /** It was made with many others, so marking them together again may correct it. */
  together: z.optional(z.literal(true)),
});
export type Mark = z.output<typeof MARK>;

export const QUESTION = z.object({
  action: z.optional(action),
  target: text,
  /** The value that a regression's prediction must pass, where it is not the server's. */
  to: z.optional(z.number()),
  prefer,
  protect: z.optional(ids),
  only: z.optional(ids),
});
export type Question = z.output<typeof QUESTION>;

/** A search's record, less the case that the review holds already. */
export type Found = Omit<FlipRecord, "query"> | RepairRecord;

const CASE = z.custom<RecordQuery>((value) => isRow(value) && typeof value.id === "string");

/** A search that was asked for and has no answer. */
const UNFINISHED = z.object({
  question: QUESTION,
  state: z.enum(["running", "stopping", "stopped", "left", "failed"]),
  /** The ids of its best set so far. */
  best: z.optional(ids),
  error: text,
});
export type Unfinished = z.output<typeof UNFINISHED>;

const REVIEW = z.object({
  /** 3 only with `cases`, which a reader of format 2 would take for a review of the first of them. */
  format: z.literal([2, 3]),
  model: z.string(),
  /** Stands for the content of the case or cases. */
  key: z.string(),
  case: CASE,
  /** All that are repaired together. `case` is then the first. */
  cases: z.optional(z.array(CASE)),
  preview: z.string(),
  marks: z.array(MARK),
  /** The marks are an experiment, and stay out of the corrected table. */
  leftOut: z.optional(z.boolean()),
  /** How the next search is to be limited. Only reviews from earlier releases have `target` here. */
  limits: z.object({ action, target: text, prefer, onlyDisputed: z.boolean() }),
  /** The search that `result` answers. */
  search: QUESTION,
  result: z.optional(z.object({ judge: z.string(), stopped: z.boolean(), found: z.optional(z.custom<Found>(isRow)) })),
  unfinished: z.optional(UNFINISHED),
  /** The last retraining that was dear, and what it was of. */
  retrained: z.optional(z.object({ of: z.string(), answer: z.unknown() })),
  savedAt: z.number(),
});
export type Review = z.output<typeof REVIEW>;

/** The part of a review that says what it is about. */
export type About = Pick<Review, "format" | "key" | "case" | "cases" | "preview">;

export function aboutCase({ key, query, preview }: CaseInfo): About {
  return { format: 2, key, case: query, preview };
}

export function aboutCases({ key, cases }: CasesInfo): About {
  const preview = cases.slice(0, 3).map((each) => each.preview);
  return { format: 3, key, case: cases[0].query, cases: cases.map(({ query }) => query), preview: preview.join(" / ") };
}

/** A typed case has no id of its own. */
export const isTyped = ({ id }: RecordQuery): boolean => id === "query";

export function reviewName({ case: one, cases, preview }: Review): string {
  if (cases) return `Repair of ${counted(cases.length, "decision")}: ${preview}`;
  return isTyped(one) ? preview : `#${one.id} ${preview}`;
}

/** A repair starts as the command's does, with the labels that look wrong. */
export function newReview(model: string, about: About): Review {
  const search: Question = about.cases ? { action: "relabel", prefer: "doubtful" } : {};
  const limits = { action: "remove", ...search, onlyDisputed: false } as const;
  return { model, ...about, marks: [], limits, search, savedAt: 0 };
}

/** The review with no answer in it, so that its search is made again. */
export function unanswered({ result, retrained, unfinished, ...review }: Review): Review {
  return !result && unfinished ? { ...review, search: unfinished.question } : review;
}

export function parsed<Value>(schema: z.ZodMiniType<Value>, json: string | null): Value | undefined {
  try {
    return schema.parse(JSON.parse(json ?? ""));
  } catch {
    return undefined;
  }
}

/** Earlier releases kept a search's target apart from it, a search stopped with no set as a result, and no `rows`. */
function upgraded(stored: Review): Review {
  const { search, result } = stored;
  const { target = search.target, ...limits } = stored.limits;
  const isUnfinished = target !== search.target || (result && !result.found);
  // Only the number of `rows` is read.
  const found = result?.found && { ...result.found, rows: result.found.rows ?? result.found.ids?.map(() => -1) };
  return {
    ...stored,
    limits,
    result: result && found && { ...result, found },
    ...(isUnfinished && { unfinished: { question: { ...search, target }, state: "stopped" } }),
  };
}

export function parseReview(json: string | null): Review | undefined {
  const stored = parsed(REVIEW, json);
  return stored && upgraded(stored);
}

/** A file holds the question but not its answer: whoever opens it sees only flips that their own flipset confirmed. */
export function reviewToFile(review: Review): string {
  return `${JSON.stringify(unanswered(review), null, 1)}\n`;
}

export function reviewFromFile(json: string, name: string, model: string): Review {
  const review = parseReview(json);
  if (review?.model === model) return unanswered(review);
  if (review) throw new Error(`${name} is a review of another model (${review.model}). Serve that model to open it.`);
  const isNewer = parsed(z.object({ format: z.number().check(z.gt(3)), marks: z.array(z.unknown()) }), json);
  if (isNewer) throw new Error(`${name} was saved by a newer flipset. Update this one to open it.`);
  throw new Error(`${name} is not a review, or is damaged. Choose a file made with “Save review”.`);
}
