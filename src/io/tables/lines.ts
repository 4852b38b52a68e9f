import { checkShape, LIMITS, sizeText, tooLarge } from "../limits.js";

export const LINE_END = /\r\n|\n|\r/;
const STEP = 2 ** 18;
const [LF, CR] = [10, 13];

/** Just past the first line end at or after `from`. */
function endOfLine(bytes: Buffer, from: number): number {
  const last = Math.min(bytes.length, from + LIMITS.rowBytes + 1);
  let at = from;
  while (at < last && bytes[at] !== LF && bytes[at] !== CR) at++;
  return Math.min(bytes.length, at + (bytes[at] === CR && bytes[at + 1] === LF ? 2 : 1));
}

export function rowTooLong(name: string, line: number) {
  return tooLarge(`${name}, line ${line}:`, `a row is longer than ${sizeText(LIMITS.rowBytes)}`, "Shorten its cells.");
}

/** UTF-8 text line by line, decoded a piece at a time, so that V8's longest string is no limit. */
export function* linesOf(bytes: Buffer, name: string): Generator<string> {
  let linesBefore = 0;
  for (let start = 0; start < bytes.length; ) {
    const end = endOfLine(bytes, start + STEP);
    const lines = bytes.toString("utf8", start, end).split(LINE_END);
    if (end - start > STEP + LIMITS.rowBytes) throw rowTooLong(name, linesBefore + lines.length);
    if (lines[lines.length - 1] === "") lines.pop();
    yield* lines;
    linesBefore += lines.length;
    start = end;
  }
}

/** Where every line is a row, counting them is a quicker way to a refusal than reading them. */
export function checkLineCount(bytes: Buffer, name: string): void {
  if (bytes.length <= LIMITS.rows) return;
  let rows = -1;
  for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) checkShape(name, ++rows, 0);
}
