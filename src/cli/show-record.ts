import { counted, GERUNDS, integer } from "../base/wording.js";
import { controlsInWords } from "../record/controls.js";
import type { FlipRecord, Prediction, Settings } from "../record/record.js";
import { traitInWords } from "../record/traits.js";
import { figures, short } from "./format.js";
import { alignColumns, wrapAtMost } from "./layout.js";
import { contentOf, type ShownRow, showRows } from "./show-rows.js";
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
function judgeName({ trainer, rebuildFeatures, repeats = 1 }: Settings): string {
  if (trainer) return ` with your trainer${repeats > 1 ? `, on the mean of ${repeats} seeds` : ""}`;
  return rebuildFeatures ? " with rebuilt features" : "";
}

function headline(record: FlipRecord): string {
  const change = `${GERUNDS[record.action]} ${sizeOf(record)}`;
  switch (record.status) {
    case "flipped":
      return style.green(`${change} flips the prediction, confirmed by retraining${judgeName(record.settings)}.`);
    case "unchanged":
      return style.yellow(`${change} leaves the decision as it was.`);
    case "unconfirmed":
      return style.yellow(`${change} should flip the prediction by the paper's estimate, but retraining says no.`);
    case "impossible":
      return style.yellow("No allowed set of training rows flips this prediction, and that is proved.");
    default:
      return style.yellow("No set of training rows was found that flips this prediction.");
  }
}

const MORE_SETS = "--retrainings allows more";

const isBudgetSpent = ({ retrainings, settings }: FlipRecord): boolean =>
  retrainings !== undefined && retrainings === settings.retrainings;

function bounds(record: FlipRecord): string | undefined {
  if (record.status !== "flipped" || record.method === "whatif") return undefined;
  const { groups, settings } = record;
  const [size, least, unit] = groups
    ? [groups.count, groups.lowerBound, "group"]
    : [record.k, record.lowerBound, "row"];
  const limited =
    settings.protect || settings.only || settings.exclude || settings.margin > 0 || (groups && settings.maxK);
  const smaller = groups ? "set of fewer groups" : "smaller set";
  if (least === size) return `${limited ? "Within the limits given, no" : "No"} ${smaller} does.`;
  const floor = least > 1 ? `, but it needs at least ${counted(least, unit)}` : "";
  if (record.retrainings !== undefined) {
    const spent = isBudgetSpent(record) ? ` (${MORE_SETS})` : "";
    return `A ${smaller} may exist${floor}. The search tried ${counted(record.retrainings, "set")}${spent}.`;
  }
  return `A ${smaller} may exist${floor}${settings.prove ? "" : " (explain --prove looks harder)"}.`;
}

export function showQuery({ query }: Pick<FlipRecord, "query">): string[] {
  const content = contentOf(query);
  const lines = content ? wrapAtMost(content, terminalWidth(), 4) : [`Case ${safeText(query.id)}`];
  const truth = query.label === undefined ? [] : [style.dim(`true label: ${safeText(query.label)}`)];
  return [...lines.map(style.bold), ...truth];
}

type Predictions = Pick<FlipRecord, "before" | "after" | "deployed"> & {
  settings: Pick<FlipRecord["settings"], "positive" | "threshold">;
};

export function showPredictions({ before, after, deployed, settings }: Predictions): string[] {
  const line = (name: string, prediction: Prediction) => [
    `  ${name}`,
    style.bold(safeText(prediction.label)),
    safeText(figures(prediction, [settings.positive, (after ?? before).label], settings.threshold)),
  ];
  const rows = [
    ...(deployed ? [line("Deployed", deployed)] : []),
    line(after ? "Before" : "Predicted", before),
    ...(after ? [line("After", after)] : []),
  ];
  const lines = alignColumns(rows, "lll", terminalWidth());
  return settings.threshold === 0.5 ? lines : [...lines, style.dim(`  threshold ${short(settings.threshold)}`)];
}

/** What was found, in a sentence or two. */
export function showVerdict(record: FlipRecord): string[] {
  const isSpent = record.status === "not-found" && isBudgetSpent(record);
  const detail =
    record.reason === undefined ? bounds(record) : safeText(record.reason) + (isSpent ? ` ${MORE_SETS}.` : "");
  const groups = record.groups?.values.length ? record.groups : undefined;
  const controls = controlsInWords(record);
  const luck = controls.sentences.flatMap((sentence) => paragraph(sentence));
  return [
    ...paragraph(headline(record)),
    ...(detail ? paragraph(detail) : []),
    ...(controls.doubtful ? luck.map(style.yellow) : luck),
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
  return ["", style.bold("What the rows share"), ...sentences.flatMap((sentence) => paragraph(sentence, "  "))];
}

export function showSet(record: FlipRecord, view: RecordView): string[] {
  const rows: readonly ShownRow[] = view.rows ?? record.evidence ?? [];
  if (rows.length === 0) return [];
  const hidden = record.rows.length - rows.length;
  const more = `… and ${integer(hidden)} more${view.more ? ` (${view.more})` : ""}`;
  return [
    ...showCommon(record, view.trainingRows),
    "",
    ...showRows(record, rows, view.uncut),
    ...(hidden > 0 ? [style.dim(`  ${more}`)] : []),
  ];
}

/** A record for a person to read, as lines for `print`. Its warnings are left to `warn`. */
export function showRecord(record: FlipRecord, view: RecordView = {}): string[] {
  return [...showQuery(record), "", ...showPredictions(record), "", ...showVerdict(record), ...showSet(record, view)];
}
