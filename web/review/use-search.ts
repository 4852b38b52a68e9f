import { useEffect } from "preact/hooks";
import type { RetrainingProgress } from "../../src/judge/judge.js";
import type { FlipRecord, RepairRecord } from "../../src/record/record.js";
import type { SearchProgress } from "../../src/server/protocol.js";
import { ask, type Call, messageOf, usePolling } from "../lib/api.js";
import { useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import type { Found, Question, Review } from "../lib/review.js";
import { answered, isRunning, isSameQuestion, progressed, started } from "../lib/search-state.js";

export interface Search {
  progress?: RetrainingProgress | null;
  start(question: Question): void;
  stop(): void;
}

function withoutCase(record: FlipRecord | RepairRecord): Found {
  if (record.method === "repair") return record;
  const { query, ...found } = record;
  return found;
}

/** Runs whichever search the review says is running, and writes its progress and its result into the review. */
export function useSearch(work: OpenReview, callFor: (question: Question) => Call, onAnswer?: () => void): Search {
  const { judge, costly } = useModel();
  const { unfinished } = work.review;
  const running = isRunning(work.review);
  const call = unfinished && callFor(unfinished.question);
  const isSameSearch = (review: Review) =>
    unfinished && isSameQuestion(review.unfinished?.question, unfinished.question);
  const whileRunning = (change: (review: Review) => Review) =>
    work.amend((review) => (isSameSearch(review) && isRunning(review) ? change(review) : review));
  const fail = (error: unknown) => (review: Review) => progressed(review, { state: "failed", error: messageOf(error) });
  const halt = (review: Review) => progressed(review, { state: "stopped" });

  useEffect(() => {
    if (!call || !running) return;
    const cancel = new AbortController();
    ask<FlipRecord | RepairRecord>(call, cancel.signal).then(
      (record) => {
        whileRunning((review) => answered(review, withoutCase(record), judge));
        onAnswer?.();
      },
      (error: unknown) => {
        if (cancel.signal.aborted) return;
        // Stopped while doubt was being measured, a search has no answer to give.
        whileRunning((review) => (review.unfinished?.state === "stopping" ? halt : fail(error))(review));
      },
    );
    return () => cancel.abort();
  }, [running && JSON.stringify(call)]);

  const watched = usePolling<SearchProgress>(
    costly && call ? { path: "progress", body: call.body } : undefined,
    () => running,
    running,
  );
  const best = watched.value?.best;
  useEffect(() => {
    const hasNewBest = (review: Review) => isSameSearch(review) && String(review.unfinished?.best) !== String(best);
    if (best) work.amend((review) => (hasNewBest(review) ? progressed(review, { best }) : review));
  }, [best]);

  return {
    progress: watched.latest?.progress,
    start(question) {
      // Undo must not set off again the search that this one replaces.
      if (running && !isSameQuestion(unfinished?.question, question)) whileRunning(halt);
      work.edit((review) => started(review, question));
    },
    stop() {
      if (!costly) return whileRunning(halt);
      // A costly search that is stopped still answers, with its best set.
      whileRunning((review) => progressed(review, { state: "stopping" }));
      ask<{ stopped: boolean }>({ path: "stop", body: call?.body }).then(
        ({ stopped }) => stopped || whileRunning(halt),
        (error: unknown) => whileRunning(fail(error)),
      );
    },
  };
}
