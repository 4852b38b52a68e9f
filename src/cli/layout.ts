import stringWidth from "string-width";

const PLAIN = /^[\x20-\x7e]*$/;

/** Columns on a terminal, colour codes not counted. */
export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : stringWidth(text);
}

/** The longest start of an uncoloured text that fits, never splitting a character. */
function fittingStart(text: string, width: number): string {
  // Enough for any real run of combining marks, and keeps a cell of a megabyte cheap.
  const head = text.slice(0, width * 8);
  if (PLAIN.test(head)) return head.slice(0, width);
  let start = "";
  let used = 0;
  for (const { segment } of new Intl.Segmenter().segment(head)) {
    used += stringWidth(segment);
    if (used > width && start) break;
    start += segment;
  }
  return start;
}

export function truncate(text: string, width: number): string {
  return fittingStart(text, width) === text ? text : `${fittingStart(text, width - 1).trimEnd()}…`;
}

/** Folds at spaces. A word wider than a line is broken, unless it must stay whole, as a path to be copied must. */
export function wrap(text: string, width: number, { breakWords = true } = {}): string[] {
  const lines: string[] = [];
  let line: string | undefined;
  for (const word of text.split(" ")) {
    if (line !== undefined && widthOf(line) + 1 + widthOf(word) <= width) {
      line += ` ${word}`;
      continue;
    }
    if (line !== undefined) lines.push(line);
    line = word;
    while (breakWords && widthOf(line) > width) {
      const start = fittingStart(line, width);
      lines.push(start);
      line = line.slice(start.length);
    }
  }
  return [...lines, line ?? ""];
}

/** Like `wrap`, but ends in an ellipsis after `most` lines. */
export function wrapAtMost(text: string, width: number, most: number): string[] {
  const lines = wrap(truncate(text, width * (most + 1)), width);
  if (lines.length <= most) return lines;
  return [...lines.slice(0, most - 1), truncate(lines.slice(most - 1).join(" "), width)];
}

/**
 * Lines up cells in columns two spaces apart. `align` has "l" or "r" for each column.
 * The last column, which must be uncoloured, is cut so that a line fits `width`.
 */
export function alignColumns(rows: readonly (readonly string[])[], align: string, width: number): string[] {
  const last = align.length - 1;
  const widths = [...align].map((_, at) =>
    at === last && align[at] === "l" ? 0 : rows.reduce((most, row) => Math.max(most, widthOf(row[at])), 0),
  );
  const room = Math.max(8, width - widths.slice(0, last).reduce((sum, each) => sum + each + 2, 0));
  const pad = (cell: string, at: number) => {
    if (at === last && align[at] === "l") return truncate(cell, room);
    const gap = " ".repeat(widths[at] - widthOf(cell));
    return align[at] === "r" ? gap + cell : cell + gap;
  };
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}
