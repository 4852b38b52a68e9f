import { counted, integer } from "../base/wording.js";
import type { ModelSummary } from "../model/summary.js";
import { percent, short } from "./format.js";
import { wrap } from "./layout.js";
import { safeText, style, terminalWidth } from "./terminal.js";

type Fact = readonly [name: string, value: string | false | undefined];

const NAME_WIDTH = 10;
const COLUMNS_LISTED = 30;

const FEATURE_NAMES = {
  counts: "word count",
  tfidf: "TF-IDF weight",
  table: "table feature",
  vectors: "mean word-vector dimension",
  transformer: "transformer dimension",
  matrix: "ready-made feature",
};

function listed(columns: readonly string[]): string {
  const more = columns.length - COLUMNS_LISTED;
  return columns.slice(0, COLUMNS_LISTED).join(", ") + (more > 0 ? ` and ${integer(more)} more` : "");
}

function columnFacts({ rows, columns, classes, features, trainer, settings }: ModelSummary): Fact[] {
  const named = (column: string | undefined) => column !== undefined && `column "${column}"`;
  const sized = (each: { label: string; rows: number }) =>
    `${each.label} (${counted(each.rows, "row")}, ${percent(each.rows / rows)})`;
  const source = columns.features.length > 0 ? `, from ${listed(columns.features)}` : "";
  const made = counted(features.count, FEATURE_NAMES[features.kind]);
  const given = features.kind === "matrix" ? made : listed(columns.features);
  const labels: Fact[] = classes.all
    ? [["Classes", listed(classes.all.map(sized))]]
    : settings.regression
      ? [
          [
            "Pass mark",
            Number.isNaN(settings.threshold)
              ? "none, so give --to with each question"
              : `${settings.threshold}, with labels ${sized(classes.positive)} and ${sized(classes.negative)}`,
          ],
        ]
      : [
          ["Positive", sized(classes.positive)],
          ["Negative", sized(classes.negative)],
        ];
  return [
    ["Label", named(columns.label)],
    ...labels,
    ["Id", named(columns.id) || "each row's position, from 0"],
    ["Text", named(columns.text)],
    ["Weight", named(columns.weight)],
    trainer ? ["Input", `${given}, given to the trainer`] : ["Features", made + source],
    ["Not used", listed(columns.unused)],
  ];
}

function trainingFacts({ settings, metrics, deployed, trainer, classes }: ModelSummary): Fact[] {
  const chosen = [
    `l2 ${short(settings.l2)}`,
    settings.regression ? "least squares" : settings.softmax ? "softmax" : `threshold ${short(settings.threshold)}`,
    settings.classWeight !== "none" && `${settings.classWeight} class weights`,
    settings.penalizeIntercept && "penalised intercept",
  ];
  const { accuracy, f1, auc, r2, rmse = 0 } = metrics;
  const scores =
    r2 === undefined
      ? `accuracy ${accuracy.toFixed(3)}, F1 ${f1.toFixed(3)}, AUC ${auc.toFixed(3)}`
      : `R² ${r2.toFixed(3)}, root mean squared error ${short(rmse)}`;
  const fit: Fact = [
    "Fit",
    `${scores}, on the training rows${classes.all ? " (F1 and AUC are means over the classes)" : ""}`,
  ];
  if (trainer) {
    const threshold =
      !classes.all && trainer.gives === "probabilities" ? `, with threshold ${short(settings.threshold)}` : "";
    const again = trainer.repeatable ? "the same answers" : "different answers";
    const kind = trainer.smooth ? "smooth, so its flips are exact" : "noisy, so a flip must also hold in reruns";
    return [
      ["Trainer", `gives ${trainer.gives}${threshold}; trained twice on these rows, it gave ${again}`],
      ["Training", kind],
      fit,
    ];
  }
  const distance =
    deployed &&
    `coefficients differ by ${deployed.relativeDistance.toExponential(1)} of their norm, probabilities by at most ` +
      `${deployed.largestProbabilityGap.toExponential(1)}; ${counted(deployed.disagreements, "training row")} decided differently`;
  return [["Settings", chosen.filter(Boolean).join(", ")], fit, ["Deployed", distance]];
}

function showFact([name, value]: Fact): string[] {
  if (!value) return [];
  const text = safeText(value);
  const lines = process.stdout.isTTY ? wrap(text, Math.min(terminalWidth(), 100) - NAME_WIDTH) : [text];
  return lines.map((line, at) => style.dim((at === 0 ? name : "").padEnd(NAME_WIDTH)) + line);
}

/** What `fit` took from a file, and how well the model fits it. */
export function showModel(summary: ModelSummary, file: string): string[] {
  const notes: Fact = ["Notes", summary.notes.map((note) => note.replace(/\.$/, "")).join("; ")];
  const read: Fact = ["Read", `${counted(summary.rows, "row")} from ${file}`];
  return [read, ...columnFacts(summary), ...trainingFacts(summary), notes].flatMap(showFact);
}
