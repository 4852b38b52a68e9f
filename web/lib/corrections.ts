// Corrections to the data belong to the model, so they are collected from all of its reviews.
import { withMarks } from "./marks.js";
import type { Mark, Review } from "./review.js";
import { listReviews, saveReview } from "./storage.js";

export interface Opinion {
  review: Review;
  mark: Mark;
}

/** A training row that some review removes or relabels, and what every review says of it. */
export interface Correction {
  id: string;
  opinions: Opinion[];
  /** The reviews do different things with it. To protect a row is to say that it stays as it is. */
  conflict: boolean;
}

/** Conflicts come first. Of two classes there is one other label, whether or not a mark names it. */
export function correctionsIn(reviews: readonly Review[], classes: readonly string[]): Correction[] {
  const byId = new Map<string, Opinion[]>();
  for (const review of reviews.filter(({ leftOut }) => !leftOut)) {
    for (const mark of review.marks)
      if (mark.choice) byId.set(mark.id, [...(byId.get(mark.id) ?? []), { review, mark }]);
  }
  const deed = ({ mark: { choice, to } }: Opinion) =>
    choice === "relabel" && classes.length > 2 ? `to ${to}` : choice;
  return [...byId]
    .filter(([, opinions]) => opinions.some(({ mark }) => mark.choice !== "protect"))
    .map(([id, opinions]) => ({ id, opinions, conflict: new Set(opinions.map(deed)).size > 1 }))
    .sort((a, b) => Number(b.conflict) - Number(a.conflict));
}

/** One mark for each row on which the reviews agree. */
export const agreedMarks = (corrections: readonly Correction[]): Mark[] =>
  corrections.flatMap(({ conflict, opinions }) => (conflict ? [] : opinions[0].mark));

/** Gives a row this mark's choice in every review that counts and marks it. Their reasons stay with their old choices. */
export function settle(model: string, { id, choice, to }: Mark): void {
  for (const review of listReviews(model)) {
    const marksIt = review.marks.some((mark) => mark.id === id && mark.choice);
    if (marksIt && !review.leftOut) saveReview(withMarks(review, [{ id, choice, to }]));
  }
}
