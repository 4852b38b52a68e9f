import { useEffect, useState } from "preact/hooks";
import { type Answer, ask, type Call, messageOf, servedBy, useAnswer } from "../lib/api.js";
import { useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";

export interface Retraining<Value> extends Answer<Value> {
  state: "idle" | "ready" | "waiting" | "failed" | "done";
  /** Where retraining is dear. `more` is added to the call's body. */
  start(more?: object): void;
  cancel(): void;
}

interface Run {
  of: string;
  cancel: AbortController;
  answer: Promise<unknown>;
}

// By review. A dear retraining goes on while the person looks at another case.
const runs = new Map<string, Run>();

/** Retrains with the marks in `call`: at once where that is cheap, and otherwise when asked, with the answer kept. */
export function useRetraining<Value>({ review, amend }: OpenReview, call: Call | undefined): Retraining<Value> {
  const { costly } = useModel();
  const instant = useAnswer<Value>(costly ? undefined : call, { delay: 30 });
  const of = JSON.stringify([servedBy(), call]);
  const [run, setRun] = useState(() => runs.get(review.key));
  const [failure, setFailure] = useState<{ of: string; error: string }>();

  function replace(next?: Run) {
    runs.get(review.key)?.cancel.abort();
    if (next) runs.set(review.key, next);
    else runs.delete(review.key);
    setRun(next);
  }

  useEffect(() => {
    if (!run) return;
    if (run.of !== of) return replace();
    let isWatched = true;
    run.answer
      .then(
        (answer) => isWatched && amend((review) => ({ ...review, retrained: { of, answer } })),
        (error: unknown) => isWatched && !run.cancel.signal.aborted && setFailure({ of, error: messageOf(error) }),
      )
      .then(() => isWatched && runs.get(review.key) === run && replace());
    return () => {
      isWatched = false;
    };
  }, [run, of]);

  function start(more?: object) {
    if (!call) return;
    const cancel = new AbortController();
    setFailure(undefined);
    replace({ of, cancel, answer: ask({ ...call, body: { ...call.body, ...more } }, cancel.signal) });
  }

  const waiting = costly ? run?.of === of : true;
  const kept = review.retrained?.of === of && !waiting ? (review.retrained.answer as Value) : undefined;
  const dear = { value: kept, error: failure?.of === of ? failure.error : undefined, retry: () => start() };
  const answer = costly ? dear : instant;
  const open = answer.error ? "failed" : waiting ? "waiting" : "ready";
  return { ...answer, state: !call ? "idle" : answer.value ? "done" : open, start, cancel: () => replace() };
}
