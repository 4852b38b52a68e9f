import { safeText } from "#src/cli/terminal.js";
import { CITATION } from "../paper.js";
import { LEGEND, type ResultTable, textOf } from "./cells.js";
import type { ExampleSection } from "./examples.js";

/** One line that is only text: no markup, HTML, link, mention, formula or cell border. */
export function escapeMarkdown(text: string): string {
  return safeText(text).replace(/[\\`*_[\]<>|~&#!$@]|:(?=\/\/)|(?<=www)\./gi, "\\$&");
}

function markdownTable(
  columns: readonly string[],
  rows: readonly (readonly string[])[],
  isNumber: (column: number) => boolean,
) {
  const [head, ...body] = [columns, ...rows].map((cells) => cells.map(escapeMarkdown));
  const widths = head.map((_, at) => Math.max(3, ...[head, ...body].map((cells) => cells[at].length)));
  const line = (cells: string[]) =>
    `| ${cells.map((cell, at) => (isNumber(at) ? cell.padStart(widths[at]) : cell.padEnd(widths[at]))).join(" | ")} |`;
  const rule = widths.map((width, at) => "-".repeat(width - 1) + (isNumber(at) ? ":" : "-"));
  return [head, rule, ...body].map(line).join("\n");
}

const documentOf = (blocks: readonly string[]) => `${blocks.join("\n\n")}\n`;

export function tablesMarkdown(tables: readonly ResultTable[], notes: readonly string[]): string {
  return documentOf([
    "# The paper's tables, reproduced",
    `The paper is ${CITATION}`,
    LEGEND,
    notes.map((note) => `- ${escapeMarkdown(note)}`).join("\n"),
    ...tables.flatMap(({ title, note, columns, rows }) => [
      `## ${title}`,
      note,
      markdownTable(
        columns,
        rows.map((cells) => cells.map(textOf)),
        (column) => column > 0,
      ),
    ]),
  ]);
}

export function examplesMarkdown(sections: readonly ExampleSection[]): string {
  return documentOf([
    "# The paper's examples, reproduced",
    ...sections.flatMap(({ title, blocks }) => [
      `## ${title}`,
      ...blocks.map((block) =>
        typeof block === "string" ? escapeMarkdown(block) : markdownTable(block.columns, block.rows, () => false),
      ),
    ]),
  ]);
}
