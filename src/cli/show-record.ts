import { counted, GERUNDS, integer } from "../base/wording.js";
import { boundInWords, isLimited, sizesOf } from "../record/bound.js";
import { figuresByLabel, isAtTarget, leadingLabels } from "../record/classes.js";
import { controlsInWords } from "../record/controls.js";
import type { FlipRecord, Prediction, Settings } from "../record/record.js";
import { resampledInWords } from "../record/resampled.js";
import { traitInWords } from "../record/traits.js";
import { figureOfLabel, figures, short } from "./format.js";
import { alignColumns, truncate, wrapAtMost } from "./layout.js";
import { contentOf, type ShownRow, type ShownSet, showRows } from "./show-rows.js";
import { paragraph, safeText, style, terminalWidth } from "./terminal.js";

export interface RecordView {
  /** The first rows of the set: from `rowEvidence`, or from `rowContent` without the figures. */
  rows?: readonly ShownRow[];
  /** Said after the count of rows left out, such as "--all shows them". */
  more?: string;
  /** Show each row's whole content, however long. */
  uncut?: boolean;
  /** How many rows the model has, which what the set shares is told against. */
  trainingRows?: number;
}

/** "3 training rows", or "2 groups by author (17 training rows)". */
function sizeOf({ k, groups }: FlipRecord): string {
  const rows = counted(k ?? 0, "training row");
  return groups ? `${counted(groups.count, "group")} by ${safeText(groups.column)} (${rows})` : rows;
}

/** Who retrained, if not flipset's solver on frozen features. */
export function judgeName({ trainer, rebuildFeatures, repeats = 1 }: Partial<Settings>): string {
  if (trainer) return ` with your trainer${repeats > 1 ? `, on the mean of ${repeats} seeds` : ""}`;
  return rebuildFeatures ? " with rebuilt features" : "";
}

function headline(record: FlipRecord): string {
  const change = `${GERUNDS[record.action]} ${sizeOf(record)}`;
  const { before, after, settings } = record;
  const winner = after?.label ?? settings.target;
  const to = figuresByLabel(before) && winner !== undefined ? ` to ${safeText(winner)}` : "";
  if (!after && isAtTarget(record)) return style.yellow("There is nothing to flip.");
  switch (record.status) {
    case "flipped":
      return style.green(`${change} flips the prediction${to}, confirmed by retraining${judgeName(settings)}.`);
    case "unchanged":
      return style.yellow(
        `${change} ${after?.label === before.label ? "leaves the decision as it was" : "does not count as a flip"}.`,
      );
    case "unconfirmed":
      return style.yellow(`${change} should flip the prediction by the paper's estimate, but retraining says no.`);
    case "impossible":
      return style.yellow(`No allowed set of training rows flips this prediction${to}, and that is proved.`);
    default:
      return style.yellow(`No set of training rows was found that flips this prediction${to}.`);
  }
}

const MORE_SETS = "--retrainings allows more";

const isBudgetSpent = ({ retrainings, settings }: FlipRecord): boolean =>
  retrainings !== undefined && retrainings === settings.retrainings;

function bounds(record: FlipRecord): string | undefined {
  if (record.status !== "flipped" || record.method === "whatif") return undefined;
  const { groups, settings } = record;
  const { size, least } = sizesOf(record);
  const smaller = groups ? "set of fewer groups" : "smaller set";
  if (least === size) return `${isLimited(record) ? "Within the limits given, no" : "No"} ${smaller} does.`;
  if (settings.prefer)
    return "Its rows were chosen for their doubtful labels. --prefer fewest looks for a smaller set.";
  if (record.retrainings !== undefined) {
    const spent = isBudgetSpent(record) ? ` (${MORE_SETS})` : "";
    return `A ${smaller} may exist. The search tried ${counted(record.retrainings, "set")}${spent}.`;
  }
  return `A ${smaller} may exist${settings.prove || record.before.probabilities ? "" : " (explain --prove looks harder)"}.`;
}

export function showQuery({ query }: Pick<FlipRecord, "query">): string[] {
  const content = contentOf(query);
  const lines = content ? wrapAtMost(content, terminalWidth(), 4) : [`Case ${safeText(query.id)}`];
  const truth = query.label === undefined ? [] : [style.dim(`true label: ${safeText(query.label)}`)];
  return [...lines.map(style.bold), ...truth];
}

type Predictions = Pick<FlipRecord, "before" | "after" | "deployed"> & {
  settings: Pick<Settings, "positive" | "threshold" | "target">;
};

const LABELS_SHOWN = 8;

