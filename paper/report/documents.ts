// The report as a page, and as Markdown.

import { safeText } from "#src/cli/terminal.js";
import { pageDocument } from "#src/report/document.js";
import { type Column, type Content, html, Markup, section, table } from "#src/report/html.js";
import { CITATION } from "../published.js";
import { type Cell, formatFigure, LEGEND, type ResultTable, textOf } from "./cells.js";
import type { ExampleSection, Listing } from "./examples.js";
import type { Drawing } from "./figures.js";

type Grid = Pick<ResultTable, "columns" | "rows">;

const TITLE = "The paper, reproduced";

// Tables of figures are compared down their columns, so on a phone they scroll, and do not fold as a report's rows do.
const OWN_STYLE = `
nav { display: flex; flex-wrap: wrap; gap: .25rem 1.25rem; }
a { color: var(--chart-main); }
h3 { margin-top: 2rem; }
.scroll { overflow-x: auto; }
.scroll thead { position: static; clip-path: none; }
.scroll tbody tr { display: table-row; }
.scroll td { padding: .3rem .9rem .3rem 0; border-bottom: 1px solid var(--line); white-space: nowrap; }
.scroll td:last-child { padding-right: 0; }
.scroll td:not(.text)::before { content: none; }
.scroll tr > :first-child { position: sticky; left: 0; background: #fff; }
.scroll > svg { min-width: 36rem; }
.paper { color: var(--soft); }
.panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); }
`;

function cellContent(cell: Cell): Content {
  if (typeof cell === "string") return cell;
  const { ours, paper, mark } = formatFigure(cell);
  return [
    mark ? html`<span class="flag">${ours}</span>` : ours,
    paper && html`<span class="paper">${paper}</span>`,
    mark,
  ];
}

function grid({ columns, rows }: Grid, kind: "number" | ""): Markup {
  const kindOf = (column: number) => (column > 0 ? kind : "");
  const head = columns.map((title, at) => html`<th scope="col" class="${kindOf(at)}">${title}</th>`);
  const body = rows.map(
    (cells) => html`<tr>${cells.map((cell, at) => html`<td class="${kindOf(at)}">${cellContent(cell)}</td>`)}</tr>\n`,
  );
  return html`<div class="scroll" tabindex="0"><table><thead><tr>${head}</tr></thead>\n<tbody>\n${body}</tbody></table></div>\n`;
}

function tableContent({ title, note, ...cells }: ResultTable): Markup {
  return html`<h3>${title}</h3>\n<p class="soft">${note}</p>\n${grid(cells, "number")}`;
}

function drawingContent({ title, caption, svg, panels }: Drawing): Markup {
  const art = panels
    ? html`<div class="panels">${panels.map((panel) => new Markup(panel))}</div>`
    : html`<div class="scroll" tabindex="0">${new Markup(svg)}</div>`;
  return html`<h3>${title}</h3>\n<p class="soft">${caption}</p>\n<figure>${art}</figure>\n`;
}

/** A list of texts folds on a phone, as in a report. */
function listing({ columns, rows, wordy }: Listing): Markup {
  if (!wordy) return grid({ columns, rows }, "");
  const columnOf = (title: string, at: number): Column<readonly string[]> => ({
    title,
    kind: at === columns.length - 1 ? "text" : undefined,
    cell: (cells) => cells[at],
  });
  return table(rows, columns.map(columnOf));
}

function exampleContent({ title, blocks }: ExampleSection): Markup {
  return html`<h3>${title}</h3>\n${blocks.map((block) => (typeof block === "string" ? html`<p>${block}</p>\n` : listing(block)))}`;
}

interface Report {
  readonly notes: readonly string[];
  readonly tables: readonly ResultTable[];
  readonly drawings: readonly Drawing[];
  readonly examples: readonly ExampleSection[];
}

export function pageOf({ notes, tables, drawings, examples }: Report): string {
  const parts = Object.entries({
    Settings: [html`<ul>${notes.map((note) => html`<li>${note}</li>\n`)}</ul>\n`],
    Tables: [html`<p>${LEGEND}</p>\n`, ...tables.map(tableContent)],
    Figures: drawings.map(drawingContent),
    Examples: examples.map(exampleContent),
  }).filter(([, contents]) => contents.length > 0);
  const body = html`<p>${CITATION}</p>
<nav>${parts.map(([title]) => html`<a href="#${title}">${title}</a>`)}</nav>
${parts.map(([title, contents]) => html`<div id="${title}">${section(title, contents)}</div>\n`)}`;
  return pageDocument("reproduce", TITLE, body, { style: OWN_STYLE });
}

/** One line that is only text: no markup, HTML, link, mention, formula or cell border. */
function escapeMarkdown(text: string): string {
  return safeText(text).replace(/[\\`*_[\]<>|~&#!$@]|:(?=\/\/)|(?<=www)\./gi, "\\$&");
}

function markdownTable({ columns, rows }: Grid, kind: "number" | ""): string {
  const isNumber = (column: number) => column > 0 && kind === "number";
  const [head, ...body] = [columns, ...rows].map((cells) => cells.map(textOf).map(escapeMarkdown));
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
    ...tables.flatMap(({ title, note, ...cells }) => [`## ${title}`, note, markdownTable(cells, "number")]),
  ]);
}

export function examplesMarkdown(sections: readonly ExampleSection[]): string {
  return documentOf([
    "# The paper's examples, reproduced",
    ...sections.flatMap(({ title, blocks }) => [
      `## ${title}`,
      ...blocks.map((block) => (typeof block === "string" ? escapeMarkdown(block) : markdownTable(block, ""))),
    ]),
  ]);
}
