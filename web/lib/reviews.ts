import { useEffect, useState } from "preact/hooks";
import type { Action } from "../../src/record/record.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import type { CaseQuery, SearchQuestion } from "../../src/server/requests.js";
import { useModel } from "./model.js";

export type Choice = Action | "protect";

/** `choice` is null once it is taken back: the reason stays, in case that was a slip. */
export interface Mark {
  id: string;
  choice: Choice | null;
  reason: string;
  /** The new label, where there are more than two. */
  to?: string;
}

/** A person's work on one case. */
export interface Review {
  fingerprint: string;
  query: CaseQuery;
  preview: string;
  marks: Mark[];
  search: SearchQuestion;
  savedAt: number;
}

// Holds what the browser refused to store, so that work goes on until the tab closes.
const unsaved = new Map<string, Review>();

// One entry a case, so that two tabs on different cases cannot overwrite each other.
export function reviewKey(modelHash: string, fingerprint: string): string {
  return `flipset:1:${modelHash}:${fingerprint}`;
}

function isReview(value: Partial<Review> | null): value is Review {
  return (
    Array.isArray(value?.marks) &&
    value.marks.every((mark) => typeof mark?.id === "string" && typeof mark.reason === "string") &&
    typeof value.preview === "string" &&
    Boolean(value.query && value.search && value.fingerprint)
  );
}

export function loadReview(key: string): Review | undefined {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    const stored = JSON.parse(localStorage.getItem(key) ?? "null");
    return isReview(stored) ? stored : undefined;
  } catch {
    return undefined;
  }
}

/** The saved review of a case, or a new one. */
export function reviewOf(key: string, query: CaseQuery, { fingerprint, preview }: CaseInfo): Review {
  return loadReview(key) ?? { fingerprint, preview, query, marks: [], search: {}, savedAt: Date.now() };
}

export function saveReview(key: string, review: Review): void {
  try {
    localStorage.setItem(key, JSON.stringify(review));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, review);
  }
}

function storedKeys(): string[] {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

export function forgetReview(key: string): void {
  unsaved.delete(key);
  if (storedKeys().includes(key)) localStorage.removeItem(key);
}

/** The model's reviews, newest first. */
export function listReviews(modelHash: string): Review[] {
  return [...new Set([...storedKeys(), ...unsaved.keys()])]
    .filter((key) => key.startsWith(reviewKey(modelHash, "")))
    .flatMap((key) => loadReview(key) ?? [])
    .sort((a, b) => b.savedAt - a.savedAt);
}

export function idsMarked(marks: readonly Mark[], ...choices: Choice[]): string[] {
  return marks.filter(({ choice }) => choice && choices.includes(choice)).map(({ id }) => id);
}

/** The removals and relabels, as the server takes them. */
export function changesIn(marks: readonly Mark[]): { remove: string[]; relabel: string[] } {
  const relabelled = marks.filter(({ choice }) => choice === "relabel");
  return {
    remove: idsMarked(marks, "remove"),
    relabel: relabelled.map(({ id, to }) => (to === undefined ? id : `${id}=${to}`)),
  };
}

function withMarks(marks: readonly Mark[], changes: readonly (Partial<Mark> & { id: string })[]): Mark[] {
  const byId = new Map(marks.map((mark) => [mark.id, mark]));
  for (const change of changes) byId.set(change.id, { choice: null, reason: "", ...byId.get(change.id), ...change });
  return [...byId.values()].filter(({ choice, reason }) => choice || reason);
}

export interface OpenReview {
  review: Review;
  /** The browser refused to store it. */
  unsaved: boolean;
  update(change: Partial<Review>): void;
  mark(changes: readonly (Partial<Mark> & { id: string })[]): void;
}

/** The work on one case, saved at every change and kept in step with other tabs. */
export function useReview(query: CaseQuery, info: CaseInfo): OpenReview {
  const key = reviewKey(useModel().hash, info.fingerprint);
  const [review, setReview] = useState(() => reviewOf(key, query, info));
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
    unsaved: unsaved.has(key),
    update: (fields) => change(() => fields),
    mark: (changes) => change(({ marks }) => ({ marks: withMarks(marks, changes) })),
  };
}
