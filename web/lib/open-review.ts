import { useEffect, useState } from "preact/hooks";
import type { CaseInfo } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { amended, type History, historyOf, redone, stepped, undone } from "./history.js";
import { useModel } from "./model.js";
import { type About, newReview, type Review } from "./review.js";
import { isRunning, reopened } from "./search-state.js";
import { entryOf, isUnsaved, loadReview, saveReview } from "./storage.js";

export interface OpenReview {
  review: Review;
  /** Its case, unless it is a repair of several. */
  info?: CaseInfo;
  /** The browser refused to store it. */
  unsaved: boolean;
  /** One step that can be undone. Edits in a row with the same `topic` are one step. */
  edit(change: (review: Review) => Review, topic?: string): void;
  /** Enters what the server answered, which is nothing to undo. */
  amend(change: (review: Review) => Review): void;
  undo?: () => void;
  redo?: () => void;
}

/** How to name a case to the server. */
export const queryOf = ({ isTest, query }: CaseInfo): CaseQuery => (isTest ? { test: query.id } : { case: query });

/** The work on a case or a repair, saved at every change and kept in step with other tabs. */
export function useReview(about: About, info?: CaseInfo): OpenReview {
  const { hash, judge, costly, passMark } = useModel();
  const place = { model: hash, key: about.key };
  // The case may have a new id or label.
  const opened = (review: Review) =>
    reopened({ ...review, ...about }, { judge, costly, passMark, decided: info?.before.label });
  const [history, setHistory] = useState(() => historyOf(opened(loadReview(place) ?? newReview(hash, about))));

  useEffect(() => {
    const follow = ({ key }: StorageEvent) => {
      const stored = key === entryOf(place) && loadReview(place);
      if (!stored) return;
      setHistory((before) => {
        const ownSearch = isRunning(before.present) && { unfinished: before.present.unfinished };
        return stepped(before, { ...opened(stored), ...ownSearch }, "another tab");
      });
    };
    addEventListener("storage", follow);
    return () => removeEventListener("storage", follow);
  }, []);

  const move = (next: (before: History<Review>) => History<Review>, isWorthSaving = (_: Review) => true) =>
    setHistory((before) => {
      const after = next(before);
      if (after.present !== before.present && isWorthSaving(after.present)) saveReview(after.present);
      return after;
    });
  return {
    review: history.present,
    info,
    unsaved: isUnsaved(place),
    edit: (change, topic) => move((before) => stepped(before, change(before.present), topic)),
    amend: (change) =>
      move(
        (before) => amended(before, change),
        // A case that was only looked at is not kept, unless its set was dear.
        ({ unfinished }) => costly || unfinished?.state === "stopped" || loadReview(place) !== undefined,
      ),
    undo: history.past.length > 0 ? () => move(undone) : undefined,
    redo: history.future.length > 0 ? () => move(redone) : undefined,
  };
}
