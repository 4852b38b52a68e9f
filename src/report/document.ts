import { parseHTML } from "linkedom";
import type { Chart, ChartOptions } from "./charts.js";
import { embedRecords } from "./embed.js";
import { type Content, html, Markup, withoutControls } from "./html.js";

export interface ReportOptions {
  /** Leave out the content of training rows, and the reasons given for changing them. */
  redact?: boolean;
  /** What to call each label, where not by its own text. */
  names?: Readonly<Record<string, string>>;
  /** The two files' names, for the commands that the report shows. Their folders are left out. */
  modelPath?: string;
  reportPath?: string;
  /** The model is the Python package's, which has no file and no command. */
  fromPython?: boolean;
  /** Retrain on a worker thread. */
  background?: boolean;
  signal?: AbortSignal;
}

/** A chart drawn twice, since one drawing scaled down to a phone cannot be read. */
export function figure(draw: (options: ChartOptions) => Chart, caption: Content): Markup {
  const { document } = parseHTML("<!doctype html><html><body></body></html>");
  const svg = (width: number) => new Markup(withoutControls(draw({ document, width }).outerHTML));
  return html`<figure><div class="wide">${svg(800)}</div><div class="narrow">${svg(350)}</div>
<figcaption>${caption}</figcaption></figure>\n`;
}

