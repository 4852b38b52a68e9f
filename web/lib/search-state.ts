// Every state of a search is in its review: `search` and `result` once it has an answer, and `unfinished` until then.
// So what is shown, undone and stored can never disagree.
import { idsMarked } from "./marks.js";
import type { Found, Question, Review, Unfinished } from "./review.js";

export const isRunning = ({ unfinished }: Review): boolean =>
  unfinished?.state === "running" || unfinished?.state === "stopping";

export const isSameQuestion = (a: Question | undefined, b: Question): boolean => {
  const spelt = ({ action = "remove", target, to, prefer, protect, only }: Question) =>
    JSON.stringify([action, target, to, prefer, protect, only]);
  return a !== undefined && spelt(a) === spelt(b);
};

/** The search whose rows are on the screen, or are awaited there. The marks are judged by its target too. */
export function shownQuestion(review: Review): Question {
  const { unfinished, result, search } = review;
  return unfinished && (isRunning(review) || !result) ? unfinished.question : search;
}

/** A running search hides the result before it. */
export const shownResult = (review: Review): Found | undefined =>
  isRunning(review) ? undefined : review.result?.found;

export const shownIds = (review: Review): string[] | undefined => shownResult(review)?.ids ?? review.unfinished?.best;

/** Every way of searching again asks this. */
export function nextQuestion(review: Review): Question {
  const { action, prefer, onlyDisputed } = review.limits;
  const protect = idsMarked(review.marks, "protect");
  const { to } = shownQuestion(review);
  return {
    action,
    prefer,
    target: shownQuestion(review).target,
    ...(to !== undefined && { to }),
    ...(protect.length > 0 && { protect }),
    ...(onlyDisputed && { only: idsMarked(review.marks, "remove", "relabel") }),
  };
}

export function started(review: Review, question: Question): Review {
  const best = isSameQuestion(review.unfinished?.question, question) ? review.unfinished?.best : undefined;
  return { ...review, unfinished: { question, state: "running", best } };
}

export function progressed(review: Review, change: Partial<Unfinished>): Review {
  return review.unfinished ? { ...review, unfinished: { ...review.unfinished, ...change } } : review;
}

/** A search that was stopped with no set leaves the result before it in place. */
export function answered(review: Review, found: Found, judge: string): Review {
  const { unfinished } = review;
  const stopped = unfinished?.state === "stopping";
  if (!unfinished || (stopped && found.ids.length === 0)) return progressed(review, { state: "stopped" });
  return { ...review, search: unfinished.question, result: { judge, stopped, found }, unfinished: undefined };
}

/** `decided` is the case's label with no change. */
interface Setting {
  judge: string;
  costly: boolean;
  decided?: string;
  passMark?: number;
}

/** A stored review, as it stands now that nothing of it is running. A cheap search simply runs again. */
export function reopened(stored: Review, { judge, costly, decided, passMark }: Setting): Review {
  // An edited case may have its target already.
  const aimed = ({ target, ...question }: Question) => (target === decided ? question : { ...question, target });
  // Another judge's answer is not this one's, and nor is one about another pass mark.
  const isSameLine =
    passMark === undefined || stored.result?.found?.settings.threshold === (stored.search.to ?? passMark);
  const review = {
    ...stored,
    search: aimed(stored.search),
    result: stored.result?.judge === judge && isSameLine ? stored.result : undefined,
  };
  if (!stored.unfinished) return review.result ? review : started(review, review.search);
  const { question, state, best } = stored.unfinished;
  const dear = state === "failed" ? "failed" : "left";
  const now = state === "stopping" || state === "stopped" ? "stopped" : costly ? dear : "running";
  return { ...review, unfinished: { question: aimed(question), state: now, best } };
}
