// An audit report's lists: why the fragile predictions are so, the rows that many rest on, and every prediction.

import { counted, DOUBT_MEANING } from "../base/wording.js";
import type { Model } from "../model/model.js";
import { rowContent } from "../query/evidence.js";
import { controlsInWords } from "../record/controls.js";
import type { FlipRecord } from "../record/record.js";
import { shownRow } from "../record/redact.js";
import { type AuditSummary, CONFIDENT, confidenceOf, FEW_ROWS } from "../record/summary.js";
import { type Content, html, type Markup, section, table } from "./html.js";
import { contentOf, type ListedRow, nameCell, rowTable } from "./rows.js";
import { number, percent } from "./words.js";

export interface AuditLists {
  readonly model: Model;
  /** The most fragile first, and those with no set last. */
  readonly records: readonly FlipRecord[];
  /** By training row, where it is known. */
  readonly doubts: ReadonlyMap<number, number>;
  readonly redact?: boolean;
}

/** Predictions shown with their rows: at once, and in all. */
const SHOWN = { fragile: 10, confident: 5, all: 300 };
const MOST_NAMED = 8;

const confidence = ({ before, settings }: FlipRecord): number | null => confidenceOf(before, settings.positive);
const sizeOf = ({ status, rows }: FlipRecord): number => (status === "flipped" ? rows.length : Number.MAX_VALUE);
const isWrong = ({ query, before }: FlipRecord): boolean => query.label !== undefined && query.label !== before.label;

export const byFragility = (records: readonly FlipRecord[]): FlipRecord[] =>
  records.toSorted((a, b) => sizeOf(a) - sizeOf(b) || (confidence(b) ?? 0) - (confidence(a) ?? 0));

const folded = (summary: string, content: Content): Markup =>
  html`<details><summary>${summary}</summary>\n${content}</details>\n`;

function listed({ model, doubts, redact }: AuditLists, row: number): ListedRow {
  return { ...shownRow(rowContent(model, row), redact), doubt: doubts.get(row) };
}

function caseBlock(lists: AuditLists, record: FlipRecord): Markup {
  const { query, before, rows, changes, resampled } = record;
  const sure = confidence(record);
  const facts = [
    sure !== null && ` at ${percent(sure, 0.5)}`,
    isWrong(record) && html` <span class="flag">(wrong)</span>`,
    ` · rests on ${counted(rows.length, "row")}${rows.length > FEW_ROWS ? `, of which these are the first ${FEW_ROWS}` : ""}`,
    resampled && ` · ${number(resampled.differ)} of ${counted(resampled.models, "resampled model")} decide otherwise`,
    controlsInWords(record).doubtful && html` · <span class="flag">luck or brittle</span>`,
  ];
  const behind = rows.slice(0, FEW_ROWS).map((row, at) => ({ ...listed(lists, row), to: changes?.[at].to }));
  return html`<div class="case brief lead"><p class="soft">Case <bdi>${query.id}</bdi> · “<bdi>${before.label}</bdi>”${facts}</p>
${contentOf(query, 300)}</div>\n${rowTable(behind)}`;
}

