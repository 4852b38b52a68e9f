import { createRequire } from "node:module";
import { InputError } from "../base/errors.js";
import { counted, shellWord } from "../base/wording.js";
import { frozenParts } from "../judge/rebuilt.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { FlipRecord, IdList, Settings } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { number, percent, shorten } from "../telling/figures.js";
import type { ReportOptions } from "./document.js";
import { type Content, facts, html, type Markup, section } from "./html.js";
import { judgeSection } from "./judging.js";
import { canReplay, replayScript } from "./replay.js";

const METHODS = new Map([
  ["search", "Search, with every set retrained"],
  ["shift", "Search on a statistic of the whole model, with every set retrained"],
  ["greedy", "Greedy (Algorithm 1 of Yang, Jain and Wallace, 2023), then retrained"],
  ["iterative", "Iterative (Algorithm 2 of Yang, Jain and Wallace, 2023), then retrained"],
  ["whatif", "Rows chosen by the reviewer, then retrained"],
]);

/** Data lines longer than this would fill pages. */
const LONGEST_PRINTED = 1200;

export function requireSameModel(model: Model, record: FlipRecord): void {
  if (record.model === model.hash) return;
  const message = `The record for "${record.query.id}" comes from another model (${record.model}). Use that model.`;
  throw new InputError("bad-record", message);
}

function fileName(path: string | undefined, otherwise: string): string {
  return path?.split(/[\\/]/).at(-1) || otherwise;
}

interface ReplayCase {
  record: FlipRecord;
  query: Matrix;
  /** Which record it is, as in "the same retraining". */
  subject: string;
}

type Reported = FlipRecord | ShiftRecord;

/** The options that give `verify` the rows that a statistic was measured on. The record holds only their hashes. */
const samplesOf = (record: Reported): string[] =>
  (["on", "test"] as const).filter((name) => record.method === "shift" && record.statistic[name]);

function samplesNote(record: Reported): Content {
  const withheld = html`<p>The rows that were measured are here only as hashes, so give the same ones again.</p>\n`;
  return samplesOf(record).length > 0 && withheld;
}

/** What every report ends with: how to check it, what retraining meant, and the settings. */
export function closingSections(model: Model, record: Reported, options: ReportOptions, replay?: ReplayCase): Content {
  const { settings } = record;
  return [
    options.fromPython ? pythonCheckSection(record, options) : checkSection(model, record, options, replay),
    settings.trainer || settings.rebuildFeatures ? judgeSection(model, record) : frozenSection(model),
    settingsSection(model, record, options),
  ];
}

/** What `verify` does under the records' judge, and any flag that it needs. */
function checkOf({ trainer, rebuildFeatures }: Partial<Settings>): { does: string; flag: string } {
  if (trainer) {
    const does = `needs the command that starts the trainer in place of COMMAND, since no file ever runs a program.
It trains again, and confirms or refutes the records’ rows and predictions.`;
    return { does, flag: " --trainer COMMAND" };
  }
  const does = `${rebuildFeatures ? "rebuilds the features, " : ""}retrains from zero with a separate solver,
and confirms or refutes their rows and predictions.`;
  return { does, flag: "" };
}

function checkSection(model: Model, record: Reported, options: ReportOptions, replay?: ReplayCase): Markup {
  const { settings } = record;
  const { does, flag } = checkOf(settings);
  const hasBounds = record.method === "shift" ? !record.statistic.on : model.classes.length === 2;
  const isProvable = hasBounds && !settings.trainer && !settings.rebuildFeatures;
  const proving = isProvable && html` Add <code>--prove</code> to prove lower bounds again.`;
  const modelFile = fileName(options.modelPath, "model.flipset");
  const files = [modelFile, fileName(options.reportPath, "report.html")]
    .map((file) => shellWord(file.replace(/^-/, "./-")))
    .join(" ");
  const hashed = (["only", "protect"] as const).filter((name) => settings[name] && !Array.isArray(settings[name]));
  const lists = hashed.map(
    (name) =>
      html`<p>A long list is here only as a hash. To check it too, add <code>--${name} @FILE</code>, with one id a line.</p>\n`,
  );
  return section(
    "Check it yourself",
    html`<p class="lead">This file carries its own records. The command below ${does}${proving}</p>
<pre class="command">flipset verify ${files}${samplesOf(record).map((name) => ` --${name} FILE`)}${flag}</pre>${samplesNote(record)}${lists}
<p class="note"><strong>The model file holds every training row.</strong> Give it to an auditor, never to the person
who appeals.${options.redact ? " This report leaves out what the training rows say." : html` This report quotes training rows too: write it with <code>--redact</code> before it is passed on.`}</p>\n`,
    replay && canReplay(model, replay.record) && replayBlock(model, replay, modelFile),
  );
}

