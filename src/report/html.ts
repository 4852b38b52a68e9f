import type { Sentence } from "../telling/sentence.js";

/** Markup that is safe to emit as it is. Everything else that enters a template is text. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

// Controls would act on a terminal that shows the file, and overrides would reorder the words around them.
const UNSAFE = /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;

export function withoutControls(text: string): string {
  return text.replace(UNSAFE, "\ufffd");
}

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === false || content === null || content === undefined) return "";
  return withoutControls(String(content)).replace(/[&<>"']/g, (character) => ENTITIES[character]);
}

export function html(strings: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(strings.map((string, at) => string + render(contents[at])).join(""));
}

/** A heading with an `id` can be linked to. */
export function section(heading: string | { id: string; title: string }, ...contents: Content[]): Markup {
  const top =
    typeof heading === "string" ? html`<h2>${heading}</h2>` : html`<h2 id="${heading.id}">${heading.title}</h2>`;
  return html`<section>${top}\n${contents}</section>\n`;
}

export const folded = (summary: string, content: Content): Markup =>
  html`<details><summary>${summary}</summary>\n${content}</details>\n`;

/** A paragraph for each run of sentences on one topic. Those that weaken the result stand out. */
export function paragraphs(sentences: readonly Sentence[]): Content {
  const runs: Sentence[][] = [];
  for (const sentence of sentences) {
    const run = runs.at(-1);
    if (run?.[0].topic === sentence.topic && run[0].caution === sentence.caution) run.push(sentence);
    else runs.push([sentence]);
  }
  return runs.map((run) => html`<p class="${run[0].caution && "note"}">${run.map(({ text }) => text).join(" ")}</p>\n`);
}

export interface Column<Item> {
  title: string;
  /** `text` takes the spare width, and a line of its own on a phone. */
  kind?: "number" | "text";
  cell: (item: Item) => Content;
}

export function table<Item>(items: readonly Item[], columns: readonly (Column<Item> | false)[]): Markup {
  const shown = columns.filter((column) => column !== false);
  const heads = shown.map(({ title, kind }) => html`<th scope="col" class="${kind}">${title}</th>`);
  const cells = (item: Item) =>
    shown.map(({ title, kind, cell }) => html`<td class="${kind}" data-title="${title}">${cell(item)}</td>`);
  const rows = items.map((item) => html`<tr>${cells(item)}</tr>\n`);
  return html`<table><thead><tr>${heads}</tr></thead>\n<tbody>\n${rows}</tbody></table>\n`;
}

/** Names and values. A pair without a value is left out. */
export function facts(pairs: readonly (readonly [name: string, value: Content])[]): Markup {
  const given = pairs.filter(([, value]) => value !== undefined && value !== false && value !== null && value !== "");
  return html`<dl>${given.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>\n`)}</dl>\n`;
}

export function card(title: string, value: Content, detail: Content, kind = ""): Markup {
  return html`<div class="card ${kind}"><span>${title}</span><strong>${value}</strong><span>${detail}</span></div>`;
}
