import { type Options, parse } from "csv-parse/sync";
import { type Edits, type Splice, spliced } from "./edits.js";

const [LF, CR] = Buffer.from("\n\r");

/** The offset of each line, by its number from 1. */
function lineStarts(text: Buffer): number[] {
  const starts = [0, 0];
  for (let at = 0; at < text.length; at++)
    if (text[at] === LF || (text[at] === CR && text[at + 1] !== LF)) starts.push(at + 1);
  return starts;
}

/**
 * The text with only the edited rows and cells changed. `options` are those that parsed it, and `linesOf` gives a row's
 * first line and the line after its last.
 */
export function editDelimited(
  text: Buffer,
  options: Options,
  edits: Edits,
  linesOf: (row: number) => [number, number],
): Buffer {
  const starts = lineStarts(text);
  const rowAt = (row: number): Splice => {
    const [start, end = text.length] = linesOf(row).map((line) => starts[line]);
    return { start, end };
  };
  const cellAt = (row: number, column: number): Splice => {
    const { start, end } = rowAt(row);
    const ends: number[] = [];
    parse(text.subarray(start, end), { ...options, cast: (_, { bytes }) => ends.push(start + bytes) });
    const from = column === 0 ? start : ends[column - 1] + Buffer.byteLength(String(options.delimiter));
    return { start: from, end: ends[column] };
  };
  const copies = [...edits.copies].flatMap(([row, from]) =>
    edits.columns.map((column) => {
      const { start, end } = cellAt(from, column);
      return { ...cellAt(row, column), insert: text.subarray(start, end) };
    }),
  );
  return spliced(text, [...Array.from(edits.removed, rowAt), ...copies]);
}
