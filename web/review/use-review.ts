import { useEffect, useState } from "preact/hooks";
import type { CaseInfo, CaseQuery } from "../../src/server/protocol.js";
import { useModel } from "../lib/model.js";
import { isUnsaved, loadReview, type Mark, type Review, reviewKey, saveReview, withMarks } from "../lib/reviews.js";

export interface Work {
  review: Review;
  /** The browser refused to store it. */
  unsaved: boolean;
  update(change: Partial<Review>): void;
  mark(changes: readonly (Partial<Mark> & { id: string })[]): void;
}

/** The work on one case, saved at every change and kept in step with other tabs. */
export function useReview(query: CaseQuery, { fingerprint, preview }: CaseInfo): Work {
  const key = reviewKey(useModel().hash, fingerprint);
  const [review, setReview] = useState<Review>(
    () => loadReview(key) ?? { fingerprint, preview, query, marks: [], search: {}, savedAt: 0 },
  );
  useEffect(() => {
    const follow = (event: StorageEvent) => event.key === key && setReview((own) => loadReview(key) ?? own);
    addEventListener("storage", follow);
    return () => removeEventListener("storage", follow);
  }, [key]);

  const change = (changeOf: (before: Review) => Partial<Review>) =>
    setReview((before) => {
      const after = { ...before, ...changeOf(before), savedAt: Date.now() };
      saveReview(key, after);
      return after;
    });
  return {
    review,
    unsaved: isUnsaved(key),
    update: (fields) => change(() => fields),
    mark: (changes) => change(({ marks }) => ({ marks: withMarks(marks, changes) })),
  };
}
