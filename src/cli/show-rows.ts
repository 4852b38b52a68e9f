import type { FlipRecord, RowEvidence } from "../flip/record.js";
import { alignColumns, truncate, widthOf, wrapAtMost } from "./layout.js";
import { paragraph, safeText, style, terminalWidth } from "./terminal.js";

export type ShownRow = Pick<RowEvidence, "row" | "id" | "label"> & Partial<RowEvidence>;

/** Below this, text goes under a row's figures and not beside them. */
const NARROWEST_TEXT = 36;

/** A row's text and columns as one safe line. */
export function contentOf({ text, values }: Pick<RowEvidence, "text" | "values">): string {
  const cells = Object.entries(values ?? {}).filter(([, value]) => value !== text && value !== null && value !== "");
  const columns = cells.map(([column, value]) => `${column}=${value}`).join(", ");
  return safeText([text?.trim(), columns].filter(Boolean).join(" | "));
}

function signed(effect: number): string {
  const size = Math.abs(effect);
  return (effect < 0 ? "-" : "+") + (size > 0 && size < 0.0005 ? size.toExponential(0) : size.toFixed(3));
}

function figuresOf({ effect, leaveOneOut }: ShownRow): string[] {
  const doubtful = typeof leaveOneOut === "number" && leaveOneOut < 0.5;
  const fit = leaveOneOut?.toFixed(2) ?? "n/a";
  return [typeof effect === "number" ? signed(effect) : "n/a", doubtful ? style.yellow(`${fit}?`) : `${fit} `];
}

function detailsOf(row: ShownRow, reason: string | null | undefined, width: number): string[] {
  const content = contentOf(row);
  const aside = (text: string) => style.dim(truncate(safeText(text), width));
  return [
    ...(content ? wrapAtMost(content, width, 3) : []),
    ...(row.shared?.length ? [aside(`shares: ${row.shared.join(", ")}`)] : []),
    ...(reason ? [aside(`reason: ${reason}`)] : []),
  ];
}

/** Training rows as a table that fits the terminal, with their evidence where they have it. */
export function showRows(record: FlipRecord, rows: readonly ShownRow[]): string[] {
  const changes = new Map(record.changes?.map((change) => [change.row, change]));
  const measured = rows.some((row) => row.effect !== undefined);
  const labelOf = ({ row, label }: ShownRow) => {
    const to = changes.get(row)?.to;
    return [label, ...(to ? [to] : [])].map((each) => truncate(safeText(each), 20)).join(" → ");
  };
  const [heading, ...cells] = alignColumns(
    [
      ["id", "label", ...(measured ? ["effect", "fit "] : []), "|"],
      ...rows.map((row) => [safeText(row.id), labelOf(row), ...(measured ? figuresOf(row) : []), "|"]),
    ],
    measured ? "llrrl" : "lll",
    terminalWidth(),
  ).map((line) => `  ${line.slice(0, -1)}`);
  const beside = terminalWidth() - widthOf(heading) >= NARROWEST_TEXT;
  const indent = " ".repeat(beside ? widthOf(heading) : 4);
  const lines = rows.flatMap((row, at) => {
    const details = detailsOf(row, changes.get(row.row)?.reason, terminalWidth() - indent.length);
    const first = cells[at] + ((beside && details.shift()) || "");
    return [first.trimEnd(), ...details.map((line) => indent + line)];
  });
  return [style.dim(heading.trimEnd()), ...lines];
}

/** What the columns of evidence mean. */
export function showLegend(record: FlipRecord): string[] {
  const text = [
    `effect: how far P(${safeText(record.settings.positive)}) moves when this row alone is changed.`,
    "fit: the probability of its label under a model trained without it (? marks doubt).",
  ];
  return text.flatMap((line) => paragraph(line)).map(style.dim);
}
