import { counted, doubtText, isDoubtful } from "../base/wording.js";
import { doubtsOf } from "../cause/doubt.js";
import type { Model } from "../model/model.js";
import { shownRow } from "../query/evidence.js";
import { unusualUnder } from "../record/classes.js";
import type { FlipRecord, Prediction, RowChange, RowEvidence } from "../record/record.js";
import { amount, percent, points, score, shorten, signedAmount } from "../telling/figures.js";
import { groupNames } from "../telling/finding.js";
import { labelName } from "../telling/labels.js";
import type { ReportOptions } from "./document.js";
import { type Column, type Content, folded, html, type Markup, table } from "./html.js";
import { measuresRows } from "./judging.js";

export type ListedRow = Pick<RowEvidence, "row" | "id" | "label"> &
  Partial<RowEvidence & Pick<RowChange, "to" | "reason"> & { doubt: number; note: Content }>;

/** Rows shown with their evidence, which costs a retraining each. */
export const MOST_MEASURED = 50;
/** Further rows listed, where the embedded record names the rest. */
const MOST_LISTED = 2000;
const LONGEST_TEXT = 1200;
const MOST_CELLS = 40;
const FEW_CELLS = 4;

/** What the columns of a regression's evidence mean. */
export const valueKey = ({
  redacted,
}: Pick<
  FlipRecord,
  "redacted"
>): Markup => html`<b>Effect</b> is how far the prediction moves when this row alone is removed.
${!redacted && html`<b>Predicted</b> is what a model trained without the row expects its label to be.`}`;

/** A training row as a report may show it: under its label's name, and when redacted, with no content. */
export function listedRow(model: Model, row: number, { names, redact }: ReportOptions): ListedRow {
  const content = shownRow(model, row, redact);
  return { ...content, label: labelName({ names }, content.label) };
}

/** Each training row's doubt: as the records give it, or else measured here. It is empty if neither can be. */
export async function doubtsByRow(
  model: Model,
  records: readonly FlipRecord[],
  options: ReportOptions,
): Promise<ReadonlyMap<number, number>> {
  const given = new Map(
    records.flatMap(({ rows, doubts = [] }) => doubts.map((doubt, at) => [rows[at], doubt] as const)),
  );
  const isNeeded = given.size === 0 && records.some(({ rows }) => rows.length > 0);
  // Doubt is the chance that a label is another class.
  return isNeeded && measuresRows(records[0].settings) && !model.summary.settings.regression
    ? new Map((await doubtsOf(model, options)).doubts.entries())
    : given;
}

export const groupsLead = (groups: FlipRecord["groups"]): Content =>
  groups?.values.length ? html`<p class="lead">Whole groups by ${groups.column}: ${groupNames(groups)}.</p>\n` : "";

export function nameCell(text: string): Markup {
  return html`<bdi class="name">${shorten(text, 120)}</bdi>`;
}

/** A row's or a query's text and columns, with whatever it shares with the query marked. */
export function contentOf(
  { text, values, shared = [] }: Pick<RowEvidence, "text" | "values" | "shared">,
  longest = LONGEST_TEXT,
): Content {
  const cells = Object.entries(values ?? {}).filter(([, value]) => value !== null && value !== "" && value !== text);
  const shown = cells.slice(0, MOST_CELLS).map(([column, value]) => {
    const cell = html`<i>${column}</i>&nbsp;<bdi>${shorten(String(value).trim(), longest)}</bdi>`;
    return html`<span class="cell">${shared.includes(column) ? html`<mark>${cell}</mark>` : cell}</span> `;
  });
  const words = shared.filter((each) => !cells.slice(0, MOST_CELLS).some(([column]) => column === each));
  return [
    text ? html`<p class="content" dir="auto">${shorten(text.trim(), longest)}</p>` : "",
    cells.length > 0 && html`<p>${shown}${cells.length > MOST_CELLS && `and ${cells.length - MOST_CELLS} more`}</p>`,
    words.length > 0 && html`<p class="soft">Shares ${words.map((word) => html`<mark>${word}</mark> `)}</p>`,
  ];
}