/** One file that loads nothing and runs nothing. `style` adds to the usual one, and `after` follows what is shown. */
export function pageDocument(kind: string, title: string, body: Content, { style = "", after = "" } = {}): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(STYLE + style)}</style>
</head>
<body>
<main>
<p class="kind">flipset · ${kind}</p>
<h1>${title}</h1>
${body}</main>
${new Markup(after)}
</body>
</html>
`.source;
}

/** A page that carries the records that it describes. */
export function reportDocument(kind: string, title: string, body: Content, records: readonly unknown[]): string {
  return pageDocument(kind, title, body, { after: embedRecords(records) });
}

const STYLE = `
:root { color-scheme: light; --ink: #1c2330; --soft: #566073; --line: #dde1e8; --wash: #f5f7fa;
  --chart-main: #2563a8; --chart-accent: #b8500a; }
* { box-sizing: border-box; }
body { margin: 0; color: var(--ink); background: #fff; font: 16px/1.55 system-ui, "Segoe UI", Roboto, sans-serif;
  overflow-wrap: anywhere; -webkit-text-size-adjust: 100%; }
main { max-width: 54rem; margin: 0 auto; padding: 2.5rem 1.25rem 4rem; }
h1 { margin: .3rem 0 1.25rem; font-size: 1.85rem; line-height: 1.2; letter-spacing: -.01em; text-wrap: balance; }
h2 { margin: 2.4rem 0 .6rem; padding-top: 1.1rem; border-top: 1px solid var(--line); font-size: 1.2rem; }
h3 { margin: 1.5rem 0 .4rem; font-size: 1rem; }
p, ul { margin: .6rem 0; }
ul { padding-left: 1.2rem; }
.kind { margin: 0; color: var(--soft); font-size: .8rem; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; }
.soft, figcaption, .card span, dt { color: var(--soft); font-size: .875rem; }
.case { margin: 1rem 0; padding: .75rem 1rem; border-left: 4px solid var(--chart-main); background: var(--wash); }
.case p { margin: .15rem 0; }
.case .content { font-size: 1.1rem; }
.case.brief { margin: 1.5rem 0 0; padding: .5rem 1rem; }
.case.brief .content { font-size: 1rem; }
.case.brief + table { margin-top: 0; }
.case:target, tr:has(:target) { outline: 2px solid var(--chart-accent); }
[id] { scroll-margin-top: 3rem; }
.plain { max-width: 42rem; font-size: 1.06rem; break-after: page; }
.plain h2 { margin: 1.4rem 0 .2rem; padding: 0; border: 0; font-size: 1.1rem; }
.plain p, .plain li { margin: .2rem 0; }
a { color: var(--chart-main); }
.content { white-space: pre-line; }
.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .75rem; margin: 1rem 0; }
.card { display: flex; flex-direction: column; padding: .7rem 1rem; border: 1px solid var(--line); border-radius: .5rem; }
.card strong { color: var(--chart-main); font-size: 1.5rem; line-height: 1.3; }
.card.changed strong { color: var(--chart-accent); }
.note { margin: 1rem 0; padding: .7rem 1rem; border: 1px solid #e8d39a; border-radius: .5rem; background: #fffaeb; font-size: .94rem; }
figure { margin: 1rem 0; }
figcaption { margin-top: .6rem; }
p code { white-space: nowrap; }
figure svg { display: block; width: 100%; max-width: none; height: auto; }
figure .narrow { display: none; }
table { width: 100%; margin: .75rem 0; border-collapse: collapse; font-size: .92rem; }
th { color: var(--soft); font-size: .8rem; font-weight: 600; text-align: left; vertical-align: bottom; }
th, td { padding: .5rem .9rem .5rem 0; border-bottom: 1px solid var(--line); overflow-wrap: normal; }
th:last-child, td:last-child { padding-right: 0; }
td { vertical-align: top; }
td > .name { display: inline-block; width: max-content; max-width: 9rem; overflow-wrap: anywhere; }
.number { font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; }
.text { width: 100%; overflow-wrap: anywhere; }
td p { margin: 0 0 .15rem; }
.cell { display: inline-block; margin-right: .6rem; }
.cell i { color: var(--soft); font-style: normal; }
mark { padding: 0 .15em; border-radius: .2em; background: #e1ecf9; color: inherit; }
.reason { margin-top: .3rem; padding-left: .6rem; border-left: 3px solid var(--chart-accent); white-space: pre-line; }
.flag { color: var(--chart-accent); font-weight: 600; }
td small { display: block; }
dl { display: grid; grid-template-columns: 11rem 1fr; gap: .3rem 1rem; align-items: baseline; margin: .75rem 0; font-size: .94rem; }
dd { margin: 0; }
code, pre { font: .82rem/1.5 ui-monospace, "Cascadia Mono", Menlo, Consolas, monospace; }
pre { margin: .6rem 0; padding: .75rem 1rem; overflow-x: auto; border-radius: .5rem; background: var(--wash); overflow-wrap: normal; }
pre.command { white-space: pre-wrap; overflow-wrap: anywhere; }
summary { color: var(--chart-main); cursor: pointer; }
.on-paper { display: none; }
@media screen and (max-width: 600px) {
  main { padding: 1.5rem 1rem 3rem; }
  h1 { font-size: 1.45rem; }
  .cards { grid-template-columns: 1fr 1fr; }
  .card:last-child:nth-child(odd) { grid-column: span 2; }
  figure .wide { display: none; }
  figure .narrow { display: block; max-width: 26rem; }
  thead { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  tbody tr { display: flex; flex-wrap: wrap; gap: .15rem 1rem; padding: .6rem 0; border-bottom: 1px solid var(--line); }
  td { padding: 0; border: 0; }
  td.text { order: -1; }
  td:empty { display: none; }
  td:not(.text)::before { content: attr(data-title) " "; color: var(--soft); font-size: .8rem; }
  td small { display: inline; margin-left: .3rem; }
  dl { grid-template-columns: 1fr; gap: 0; }
  dd { margin-bottom: .5rem; }
}
@page { margin: 16mm; }
@media print {
  html { font-size: 13px; }
  body { font-size: 1rem; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
  main { max-width: none; padding: 0; }
  h2 { margin-top: 1.5rem; }
  h2, h3, .lead { break-after: avoid; }
  tr, figure, pre, dl, .card, .note { break-inside: avoid; }
  pre { white-space: pre-wrap; overflow-wrap: anywhere; }
  .on-screen, details:not([open]) { display: none; }
  .on-paper { display: revert; }
}
`;