function pythonCheckSection(record: Reported, { reportPath, redact }: ReportOptions): Markup {
  return section(
    "Check it yourself",
    html`<p class="lead">This file carries its own records. Given the same estimator and training rows, the Python below
trains again, and confirms or refutes their rows and predictions. Add <code>prove=True</code> to prove lower bounds again.</p>
<pre class="command">flipset.fit(estimator, X, y).verify(${JSON.stringify(fileName(reportPath, "report.html"))}${samplesOf(record).map((name) => `, ${name}=(…)`)})</pre>${samplesNote(record)}
<p class="note">Give the training rows to an auditor, never to the person who appeals.
${redact ? "This report leaves out what they say." : html`This report quotes some: write it with <code>redact=True</code> before it is passed on.`}</p>\n`,
  );
}

function replayBlock(model: Model, { record, query, subject }: ReplayCase, modelFile: string): Markup {
  const { data, code } = replayScript(model, record, query, modelFile);
  const long = data.length > LONGEST_PRINTED;
  const abridged = data.split("\n").map((line) => shorten(line, 80));
  const [prints, line] =
    model.classes.length > 2
      ? [`the probability of “${record.after?.label}”, and its lead over the next label`, "a tie"]
      : [
          model.summary.settings.regression ? "the prediction" : `the probability of “${model.classes[1]}”`,
          "the threshold",
        ];
  return html`<h3>Without flipset</h3>
<p class="lead">This repeats ${subject} in ${model.problem.l2 > 0 ? "scikit-learn" : "NumPy"}, and prints ${prints}.
Keep the solver’s settings: sets land just past ${line}, and the default fit may be too rough to tell.</p>
<pre id="replay" class="${long && "on-screen"}">${data}\n${code}</pre>
${long && html`<pre class="on-paper"># Copy the next two lines in full from the HTML file.\n${abridged.join("\n")}\n${code}</pre>\n`}`;
}

function frozenSection(model: Model): Markup {
  const { problem, classes, recipe } = model;
  const parts = new Intl.ListFormat("en-GB").format(frozenParts(model));
  const weighted = problem.classWeights.some((weight) => weight !== 1);
  return section(
    "What was held frozen",
    html`<p>Retraining changed only the coefficients. The features (vocabulary, TF-IDF weights, column scaling or
embeddings), the row and class weights${classes.length > 2 ? " and the penalty" : ", the penalty and the threshold"} stayed as they were first fitted.
${weighted && "A relabelled row takes the frozen weight of its new class."}</p>
<p>${
      parts
        ? html`Fitting the model again would change the ${parts}, so these flips and bounds may not hold for it. Add <code>--rebuild-features</code> to the command above to see whether a flip survives.`
        : recipe.kind !== "matrix" && "For this model, that equals fitting it again."
    }
${recipe.kind === "matrix" && "Ready-made features cannot be rebuilt here: only the pipeline that made them can tell whether a flip survives that."}</p>\n`,
  );
}

function idList(list: IdList | undefined): Content {
  if (!list) return undefined;
  if (Array.isArray(list)) return list.length === 0 ? "none" : list.join(", ");
  return html`${counted(list.count, "row")}, listed by hash: <code>${list.hash}</code>`;
}

