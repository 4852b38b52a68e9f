// What a result's words are made of. They are plain text, and may hold the user's own: whoever shows them escapes them.

import type { OptionSpelling } from "../base/options.js";
import type { Trait } from "../record/record.js";

/** What the words need to know besides the record. */
export interface Facts {
  readonly classes: readonly string[];
  readonly labelColumn: string;
  readonly trainingRows: number;
  /** Only for a regression: the value that its classes are "below" and "above". */
  readonly passMark?: number;
  /** What to call each label, where not by its own text. */
  readonly names?: Readonly<Record<string, string>>;
  /** How the reader writes an option. Without it, no sentence recommends one. */
  readonly option?: OptionSpelling;
}

/**
 * - `finding`: what retraining showed, or why there is no set.
 * - `limits`: the rows that the search was kept to or from.
 * - `firmness`: reruns, random sets and resampled models.
 * - `size`: whether a smaller set exists.
 * - `traits`: what the rows share.
 * - `cases`: a repair's cases that it did not correct.
 * - `others`: the other decisions that change.
 * - `alternatives`: further sets.
 */
export type Topic = "finding" | "limits" | "firmness" | "size" | "traits" | "cases" | "others" | "alternatives";

export interface Sentence {
  readonly topic: Topic;
  readonly text: string;
  /** It weakens the result, so it should stand out. */
  readonly caution?: true;
  /** The trait that it tells of. */
  readonly trait?: Trait;
}

export interface Told {
  /** What to say first. It has no full stop, so that it can be a title. */
  readonly headline: string;
  /** The headline tells of a confirmed success. */
  readonly success: boolean;
  /** In reading order. */
  readonly sentences: readonly Sentence[];
}

/** Sentences on one topic. Whatever is not a text is left out. */
export function about(
  topic: Topic,
  texts: readonly (string | false | null | undefined)[],
  caution = false,
): Sentence[] {
  return texts.flatMap((text) => (text ? { topic, text, ...(caution && { caution }) } : []));
}

/** The sentences on these topics, in reading order. */
export const on = ({ sentences }: Pick<Told, "sentences">, ...topics: Topic[]): Sentence[] =>
  sentences.filter(({ topic }) => topics.includes(topic));
