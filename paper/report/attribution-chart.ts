import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { counted, integer } from "#src/base/wording.js";
import { RANK_METHODS, type RankMethod } from "#src/influence/attribution.js";
import type { AttributionResult } from "../attribution.js";
import { meanChanges } from "./statistics.js";

const [INFLUENCE, GRADIENT, SIMILARITY, CHANCE] = ["#2563a8", "#c2570c", "#0b7a5c", "#555555"];

interface Look {
  /** With the paper's name for it. */
  label: string;
  colour: string;
  symbol: Plot.SymbolName;
  dash?: string;
  /** Marks differ in size where lines are likely to coincide. */
  radius?: number;
}

/** Colour gives only the family. Within one, the dashes and the marks differ. */
const LOOKS: Record<RankMethod, Look> = {
  prediction: { label: "prediction (IP)", colour: INFLUENCE, symbol: "circle", radius: 2 },
  "leave-one-out": { label: "leave-one-out", colour: INFLUENCE, symbol: "times", dash: "7 4", radius: 4.5 },
  loss: { label: "loss (influence)", colour: INFLUENCE, symbol: "square", dash: "2 3", radius: 6 },
  relative: { label: "relative (RIF)", colour: INFLUENCE, symbol: "triangle", dash: "9 3 2 3" },
  "gradient-dot": { label: "gradient-dot (GD)", colour: GRADIENT, symbol: "diamond" },
  "gradient-cosine": { label: "gradient-cosine (GC)", colour: GRADIENT, symbol: "plus", dash: "7 4" },
  euclidean: { label: "euclidean (EUC)", colour: SIMILARITY, symbol: "square" },
  dot: { label: "dot (DOT)", colour: SIMILARITY, symbol: "triangle", dash: "7 4" },
  cosine: { label: "cosine (COS)", colour: SIMILARITY, symbol: "times", dash: "2 3" },
  random: { label: "random", colour: CHANCE, symbol: "circle" },
};

const FRAME = { width: 820, height: 520, marginLeft: 52, marginRight: 204, marginTop: 40, marginBottom: 84 };
const LABEL_PIXELS = 18;
/** In pixels to the right of a line's end. */
const [LEADER_START, LEADER_END, KEY_AT, LABEL_AT] = [9, 34, 44, 55];

/** Heights at least `gap` apart and not under `gap / 2`, in the same order and near the given ones. */
function spread(heights: readonly number[], gap: number, ceiling: number): number[] {
  const order = [...heights.keys()].sort((a, b) => heights[a] - heights[b] || b - a);
  const placed = [...heights];
  let floor = gap / 2;
  for (const [rank, at] of order.entries()) {
    placed[at] = Math.min(Math.max(heights[at], floor), ceiling - gap * (order.length - 1 - rank));
    floor = placed[at] + gap;
  }
  return placed;
}

/** A line, and beside its end a leader to its mark and name. */
function marksOf(method: RankMethod, points: [number, number][], labelHeight: number): Plot.Markish[] {
  const { label, colour, symbol, dash, radius = 3.5 } = LOOKS[method];
  const [size, end] = points[points.length - 1];
  const mark = { stroke: colour, symbol, r: radius, strokeWidth: 1.3 };
  const leader: Plot.RenderFunction = (_index, { x, y }, _values, _dimensions, { document }) => {
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("d", `M${x?.(size) + LEADER_START},${y?.(end)}L${x?.(size) + LEADER_END},${y?.(labelHeight)}`);
    path.setAttribute("stroke", colour);
    path.setAttribute("stroke-opacity", "0.5");
    return path;
  };
  return [
    Plot.line(points, { stroke: colour, strokeWidth: 1.5, strokeDasharray: dash, ariaDescription: method }),
    Plot.dot(points, mark),
    leader,
    Plot.dot([[size, labelHeight]], { ...mark, dx: KEY_AT }),
    Plot.text([[size, labelHeight]], { text: () => label, fill: colour, textAnchor: "start", dx: LABEL_AT }),
  ];
}

/** The paper's Figure A.1, as a standalone SVG. */
export function attributionChart(sizes: readonly number[], results: readonly AttributionResult[]): string {
  const fits = ({ changes }: AttributionResult) => RANK_METHODS.every((by) => changes[by].length === sizes.length);
  if (sizes.length === 0 || results.length === 0 || !results.every(fits))
    throw new RangeError("The chart needs a result, and in each a change for every size.");
  const lines = RANK_METHODS.map((method) =>
    meanChanges(results, method)
      .map((change, at): [number, number] => [sizes[at], change])
      .sort(([a], [b]) => a - b),
  );
  const ceiling = 1.05 * Math.max(1e-3, ...lines.flat().map(([, change]) => change));
  const gap = (ceiling * LABEL_PIXELS) / (FRAME.height - FRAME.marginTop - FRAME.marginBottom);
  const ends = lines.map((points) => points[points.length - 1][1]);
  const labelHeights = spread(ends, gap, ceiling);
  const note =
    `Mean over ${counted(results.length, "test row")}, each retrained. Rows are removed from the highest score down.\n` +
    "Losses are taken for the predicted label, so “loss” removes the same rows as “prediction”.";
  const chart = Plot.plot({
    ...FRAME,
    document: parseHTML("<!doctype html><html><body></body></html>").document,
    ariaLabel: "Change in probability after retraining without the top rows of each attribution method",
    style: { fontSize: "12px", fontFamily: "system-ui, sans-serif", background: "white", color: "#1a1a1a" },
    x: {
      type: "log",
      label: "Training rows removed (log scale)",
      labelAnchor: "center",
      labelArrow: "none",
      labelOffset: 38,
      ticks: [...sizes],
      tickFormat: integer,
      insetLeft: 14,
    },
    y: { label: "Mean absolute change in probability", labelArrow: "none", domain: [0, ceiling], ticks: 8, grid: true },
    marks: [
      Plot.ruleY([0]),
      ...RANK_METHODS.flatMap((method, at) => marksOf(method, lines[at], labelHeights[at])),
      Plot.text([note], { frameAnchor: "bottom-left", lineAnchor: "top", dy: 50, lineHeight: 1.25, fill: CHANCE }),
    ],
  });
  chart.setAttribute("xmlns", "http://www.w3.org/2000/svg");
  return chart.outerHTML;
}
