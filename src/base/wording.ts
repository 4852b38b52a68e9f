export const GERUNDS = { remove: "Removing", relabel: "Relabelling", mixed: "Changing" } as const;

/** 12,345. By hand, because the first use of Intl costs more than the rest of start-up. */
export function integer(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** "1 row", "2,000 rows". */
export function counted(count: number, noun: string): string {
  return `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** An argument as it would be typed into a POSIX shell. */
export function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
}

export const PARTICIPLES = { remove: "removed", relabel: "relabelled", mixed: "changed" } as const;

/** The one meaning of "doubtful": the row's label is more likely wrong than right. */
export const isDoubtful = (doubt: number): boolean => doubt > 0.5;

export const DOUBT_MEANING = "the estimated chance that the row's label is wrong, by models trained without it.";

/** An estimate is never shown as a certainty. */
export const doubtText = (doubt: number): string =>
  doubt < 0.01 ? "<1%" : doubt > 0.99 ? ">99%" : `${Math.round(100 * doubt)}%`;

/** A value as a message shows it: short, and never the cause of a second error. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (Array.isArray(value)) {
    const isShort = value.length <= 4 && value.every((item) => typeof item !== "object");
    return isShort ? `[${value.map(shown).join(", ")}]` : "a list";
  }
  if (typeof value === "function") return "a function";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

export function isRow(value: unknown): value is Readonly<Record<string, unknown>> {
  return Object.prototype.toString.call(value) === "[object Object]";
}
