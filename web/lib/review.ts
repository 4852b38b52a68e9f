// A person's work on one case, as one value that never changes. Undo, storage and files all hold these.
import * as z from "zod/mini";
import { isRow } from "../../src/base/wording.js";
import type { Action, FlipRecord, RecordQuery } from "../../src/record/record.js";
import type { CaseInfo } from "../../src/server/protocol.js";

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
});
export type Mark = z.output<typeof MARK>;

export const QUESTION = z.object({
  action: z.optional(action),
  target: text,
  prefer,
  protect: z.optional(ids),
  only: z.optional(ids),
});
export type Question = z.output<typeof QUESTION>;

export type Found = Omit<FlipRecord, "query" | "rows">;

const REVIEW = z.object({
  format: z.literal(2),
  model: z.string(),
  /** Stands for the case's content. */
  key: z.string(),
  case: z.custom<RecordQuery>((value) => isRow(value) && typeof value.id === "string"),
  preview: z.string(),
  marks: z.array(MARK),
  /** How the next search is to be limited. The marks are judged by `target` too. */
  limits: z.object({ action, target: text, prefer, onlyDisputed: z.boolean() }),
  /** The search that `result` answers. */
  search: QUESTION,
  result: z.optional(z.object({ judge: z.string(), stopped: z.boolean(), found: z.optional(z.custom<Found>(isRow)) })),
  savedAt: z.number(),
});
export type Review = z.output<typeof REVIEW>;

/** The part of a review that says which case it is about. */
export function aboutCase({ key, query, preview }: CaseInfo): Pick<Review, "key" | "case" | "preview"> {
  return { key, case: query, preview };
}

/** A typed case has no id of its own. */
export const isTyped = ({ id }: RecordQuery): boolean => id === "query";

export function newReview(model: string, info: CaseInfo): Review {
  const limits = { action: "remove", onlyDisputed: false } as const;
  return { format: 2, model, ...aboutCase(info), marks: [], limits, search: {}, savedAt: 0 };
}

export function parsed<Value>(schema: z.ZodMiniType<Value>, json: string | null): Value | undefined {
  try {
    return schema.parse(JSON.parse(json ?? ""));
  } catch {
    return undefined;
  }
}

export const parseReview = (json: string | null): Review | undefined => parsed(REVIEW, json);

/** A file holds the question but not its answer: whoever opens it sees only flips that their own flipset confirmed. */
export function reviewToFile({ result, ...review }: Review): string {
  return `${JSON.stringify(review, null, 1)}\n`;
}

export function reviewFromFile(json: string, name: string, model: string): Review {
  const review = parseReview(json);
  if (review?.model === model) return { ...review, result: undefined };
  if (review) throw new Error(`${name} is a review of another model (${review.model}). Serve that model to open it.`);
  const isNewer = parsed(z.object({ format: z.number().check(z.gt(2)), marks: z.array(z.unknown()) }), json);
  if (isNewer) throw new Error(`${name} was saved by a newer flipset. Update this one to open it.`);
  throw new Error(`${name} is not a review, or is damaged. Choose a file made with “Save review”.`);
}

export function idsMarked(marks: readonly Mark[], ...choices: Choice[]): string[] {
  return marks.filter(({ choice }) => choice && choices.includes(choice)).map(({ id }) => id);
}

export const reasonOf = (mark: Mark | undefined): string => (mark?.choice && mark.reasons[mark.choice]) || "";

/** The marks as the server takes them. */
export function changesIn(marks: readonly Mark[], classes: readonly string[]): Record<Choice, string[]> {
  const relabelled = marks.filter(({ choice }) => choice === "relabel");
  return {
    remove: idsMarked(marks, "remove"),
    relabel: relabelled.map(({ id, to }) => (classes.length > 2 ? `${id}=${to}` : id)),
    protect: idsMarked(marks, "protect"),
  };
}

/** The next search. Every way of searching again asks this one. */
export function nextQuestion({ marks, limits: { onlyDisputed, ...aim } }: Review): Question {
  const protect = idsMarked(marks, "protect");
  return {
    ...aim,
    ...(protect.length > 0 && { protect }),
    ...(onlyDisputed && { only: idsMarked(marks, "remove", "relabel") }),
  };
}

export interface MarkChange extends Partial<Pick<Mark, "choice" | "to">> {
  id: string;
  /** For the row's choice, once this change is made. */
  reason?: string;
}

export function withMarks(review: Review, changes: readonly MarkChange[]): Review {
  const byId = new Map(review.marks.map((mark) => [mark.id, mark]));
  for (const { reason, ...change } of changes) {
    const mark: Mark = { choice: null, reasons: {}, ...byId.get(change.id), ...change };
    if (mark.choice && reason !== undefined) mark.reasons = { ...mark.reasons, [mark.choice]: reason };
    byId.set(mark.id, mark);
  }
  const marks = [...byId.values()].filter(({ choice, reasons }) => choice || Object.values(reasons).some(Boolean));
  return { ...review, marks };
}

/** Marks many rows at once. What a person already chose or wrote for a row stays. */
export function markedTogether(review: Review, changes: readonly MarkChange[]): Review {
  const byId = new Map(review.marks.map((mark) => [mark.id, mark]));
  const additions = changes.flatMap((change) => {
    const own = byId.get(change.id);
    if (own?.choice && own.choice !== change.choice) return [];
    const reason = (change.choice && own?.reasons[change.choice]) || change.reason;
    return { ...change, reason, to: own?.choice ? own.to : change.to };
  });
  return withMarks(review, additions);
}

/** Whether deleting or replacing it would lose something that a person did. */
export const holdsWork = (review: Review | undefined): boolean => Boolean(review?.marks.length);
