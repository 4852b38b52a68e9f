import { useEffect, useState } from "preact/hooks";
import type { FlipRecord } from "../../src/record/record.js";
import { ask, messageOf, useAnswer } from "../lib/api.js";
import { isCostly, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import type { Found, Question } from "../lib/review.js";

export interface Search {
  /** The request, while it runs. */
  running?: object;
  failure: { error?: string; retry?: () => void };
  start(question: Question): void;
  stop(): void;
}

/** A search enters the review only with its answer, so one that is stopped or fails leaves the review as it was. */
export function useSearch(work: OpenReview, onAnswer: () => void): Search {
  const model = useModel();
  const { review, query } = work;
  const [asked, setAsked] = useState<Question>();
  const [stopping, setStopping] = useState<{ error?: string }>();
  const question = asked ?? (review.result ? undefined : review.search);
  const body = question && { query, ...question };
  const answer = useAnswer<FlipRecord>(body && { path: "explain", body });

  function end(found: Found | undefined, stopped: boolean) {
    const result = { judge: model.judge, stopped, found };
    if (!asked) work.settle(result);
    else if (!stopped || found?.status === "flipped") work.edit((review) => ({ ...review, search: asked, result }));
    else if (!review.result) work.settle({ ...result, found: undefined });
    setAsked(undefined);
    setStopping(undefined);
    answer.retry();
  }

  useEffect(() => {
    if (!answer.value) return;
    const { query, rows, ...found } = answer.value;
    end(found, stopping !== undefined);
    onAnswer();
  }, [answer.value]);

  // Stopped while doubt was being measured, a search has no answer to give.
  useEffect(() => {
    if (stopping && answer.error) end(undefined, true);
  }, [answer.error]);

  return {
    running: answer.error ? undefined : body,
    failure: answer.error ? answer : { error: stopping?.error },
    start(question) {
      setAsked(question);
      setStopping(undefined);
      answer.retry();
    },
    stop() {
      if (!isCostly(model)) return end(undefined, true);
      // A costly search that is stopped still answers, with its best set.
      setStopping({});
      ask({ path: "stop", body }).catch((error: unknown) => setStopping({ error: messageOf(error) }));
    },
  };
}
