import type { CsvError, Options } from "csv-parse/sync";
import { InputError } from "../../base/errors.js";
import { counted } from "../../base/wording.js";
import { checkShape, LIMITS, sizeText, tooLarge } from "../limits.js";
import { describeDelimiter, LINE_END, parseDelimiter, sniffDelimiter } from "./delimiter.js";
import { Grid, type Remarks } from "./grid.js";

/** No line holds a line end, so this cuts nothing: a file of one column keeps its commas. */
const NO_DELIMITER = "\n\0";
const [LF, CR, QUOTE] = [10, 13, 34];
const PIECE_BYTES = 2 ** 18;

/** Ways of quoting, from the standard one down. The first that fits the whole file is taken. */
const QUOTINGS: readonly { options: Options; sign?: string; note?: string }[] = [
  { options: {} },
  { options: { trim: true }, note: "dropped the spaces around cells" },
  { options: { escape: "\\" }, sign: '\\"', note: "quotes escaped by backslashes" },
  { options: { relax_quotes: true }, note: "kept stray quotes as text" },
];

interface DelimitedText {
  readonly bytes: Buffer;
  readonly name: string;
  readonly delimiter: string;
  readonly firstLine: number;
}

/** The cells of a line whose quotes are text. One cell past the limit is enough to refuse it. */
function splitPlainLine(line: string, delimiter: string): string[] {
  return line.split(delimiter, LIMITS.columns + 1);
}

/** The cells of a line whose quotes are all standard and all closed, or else undefined. */
function splitTidyLine(line: string, delimiter: string): string[] | undefined {
  if (!line.includes('"')) return splitPlainLine(line, delimiter);
  const cells: string[] = [];
  for (let start = 0; start <= line.length && cells.length <= LIMITS.columns; ) {
    const isQuoted = line[start] === '"';
    let closing = isQuoted ? line.indexOf('"', start + 1) : start;
    while (isQuoted && closing >= 0 && line[closing + 1] === '"') closing = line.indexOf('"', closing + 2);
    const next = line.indexOf(delimiter, closing);
    const end = next < 0 ? line.length : next;
    const cell = isQuoted ? line.slice(start + 1, closing) : line.slice(start, end);
    if (isQuoted ? closing < 0 || end !== closing + 1 : cell.includes('"')) return undefined;
    cells.push(isQuoted ? cell.replaceAll('""', '"') : cell);
    start = end + delimiter.length;
  }
  return cells;
}

/** One row from each line, or undefined if `split` gives up on any. */
function splitLines(
  { bytes, name, delimiter, firstLine }: DelimitedText,
  split: typeof splitTidyLine,
): Grid | undefined {
  const grid = new Grid(name);
  let line = firstLine;
  for (const text of linesOf(bytes, name)) {
    const cells = split(text, delimiter);
    if (!cells) return undefined;
    grid.add(cells, line++);
  }
  return grid;
}

/** Whether every line has the same number of cells when quotes count for nothing. */
function everyLineIsARow({ bytes, name, delimiter }: DelimitedText): boolean {
  let width: number | undefined;
  for (const line of linesOf(bytes, name)) {
    if (line.trim() === "") continue;
    const cells = splitPlainLine(line, delimiter).length;
    if (cells === 1 && width === undefined && delimiter !== NO_DELIMITER) continue;
    width ??= cells;
    if (cells !== width) return false;
  }
  return true;
}

/** A stray quote that opens a cell runs on to the next quote, and takes in the rows between. */
function swallowsRows(record: readonly string[], delimiter: string): boolean {
  if (!record.some((cell) => cell.startsWith('"') && LINE_END.test(cell))) return false;
  const lines = record.join(delimiter).split(LINE_END);
  return lines.slice(0, -1).every((line) => line.trim() === "" || line.split(delimiter).length >= record.length);
}

type Parsed = { grid: Grid; firstBreak?: number } | { grid?: undefined; failedAt: number };

async function parseQuoted({ bytes, name, delimiter, firstLine }: DelimitedText, options: Options): Promise<Parsed> {
  const { parse, CsvError } = await import("csv-parse/sync");
  const grid = new Grid(name);
  let line = firstLine;
  let firstBreak: number | undefined;
  // Lines are counted here because csv-parse counts a quoted CRLF twice.
  const take = (record: string[]) => {
    let breaks = 0;
    record.forEach((cell, at) => {
      if (!cell.includes("\n") && !cell.includes("\r")) return;
      const lines = cell.split(LINE_END);
      breaks += lines.length - 1;
      record[at] = lines.join("\n");
    });
    if (breaks > 0 && options.relax_quotes && swallowsRows(record, delimiter)) {
      throw new CsvError("CSV_QUOTE_NOT_CLOSED", "a stray quote opens a cell");
    }
    if (breaks > 0) firstBreak ??= line;
    grid.add(record, line);
    line += breaks + 1;
    return null;
  };
  try {
    parse(bytes, {
      ...options,
      delimiter: delimiter === NO_DELIMITER ? "\0\0" : delimiter,
      record_delimiter: ["\r\n", "\n", "\r"],
      relax_column_count: true,
      max_record_size: LIMITS.rowBytes,
      ignore_last_delimiters: LIMITS.columns + 1,
      on_record: take,
    });
    return { grid, firstBreak };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if ((error as CsvError).code === "CSV_MAX_RECORD_SIZE") throw rowTooLong(name, line);
    return { failedAt: line };
  }
}

