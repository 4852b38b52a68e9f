import { DOUBT_MEANING, PARTICIPLES } from "../base/wording.js";
import { commonTraits } from "../cause/common.js";
import { frozenAsAsked } from "../judge/choose.js";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { type ChangeOptions, changesOf } from "../query/changes.js";
import { probabilityCurve, rowEvidence } from "../query/evidence.js";
import { rowsOfIds } from "../query/plan.js";
import { queriesFromRecords } from "../query/queries.js";
import { actionsOf } from "../query/records.js";
import { askedUnder } from "../query/threshold.js";
import { figuresByLabel, unusualUnder } from "../record/classes.js";
import { besidesItsOwn } from "../record/others.js";
import type { FlipRecord, OtherDecisions } from "../record/record.js";
import { type ReportedRecord, redacted, withoutOthers } from "../record/redact.js";
import { figureFor, number, shorten } from "../telling/figures.js";
import { labelName, quotedLabel } from "../telling/labels.js";
import { type Facts, on, type Told } from "../telling/sentence.js";
import { tell } from "../telling/tell.js";
import { appealOf, appealPage } from "./appeal.js";
import { closingSections, requireSameModel } from "./closing.js";
import { curveFigure } from "./curve.js";
import { decisionSummary } from "./decision.js";
import { figure, type ReportOptions, reportDocument } from "./document.js";
import { html, type Markup, paragraphs, section, table } from "./html.js";
import { measuresRows } from "./judging.js";
import { type MarkedRow, markSections } from "./marks.js";
import {
  contentOf,
  doubtsByRow,
  foldedRowTable,
  groupsLead,
  type ListedRow,
  listedRow,
  MOST_MEASURED,
  nameCell,
  rowTable,
  valueKey,
} from "./rows.js";

export interface ExplainReportOptions extends ReportOptions {
  /** A reviewer's reasons by id, for rows that the record gives none for, such as protected ones. */
  reasons?: Readonly<Record<string, string>>;
  /** All that the reviewer marked, whether or not the record does the same. */
  marks?: Omit<ChangeOptions, "reasons">;
}

interface Context {
  model: Model;
  facts: Facts;
  /** Left out under an outside judge, which a report asks for nothing. */
  queries?: Queries;
  options: ReportOptions;
  /** For the changes that the record makes. */
  reasons: ReadonlyMap<string, string>;
  /** By training row. Only a redacted report measures any that the record lacks. */
  doubts?: ReadonlyMap<number, number>;
}

const MOST_IN_ALTERNATIVE = 10;

/** One self-contained HTML page about a record from `explain` or `whatIf`. `verify` reads it back. */
export async function explainReport(
  given: Model,
  original: FlipRecord,
  asked: ExplainReportOptions = {},
): Promise<string> {
  requireSameModel(given, original);
  const model = frozenAsAsked(askedUnder(given, original.settings), {
    rebuildFeatures: Boolean(original.settings.rebuildFeatures),
  });
  const options = { ...asked, redact: asked.redact || original.redacted };
  const facts = factsOf(model, options.names);
  const record: ReportedRecord = options.redact ? redacted(original) : original;
  const queries = measuresRows(record.settings) ? await queriesFromRecords(model, [record.query]) : undefined;
  const reasons = new Map(options.redact ? [] : Object.entries(options.reasons ?? {}));
  const apart = marksApart(model, record, options, reasons);
  for (const { id } of apart) reasons.delete(id);
  const doubts = options.redact ? await doubtsByRow(model, [record], options) : undefined;
  const context = { model, facts, queries, options, reasons, doubts };
  // A what-if's record and an audit's have no traits of their own.
  const { rows, query, settings, common } = record;
  const traits =
    options.redact || rows.length === 0 ? undefined : (common ?? commonTraits(model, rows, [query], settings.groupBy));
  const told = tell({ ...record, common: traits }, facts);
  const hasSet = record.rows.length > 0;
  const replay = hasSet && queries ? { record, query: queries.features, subject: "the retraining" } : undefined;
  const body = [
    decisionSummary(record, told, facts),
    hasSet && (await rowsSection(context, record)),
    markSections(apart, record),
    hasSet && queries && (await curveSection(context, queries, record)),
    record.status === "flipped" && section("Is this the smallest set?", paragraphs(on(told, "size"))),
    record.status === "flipped" && record.alternatives && alternativesSection(context, told, record.alternatives),
    record.others && othersSection(context, told, record, record.others),
    closingSections(model, record, options, replay),
  ];
  const kind = record.method === "whatif" ? "What-if report" : "Decision report";
  if (!doubts) return reportDocument(kind, told.headline, body, [record]);
  const appeal = appealOf(model, record, facts, { doubts, disputed: disputedRows(model, record, options) });
  const details = section("For an auditor: the details", html`<p><strong>${told.headline}.</strong></p>\n`);
  return reportDocument(kind, appeal.headline, [appealPage(appeal), details, body], [withoutOthers(record)]);
}

