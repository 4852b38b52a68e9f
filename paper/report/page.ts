import { pageDocument } from "#src/report/document.js";
import { type Content, html, Markup, section, table } from "#src/report/html.js";
import { CITATION } from "../paper.js";
import { type Cell, LEGEND, type ResultTable, wordsOf } from "./cells.js";
import type { ExampleSection, Listing } from "./examples.js";
import type { Drawing } from "./figures.js";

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
  const { ours, paper, mark } = wordsOf(cell);
  return [
    mark ? html`<span class="flag">${ours}</span>` : ours,
    paper && html`<span class="paper">${paper}</span>`,
    mark,
  ];
}

function grid({ columns, rows }: Pick<ResultTable, "columns" | "rows">, kind: "number" | ""): Markup {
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
  const kindAt = (at: number) => (at === columns.length - 1 ? "text" : undefined);
  return table(
    rows,
    columns.map((title, at) => ({ title, kind: kindAt(at), cell: (cells: readonly string[]) => cells[at] })),
  );
}

function exampleContent({ title, blocks }: ExampleSection): Markup {
  return html`<h3>${title}</h3>\n${blocks.map((block) => (typeof block === "string" ? html`<p>${block}</p>\n` : listing(block)))}`;
}

export interface Report {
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