function decisionRule({ classes, threshold, summary: { trainer, settings } }: Model): string {
  if (settings.regression) return `“above” when the prediction is more than ${threshold}, else “below”`;
  const figure = trainer?.gives === "scores" ? "score" : "probability";
  const rule =
    classes.length > 2
      ? `The label with the highest ${figure}`
      : `“${classes[1]}” when its ${figure} is above ${figure === "score" ? 0 : percent(threshold)}, else “${classes[0]}”`;
  return trainer ? `${rule}, unless the trainer names the label itself` : rule;
}

function modelText({ problem, summary }: Model, { rebuildFeatures }: Partial<Settings>): string {
  if (summary.trainer) return `Made by a trainer, which gives ${summary.trainer.gives}`;
  const features = rebuildFeatures ? "rebuilt features" : counted(problem.features.shape[1], "feature");
  const intercept = problem.penalizeIntercept ? "penalised" : "free";
  const { softmax, regression } = summary.settings;
  return `${regression ? "Least-squares" : softmax ? "Softmax" : "Logistic"} regression on ${features}, l2 = ${problem.l2}, ${intercept} intercept`;
}

function settingsSection(model: Model, record: Reported, { names }: ReportOptions): Markup {
  const { method, action, format } = record;
  const settings: Partial<Settings> = record.settings;
  const each = method === "shift" ? "" : " a prediction";
  const { problem, classes, summary, hash } = model;
  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  const sizes = summary.classes.all ?? [summary.classes.positive, summary.classes.negative];
  const classWeights = problem.classWeights.map(
    (weight, at) => `${Number(weight.toPrecision(6))} for “${classes[at]}”`,
  );
  const rebalanced = settings.rebuildFeatures && summary.settings.classWeight === "balanced";
  const weighted = !summary.trainer && problem.classWeights.some((weight) => weight !== 1);
  const byThreshold = classes.length === 2 && summary.trainer?.gives !== "scores";
  const margin = byThreshold ? "A flip must pass the threshold by" : "The new label must lead by";
  return section(
    "Settings, hashes and versions",
    facts([
      ["Method", `${METHODS.get(method) ?? method}${settings.moveParameters ? "; parameters moved on each pass" : ""}`],
      ["Change", { remove: "Remove rows", relabel: "Relabel rows", mixed: "Remove and relabel rows" }[action]],
      ["Preferred rows", settings.prefer && "Those whose labels are most likely wrong"],
      ["Decision rule", !Number.isNaN(model.threshold) && decisionRule(model)],
      [
        "Names of labels",
        names &&
          Object.entries(names)
            .map(([label, name]) => `“${label}” is shown as “${name}”`)
            .join(", "),
      ],
      ["Target", settings.target !== undefined && `“${settings.target}” must win`],
      ["Margin", method !== "shift" && (settings.margin ? `${margin} ${settings.margin}` : "None")],
      ["Protected rows", idList(settings.protect)],
      ["Only these rows", idList(settings.only)],
      ["Whole groups by", settings.groupBy],
      ["Largest set allowed", settings.maxK !== undefined && counted(settings.maxK, "row")],
      ["Time limit", settings.timeLimit !== undefined && `${settings.timeLimit} s${each}`],
      ["Retrainings allowed", settings.retrainings !== undefined && `${number(settings.retrainings)}${each}`],
      ["Reruns asked for", settings.trainer && settings.controls],
      ["Lower bounds", settings.prove ? "Raised with --prove" : undefined],
      ["Model", modelText(model, settings)],
      [
        "Training rows",
        summary.settings.regression
          ? number(summary.rows)
          : `${number(summary.rows)}: ${sizes.map(({ label, rows }) => `${number(rows)} “${label}”`).join(", ")}`,
      ],
      ["Row weights", problem.weights.some((weight) => weight !== 1) && "As given with the training rows"],
      ["Class weights", rebalanced ? "Balanced again at each retraining" : weighted && classWeights.join(", ")],
      ["Model hash", html`<code>${hash}</code>`],
      ["Versions", `flipset ${version}, record format ${format}, Node.js ${process.versions.node}`],
    ]),
  );
}