/** The rows that a reviewer would remove or relabel. Nothing, if there was no review. */
function disputedRows(model: Model, record: FlipRecord, { marks }: ExplainReportOptions): Set<number> | undefined {
  if (!marks) return record.method === "whatif" ? new Set(record.rows) : undefined;
  const changes = changesOf(model, marks);
  return changes.length > 0 || marks.protect?.length ? new Set(changes.map(({ row }) => row)) : undefined;
}

function listedRows(context: Context, rows: readonly number[], record: FlipRecord): ListedRow[] {
  const { model, facts, options, reasons, doubts } = context;
  const changes = new Map(record.changes?.map((change) => [change.row, change]));
  return rows.map((row, at) => {
    const content = listedRow(model, row, options);
    const { to, reason } = changes.get(row) ?? {};
    return {
      ...content,
      to: to && labelName(facts, to),
      reason: reason ?? reasons.get(content.id),
      doubt: record.doubts?.[at] ?? doubts?.get(row),
    };
  });
}

async function rowsSection(context: Context, record: FlipRecord): Promise<Markup> {
  const { model, facts, queries, options } = context;
  const known = new Map(record.evidence?.map((evidence) => [evidence.row, evidence]));
  const missing = record.rows.slice(0, MOST_MEASURED).filter((row) => !known.has(row));
  const asked = { ...options, action: actionsOf(record), changes: record.changes };
  const measured = queries ? await rowEvidence(model, queries, missing, asked) : [];
  for (const evidence of measured) known.set(evidence.row, evidence);
  const rows = listedRows(context, record.rows, record).map((row) => ({ ...known.get(row.row), ...row }));
  const isDoubted = rows.some(({ doubt }) => doubt !== undefined);

  const { groups, method, before } = record;
  const ranking = groups
    ? "Group by group."
    : `In order of estimated effect${known.size > 0 ? ", so the retrained effects shown can be slightly out of order" : ""}.`;
  const shading = known.size > 0 && html`<mark>Shading</mark> marks what a row shares with the case.`;
  const order = method === "whatif" ? "In the reviewer’s order." : ranking;
  return section(
    `The ${rows.length === 1 ? "row" : `${number(rows.length)} rows`}`,
    groupsLead(groups),
    html`<p class="soft lead">${rows.length > 1 && order} ${known.size > 0 && evidenceKey(record, facts, isDoubted)}
${isDoubted && html`<b>Doubt</b> is ${DOUBT_MEANING}`}
${options.redact ? "What the rows say is withheld." : shading}</p>\n`,
    foldedRowTable(rows, { before, leastFit: unusualUnder(before), inRecord: true }),
  );
}

function evidenceKey({ before, settings, action, redacted }: FlipRecord, facts: Facts, isDoubted: boolean): Markup {
  if (before.value !== undefined) return valueKey({ redacted });
  const moves = `${quotedLabel(facts, settings.positive)} moves when this row alone is ${PARTICIPLES[action]}.`;
  if (before.probability === undefined) return html`<b>Effect</b> is how far the score for ${moves}`;
  const effect = html`<b>Effect</b> is how many percentage points the probability of ${moves}`;
  if (isDoubted) return effect;
  return html`${effect} <b>Label fit</b> is the probability that a model trained
without the row gives to the row’s own label: under ${Number((100 * unusualUnder(before)).toPrecision(2))}%, the row is flagged as unusual.`;
}

