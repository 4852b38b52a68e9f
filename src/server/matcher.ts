import type { RecordQuery } from "../record/record.js";
import { fullLabelName, labelName } from "../telling/labels.js";
import type { Facts } from "../telling/sentence.js";

type Shown = Pick<RecordQuery, "id" | "text" | "values">;

const fold = (text: string) => text.normalize("NFC").toLowerCase();
const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** From the start of a word, in scripts that have spaces, and never part of a number. */
function wordPattern(word: string): string {
  const start = /^[\p{Ll}\p{N}]/u.test(word) ? "(?<![\\p{Ll}\\p{N}])" : "";
  return /^[\d.]+$/.test(word) ? `${start}(?<!\\d\\.)${literal(word)}(?!\\d)` : start + literal(word);
}

/**
 * Searches rows as the page shows them: "#id", the text, and each cell after its column's name.
 * Every word must start one of the row's or be part of its id. A word after a column's name must be in that column.
 */
export function matcherFor(search: string, columns: readonly string[]): (row: Shown) => boolean {
  const names = columns.map(fold).sort((a, b) => b.length - a.length);
  const term = new RegExp(`(?:(${[...names.map(literal), "(?!)"].join("|")})[\\s:=]+)?([^\\s·]+)`, "gu");
  const terms = [...fold(search).matchAll(term)].map(([whole, column, word]) => ({
    whole,
    pattern: new RegExp(`${column ? `${wordPattern(column)} .*` : ""}${wordPattern(word)}`, "u"),
  }));
  return ({ id, text = "", values = {} }) => {
    const content = fold([text, ...Object.entries(values).map(([name, cell]) => `${name} ${cell ?? ""}`)].join("\n"));
    const shownId = `#${fold(id)}`;
    return terms.every(({ whole, pattern }) => shownId.includes(whole) || pattern.test(content));
  };
}

/** The label that a search spells out, alone or after its column's name. */
export function labelNamed(search: string, facts: Facts): string | undefined {
  const plain = (text: string) =>
    fold(text)
      .replace(/[\s:=]+/g, " ")
      .trim();
  const spellings = (label: string) => [
    label,
    labelName(facts, label),
    fullLabelName(facts, label),
    `${facts.labelColumn} ${label}`,
  ];
  return facts.classes.find((label) => spellings(label).map(plain).includes(plain(search)));
}