/** A line for each of many labels, and a column for each prediction, in which the winner is marked. */
function showClasses(record: Predictions, columns: readonly [string, Prediction][]): string[] {
  const { before, settings } = record;
  const labels = leadingLabels(record, LABELS_SHOWN);
  const cell = (prediction: Prediction, label: string) =>
    label === prediction.label
      ? style.bold(`${figureOfLabel(prediction, label)} wins`)
      : figureOfLabel(prediction, label);
  const rows = labels.map((label) => [
    `  ${truncate(safeText(label), 40)}${label === settings.target ? " (target)" : ""}`,
    ...columns.map(([, prediction]) => cell(prediction, label)),
  ]);
  const heading = [before.probabilities ? "  Probability of" : "  Score of", ...columns.map(([name]) => name)];
  const [top, ...lines] = alignColumns([heading, ...rows], "l".repeat(heading.length), terminalWidth());
  const hidden = Object.keys(figuresByLabel(before) ?? {}).length - labels.length;
  const more = hidden > 0 ? [style.dim(`  … and ${counted(hidden, "less likely label")} (--json lists all)`)] : [];
  return [style.dim(top), ...lines, ...more];
}

export function showPredictions(record: Predictions): string[] {
  const { before, after, deployed, settings } = record;
  const named = Object.entries({ Deployed: deployed, [after ? "Before" : "Predicted"]: before, After: after }).filter(
    (entry): entry is [string, Prediction] => Boolean(entry[1]),
  );
  if (figuresByLabel(before)) return showClasses(record, named);
  const rows = named.map(([name, prediction]) => [
    `  ${name}`,
    style.bold(safeText(prediction.label)),
    safeText(figures(prediction, [settings.positive], settings.threshold)),
  ]);
  const lines = alignColumns(rows, "lll", terminalWidth());
  return settings.threshold === 0.5 ? lines : [...lines, style.dim(`  threshold ${short(settings.threshold)}`)];
}

/** What was found, in a sentence or two. */
export function showVerdict(record: FlipRecord): string[] {
  const isSpent = record.status === "not-found" && isBudgetSpent(record);
  const detail =
    record.reason === undefined ? bounds(record) : safeText(record.reason) + (isSpent ? ` ${MORE_SETS}.` : "");
  const { size, least } = sizesOf(record);
  const proved = least === size ? "" : safeText(boundInWords(record));
  const groups = record.groups?.values.length ? record.groups : undefined;
  const [controls, resampled] = [controlsInWords(record), resampledInWords(record)];
  const luck = controls.sentences.flatMap((sentence) => paragraph(sentence));
  return [
    ...paragraph(headline(record)),
    ...(record.after ? [proved, detail] : [detail, proved]).flatMap((sentences) =>
      sentences ? paragraph(sentences) : [],
    ),
    ...(controls.doubtful ? luck.map(style.yellow) : luck),
    ...(resampled ? paragraph(resampled) : []),
    ...(groups
      ? wrapAtMost(
          safeText(`${groups.column}: ${groups.values.map((value) => value || "(empty)").join(", ")}`),
          terminalWidth(),
          3,
        )
      : []),
  ];
}

/** What the rows share. Nothing, if nothing stands out. */
export function showCommon(
  { common = [], rows }: Pick<FlipRecord, "common" | "rows">,
  trainingRows: number | undefined,
  cases = 1,
): string[] {
  if (common.length === 0 || trainingRows === undefined) return [];
  const sentences = common.map((trait) => safeText(traitInWords(trait, { rows: rows.length, trainingRows, cases })));
  const title = `What the rows behind ${cases === 1 ? "this decision" : "these decisions"} share`;
  return [style.bold(title), ...sentences.flatMap((sentence) => paragraph(sentence, "  ")), ""];
}

export function showSet(record: ShownSet & Pick<FlipRecord, "evidence">, view: RecordView): string[] {
  const rows: readonly ShownRow[] = view.rows ?? record.evidence ?? [];
  if (rows.length === 0) return [];
  const hidden = record.rows.length - rows.length;
  const more = `… and ${integer(hidden)} more${view.more ? ` (${view.more})` : ""}`;
  return ["", ...showRows(record, rows, view.uncut), ...(hidden > 0 ? [style.dim(`  ${more}`)] : [])];
}

/** A record for a person to read, as lines for `print`. Its warnings are left to `warn`. */
export function showRecord(record: FlipRecord, view: RecordView = {}): string[] {
  return [
    ...showQuery(record),
    "",
    ...showCommon(record, view.trainingRows),
    ...showPredictions(record),
    "",
    ...showVerdict(record),
    ...showSet(record, view),
  ];
}
