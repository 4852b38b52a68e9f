import * as Plot from "@observablehq/plot";
import { integer } from "../base/wording.js";

/** Charts draw into the document they are given: the browser's, or linkedom's. They take their ink from `color`. */
export interface ChartOptions {
  document: Document;
  /** In CSS pixels. Default 680. */
  width?: number;
}

export type Chart = ReturnType<typeof Plot.plot>;

export interface CurveData {
  points: readonly { k: number; probability: number }[];
  /** Left out where no line decides. */
  threshold?: number;
  /** The figures are a trainer's scores, and no probabilities. */
  scored?: boolean;
  /** They are a regression's predictions of this. */
  quantity?: string;
  /** Negative, then positive. */
  classes: readonly [string, string];
  /** "removed", "relabelled" or "changed". */
  verb: string;
}

interface ClassCurves extends Pick<CurveData, "verb" | "scored"> {
  lines: readonly { label: string; points: CurveData["points"] }[];
  /** The label first predicted, and the one that is to beat it. */
  first: string;
  rival?: string;
}

export interface FragilityPoint {
  confidence: number;
  k: number;
  /** The predicted label is not the true one. */
  wrong?: boolean;
  /** Where the mark leads, and what it is called under the pointer. */
  href?: string;
  title?: string;
}

/** A pair that stays apart under the common kinds of colour blindness. A page may set these variables. */
const MAIN = "var(--chart-main, #2563a8)";
const ACCENT = "var(--chart-accent, #c2570c)";
const MUTED = "#767676";

function frame({ document, width = 680 }: ChartOptions, ariaLabel: string): Plot.PlotOptions {
  return {
    document,
    width,
    height: Math.round(Math.min(300, Math.max(230, width * 0.45))),
    marginLeft: 48,
    marginRight: 20,
    marginTop: 32,
    marginBottom: 44,
    ariaLabel,
    style: { fontSize: "12px", fontFamily: "inherit", background: "transparent", overflow: "visible" },
  };
}

const shorten = (text: string) => ([...text].length > 24 ? `${[...text].slice(0, 23).join("")}…` : text);
const percent = (share: number) => `${Number((share * 100).toFixed(4))}%`;
const whole = (value: number) => (Number.isInteger(value) ? integer(value) : "");
const acrossAxis = (label: string) => ({ label, labelAnchor: "center", labelArrow: "none" }) as const;

function rowsAxis(points: CurveData["points"], verb: string, { width = 680 }: ChartOptions): Plot.ScaleOptions {
  const last = Math.max(1, ...points.map(({ k }) => k));
  const ticks = Math.min(last, width < 480 ? 4 : 8);
  return { ...acrossAxis(`Training rows ${verb}`), domain: [0, last], ticks, tickFormat: whole, inset: 6 };
}

function figureAxis(label: string, low: number, high: number, scored = false): Plot.ScaleOptions {
  const axis = { label, labelArrow: "none", ticks: 5, grid: true } as const;
  if (scored) return { ...axis, domain: [low, high] };
  return { ...axis, domain: [Math.max(0, low), Math.min(1, high)], tickFormat: percent };
}

