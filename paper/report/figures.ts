// The figures. Their panels show bins and quantiles, never single rows, so that they can be shared.
import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { counted, integer } from "#src/base/wording.js";
import { percent } from "#src/cli/format.js";
import type { Method } from "#src/record/record.js";
import { html, Markup } from "#src/report/html.js";
import { FEATURES, METHODS, nameOf } from "../experiments.js";
import { attributionChart } from "./attribution-chart.js";
import { type RowResult, rowsOf, type TaskResults } from "./load.js";
import { correlationOf, flipsOf, mean, quantile, shareFlipped, sizesOf } from "./statistics.js";

const PANEL = { width: 280, height: 210 };

const MAIN = "#2563a8";
const BAND_WIDTH = 0.05;

interface PanelData {
  readonly name: string;
  readonly rows: readonly RowResult[];
  readonly testRows: number;
  /** Where every panel's axis of k ends: a power of two. */
  readonly endOfK: number;
}

const sortedSizes = (rows: readonly RowResult[]) => sizesOf(rows).sort((a, b) => a - b);

/** Bins from 1, 2, 4, 8 and so on, each up to the next: equally wide on a logarithmic axis. */
export function doublingBins(sizes: readonly number[]): { from: number; count: number }[] {
  const counts = new Map<number, number>();
  for (const k of sizes) {
    const from = 2 ** (31 - Math.clz32(k));
    counts.set(from, (counts.get(from) ?? 0) + 1);
  }
  return Array.from(counts, ([from, count]) => ({ from, count }));
}

/** The spread of k in each step of confidence that has any rows. */
export function quantileBands(flips: readonly RowResult[]) {
  const stepOf = ({ confidence }: RowResult) => Math.floor(Math.max(0, confidence - 1e-12) / BAND_WIDTH);
  return [...new Set(flips.map(stepOf))]
    .sort((a, b) => a - b)
    .map((step) => {
      const rows = flips.filter((row) => stepOf(row) === step);
      const [least, lower, median, upper, most] = [0, 0.25, 0.5, 0.75, 1].map((share) =>
        quantile(sortedSizes(rows), share),
      );
      return { confidence: mean(rows.map(({ confidence }) => confidence)) ?? 0, least, lower, median, upper, most };
    });
}

function axisOfK({ endOfK }: PanelData): Plot.ScaleOptions {
  const ticks = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].filter((tick) => tick <= endOfK);
  return { type: "log", domain: [1, endOfK], ticks, tickFormat: integer };
}

