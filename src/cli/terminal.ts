import { wrap } from "./layout.js";

// Controls can move the cursor or retitle a window, and bidi marks can reorder what stands beside them.
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A user's text as one line that a terminal will only show. Everything from a file or a flag goes through this. */
export function safeText(text: string): string {
  return text.replace(/[\t\n\r]+/g, " ").replace(UNSAFE, escaped);
}

/** Like `safeText`, but keeps line breaks. */
function safeLines(text: string): string {
  return text.split("\n").map(safeText).join("\n");
}

function stylesFor(stream: NodeJS.WriteStream) {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  const paint = (on: number, off: number) => (text: string) => (coloured ? `\x1b[${on}m${text}\x1b[${off}m` : text);
  return {
    bold: paint(1, 22),
    dim: paint(2, 22),
    red: paint(31, 39),
    green: paint(32, 39),
    yellow: paint(33, 39),
    cyan: paint(36, 39),
  };
}

/** Colours for standard output. They do nothing off a terminal, or under NO_COLOR. */
export const style = stylesFor(process.stdout);
const errorStyle = stylesFor(process.stderr);

/** The columns that results may fill, also on their way through a pager. */
export function terminalWidth(): number {
  return Math.max(40, process.stdout.columns || Number(process.env.COLUMNS) || process.stderr.columns || 100);
}

/** Prose, folded to the terminal. Off a terminal it stays one line, for the sake of grep. */
export function paragraph(text: string, indent = ""): string[] {
  if (!process.stdout.isTTY) return [indent + text];
  return wrap(text, Math.min(terminalWidth(), 100) - indent.length).map((line) => indent + line);
}

export function footnotes(notes: readonly string[]): string[] {
  return notes.flatMap((note) => paragraph(note)).map(style.dim);
}

/** Writes lines to standard output as they are: pass users' text through `safeText` first. */
export function print(...lines: readonly (string | readonly string[])[]): void {
  process.stdout.write(`${lines.flat().join("\n")}\n`);
}

/** JSON that parses to the same value, with nothing in it that a terminal would act on. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNSAFE, (found) => (found === "\n" ? found : escaped(found)));
}

/** For --json: one value, alone on standard output. */
export function printJson(value: unknown): void {
  print(safeJson(value, process.stdout.isTTY ? 2 : undefined));
}

function tell(prefix: string, message: string): void {
  const text = prefix + safeLines(message);
  if (!process.stderr.isTTY) {
    process.stderr.write(`${text}\n`);
    return;
  }
  const lines = text.split("\n").flatMap((line) => wrap(line, process.stderr.columns || 100, { breakWords: false }));
  // A progress bar may be on this line.
  process.stderr.write(`\r\x1b[K${lines.join("\n")}\n`);
}

/** `notice`, `warn` and `printError` write to standard error, and make the message safe themselves. */
export function notice(message: string): void {
  tell("", message);
}

export function warn(messages: string | readonly string[] | undefined): void {
  for (const message of [messages ?? []].flat()) tell(`${errorStyle.yellow("warning:")} `, message);
}

export function printError(message: string): void {
  tell(`${errorStyle.red("error:")} `, message);
}
