import { counted, integer } from "#src/base/wording.js";
import type { Method } from "#src/record/record.js";
import { html, Markup } from "#src/report/html.js";
import { attributionChart } from "../attribution-chart.js";
import { FEATURES, METHODS, nameOf } from "../tasks.js";
import type { TaskResults } from "./load.js";
import { sizesOf } from "./measures.js";
import { confidencePanel, histogramPanel, PANEL } from "./panels.js";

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
    const panels = ran.map(({ task, facts, runs }) =>
      panel({ name: nameOf(task), rows: runs[method]?.rows ?? [], testRows: facts.testRows, endOfK }),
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
  const sizes = results.flatMap(({ runs }) => METHODS.flatMap((method) => sizesOf(runs[method]?.rows ?? [])));
  const endOfK = 2 ** (32 - Math.clz32(sizes.reduce((most, k) => Math.max(most, k), 10)));
  return [...METHODS.flatMap((method) => multiplesOf(results, method, endOfK)), ...results.flatMap(attributionOf)];
}
