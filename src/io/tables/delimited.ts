import { finished } from "node:stream/promises";
import { CsvError, type Options, Parser } from "csv-parse";
import { InputError } from "../../base/errors.js";
import { counted } from "../../base/wording.js";
import { checkShape, LIMITS, sizeText, tooLarge } from "../limits.js";
import {
  describeDelimiter,
  firstRaggedLine,
  LINE_END,
  NO_DELIMITER,
  NO_QUOTING,
  parseDelimiter,
  type Quoting,
  sniffDelimiter,
  sniffQuoting,
} from "./dialect.js";
import { type Editor, lineOf } from "./edits.js";
import { type Body, Grid, type Remarks } from "./grid.js";
import { likenessTo } from "./header.js";

const ROW_OPTIONS: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  max_record_size: LIMITS.rowBytes,
  // One cell past the limit is enough to refuse a row.
  ignore_last_delimiters: LIMITS.columns + 1,
};

/** Hands over each row as it is parsed, past two costs that would double the time or worse. */
class RowParser extends Parser {
  constructor(
    options: Options,
    private readonly onRow: (record: string[]) => void,
  ) {
    super(options);
  }

  // Not `on_record`, which builds a description of every row.
  override push(record: string[] | null): boolean {
    if (record === null) return super.push(null);
    // csv-parse builds an error for each row that is not as wide as the first, so every row counts as the first.
    (this.info as { records: number }).records = 0;
    this.onRow(record);
    return true;
  }
}

/** A stray quote that opens a cell runs on to the next quote, and takes in the rows between. */
function swallowsRows(record: readonly string[], delimiter: string): boolean {
  if (!record.some((cell) => cell.startsWith('"') && cell.includes("\n"))) return false;
  const lines = record.join(delimiter).split("\n");
  return lines.slice(0, -1).every((line) => line.trim() === "" || line.split(delimiter).length >= record.length);
}

/** Makes each line break inside a cell an LF, and counts them. csv-parse's own count takes a quoted CRLF for two. */
function mendLineBreaks(record: string[]): number {
  let breaks = 0;
  record.forEach((cell, at) => {
    if (!cell.includes("\n") && !cell.includes("\r")) return;
    const lines = cell.split(LINE_END);
    breaks += lines.length - 1;
    record[at] = lines.join("\n");
  });
  return breaks;
}

interface DelimitedText {
  readonly bytes: Buffer;
  readonly name: string;
  readonly delimiter: string;
  readonly firstLine: number;
}

/** An open quote does no harm where every line is a row, so the first line that is none may be the true cause. */
function lostQuote({ bytes, name, delimiter, firstLine }: DelimitedText, line: number): InputError {
  const ragged = firstRaggedLine(bytes, delimiter);
  return new InputError(
    "ambiguous-file",
    ragged && !ragged.hasQuote
      ? `${name}, line ${firstLine + ragged.line} has ${counted(ragged.cells, "cell")}, but the lines above it have ` +
          `${ragged.expected}. Mend it, or close the quote that opens on line ${line}.`
      : `${name}, line ${line}: a quote opens a cell and is never closed, so the rows after it would be lost. ` +
          'Close or delete it. Inside a quoted cell, write a quote twice ("").',
  );
}

interface Parsed {
  readonly grid: Grid;
  /** The rows that run over several lines, by their first line. */
  readonly runOver: ReadonlyMap<number, string[]>;
  readonly options: Options;
}

async function parseRows(text: DelimitedText, { options }: Quoting): Promise<Parsed> {
  const { bytes, name, delimiter } = text;
  const grid = new Grid(name);
  const runOver = new Map<number, string[]>();
  let line = text.firstLine;
  const take = (record: string[]) => {
    const breaks = mendLineBreaks(record);
    if (breaks > 0 && options.relax_quotes && swallowsRows(record, delimiter)) throw lostQuote(text, line);
    if (breaks > 0) runOver.set(line, record);
    grid.add(record, line);
    line += breaks + 1;
  };
  try {
    await finished(new RowParser({ ...ROW_OPTIONS, ...options, delimiter }, take).end(bytes).resume());
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // Past the last column allowed, a delimiter is text, which a closing quote cannot stand before.
    checkShape(name, 0, Number(error.index) + 1);
    if (error.code !== "CSV_MAX_RECORD_SIZE") throw lostQuote(text, line);
    throw tooLarge(`${name}, line ${line}:`, `a row is longer than ${sizeText(LIMITS.rowBytes)}`, "Shorten its cells.");
  }
  return { grid, runOver, options: { ...ROW_OPTIONS, ...options, delimiter } };
}

