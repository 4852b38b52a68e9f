// What a person chose to do with training rows, and why.
import type { Choice, Found, Mark, Review } from "./review.js";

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

export interface MarkChange extends Partial<Pick<Mark, "choice" | "to" | "together">> {
  id: string;
  /** For the row's choice, once this change is made. */
  reason?: string;
}

export function withMarks(review: Review, changes: readonly MarkChange[]): Review {
  const byId = new Map(review.marks.map((mark) => [mark.id, mark]));
  for (const { reason, ...change } of changes) {
    const mark: Mark = { choice: null, reasons: {}, ...byId.get(change.id), together: undefined, ...change };
    if (mark.choice && reason !== undefined) mark.reasons = { ...mark.reasons, [mark.choice]: reason };
    byId.set(mark.id, mark);
  }
  const marks = [...byId.values()].filter(({ choice, reasons }) => choice || Object.values(reasons).some(Boolean));
  return { ...review, marks };
}

/** Marks many rows at once. What a person chose or wrote for a single row stays. */
export function markedTogether(review: Review, changes: readonly MarkChange[]): Review {
  const byId = new Map(review.marks.map((mark) => [mark.id, mark]));
  const additions = changes.flatMap((change): MarkChange[] => {
    const mark = byId.get(change.id);
    if (mark?.choice && mark.choice !== change.choice) return [];
    const own = mark?.choice && !mark.together ? mark : undefined;
    const hasOwnReason = Boolean(reasonOf(own));
    const reason = hasOwnReason ? undefined : change.reason || undefined;
    return [{ ...change, reason, to: own ? own.to : change.to, together: hasOwnReason ? undefined : true }];
  });
  return withMarks(review, additions);
}

/** The label that a search gave each row, by id. */
export function newLabelsIn({ changes = [], ids }: Found): Map<string, string> {
  return new Map(changes.flatMap(({ to }, at) => (to === null ? [] : [[ids[at], to] as const])));
}

/** Whether the marks make exactly the changes of the set that was found. */
export function marksAreSet(marks: readonly Mark[], found: Found): boolean {
  const changed = marks.filter(({ choice }) => choice === "remove" || choice === "relabel");
  const [ids, newLabels] = [new Set(found.ids), newLabelsIn(found)];
  const isInSet = ({ id, choice, to }: Mark) =>
    ids.has(id) && choice === found.action && (choice === "remove" || !to || to === (newLabels.get(id) ?? to));
  return changed.length === ids.size && changed.every(isInSet);
}

/** Whether deleting or replacing it would lose something that a person did. */
export const holdsWork = (review: Review | undefined): boolean => Boolean(review?.marks.length);