export function fragileSection(lists: AuditLists): Markup {
  const { records, doubts, redact } = lists;
  const flipped = records.filter(({ status }) => status === "flipped");
  const fragile = flipped.filter(({ rows }) => rows.length <= FEW_ROWS).length;
  const first = flipped.slice(0, SHOWN.fragile);
  const confident = flipped
    .slice(SHOWN.fragile)
    .filter((record) => (confidence(record) ?? 0) >= CONFIDENT)
    .slice(0, SHOWN.confident);
  const more = flipped.slice(SHOWN.fragile, Math.min(fragile, SHOWN.all)).filter((each) => !confident.includes(each));
  const blocks = (some: readonly FlipRecord[]) => some.map((record) => caseBlock(lists, record));
  const doubt =
    doubts.size > 0
      ? html`<b>Doubt</b> is ${DOUBT_MEANING}`
      : html`<code>--prefer doubtful</code> measures how likely each row’s label is to be wrong.`;
  return section(
    "The most fragile predictions, and the rows behind them",
    html`<p class="lead">${number(fragile)} of ${counted(records.length, "prediction")} ${fragile === 1 ? "rests" : "rest"} on
${FEW_ROWS} rows or fewer. ${first.length > 1 && `Here are the ${first.length} that rest on the fewest.`}</p>
<p class="soft lead">${doubt} ${redact && "What the rows say is withheld."}</p>\n`,
    blocks(first),
    more.length > 0 && folded(`${number(more.length)} more on ${FEW_ROWS} rows or fewer`, blocks(more)),
    fragile > SHOWN.all && html`<p class="soft">The rest are in the table of every prediction.</p>\n`,
    confident.length > 0 && [
      html`<h3>The next most fragile with a confidence of ${percent(CONFIDENT)} or more</h3>\n`,
      blocks(confident),
    ],
  );
}

/** The predictions whose sets hold a row, each with its k. */
function heldUp({ records }: AuditLists, row: number): Content {
  const names = records
    .filter(({ status, rows }) => status === "flipped" && rows.includes(row))
    .map(
      (record) =>
        html`<span class="cell"><bdi>${record.query.id}</bdi>&nbsp;<i>k&nbsp;=&nbsp;${number(record.rows.length)}</i>${isWrong(record) && html`&nbsp;<span class="flag">×</span>`}</span> `,
    );
  const rest = names.slice(MOST_NAMED);
  return html`<div class="soft">Holds up ${names.slice(0, MOST_NAMED)}${rest.length > 0 && folded(`and ${number(rest.length)} more`, rest)}</div>`;
}

export function recurringSection(lists: AuditLists, { recurring, flipped }: AuditSummary): Markup {
  const title = "The rows that recur in most sets";
  if (recurring.length === 0) return section(title, html`<p>No training row is in more than one set.</p>\n`);
  const sets = new Map(recurring.map(({ row, sets }) => [row, sets]));
  const rows = recurring.map(({ row }) => ({ ...listed(lists, row), note: heldUp(lists, row) }));
  return section(
    title,
    html`<p class="soft lead">A wrong label on one of these training rows bears on many decisions. They are named under it, the
most fragile first.${lists.records.some(isWrong) && html` <span class="flag">×</span> marks a wrong one.`}</p>\n`,
    rowTable(rows, {
      extra: { title: "In sets", kind: "number", cell: ({ row }) => `${sets.get(row)} of ${number(flipped)}` },
    }),
  );
}

export function everyPredictionSection({ records }: AuditLists): Markup {
  const [{ resampled }] = records;
  const all = table(records, [
    { title: "Case", cell: ({ query }) => nameCell(query.id) },
    {
      title: "Predicted",
      cell: (record) => [nameCell(record.before.label), isWrong(record) && html`<small class="flag">wrong</small>`],
    },
    records.some(({ query }) => query.text || query.values) && {
      title: "Content",
      kind: "text",
      cell: ({ query }) => contentOf(query, 160),
    },
    confidence(records[0]) !== null && {
      title: "Confidence",
      kind: "number",
      cell: (record) => percent(confidence(record) ?? 0, 0.5),
    },
    resampled !== undefined && {
      title: "Resamples that differ",
      kind: "number",
      cell: (record) => record.resampled && `${number(record.resampled.differ)} of ${number(record.resampled.models)}`,
    },
    {
      title: "Rows (k)",
      kind: "number",
      cell: (record) => [
        record.status === "flipped" ? number(record.rows.length) : record.status,
        controlsInWords(record).doubtful && html`<small class="flag">luck or brittle</small>`,
      ],
    },
  ]);
  return section(
    "Every prediction",
    folded(`The table of ${counted(records.length, "prediction")}, the most fragile first`, all),
    html`<p class="soft on-paper">The HTML file lists them all.</p>\n`,
  );
}