/** The retrained probability as rows are changed, against the threshold. */
export function curveChart(
  { points, threshold, classes, verb, scored, quantity }: CurveData,
  options: ChartOptions,
): Chart {
  const line = threshold === undefined ? [] : [threshold];
  const values = [...line, ...points.map(({ probability }) => probability)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const padding = Math.max(quantity === undefined ? 0.02 : 0, (high - low) * 0.18);
  const hasCrossed = (value: number) => line.some((at) => value > at !== points[0].probability > at);
  const side = (label: string, dy: number) =>
    Plot.text(line, { y: (y) => y, text: () => shorten(label), frameAnchor: "left", dx: 8, dy, opacity: 0.75 });
  const yLabel =
    quantity !== undefined
      ? `Predicted ${shorten(quantity)}`
      : `${scored ? "Score for" : "Probability of"} “${shorten(classes[1])}”`;
  return Plot.plot({
    ...frame(options, `${yLabel} as training rows are ${verb}`),
    ...(quantity !== undefined && { marginLeft: 64 }),
    x: rowsAxis(points, verb, options),
    y: figureAxis(yLabel, low - padding, high + padding, scored),
    marks: [
      Plot.ruleY(line, { strokeDasharray: "5 4", strokeOpacity: 0.7 }),
      side(`↑ ${classes[1]}`, -10),
      side(`↓ ${classes[0]}`, 11),
      Plot.line(points, { x: "k", y: "probability", stroke: MAIN, strokeWidth: 2 }),
      ...[false, true].map((flipped) =>
        Plot.dot(
          points.filter(({ probability }) => hasCrossed(probability) === flipped),
          { x: "k", y: "probability", r: flipped ? 5 : 3.5, fill: flipped ? ACCENT : MAIN },
        ),
      ),
    ],
  });
}

/** The share of a chart's height that a line's name needs. */
const NAME_HEIGHT = 0.08;

/** Each label's retrained probability as rows are changed. Lines are named at their ends, for a grey printer. */
export function classCurvesChart({ lines, first, rival, verb, scored }: ClassCurves, options: ChartOptions): Chart {
  const inkOf = (label: string) => (label === first ? MAIN : label === rival ? ACCENT : MUTED);
  const values = lines.flatMap(({ points }) => points.map((point) => point.probability));
  const low = scored ? Math.min(...values) : 0;
  const top = low + 1.1 * (Math.max(...values) - low);
  const figure = scored ? "Score" : "Probability";
  const ends = lines
    .map(({ label, points }) => ({ label, ...points[points.length - 1] }))
    .sort((a, b) => a.probability - b.probability);
  // A set ends where two lines have only just crossed, so their names are moved apart.
  for (let at = 1; at < ends.length; at++)
    ends[at].probability = Math.max(ends[at].probability, ends[at - 1].probability + NAME_HEIGHT * (top - low));
  const position = { x: "k", y: "probability" };
  return Plot.plot({
    ...frame(options, `Each label's ${figure.toLowerCase()} as training rows are ${verb}`),
    marginRight: 16 + 7 * Math.max(...lines.map(({ label }) => shorten(label).length)),
    x: rowsAxis(lines[0].points, verb, options),
    y: figureAxis(figure, low, top, scored),
    marks: [
      ...lines
        .toReversed()
        .flatMap(({ label, points }) => [
          Plot.line(points, { ...position, stroke: inkOf(label), strokeWidth: inkOf(label) === MUTED ? 1 : 2 }),
          Plot.dot(points, { ...position, fill: inkOf(label), r: inkOf(label) === MUTED ? 2 : 3.5 }),
        ]),
      ...ends.map((end) =>
        Plot.text([end], {
          ...position,
          text: () => shorten(end.label),
          fill: inkOf(end.label),
          textAnchor: "start",
          dx: 10,
        }),
      ),
    ],
  });
}

/** How many predictions rest on sets of each size. */
export function histogramChart(
  bins: readonly { from: number; to: number; count: number }[],
  options: ChartOptions,
): Chart {
  const bars = bins.map(({ from, to, count }) => ({
    size: from === to ? whole(from) : `${whole(from)}–${whole(to)}`,
    count,
  }));
  const crowded = (options.width ?? 680) / bars.length < 62;
  return Plot.plot({
    ...frame(options, "Histogram of the number of rows that flip a prediction"),
    ...(crowded && { marginBottom: 72 }),
    x: {
      ...acrossAxis("Rows in the set (k)"),
      type: "band",
      domain: bars.map(({ size }) => size),
      tickRotate: crowded ? -40 : 0,
      tickSize: 0,
    },
    y: { label: "Predictions", labelArrow: "none", ticks: 5, tickFormat: whole, tickSize: 0, grid: true, insetTop: 14 },
    marks: [
      Plot.barY(bars, { x: "size", y: "count", fill: MAIN }),
      Plot.text(bars, { x: "size", y: "count", text: ({ count }) => whole(count), dy: -8 }),
      Plot.ruleY([0]),
    ],
  });
}

/** Set size against confidence. Wrong predictions are crosses, so that the chart survives a grey printer. */
export function fragilityChart(points: readonly FragilityPoint[], options: ChartOptions): Chart {
  const largest = points.reduce((most, { k }) => Math.max(most, k), 10);
  const least = points.reduce((most, { confidence }) => Math.min(most, confidence), 0.5);
  const ticks = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((tick) => [tick, 3 * tick]).filter((k) => k <= largest);
  const position = { x: "confidence", y: "k", href: "href", title: "title" };
  return Plot.plot({
    ...frame(options, "Rows in the set against the model's confidence"),
    x: { ...acrossAxis("Confidence in the prediction"), domain: [least, 1], ticks: 5, tickFormat: percent, inset: 6 },
    y: {
      label: "Rows in the set (k)",
      labelArrow: "none",
      type: "log",
      domain: [1, largest],
      ticks,
      tickFormat: whole,
      grid: true,
      inset: 8,
    },
    marks: [
      Plot.dot(
        points.filter(({ wrong }) => !wrong),
        { ...position, r: 3, fill: MAIN, fillOpacity: points.length > 500 ? 0.3 : 0.55 },
      ),
      Plot.dot(
        points.filter(({ wrong }) => wrong),
        { ...position, r: 3, symbol: "times", stroke: ACCENT, pointerEvents: "bounding-box" },
      ),
    ],
  });
}
