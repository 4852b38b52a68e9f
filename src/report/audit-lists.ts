// An audit report's tables: the rows that many predictions rest on, and every prediction.

import { counted } from "../base/wording.js";
import type { Model } from "../model/model.js";
import { rightDecision } from "../record/classes.js";
import { isLuckyOrBrittle, isTossUp } from "../record/controls.js";
import type { FlipRecord } from "../record/record.js";
import { type AuditSummary, confidenceOf, isBorderline } from "../record/summary.js";
import { figureFor, number, percent } from "../telling/figures.js";
import { labelName } from "../telling/labels.js";
import type { Facts } from "../telling/sentence.js";
import type { ReportOptions } from "./document.js";
import { type Content, folded, html, type Markup, section, table } from "./html.js";
import { contentOf, type ListedRow, listedRow, nameCell, rowTable } from "./rows.js";

export interface AuditLists {
  readonly model: Model;
  readonly facts: Facts;
  readonly options: ReportOptions;
  /** The most fragile first, and those with no flip last. */
  readonly records: readonly FlipRecord[];
  /** Each record's place among them, since two cases may have one id. */
  readonly places: ReadonlyMap<FlipRecord, number>;
  /** Those that are shown with their rows. */
  readonly featured: ReadonlySet<FlipRecord>;
  /** By training row, where it is known. */
  readonly doubts: ReadonlyMap<number, number>;
}

const MOST_NAMED = 8;

export const confidence = ({ before, settings }: FlipRecord): number | null => confidenceOf(before, settings.positive);
const sizeOf = ({ status, rows }: FlipRecord): number => (status === "flipped" ? rows.length : Number.MAX_VALUE);
export const isWrong = ({ query, before, settings }: FlipRecord): boolean =>
  (rightDecision(query.label, before, settings.threshold) ?? before.label) !== before.label;

export const byFragility = (records: readonly FlipRecord[]): FlipRecord[] =>
  records.toSorted((a, b) => sizeOf(a) - sizeOf(b) || (confidence(b) ?? 0) - (confidence(a) ?? 0));

/** Where a link to a prediction leads: to its rows if they are shown, and otherwise to its line of the last table. */
export const anchorOf = ({ places }: AuditLists, record: FlipRecord): string => `case-${places.get(record)}`;

const linkTo = (lists: AuditLists, record: FlipRecord): Markup =>
  html`<a href="#${anchorOf(lists, record)}">${nameCell(record.query.id)}</a>`;

export function listed({ model, doubts, options }: AuditLists, row: number): ListedRow {
  return { ...listedRow(model, row, options), doubt: doubts.get(row) };
}

/** The predictions whose sets hold a row, each with its k. */
function heldUp(lists: AuditLists, row: number): Content {
  const names = lists.records
    .filter(({ status, rows }) => status === "flipped" && rows.includes(row))
    .map(
      (record) =>
        html`<span class="cell">${linkTo(lists, record)}&nbsp;<i>k&nbsp;=&nbsp;${number(record.rows.length)}</i>${isWrong(record) && html`&nbsp;<span class="flag">×</span>`}</span> `,
    );
  const rest = names.slice(MOST_NAMED);
  return html`<div class="soft">Holds up ${names.slice(0, MOST_NAMED)}${rest.length > 0 && folded(`and ${number(rest.length)} more`, rest)}</div>`;
}

export function recurringSection(lists: AuditLists, { recurring, flipped }: AuditSummary): Markup {
  const title = { id: "recurring", title: "The rows that recur in most sets" };
  if (recurring.length === 0) return section(title, html`<p>No training row is in more than one set.</p>\n`);
  const sets = new Map(recurring.map(({ row, sets }) => [row, sets]));
  const rows = recurring.map(({ row }) => ({ ...listed(lists, row), note: heldUp(lists, row) }));
  return section(
    title,
    html`<p class="soft lead">A wrong label on one of these training rows bears on many decisions. They are named under it, the
most fragile first.${lists.records.some(isWrong) && html` <span class="flag">×</span> marks a wrong one.`}</p>\n`,
    rowTable(rows, {
      keyColumns: [],
      extra: { title: "In sets", kind: "number", cell: ({ row }) => `${sets.get(row)} of ${number(flipped)}` },
    }),
  );
}

export function everyPredictionSection(lists: AuditLists): Markup {
  const { records, facts, featured } = lists;
  const [{ resampled }] = records;
  const all = table(records, [
    {
      title: "Case",
      cell: (record) =>
        featured.has(record)
          ? linkTo(lists, record)
          : html`<span id="${anchorOf(lists, record)}">${nameCell(record.query.id)}</span>`,
    },
    {
      title: "Predicted",
      cell: (record) => [
        nameCell(labelName(facts, record.before.label)),
        isWrong(record) && html`<small class="flag">wrong</small>`,
      ],
    },
    records.some(({ query }) => query.text || query.values) && {
      title: "Content",
      kind: "text",
      cell: ({ query }) => (query.values ? folded("Values", contentOf(query, 160)) : contentOf(query, 160)),
    },
    confidence(records[0]) !== null && {
      title: "Confidence",
      kind: "number",
      cell: (record) => [
        percent(confidence(record) ?? 0, 0.5),
        isBorderline(record) && html`<small class="soft">borderline</small>`,
      ],
    },
    records[0].before.value !== undefined && {
      title: "Value",
      kind: "number",
      cell: ({ before, settings }) => figureFor(before, before.label, settings.threshold),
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
        isTossUp(record) && html`<small class="flag">toss-up</small>`,
        record.status === "flipped" && isLuckyOrBrittle(record) && html`<small class="flag">luck or brittle</small>`,
      ],
    },
  ]);
  return section(
    { id: "every", title: "Every prediction" },
    folded(`The table of ${counted(records.length, "prediction")}, the most fragile first`, all),
    html`<p class="soft on-paper">The HTML file lists them all.</p>\n`,
  );
}
