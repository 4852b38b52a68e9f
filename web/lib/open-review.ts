import { useEffect, useState } from "preact/hooks";
import type { CaseInfo } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { amended, type History, historyOf, redone, stepped, undone } from "./history.js";
import { isCostly, useModel } from "./model.js";
import { aboutCase, newReview, type Review } from "./review.js";
import { entryOf, isUnsaved, loadReview, saveReview } from "./storage.js";

export interface OpenReview {
  review: Review;
  info: CaseInfo;
  /** How to name the case to the server. */
  query: CaseQuery;
  /** The browser refused to store it. */
  unsaved: boolean;
  /** One step that can be undone. Edits in a row with the same `topic` are one step. */
  edit(change: (review: Review) => Review, topic?: string): void;
  /** Gives the search that the review opened with its answer, which is nothing to undo. */
  settle(result: Review["result"]): void;
  undo?: () => void;
  redo?: () => void;
}

/** The work on one case, saved at every change and kept in step with other tabs. */
export function useReview(info: CaseInfo): OpenReview {
  const model = useModel();
  const place = { model: model.hash, key: info.key };
  /** The case may have a new id or label, and another judge's answer is not this one's. */
  const refreshed = (review: Review): Review => ({
    ...review,
    ...aboutCase(info),
    result: review.result?.judge === model.judge ? review.result : undefined,
  });
  const [history, setHistory] = useState(() => historyOf(refreshed(loadReview(place) ?? newReview(model.hash, info))));

  useEffect(() => {
    const follow = ({ key }: StorageEvent) => {
      const stored = key === entryOf(place) && loadReview(place);
      if (stored) setHistory((before) => stepped(before, refreshed(stored), "another tab"));
    };
    addEventListener("storage", follow);
    return () => removeEventListener("storage", follow);
  }, []);

  const move = (next: (before: History<Review>) => History<Review>, worthSaving = true) =>
    setHistory((before) => {
      const after = next(before);
      if (worthSaving) saveReview(after.present);
      return after;
    });
  return {
    review: history.present,
    info,
    query: info.isTest ? { test: info.query.id } : { case: info.query },
    unsaved: isUnsaved(place),
    edit: (change, topic) => move((before) => stepped(before, change(before.present), topic)),
    settle: (result) =>
      move(
        (before) => amended(before, (review) => (review.result ? review : { ...review, result })),
        // A case that was only looked at is not kept, unless its set was dear.
        isCostly(model) || result?.stopped || loadReview(place) !== undefined,
      ),
    undo: history.past.length > 0 ? () => move(undone) : undefined,
    redo: history.future.length > 0 ? () => move(redone) : undefined,
  };
}
