// A model fitted to few texts is too often wrong to judge their labels alone. Naive Bayes errs elsewhere, sees pairs and
// parts of words, and leaves a row out exactly, by taking back its counts.

import { wordsOf } from "../features/tokens.js";

const BUCKETS = 2 ** 21;
const LETTERS = 5;
const MOST_CHARACTERS = 1000;
/** With more rows a model needs no help, and each class costs a pass over all the terms. */
const MOST = { rows: 20_000, classes: 16 };

function bucketOf(text: string, seed: number, start = 0, end = text.length): number {
  let hash = seed;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 15)) & (BUCKETS - 1);
}

/** A text's words, pairs of words and runs of letters, each once. */
function termsOf(whole: string): Int32Array {
  const text = ` ${whole.slice(0, MOST_CHARACTERS).toLowerCase()} `;
  const terms = new Set<number>();
  for (let at = 0; at + LETTERS <= text.length; at++) terms.add(bucketOf(text, 1, at, at + LETTERS));
  let previous = 0;
  for (const word of wordsOf(text, "sklearn")) {
    if (previous) terms.add(bucketOf(word, previous));
    previous = bucketOf(word, 2);
    terms.add(previous);
  }
  return Int32Array.from(terms);
}

/** From how much each text belongs to each class, its score for each class by the other texts. */
export type SecondOpinion = (memberships: readonly (readonly number[])[]) => number[][];

/** Nothing, if there are too many rows or classes. */
export function secondOpinionOn(texts: readonly string[], classes: number): SecondOpinion | undefined {
  if (texts.length > MOST.rows || classes > MOST.classes) return undefined;
  const rows = texts.map(termsOf);
  const holders = new Uint16Array(BUCKETS);
  let vocabulary = 0;
  for (const terms of rows) for (const term of terms) vocabulary += Number(holders[term]++ === 0);

  function scoresOf(shares: readonly number[]): number[] {
    const counts = new Float64Array(BUCKETS);
    for (const [row, terms] of rows.entries()) for (const term of terms) counts[term] += shares[row];
    const total = rows.reduce((sum, terms, row) => sum + shares[row] * terms.length, vocabulary);
    return rows.map((terms, row) => {
      const others = total - shares[row] * terms.length;
      let score = 0;
      for (const term of terms) if (holders[term] > 1) score += Math.log((counts[term] - shares[row] + 1) / others);
      // Chance alone moves a sum of n terms by √n.
      return score / Math.sqrt(terms.length || 1);
    });
  }
  return (memberships) => {
    const byClass = Array.from({ length: classes }, (_, label) => scoresOf(memberships.map((each) => each[label])));
    return rows.map((_, row) => byClass.map((scores) => scores[row]));
  };
}