async function readQuoted(text: DelimitedText, remarks: Remarks): Promise<Grid> {
  let failedAt = text.firstLine;
  for (const { options, sign, note } of QUOTINGS) {
    if (sign && !text.bytes.includes(sign)) continue;
    const parsed = await parseQuoted(text, options);
    if (!parsed.grid) {
      failedAt = parsed.failedAt;
      continue;
    }
    if (parsed.firstBreak !== undefined && text.delimiter !== NO_DELIMITER && everyLineIsARow(text)) {
      if (options.relax_quotes) break;
      remarks.warnings.push(
        `${text.name}, line ${parsed.firstBreak}: a quoted cell runs over lines that could each be a row. It was ` +
          `read as one cell, giving ${counted(parsed.grid.records.length, "row")}. If its quotes are stray, delete them.`,
      );
    }
    if (note) remarks.notes.push(note);
    return parsed.grid;
  }
  const grid = everyLineIsARow(text) && splitLines(text, splitPlainLine);
  if (grid) {
    remarks.notes.push("kept stray quotes as text");
    return grid;
  }
  throw new InputError(
    "ambiguous-file",
    `${text.name}, line ${failedAt}: a quote opens a cell and is never closed, so the rows after it would be lost. ` +
      'Close or delete it. Inside a quoted cell, write a quote twice ("").',
  );
}

/** Reads CSV and its kin from UTF-8. The delimiter is undefined for a file of one column. */
export async function readDelimited(
  whole: Buffer,
  name: string,
  given: string | undefined,
  remarks: Remarks,
): Promise<{ grid: Grid; delimiter: string | undefined }> {
  // Excel's way of naming the delimiter.
  const hint = /^"?sep=([^\r\n"])"?(?:\r\n|\n|\r)/i.exec(whole.toString("latin1", 0, 12));
  // Some old programs end a file with Ctrl-Z.
  const bytes = whole.subarray(hint?.[0].length, whole.at(-1) === 26 ? -1 : undefined);
  const delimiter = given === undefined ? (hint?.[1] ?? sniffDelimiter(bytes)) : parseDelimiter(given);
  remarks.notes.push(describeDelimiter(delimiter));
  const text = { bytes, name, delimiter: delimiter ?? NO_DELIMITER, firstLine: hint ? 2 : 1 };
  if (!bytes.includes(QUOTE)) checkLineCount(bytes, name);
  // Most files have one tidy row on each line. csv-parse takes three times as long over those, and twenty times
  // under a title row, since it builds an error for each row that is not as wide as the first.
  return { grid: splitLines(text, splitTidyLine) ?? (await readQuoted(text, remarks)), delimiter };
}

/** Just past the first line end at or after `from`. */
function endOfLine(bytes: Buffer, from: number): number {
  const last = Math.min(bytes.length, from + LIMITS.rowBytes + 1);
  let at = from;
  while (at < last && bytes[at] !== LF && bytes[at] !== CR) at++;
  return Math.min(bytes.length, at + (bytes[at] === CR && bytes[at + 1] === LF ? 2 : 1));
}

function rowTooLong(name: string, line: number) {
  return tooLarge(`${name}, line ${line}:`, `a row is longer than ${sizeText(LIMITS.rowBytes)}`, "Shorten its cells.");
}

/** UTF-8 text line by line, decoded a piece at a time, so that V8's longest string is no limit. */
export function* linesOf(bytes: Buffer, name: string): Generator<string> {
  let linesBefore = 0;
  for (let start = 0; start < bytes.length; ) {
    const end = endOfLine(bytes, start + PIECE_BYTES);
    const lines = bytes.toString("utf8", start, end).split(LINE_END);
    if (end - start > PIECE_BYTES + LIMITS.rowBytes) throw rowTooLong(name, linesBefore + lines.length);
    if (lines[lines.length - 1] === "") lines.pop();
    yield* lines;
    linesBefore += lines.length;
    start = end;
  }
}

/** Where every line is a row, counting them is a quicker way to a refusal than reading them. */
function checkLineCount(bytes: Buffer, name: string): void {
  if (bytes.length <= LIMITS.rows) return;
  let rows = -1;
  for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) checkShape(name, ++rows, 0);
}
