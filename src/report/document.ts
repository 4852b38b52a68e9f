import { parseHTML } from "linkedom";
import type { Chart, ChartOptions } from "./charts.js";
import { embedRecords } from "./embed.js";
import { type Content, html, Markup, withoutControls } from "./html.js";
import { STYLE } from "./style.js";

export interface ReportOptions {
  /** Leave out the content of training rows, and the reasons given for changing them. */
  redact?: boolean;
  /** The two files' names, for the commands that the report shows. Their folders are left out. */
  modelPath?: string;
  reportPath?: string;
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