function briefContentOf({ text, values = {}, shared = [] }: ListedRow, keyColumns: readonly string[]): Content {
  const cells = Object.entries(values);
  if (cells.length <= FEW_CELLS) return contentOf({ text, values, shared });
  const key = Object.fromEntries(cells.filter(([column]) => keyColumns.includes(column)));
  return [
    contentOf({ text, values: key, shared: shared.filter((column) => Object.hasOwn(key, column)) }),
    folded(`All ${cells.length} values`, contentOf({ values, shared })),
  ];
}

interface RowTableOptions {
  /** The prediction that the effects are changes of. */
  before?: Prediction;
  /** The label fit under which a row is called unusual. */
  leastFit?: number;
  /** Of a row with many columns, show these and fold the rest away. */
  keyColumns?: readonly string[];
  extra?: Column<ListedRow>;
}

const scoreChange = (change: number): string => `${change > 0 ? "+" : ""}${score(change)}`;

export function rowTable(
  rows: readonly ListedRow[],
  { before, leastFit = unusualUnder(), keyColumns, extra }: RowTableOptions = {},
): Markup {
  const measured = rows.some(({ effect }) => effect !== undefined);
  const change = before?.value !== undefined ? signedAmount : before?.score !== undefined ? scoreChange : points;
  const readable = rows.some(({ text, values, reason, note }) => text || values || reason || note);
  const doubted = rows.some(({ doubt }) => doubt !== undefined);
  const mixed = rows.some(({ to }) => to) && rows.some(({ to }) => !to);
  const label = ({ label, to }: ListedRow) =>
    html`${nameCell(label)}${to ? html`<small class="flag">→&nbsp;${nameCell(to)}</small>` : mixed && html`<small class="flag">removed</small>`}`;
  const content = (row: ListedRow) => [
    keyColumns ? briefContentOf(row, keyColumns) : contentOf(row),
    row.reason ? html`<p class="reason"><span class="soft">Reason given:</span> <bdi>${row.reason}</bdi></p>` : "",
    row.note,
  ];
  return table(rows, [
    { title: "Id", cell: ({ id }) => nameCell(id) },
    { title: "Label", cell: label },
    readable && { title: "Content", kind: "text", cell: content },
    measured && {
      title: "Effect",
      kind: "number",
      cell: ({ effect }) => (typeof effect === "number" ? change(effect) : "–"),
    },
    doubted && { title: "Doubt", kind: "number", cell: doubtCell },
    rows.some(({ predicted }) => predicted !== undefined) && {
      title: "Predicted",
      kind: "number",
      cell: ({ predicted }) => (predicted === undefined ? "–" : amount(predicted)),
    },
    measured &&
      change === points &&
      !doubted && { title: "Label fit", kind: "number", cell: (row) => labelFit(row, leastFit) },
    extra ?? false,
  ]);
}

/** The first rows and any with a reason, then the rest in a fold that is not printed. */
export function foldedRowTable(rows: readonly ListedRow[], options: RowTableOptions & { inRecord: boolean }): Content {
  const isShown = (row: ListedRow, at: number) => at < MOST_MEASURED || Boolean(row.reason);
  const rest = rows.filter((row, at) => !isShown(row, at));
  const beyond = options.inRecord ? rest.length - MOST_LISTED : 0;
  return [
    rowTable(rows.filter(isShown), options),
    rest.length > 0 &&
      html`<details><summary>The other ${counted(rest.length, "row")}</summary>\n${rowTable(beyond > 0 ? rest.slice(0, MOST_LISTED) : rest, options)}
${beyond > 0 && html`<p class="soft">The last ${counted(beyond, "row")} are named only in the record inside this file.</p>`}</details>
<p class="soft on-paper">The HTML file lists the other ${counted(rest.length, "row")}.</p>\n`,
  ];
}

function doubtCell({ doubt }: ListedRow): Content {
  return doubt !== undefined && [doubtText(doubt), isDoubtful(doubt) && html`<small class="flag">doubtful</small>`];
}

function labelFit({ leaveOneOut }: ListedRow, leastFit: number): Content {
  if (typeof leaveOneOut !== "number") return "–";
  return html`${percent(leaveOneOut, leastFit)}${leaveOneOut < leastFit && html`<small class="flag">unusual</small>`}`;
}
