export const GERUNDS = { remove: "Removing", relabel: "Relabelling", mixed: "Changing" } as const;

/** 12,345. By hand, because the first use of Intl costs more than the rest of start-up. */
export function integer(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** "1 row", "2,000 rows". */
export function counted(count: number, noun: string): string {
  return `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** An option as messages name it: by its flag, if the command has one. */
export function flagOf(option: string): string {
  if (option === "onProgress" || option === "signal") return option;
  return `--${option.replace(/(?<=[a-z])[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** An argument as it would be typed into a POSIX shell. */
export function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
}

/** A row is flagged when the other rows give its label less than this. Ordinary rows often fall under a half. */
export const DOUBTFUL = 0.25;
