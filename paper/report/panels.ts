// The small charts of one task and method. They show bins and quantiles, never single rows, so that they can be shared.
import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { counted, integer } from "#src/base/wording.js";
import { percent } from "#src/cli/format.js";
import type { RowResult } from "./load.js";
import { correlationOf, flipsOf, shareFlipped, sizesOf } from "./measures.js";
import { mean, quantile } from "./statistics.js";

export const PANEL = { width: 280, height: 210 };

const MAIN = "#2563a8";
const BAND_WIDTH = 0.05;

export interface PanelData {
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

export function histogramPanel(data: PanelData): string {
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

export function confidencePanel(data: PanelData): string {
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
