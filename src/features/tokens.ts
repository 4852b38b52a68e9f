/** "sklearn" takes runs of two or more letters, digits or underscores. "unicode" follows Unicode's word boundaries. */
export type Tokenizer = "sklearn" | "unicode";

export interface TermSettings {
  readonly tokenizer: Tokenizer;
  /** The fewest and the most words in a term. */
  readonly ngrams: readonly [number, number];
}

const NOT_ASCII = /[\u0080-\uffff]/;
const ASCII_WORD = /\w{2,}/g;
const WORD = /[\p{L}\p{N}_]{2,}/gu;
const UNSPACED_OR_MARKED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]|\p{L}\p{M}/u;
// Segmenting takes time that grows with the square of the length, so long texts go in pieces that end at a break.
const PIECE = /.{1,500}(?:[\s。、，！？]|$)|.{1,500}/gsu;

let segmenter: Intl.Segmenter | undefined;

/** Lower-case words, with composed and decomposed accents alike. */
export function wordsOf(text: string, tokenizer: Tokenizer): string[] {
  if (tokenizer === "unicode") return segmentWords(text.normalize("NFC").toLowerCase());
  if (!NOT_ASCII.test(text)) return text.toLowerCase().match(ASCII_WORD) ?? [];
  return text.normalize("NFC").toLowerCase().match(WORD) ?? [];
}

function segmentWords(text: string): string[] {
  // A fixed locale, so that the words do not depend on the user's.
  segmenter ??= new Intl.Segmenter("en", { granularity: "word" });
  const words: string[] = [];
  for (const piece of text.match(PIECE) ?? []) {
    for (const { segment, isWordLike } of segmenter.segment(piece)) if (isWordLike) words.push(segment);
  }
  return words;
}

/** Words and runs of words, joined by one space. */
function termsOf(text: string, { tokenizer, ngrams: [fewest, most] }: TermSettings): string[] {
  const words = wordsOf(text, tokenizer);
  if (most === 1) return words;
  const terms: string[] = [];
  for (let start = 0; start < words.length; start++) {
    let term = "";
    for (let length = 1; length <= most && start + length <= words.length; length++) {
      term = length === 1 ? words[start] : `${term} ${words[start + length - 1]}`;
      if (length >= fewest) terms.push(term);
    }
  }
  return terms;
}

const isAsciiWordCode = (code: number): boolean =>
  (code >= 97 && code <= 122) || (code >= 48 && code <= 57) || code === 95;

/** Visits what `termsOf` gives, each as a span of some text. Plain words are visited with no string made for them. */
export function forEachTerm(
  text: string,
  settings: TermSettings,
  visit: (text: string, start: number, end: number) => void,
): void {
  if (settings.tokenizer !== "sklearn" || settings.ngrams[1] > 1 || NOT_ASCII.test(text)) {
    for (const term of termsOf(text, settings)) visit(term, 0, term.length);
    return;
  }
  const lower = text.toLowerCase();
  for (let start = 0, at = 0; at <= lower.length; at++) {
    if (at < lower.length && isAsciiWordCode(lower.charCodeAt(at))) continue;
    if (at - start >= 2) visit(lower, start, at);
    start = at + 1;
  }
}

/** Whether scikit-learn's pattern would break this text's words at their marks, or fail to split them. */
export function needsUnicodeTokenizer(text: string): boolean {
  return NOT_ASCII.test(text) && UNSPACED_OR_MARKED.test(text.normalize("NFC"));
}

/** Python's order of strings. JavaScript's own compares UTF-16 units, which misplaces characters past U+FFFF. */
export function byCodePoint(left: string, right: string): number {
  const shared = Math.min(left.length, right.length);
  let at = 0;
  while (at < shared && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}
