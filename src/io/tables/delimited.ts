import { finished } from "node:stream/promises";
import { CsvError, type Options, Parser } from "csv-parse";
import { InputError } from "../../base/errors.js";
import { counted } from "../../base/wording.js";
import { checkShape, LIMITS, sizeText, tooLarge } from "../limits.js";
import {
  describeDelimiter,
  everyLineIsARow,
  LINE_END,
  NO_DELIMITER,
  parseDelimiter,
  sniffDelimiter,
  sniffQuoting,
} from "./dialect.js";
import { Grid, type Remarks } from "./grid.js";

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

function lostQuote(name: string, line: number): InputError {
  return new InputError(
    "ambiguous-file",
    `${name}, line ${line}: a quote opens a cell and is never closed, so the rows after it would be lost. ` +
      'Close or delete it. Inside a quoted cell, write a quote twice ("").',
  );
}

async function parseRows(bytes: Buffer, name: string, delimiter: string, firstLine: number, remarks: Remarks) {
  const { options: quoting, note } = sniffQuoting(bytes, delimiter);
  const grid = new Grid(name);
  let line = firstLine;
  let firstBreak: number | undefined;
  const take = (record: string[]) => {
    const breaks = mendLineBreaks(record);
    if (breaks > 0 && quoting.relax_quotes && swallowsRows(record, delimiter)) throw lostQuote(name, line);
    if (breaks > 0) firstBreak ??= line;
    grid.add(record, line);
    line += breaks + 1;
  };
  try {
    await finished(new RowParser({ ...ROW_OPTIONS, ...quoting, delimiter }, take).end(bytes).resume());
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // Past the last column allowed, a delimiter is text, which a closing quote cannot stand before.
    checkShape(name, 0, Number(error.index) + 1);
    if (error.code !== "CSV_MAX_RECORD_SIZE") throw lostQuote(name, line);
    throw tooLarge(`${name}, line ${line}:`, `a row is longer than ${sizeText(LIMITS.rowBytes)}`, "Shorten its cells.");
  }
  if (note) remarks.notes.push(note);
  if (firstBreak !== undefined && delimiter !== NO_DELIMITER && everyLineIsARow(bytes, delimiter)) {
    remarks.warnings.push(
      `${name}, line ${firstBreak}: a quoted cell runs over lines that could each be a row. It was ` +
        `read as one cell, giving ${counted(grid.records.length, "row")}. If its quotes are stray, delete them.`,
    );
  }
  return grid;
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
  return { grid: await parseRows(bytes, name, delimiter ?? NO_DELIMITER, hint ? 2 : 1, remarks), delimiter };
}
