import { counted, integer } from "../base/wording.js";
import { figuresByLabel, leadingLabels } from "../record/classes.js";
import { isTossUp } from "../record/controls.js";
import type { FlipRecord, Prediction, Settings } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { groupNames } from "../telling/finding.js";
import { labelName } from "../telling/labels.js";
import { type Facts, on, type Sentence, type Told } from "../telling/sentence.js";
import { type Tellable, tell } from "../telling/tell.js";
import { figureOfLabel, figures, short } from "./format.js";
import { alignColumns, truncate, wrapAtMost } from "./layout.js";
import { contentOf, type ShownRow, type ShownSet, showRows } from "./show-rows.js";
import { paragraph, safeText, style, terminalWidth } from "./terminal.js";

export interface RecordView {
  facts: Facts;
  /** The first rows of the set: from `rowEvidence`, or from `rowContent` without the figures. */
  rows?: readonly ShownRow[];
  /** Said after the count of rows left out, such as "--all shows them". */
  more?: string;
  /** Show each row's whole content, however long. */
  uncut?: boolean;
}

export function showQuery({ query }: Pick<FlipRecord, "query">, facts: Facts): string[] {
  const content = contentOf(query);
  const lines = content ? wrapAtMost(content, terminalWidth(), 4) : [`Case ${safeText(query.id)}`];
  const truth = query.label === undefined ? [] : [style.dim(`true label: ${safeText(labelName(facts, query.label))}`)];
  return [...lines.map(style.bold), ...truth];
}

type Predictions = Pick<FlipRecord, "before" | "after" | "deployed"> & {
  settings: Pick<Settings, "positive" | "threshold" | "target">;
};

const LABELS_SHOWN = 8;

/** A line for each of many labels, and a column for each prediction, in which the winner is marked. */
function showClasses(record: Predictions, columns: readonly [string, Prediction][], facts: Facts): string[] {
  const { before, settings } = record;
  const labels = leadingLabels(record, LABELS_SHOWN);
  const cell = (prediction: Prediction, label: string) =>
    label === prediction.label
      ? style.bold(`${figureOfLabel(prediction, label)} wins`)
      : figureOfLabel(prediction, label);
  const rows = labels.map((label) => [
    `  ${truncate(safeText(labelName(facts, label)), 40)}${label === settings.target ? " (target)" : ""}`,
    ...columns.map(([, prediction]) => cell(prediction, label)),
  ]);
  const heading = [before.probabilities ? "  Probability of" : "  Score of", ...columns.map(([name]) => name)];
  const [top, ...lines] = alignColumns([heading, ...rows], "l".repeat(heading.length), terminalWidth());
  const hidden = Object.keys(figuresByLabel(before) ?? {}).length - labels.length;
  const more = hidden > 0 ? [style.dim(`  … and ${counted(hidden, "less likely label")} (--json lists all)`)] : [];
  return [style.dim(top), ...lines, ...more];
}

export function showPredictions(record: Predictions, facts: Facts): string[] {
  const { before, after, deployed, settings } = record;
  const named = Object.entries({ Deployed: deployed, [after ? "Before" : "Predicted"]: before, After: after }).filter(
    (entry): entry is [string, Prediction] => Boolean(entry[1]),
  );
  if (figuresByLabel(before)) return showClasses(record, named, facts);
  const rows = named.map(([name, prediction]) => [
    `  ${name}`,
    style.bold(safeText(labelName(facts, prediction.label))),
    safeText(figures(prediction, [labelName(facts, settings.positive)], settings.threshold)),
  ]);
  const lines = alignColumns(rows, "lll", terminalWidth());
  if (before.value !== undefined) return [...lines, style.dim(`  threshold ${settings.threshold}`)];
  return settings.threshold === 0.5 ? lines : [...lines, style.dim(`  threshold ${short(settings.threshold)}`)];
}

export function showSentences(sentences: readonly Sentence[], indent = ""): string[] {
  return sentences.flatMap(({ text, caution }) =>
    paragraph(safeText(text), indent).map((line) => (caution ? style.yellow(line) : line)),
  );
}

/** What was found and how firm it is, with what the rows share. `figures` is a table that goes with it. */
export function showTold(record: Tellable | ShiftRecord, told: Told, figures: readonly string[] = []): string[] {
  const paint = told.success ? style.green : style.yellow;
  const verdict = [
    ...paragraph(safeText(`${told.headline}.`)).map(paint),
    ...showSentences(on(told, "finding", "limits", "firmness", "size")),
  ];
  const shared = on(told, "traits");
  const decisions = record.method === "repair" && record.cases.length > 1 ? "these decisions" : "this decision";
  const subject = record.method === "shift" ? `the ${record.statistic.kind}` : decisions;
  const traits =
    shared.length > 0 ? [style.bold(`What the rows behind ${subject} share`), ...showSentences(shared, "  ")] : [];
  // Whatever says most comes first: a toss-up, or else a shared trait.
  const blocks = isTossUp(record)
    ? [verdict, figures, traits]
    : record.common?.length
      ? [traits, figures, verdict]
      : [figures, verdict, traits];
  return blocks.filter((block) => block.length > 0).flatMap((block, at) => (at > 0 ? ["", ...block] : block));
}

export function showGroups({ groups }: Pick<FlipRecord, "groups">): string[] {
  if (!groups?.values.length) return [];
  return ["", ...wrapAtMost(safeText(`${groups.column}: ${groupNames(groups)}`), terminalWidth(), 3)];
}

export function showSet(record: ShownSet & Pick<FlipRecord, "evidence">, view: RecordView): string[] {
  const rows: readonly ShownRow[] = view.rows ?? record.evidence ?? [];
  if (rows.length === 0) return [];
  const hidden = record.rows.length - rows.length;
  const more = `… and ${integer(hidden)} more${view.more ? ` (${view.more})` : ""}`;
  return ["", ...showRows(record, rows, view.facts, view.uncut), ...(hidden > 0 ? [style.dim(`  ${more}`)] : [])];
}

/** A record's result and rows, without its case. */
export function showResult(record: FlipRecord, view: RecordView): string[] {
  const { facts } = view;
  return [
    ...showTold(record, tell(record, facts), showPredictions(record, facts)),
    ...showGroups(record),
    ...showSet(record, view),
  ];
}

/** A record for a person to read, as lines for `print`. Its warnings are left to `warn`. */
export function showRecord(record: FlipRecord, view: RecordView): string[] {
  return [...showQuery(record, view.facts), "", ...showResult(record, view)];
}
