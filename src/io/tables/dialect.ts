import type { Options } from "csv-parse";
import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { quoted } from "../../table/cells.js";
import { LIMITS } from "../limits.js";
import { commonest, isRoleName } from "./header.js";

export const LINE_END = /\r\n|\n|\r/;
/** Text does not hold this, so it cuts nothing: a file of one column keeps its commas. */
export const NO_DELIMITER = "\0\0";

// Commas come last: they also turn up in prose and in numbers, so on a tie another mark is the likelier.
const NAMES = new Map([
  ["\t", "tabs"],
  [";", "semicolons"],
  ["|", "pipes"],
  [",", "commas"],
]);
const SAMPLE_BYTES = 2 ** 20;
const SAMPLE_LINES = 200;
const QUOTED_CELL = /(?<=^|[\t;|,]) {0,8}"[^"]*(?:""[^"]*)*"(?= {0,8}(?:$|[\t;|,]))/gm;

export function describeDelimiter(delimiter: string | undefined): string {
  return delimiter === undefined ? "one column" : `separated by ${NAMES.get(delimiter) ?? quoted(delimiter)}`;
}

/** The delimiter that an option names: itself, or a word such as "tab". */
export function parseDelimiter(given: string): string {
  const words = new Map([...NAMES].map(([mark, name]) => [name.slice(0, -1), mark]));
  const delimiter = words.set("\\t", "\t").set("space", " ").get(given.toLowerCase()) ?? given;
  if (/^[^"\r\n\p{L}\p{N}]{1,4}$/u.test(delimiter)) return delimiter;
  throw new InputError(
    "bad-option",
    `${option("delimiter")} ${quoted(given)} cannot separate cells. Give a mark such as ";", or "tab".`,
  );
}

function sampleLines(bytes: Buffer): string[] {
  const text = bytes.toString("utf8", 0, SAMPLE_BYTES);
  const lines = text
    .replace(QUOTED_CELL, (cell) => (isRoleName(cell.trim().slice(1, -1)) ? "text" : "cell"))
    .split(LINE_END, 10 * SAMPLE_LINES)
    .filter((line) => line.trim() !== "");
  if (bytes.length > SAMPLE_BYTES && lines.length > 1) lines.pop();
  return lines.slice(0, SAMPLE_LINES);
}

/** The share of lines that the mark cuts into the same number of cells. */
function regularity(lines: readonly string[], mark: string): number {
  const counts = lines.map((line) => line.split(mark).length - 1).filter((count) => count > 0);
  return commonest(counts).count / lines.length;
}

/** The mark between cells, or undefined for a file of one column. */
export function sniffDelimiter(bytes: Buffer): string | undefined {
  const lines = sampleLines(bytes);
  if (lines.length === 0) return undefined;
  const marks = [...NAMES.keys()]
    .map((mark) => ({ mark, share: regularity(lines, mark) }))
    .sort((a, b) => b.share - a.share);
  const namesRoles = (line: string, mark: string) => line.includes(mark) && line.split(mark).some(isRoleName);
  const inHeader = marks.find(({ mark }) => namesRoles(lines[0], mark));
  if (inHeader) return inHeader.mark;
  if (isRoleName(lines[0]) && !marks.some(({ mark }) => namesRoles(lines[1] ?? "", mark))) return undefined;
  // A ragged file is still cut where its first line is, so that the error can name the row that differs.
  return (marks.find(({ share }) => share >= 0.5) ?? marks.find(({ mark }) => lines[0].includes(mark)))?.mark;
}

/** With one more row, this fits in V8's longest string. */
const QUOTING_SAMPLE_BYTES = 400 * 2 ** 20;
const OPENED_CELL = '"[^"]*(?:""[^"]*)*';
const PADDING = "[ \\t]{0,200}";

export interface Quoting {
  readonly options: Options;
  readonly note?: string;
}

export const NO_QUOTING: Quoting = { options: { quote: false }, note: "kept stray quotes as text" };

/** Ways of writing a quoted cell, from the standard one down. */
const QUOTINGS: readonly (Quoting & { cell: string })[] = [
  { cell: `${OPENED_CELL}"`, options: {} },
  { cell: `${PADDING}${OPENED_CELL}"${PADDING}`, options: { trim: true }, note: "dropped the spaces around cells" },
  { cell: String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"`, options: { escape: "\\" }, note: "quotes escaped by backslashes" },
];

/** Whether any match of the pattern passes the test. Each byte is one character. */
function someMatch(bytes: Buffer, pattern: string, passes: (match: RegExpExecArray) => boolean): boolean {
  const text = bytes.toString("latin1", 0, QUOTING_SAMPLE_BYTES + LIMITS.rowBytes);
  for (const match of text.matchAll(new RegExp(pattern, "gm"))) {
    if (match.index > QUOTING_SAMPLE_BYTES) break;
    if (passes(match)) return true;
  }
  return false;
}

interface RaggedLine {
  /** From 0. */
  readonly line: number;
  readonly hasQuote: boolean;
  readonly cells: number;
  readonly expected: number;
}

/** The first line with another number of cells than those above it, when quotes count for nothing. */
export function firstRaggedLine(bytes: Buffer, delimiter: string): RaggedLine | undefined {
  const mark = Buffer.from(delimiter).toString("latin1");
  let [line, expected] = [-1, 0];
  let ragged: RaggedLine | undefined;
  someMatch(bytes, "(.*)(?:\r\n|\n|\r|$)", ([, text]) => {
    line++;
    const cells = text.split(mark, LIMITS.columns + 1).length;
    const isTitle = cells === 1 && expected === 0 && delimiter !== NO_DELIMITER;
    if (isTitle || text.trim() === "") return false;
    expected ||= cells;
    if (cells !== expected) ragged = { line, hasQuote: text.includes('"'), cells, expected };
    return cells !== expected;
  });
  return ragged;
}

/** The way of quoting that accounts for every quote. If none does, the odd quotes are text. */
export function sniffQuoting(bytes: Buffer, delimiter: string): Quoting {
  if (!bytes.includes('"')) return QUOTINGS[0];
  const mark = Buffer.from(delimiter).toString("hex").replace(/../g, "\\x$&");
  const [start, end] = [`(?<=^|${mark})`, `(?=$|${mark})`];
  const fitting = QUOTINGS.find(({ cell }) => !someMatch(bytes, `${start}${cell}${end}|"`, ([found]) => found === '"'));
  if (fitting) return fitting;
  // Any lines pass for the rows of one column, so there a cell that closes at a line's end is believed.
  const runsOn = someMatch(
    bytes,
    `${start}${OPENED_CELL}("?)(.?)`,
    ([cell, closing, next]) => !closing || (LINE_END.test(cell) && (next !== "" || delimiter !== NO_DELIMITER)),
  );
  return runsOn && !firstRaggedLine(bytes, delimiter) ? NO_QUOTING : { ...NO_QUOTING, options: { relax_quotes: true } };
}