/** Whether each line of these records is like the other rows, in every column but that of its quoted cell. */
function linesPassForRows(runOver: ReadonlyMap<number, string[]>, { records, lines }: Grid, delimiter: string) {
  const others = records.filter((_, row) => !runOver.has(lines[row]));
  const likenesses: ((cell: unknown) => boolean)[] = [];
  const isLike = (cell: string, at: number) => {
    // Without the first row, which may be a header.
    likenesses[at] ??= likenessTo(others.slice(1).map((record) => record[at]));
    return likenesses[at](cell);
  };
  return [...runOver.values()].every((record) => {
    const quotedAt = record.findIndex((cell) => cell.includes("\n"));
    const rows = record.join(delimiter).split(/\n+/);
    return (
      record.length > 1 &&
      rows.every((row) => {
        const cells = row.split(delimiter, record.length + 1);
        return cells.length === record.length && cells.every((cell, at) => at === quotedAt || isLike(cell, at));
      })
    );
  });
}

/** Two stray quotes may pair up. They count as stray if the file needs no quoting, and what they enclose is like rows. */
async function readGrid(text: DelimitedText, { notes, warnings }: Remarks): Promise<Parsed> {
  const { bytes, name, delimiter } = text;
  const quoting = sniffQuoting(bytes, delimiter);
  const parsed = await parseRows(text, quoting);
  const { grid, runOver } = parsed;
  if (quoting.note) notes.push(quoting.note);
  if (runOver.size === 0 || delimiter === NO_DELIMITER) return parsed;
  const [line] = runOver.keys();
  const signs = [!firstRaggedLine(bytes, delimiter), linesPassForRows(runOver, grid, delimiter)];
  const doubt = `${name}, line ${line}: a quoted cell runs over lines that could each be a row.`;
  if (signs.every(Boolean)) {
    warnings.push(`${doubt} They are like the others, so they were read as rows, and the quotes as text.`);
    return parseRows(text, NO_QUOTING);
  }
  if (signs.some(Boolean)) warnings.push(`${doubt} It was read as one cell. If its quotes are stray, delete them.`);
  return parsed;
}

/** Reads CSV and its kin from UTF-8. The delimiter is undefined for a file of one column. */
export async function readDelimited(
  whole: Buffer,
  name: string,
  given: string | undefined,
  remarks: Remarks,
): Promise<{ grid: Grid; delimiter: string | undefined; editorOf(body: Body): Editor }> {
  // Excel's way of naming the delimiter.
  const hint = /^"?sep=([^\r\n"])"?(?:\r\n|\n|\r)/i.exec(whole.toString("latin1", 0, 12));
  // Some old programs end a file with Ctrl-Z.
  const bytes = whole.subarray(hint?.[0].length, whole.at(-1) === 26 ? -1 : undefined);
  const delimiter = given === undefined ? (hint?.[1] ?? sniffDelimiter(bytes)) : parseDelimiter(given);
  remarks.notes.push(describeDelimiter(delimiter));
  const text = { bytes, name, delimiter: delimiter ?? NO_DELIMITER, firstLine: hint ? 2 : 1 };
  const { grid, runOver, options } = await readGrid(text, remarks);
  const editorOf =
    (body: Body): Editor =>
    async (edits) => {
      const { editDelimited } = await import("./delimited-edit.js");
      return editDelimited(whole, options, edits, (row) => {
        const line = lineOf(body, row);
        return [line, line + (runOver.get(line)?.join("").split("\n").length ?? 1)];
      });
    };
  return { grid, delimiter, editorOf };
}