/** The rows that the reviewer marked or gave a reason for, unless the record makes that very change. */
function marksApart(
  model: Model,
  record: FlipRecord,
  options: ExplainReportOptions,
  reasons: ReadonlyMap<string, string>,
): MarkedRow[] {
  const { marks = {} } = options;
  const said = new Map<number, Pick<MarkedRow, "choice" | "to">>();
  for (const [row, id] of model.ids.entries()) if (reasons.get(id)) said.set(row, {});
  for (const row of rowsOfIds(model, marks.protect ?? [], "A mark")) said.set(row, { choice: "protect" });
  for (const { row, action, to } of changesOf(model, marks)) said.set(row, { choice: action, to });
  const newLabels = new Map(record.changes?.map(({ row, to }) => [row, to]));
  const actionOf = actionsOf(record);
  for (const row of record.rows) {
    const { choice, to } = said.get(row) ?? {};
    if (!choice || (choice === actionOf(row) && to === (newLabels.get(row) ?? to))) said.delete(row);
  }
  return [...said].map(([row, mark]) => ({
    ...listedRow(model, row, options),
    ...mark,
    to: mark.to && labelName(options, mark.to),
    reason: reasons.get(model.ids[row]),
  }));
}

async function curveSection({ model, facts, options }: Context, queries: Queries, record: FlipRecord): Promise<Markup> {
  const { draw, caption } = curveFigure(record, await probabilityCurve(model, queries, record, options), facts);
  return section(
    `How the ${model.classes.length > 2 ? "probabilities move" : record.before.value === undefined ? "probability moves" : "prediction moves"}`,
    figure(draw, caption),
  );
}

function alternativesSection(context: Context, told: Told, alternatives: readonly FlipRecord[]): Markup {
  const blocks = alternatives.map((set, at) => {
    const hidden = set.rows.length - MOST_IN_ALTERNATIVE;
    const its = tell({ ...set, resampled: undefined }, context.facts);
    return html`<h3>Set ${at + 2}. ${its.headline}</h3>
${paragraphs(on(its, "finding", "firmness"))}${rowTable(listedRows(context, set.rows.slice(0, MOST_IN_ALTERNATIVE), set))}
${hidden > 0 && html`<p class="soft">And ${number(hidden)} more, named in the record inside this file.</p>`}\n`;
  });
  return section("Is it the only set?", paragraphs(on(told, "alternatives")), blocks);
}

/** A redacted report counts other people's cases, and shows none. */
function othersSection({ facts }: Context, told: Told, record: FlipRecord, others: OtherDecisions): Markup {
  const { settings, before: own } = record;
  const { accuracy } = others;
  const changed = record.redacted ? [] : besidesItsOwn(record, others);
  const labelCell = (label: string) => nameCell(labelName(facts, label));
  const shown = changed.slice(0, MOST_MEASURED);
  const hidden = changed.length - shown.length;
  const name = own.value !== undefined ? "Prediction" : own.probability === undefined ? "Score" : "Probability";
  const isOfMany = Boolean(figuresByLabel(own));
  const subject = isOfMany
    ? " of the old label"
    : settings.trainer && own.value === undefined
      ? ` of “${shorten(labelName(facts, settings.positive), 24)}”`
      : "";
  return section(
    "Other decisions that change",
    paragraphs(on(told, "others")),
    shown.length > 0 &&
      table(shown, [
        { title: "Case", cell: ({ id }) => nameCell(id) },
        shown.some(({ text }) => text) && { title: "Content", kind: "text", cell: (other) => contentOf(other, 300) },
        isOfMany && { title: "Was", cell: ({ before }) => labelCell(before.label) },
        { title: "Now", cell: ({ after }) => labelCell(after.label) },
        Boolean(accuracy) && { title: "True label", cell: ({ label }) => labelCell(label ?? "–") },
        {
          title: name + subject,
          kind: "number",
          cell: ({ before, after }) =>
            [before, after].map((each) => figureFor(each, before.label, settings.threshold)).join(" → "),
        },
      ]),
    hidden > 0 && html`<p class="soft">And ${number(hidden)} more, named in the record inside this file.</p>\n`,
  );
}