function draw({ name, rows, testRows }: PanelData, detail: string, options: Plot.PlotOptions): string {
  const { document } = parseHTML("<!doctype html><html><body></body></html>");
  const title = rows.length < testRows ? `${name}, first ${counted(rows.length, "row")}` : name;
  const heading = { frameAnchor: "top-left", dx: -42 } as const;
  const chart = Plot.plot({
    ...{ document, ...PANEL, marginTop: 42, marginLeft: 56, marginRight: 14, marginBottom: 50 },
    ariaLabel: `${title}: ${detail}`,
    x: { ...options.x, labelAnchor: "center", labelArrow: "none", labelOffset: 32 },
    y: { ...options.y, labelAnchor: "center", labelArrow: "none", labelOffset: 48, tickSize: 0, grid: true },
    marks: [
      ...(options.marks ?? []),
      Plot.text([title], { ...heading, dy: -38, fontSize: 12, fontWeight: 600 }),
      Plot.text([detail], { ...heading, dy: -22, fontSize: 11, fill: "#566073" }),
    ],
  });
  chart.querySelector("style")?.remove();
  chart.removeAttribute("class");
  // A tenth of a pixel is enough, and halves the file.
  const rounded = (attribute: string) =>
    attribute.replace(/\d+\.\d{2,}/g, (number) => String(Number(Number(number).toFixed(1))));
  return chart.outerHTML.replace(/ (?:d|transform|width|height|c?[xy][12]?)="[^"e]*(?:e\([^"]*)?"/g, rounded);
}

function histogramPanel(data: PanelData): string {
  const sizes = sortedSizes(flipsOf(data.rows));
  const bins = doublingBins(sizes);
  const median = sizes.length > 0 ? `, median k ${integer(quantile(sizes, 0.5))}` : "";
  const tallest = Math.max(3, ...bins.map(({ count }) => count));
  return draw(data, `${percent(shareFlipped(data.rows))} flipped${median}`, {
    x: { ...axisOfK(data), label: "Rows in the set (k)" },
    y: { label: "Predictions", domain: [0, tallest], ticks: 3, tickFormat: integer },
    marks: [
      Plot.rectY(bins, { x1: "from", x2: ({ from }) => 2 * from, y: "count", fill: MAIN, insetRight: 1 }),
      Plot.ruleY([0]),
    ],
  });
}

function confidencePanel(data: PanelData): string {
  const flips = flipsOf(data.rows);
  const bands = quantileBands(flips);
  const correlation = correlationOf(flips)?.toFixed(2) ?? "undefined";
  const x = "confidence";
  return draw(data, `Spearman's ρ ${correlation}, on ${counted(flips.length, "flip")}`, {
    x: { label: "Distance from the threshold", domain: [0, Math.max(0.5, ...bands.map((band) => band[x]))], ticks: 5 },
    y: { ...axisOfK(data), label: "k" },
    marks: [
      Plot.areaY(bands, { x, y1: "least", y2: "most", fill: MAIN, fillOpacity: 0.15 }),
      Plot.areaY(bands, { x, y1: "lower", y2: "upper", fill: MAIN, fillOpacity: 0.3 }),
      Plot.line(bands, { x, y: "median", stroke: MAIN }),
      Plot.dot(bands, { x, y: "median", fill: MAIN, r: 1.8 }),
    ],
  });
}

export interface Drawing {
  /** Also the name of its file. */
  readonly name: string;
  readonly title: string;
  readonly caption: string;
  /** Standalone. */
  readonly svg: string;
  /** Of small multiples, for a page that lays them out to its own width. */
  readonly panels?: readonly string[];
}

const HEADING_HEIGHT = 54;

const KINDS = [
  {
    name: "k",
    title: "Sizes of the sets",
    caption: "Confirmed flips only. Each bar spans a doubling of k.",
    panel: histogramPanel,
    inPaper: { greedy: " (Figure A.2)", iterative: " (Figures 1a and A.4)", search: "" },
  },
  {
    name: "confidence",
    title: "k against confidence",
    caption: "Confirmed flips only. Median, middle half and range of k for each 0.05 of distance.",
    panel: confidencePanel,
    inPaper: { greedy: " (Figure A.3)", iterative: " (Figures 1b and A.5)", search: "" },
  },
];

/** A line for each data set, and a column for each kind of features. */
function inGrid(title: string, caption: string, results: readonly TaskResults[], panels: readonly string[]): string {
  const sets = [...new Set(results.map(({ task }) => task.set))];
  const kinds = FEATURES.filter((kind) => results.some(({ task }) => task.features === kind));
  const [width, height] = [FEATURES.length * PANEL.width, HEADING_HEIGHT + sets.length * PANEL.height];
  const placed = results.map(({ task }, at) => {
    const [x, y] = [kinds.indexOf(task.features) * PANEL.width, HEADING_HEIGHT + sets.indexOf(task.set) * PANEL.height];
    return html`<g transform="translate(${x},${y})">${new Markup(panels[at])}</g>\n`;
  });
  return html`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" color="#1c2330" fill="currentColor" font-family="system-ui, sans-serif">
<title>${title}</title>
<rect width="${width}" height="${height}" fill="#fff"/>
<text x="14" y="22" font-size="15" font-weight="600">${title}</text>
<text x="14" y="40" font-size="12" fill="#566073">${caption}</text>
${placed}</svg>\n`.source;
}

function multiplesOf(results: readonly TaskResults[], method: Method, endOfK: number): Drawing[] {
  const ran = results.filter(({ runs }) => runs[method]);
  if (ran.length === 0) return [];
  return KINDS.map(({ name, title: subject, caption, panel, inPaper }) => {
    const title = `${subject}: ${method}${inPaper[method]}`;
    const panels = ran.map((result) =>
      panel({ name: nameOf(result.task), rows: rowsOf(result, method), testRows: result.facts.testRows, endOfK }),
    );
    const cuts = ran.flatMap(({ task, facts }) => (task.set === "essays" && facts.embedder?.maxTokens) || []);
    const stated = cuts.length > 0 ? `${caption} BERT reads ${counted(cuts[0], "token")} of an essay.` : caption;
    return { name: `${name}-${method}`, title, caption: stated, svg: inGrid(title, stated, ran, panels), panels };
  });
}

function attributionOf({ task, facts, attribution }: TaskResults): Drawing[] {
  if (!attribution) return [];
  const { sizes, results } = attribution;
  const rows = results.length < facts.testRows ? `the first ${integer(results.length)} of` : "all";
  const drawing = {
    name: `attribution-${task.features}`,
    title: `Attribution methods on ${nameOf(task)} (Figure A.1)`,
    caption: `Each point comes from really retraining, for ${rows} ${counted(facts.testRows, "test row")}.`,
    svg: attributionChart(sizes, results),
  };
  return [drawing];
}

export function drawingsOf(results: readonly TaskResults[]): Drawing[] {
  const sizes = results.flatMap((result) => METHODS.flatMap((method) => sizesOf(rowsOf(result, method))));
  const endOfK = 2 ** (32 - Math.clz32(sizes.reduce((most, k) => Math.max(most, k), 10)));
  return [...METHODS.flatMap((method) => multiplesOf(results, method, endOfK)), ...results.flatMap(attributionOf)];
}
