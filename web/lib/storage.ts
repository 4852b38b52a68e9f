// Reviews in the browser's storage: one entry a case, so that tabs on different cases cannot overwrite each other.
import { useEffect, useState } from "preact/hooks";
import * as z from "zod/mini";
import { isRow } from "../../src/base/wording.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { ask } from "./api.js";
import { attempt } from "./attempt.js";
import { aboutCase, CHOICE, type Mark, newReview, parsed, parseReview, QUESTION, type Review } from "./review.js";

type Place = Pick<Review, "model" | "key">;

// Holds what the browser refused to store, so that work goes on until the tab closes.
const unsaved = new Map<string, Review>();

export const entryOf = ({ model, key }: Place): string => `flipset:2:${model}:${key}`;

const entriesFrom = (prefix: string): string[] =>
  [...new Set([...(attempt(() => Object.keys(localStorage)) ?? []), ...unsaved.keys()])].filter((entry) =>
    entry.startsWith(prefix),
  );

const load = (entry: string) => unsaved.get(entry) ?? attempt(() => parseReview(localStorage.getItem(entry)));

export const loadReview = (place: Place): Review | undefined => load(entryOf(place));

export const isUnsaved = (place: Place): boolean => unsaved.has(entryOf(place));

export function saveReview(review: Review): void {
  const [entry, dated] = [entryOf(review), { ...review, savedAt: Date.now() }];
  unsaved.set(entry, dated);
  attempt(() => {
    localStorage.setItem(entry, JSON.stringify(dated));
    unsaved.delete(entry);
  });
}

export function forgetReview(place: Place): void {
  unsaved.delete(entryOf(place));
  attempt(() => localStorage.removeItem(entryOf(place)));
}

/** The model's reviews, newest first. */
export function listReviews(model: string): Review[] {
  return entriesFrom(entryOf({ model, key: "" }))
    .flatMap((entry) => load(entry) ?? [])
    .sort((a, b) => b.savedAt - a.savedAt);
}

/** The model's reviews, as they change in other tabs. Call the function after changing one in this tab. */
export function useReviews(model: string): [Review[], () => void] {
  const [reviews, setReviews] = useState(() => listReviews(model));
  const refresh = () => setReviews(listReviews(model));
  useEffect(() => {
    addEventListener("storage", refresh);
    return () => removeEventListener("storage", refresh);
  }, []);
  return [reviews, refresh];
}

/** A choice of view, which lasts as long as the tab. */
export const keptView = {
  read: <Value>(name: string, schema: z.ZodMiniType<Value>) =>
    attempt(() => parsed(schema, sessionStorage.getItem(`flipset:${name}`))),
  write: (name: string, value: unknown) =>
    attempt(() => sessionStorage.setItem(`flipset:${name}`, JSON.stringify(value))),
};

/** As release 0.1.0 stored it. Of a test row, it holds only the id and a fingerprint. */
const RELEASED = z.object({
  fingerprint: z.string(),
  query: z.custom<CaseQuery>(isRow),
  preview: z.string(),
  marks: z.array(z.object({ id: z.string(), choice: CHOICE, reason: z.string(), to: z.optional(z.string()) })),
  search: QUESTION,
});
type Released = z.output<typeof RELEASED>;

/** That release's reviews which are still to be upgraded, as their test file is not the one being served. */
export function releasedReviews(model: string): (Released & { entry: string })[] {
  return entriesFrom(`flipset:1:${model}:`).flatMap((entry) => {
    const review = parsed(RELEASED, localStorage.getItem(entry));
    return review ? { ...review, entry } : [];
  });
}

function upgraded(model: string, info: CaseInfo, { marks, search }: Released): Review {
  const limits = { action: search.action ?? "remove", onlyDisputed: Boolean(search.only) };
  // Reviews of two copies of a case become one.
  const review = loadReview({ model, key: info.key }) ?? { ...newReview(model, aboutCase(info)), limits, search };
  const byId = new Map(review.marks.map((mark) => [mark.id, mark]));
  for (const { reason, ...mark } of marks) {
    const reasons: Mark["reasons"] = mark.choice ? { [mark.choice]: reason } : { remove: reason, relabel: reason };
    const own = byId.get(mark.id);
    byId.set(mark.id, { ...mark, ...own, reasons: { ...reasons, ...own?.reasons } });
  }
  return { ...review, marks: [...byId.values()] };
}

export async function upgradeReleasedReviews(model: string): Promise<void> {
  for (const released of releasedReviews(model)) {
    const { fingerprint, entry } = released;
    const query = "test" in released.query ? { ...released.query, fingerprint } : released.query;
    const info = await ask<CaseInfo>({ path: "predict", body: { query } }).catch(() => undefined);
    if (!info) continue;
    const review = upgraded(model, info, released);
    saveReview(review);
    if (!isUnsaved(review)) localStorage.removeItem(entry);
  }
}
