import { DOUBT_MEANING, doubtText } from "../base/wording.js";
import { unusualUnder } from "../record/classes.js";
import type { FlipRecord, RowEvidence } from "../record/record.js";
import { amount, signedAmount } from "../telling/figures.js";
import { labelName } from "../telling/labels.js";
import type { Facts } from "../telling/sentence.js";
import { figureName } from "./format.js";
import { alignColumns, truncate, widthOf, wrapAtMost } from "./layout.js";
import { footnotes, safeText, style, terminalWidth } from "./terminal.js";

export type ShownRow = Pick<RowEvidence, "row" | "id" | "label"> & Partial<RowEvidence>;

/** Below this, text goes under a row's figures and not beside them. */
const NARROWEST_TEXT = 36;
const LINES_A_ROW = 4;

/** A row's text and columns as one safe line. */
export function contentOf({ text, values }: Pick<RowEvidence, "text" | "values">): string {
  const cells = Object.entries(values ?? {}).filter(([, value]) => value !== text && value !== null && value !== "");
  const columns = cells.map(([column, value]) => `${column}=${String(value).trim()}`).join(", ");
  return safeText([text?.trim(), columns].filter(Boolean).join(" | "));
}

/** Effects shrink as a prediction saturates, so the column has the decimals that its median needs. */
function decimalsFor(rows: readonly ShownRow[]): number {
  const sizes = rows.flatMap(({ effect }) => (effect ? [Math.abs(effect)] : [])).sort((a, b) => a - b);
  return Math.min(7, Math.max(3, 1 - Math.floor(Math.log10(sizes[sizes.length >> 1] ?? 1))));
}

function figuresOf({ effect, leaveOneOut, predicted }: ShownRow, decimals: number, leastFit: number): string[] {
  if (predicted !== undefined) return [signedAmount(effect ?? 0).replace("−", "-"), amount(predicted)];
  const isUnusual = typeof leaveOneOut === "number" && leaveOneOut < leastFit;
  const fit = leaveOneOut?.toFixed(2) ?? "n/a";
  const signed = typeof effect === "number" ? (effect < 0 ? "-" : "+") + Math.abs(effect).toFixed(decimals) : "n/a";
  return [signed, isUnusual ? style.yellow(`${fit}?`) : `${fit} `];
}

/** A training row's figures, under a table's headings, and the texts that go with them. */
export interface TableRow {
  readonly cells: readonly string[];
  readonly content: string;
  /** Dimmed, after the content. */
  readonly asides?: readonly string[];
}

function detailsOf({ content, asides = [] }: TableRow, width: number, lines: number): string[] {
  return [
    ...(content ? wrapAtMost(content, width, lines) : []),
    ...asides.flatMap((text) => wrapAtMost(safeText(text), width, Math.ceil(lines / 2)).map(style.dim)),
  ];
}

/** Fits the terminal, with each row's text beside its figures or under them. `align` is as for `alignColumns`. */
export function showTable(
  headings: readonly string[],
  align: string,
  rows: readonly TableRow[],
  uncut = false,
): string[] {
  // The bar keeps the gap before the text, which `alignColumns` would trim.
  const barred = [headings, ...rows.map(({ cells }) => cells)].map((cells) => [...cells, "|"]);
  const [heading, ...figures] = alignColumns(barred, `${align}l`, terminalWidth()).map(
    (line) => `  ${line.slice(0, -1)}`,
  );
  const room = terminalWidth() - widthOf(heading);
  const beside = room >= NARROWEST_TEXT && rows.every(({ content }) => content.length <= room * (LINES_A_ROW - 1));
  const most = uncut ? Number.POSITIVE_INFINITY : LINES_A_ROW;
  const indent = " ".repeat(beside ? widthOf(heading) : 4);
  const lines = rows.flatMap((row, at) => {
    const details = detailsOf(row, terminalWidth() - indent.length, most);
    const first = figures[at] + ((beside && details.shift()) || "");
    return [first.trimEnd(), ...details.map((line) => indent + line)];
  });
  return [style.dim(heading.trimEnd()), ...lines];
}

export const labelCell = (facts: Facts, label: string): string => truncate(safeText(labelName(facts, label)), 20);

export type ShownSet = Pick<FlipRecord, "rows" | "changes" | "doubts" | "redacted"> &
  Partial<Pick<FlipRecord, "before">>;

/** Doubt says what a label's fit would, and more exactly, so it takes that column's place. */
const showsFit = ({ before, doubts }: ShownSet): boolean => before?.probability !== undefined && !doubts;

const showsPredicted = ({ before, redacted }: ShownSet): boolean => before?.value !== undefined && !redacted;

/** The set's first rows as a table that fits the terminal, with their evidence where they have it. */
export function showRows(record: ShownSet, rows: readonly ShownRow[], facts: Facts, uncut = false): string[] {
  const changes = new Map(record.changes?.map((change) => [change.row, change]));
  const measured = rows.some((row) => row.effect !== undefined);
  const headings = !measured
    ? []
    : showsFit(record)
      ? ["effect", "fit "]
      : showsPredicted(record)
        ? ["effect", "predicted"]
        : ["effect"];
  const decimals = decimalsFor(rows);
  const lines = rows.map((row, at) => {
    const { to, reason } = changes.get(row.row) ?? {};
    const label = [row.label, ...(to ? [to] : [])].map((each) => labelCell(facts, each)).join(" → ");
    const figures = row.effect === undefined ? ["", ""] : figuresOf(row, decimals, unusualUnder(record.before));
    const doubt = record.doubts ? [doubtText(record.doubts[at])] : [];
    return {
      cells: [safeText(row.id), label, ...figures.slice(0, headings.length), ...doubt],
      content: contentOf(row),
      asides: [
        ...(row.shared?.length ? [`shares: ${row.shared.join(", ")}`] : []),
        ...(reason ? [`reason: ${reason}`] : []),
      ],
    };
  });
  const titles = record.doubts ? [...headings, "doubt"] : headings;
  return showTable(["id", "label", ...titles], `ll${"r".repeat(titles.length)}`, lines, uncut);
}

export const DOUBT_LEGEND = `doubt: ${DOUBT_MEANING}`;

/** What the columns of evidence mean. */
export function showLegend(record: FlipRecord, facts: Facts): string[] {
  const figure =
    record.before.value !== undefined
      ? "the prediction"
      : figureName(record.before, labelName(facts, record.settings.positive));
  const text = [
    `effect: how far ${safeText(figure)} moves when this row alone is changed.`,
    ...(record.method === "whatif" || record.groups
      ? []
      : ["Rows are in order of an estimate of it, so the retrained figures can be slightly out of order."]),
    ...(showsFit(record)
      ? ["fit: how likely its label is to a model trained without it; ? marks an unusual row."]
      : []),
    ...(showsPredicted(record) ? ["predicted: what a model trained without the row expects its label to be."] : []),
  ];
  return footnotes(record.doubts ? [...(record.evidence?.length ? text : []), DOUBT_LEGEND] : text);
}
