import { counted, DOUBT_MEANING, GERUNDS } from "../base/wording.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { type ChangeOptions, changesOf } from "../query/changes.js";
import { probabilityCurve, rowContent, rowEvidence } from "../query/evidence.js";
import { rowsOfIds } from "../query/inquiry.js";
import { queriesFromRecords } from "../query/queries.js";
import { actionsOf } from "../query/records.js";
import { doubtfulUnder, figuresByLabel, leadingLabels } from "../record/classes.js";
import { besidesItsOwn } from "../record/others.js";
import type { FlipRecord, OtherDecisions } from "../record/record.js";
import { type ReportedRecord, redacted, shownRow } from "../record/redact.js";
import { classCurvesChart, curveChart } from "./charts.js";
import { closingSections, requireSameModel } from "./closing.js";
import { boundsOf, decisionSummary, sizeOf, titleOf } from "./decision.js";
import { figure, type ReportOptions, reportDocument } from "./document.js";
import { html, type Markup, section, table } from "./html.js";
import { controlsNote, isOutside } from "./judging.js";
import { type MarkedRow, markSections } from "./marks.js";
import { contentOf, foldedRowTable, type ListedRow, MOST_MEASURED, nameCell, rowTable } from "./rows.js";
import { figureFor, number, PARTICIPLES, percent, shorten } from "./words.js";

export interface ExplainReportOptions extends ReportOptions {
  /** A reviewer's reasons by id, for rows that the record gives none for, such as protected ones. */
  reasons?: Readonly<Record<string, string>>;
  /** All that the reviewer marked, whether or not the record does the same. */
  marks?: Omit<ChangeOptions, "reasons">;
}

interface Context {
  model: Model;
  /** Left out under an outside judge, which a report asks for nothing. */
  queries?: Queries;
  options: ReportOptions;
  /** For the changes that the record makes. */
  reasons: ReadonlyMap<string, string>;
}

const MOST_IN_ALTERNATIVE = 10;
const MOST_CURVES = 4;

/** One self-contained HTML page about a record from `explain` or `whatIf`. `verify` reads it back. */
export async function explainReport(
  model: Model,
  original: FlipRecord,
  options: ExplainReportOptions = {},
): Promise<string> {
  requireSameModel(model, original);
  const record: ReportedRecord = options.redact ? redacted(original) : original;
  const queries = isOutside(record.settings) ? undefined : await queriesFromRecords(model, [record.query]);
  const reasons = new Map(options.redact ? [] : Object.entries(options.reasons ?? {}));
  const apart = marksApart(model, record, options, reasons);
  for (const { id } of apart) reasons.delete(id);
  const context = { model, queries, options, reasons };
  const hasSet = record.rows.length > 0;
  const replay = hasSet && queries ? { record, query: queries.features, subject: "the retraining" } : undefined;
  const body = [
    decisionSummary(record, model.ids.length),
    hasSet && (await rowsSection(context, record)),
    markSections(apart, record),
    hasSet && queries && (await curveSection(context, queries, record)),
    record.status === "flipped" && section("Is this the smallest set?", boundsOf(record)),
    record.alternatives && alternativesSection(context, record.alternatives),
    record.others && othersSection(record, record.others),
    closingSections(model, record, options, replay),
  ];
  const kind = record.method === "whatif" ? "What-if report" : "Decision report";
  return reportDocument(kind, titleOf(record), body, [record]);
}

function listedRows({ model, options, reasons }: Context, rows: readonly number[], record?: FlipRecord): ListedRow[] {
  const changes = new Map(record?.changes?.map((change) => [change.row, change]));
  return rows.map((row, at) => {
    const content = shownRow(rowContent(model, row), options.redact);
    const change = changes.get(row);
    return {
      ...content,
      to: change?.to,
      reason: change?.reason ?? reasons.get(content.id),
      doubt: record?.doubts?.[at],
    };
  });
}

async function rowsSection(context: Context, record: FlipRecord): Promise<Markup> {
  const { model, queries, options } = context;
  const known = new Map(record.evidence?.map((evidence) => [evidence.row, evidence]));
  const missing = record.rows.slice(0, MOST_MEASURED).filter((row) => !known.has(row));
  const asked = { ...options, action: actionsOf(record), changes: record.changes };
  const measured = queries ? await rowEvidence(model, queries, missing, asked) : [];
  for (const evidence of measured) known.set(evidence.row, evidence);
  const rows = listedRows(context, record.rows, record).map((row) => ({ ...row, ...known.get(row.row) }));

  const { groups, method, before } = record;
  const ranking = groups
    ? "Group by group."
    : `In order of estimated effect${known.size > 0 ? ", so the retrained effects shown can be slightly out of order" : ""}.`;
  const shading = known.size > 0 && html`<mark>Shading</mark> marks what a row shares with the case.`;
  const scored = before.probability === undefined;
  const order = method === "whatif" ? "In the reviewer’s order." : ranking;
  return section(
    `The ${rows.length === 1 ? "row" : `${number(rows.length)} rows`}`,
    groups?.values.length
      ? html`<p class="lead">Every row whose ${groups.column} is: ${groups.values.map((value) => `“${value}”`).join(", ")}.</p>\n`
      : "",
    html`<p class="soft lead">${rows.length > 1 && order} ${known.size > 0 && evidenceKey(record)}
${record.doubts && html`<b>Doubt</b> is ${DOUBT_MEANING}`}
${options.redact ? "What the rows say is withheld." : shading}</p>\n`,
    foldedRowTable(rows, { scored, leastFit: doubtfulUnder(before), inRecord: true }),
  );
}

function evidenceKey({ before, settings, action, doubts }: FlipRecord): Markup {
  const moves = `“${settings.positive}” moves when this row alone is ${PARTICIPLES[action]}.`;
  if (before.probability === undefined) return html`<b>Effect</b> is how far the score for ${moves}`;
  const effect = html`<b>Effect</b> is how many percentage points the probability of ${moves}`;
  if (doubts) return effect;
  return html`${effect} <b>Label fit</b> is the probability that a model trained
without the row gives to the row’s own label: under ${Number((100 * doubtfulUnder(before)).toPrecision(2))}%, the row is flagged as doubtful.`;
}

/** The rows that the reviewer marked or gave a reason for, unless the record makes that very change. */
function marksApart(
  model: Model,
  record: FlipRecord,
  { marks = {}, redact }: ExplainReportOptions,
  reasons: ReadonlyMap<string, string>,
): MarkedRow[] {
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
    ...shownRow(rowContent(model, row), redact),
    ...mark,
    reason: reasons.get(model.ids[row]),
  }));
}

async function curveSection({ model, options }: Context, queries: Queries, record: FlipRecord): Promise<Markup> {
  const { threshold, classes } = model;
  const points = await probabilityCurve(model, queries, record, options);
  const verb = PARTICIPLES[record.action];
  const dots = `Each dot is a model trained again with that many rows ${verb}, in the order above.`;
  if (classes.length > 2) {
    const lines = leadingLabels(record, MOST_CURVES).map((label) => ({
      label,
      points: points.map(({ k, probabilities = [] }) => ({ k, probability: probabilities[classes.indexOf(label)] })),
    }));
    const named = { first: record.before.label, rival: record.settings.target ?? record.after?.label };
    const shown =
      lines.length < classes.length ? ` Of the ${number(classes.length)} labels, ${lines.length} are drawn.` : "";
    return section(
      "How the probabilities move",
      figure((chart) => classCurvesChart({ lines, ...named, verb }, chart), `${dots} The highest label wins.${shown}`),
    );
  }
  const caption = `${dots}\nThe dashed line is the threshold of ${percent(threshold)}.`;
  return section(
    "How the probability moves",
    figure((chart) => curveChart({ points, threshold, classes, verb }, chart), caption),
  );
}

function alternativesSection(context: Context, alternatives: readonly FlipRecord[]): Markup {
  const sets = alternatives.filter(({ status }) => status === "flipped");
  const lead =
    sets.length === 0
      ? "No further set was found among the other rows."
      : `No. ${sets.length === 1 ? "This set flips" : "Each of these sets flips"} the decision too, and no two sets share a row.`;
  const blocks = sets.map((set, at) => {
    const hidden = set.rows.length - MOST_IN_ALTERNATIVE;
    const { positive, threshold } = set.settings;
    const subject = `${set.before.probability === undefined ? "the score for " : ""}“${positive}”`;
    const after = set.after ?? set.before;
    const outcome = figuresByLabel(after)
      ? `makes “${after.label}” win`
      : `takes ${subject} to ${figureFor(after, positive, threshold)}`;
    return html`<h3>Set ${at + 2}: ${GERUNDS[set.action].toLowerCase()} ${sizeOf(set)} ${outcome}</h3>
${controlsNote(set)}${rowTable(listedRows(context, set.rows.slice(0, MOST_IN_ALTERNATIVE), set))}
${hidden > 0 && html`<p class="soft">And ${number(hidden)} more, named in the record inside this file.</p>`}\n`;
  });
  return section("Is it the only set?", html`<p class="lead">${lead}</p>\n`, blocks);
}

function othersSection(record: FlipRecord, others: OtherDecisions): Markup {
  const { settings, before: own } = record;
  const { tested, accuracy } = others;
  const changed = besidesItsOwn(record, others);
  const besides = changed.length < others.changed.length && ", besides this one";
  const scores = accuracy && ` Accuracy: ${percent(accuracy.before)} before, ${percent(accuracy.after)} after.`;
  const shown = changed.slice(0, MOST_MEASURED);
  const hidden = changed.length - shown.length;
  const name = own.probability === undefined ? "Score" : "Probability";
  const isOfMany = Boolean(figuresByLabel(own));
  const subject = isOfMany ? " of the old label" : settings.trainer ? ` of “${shorten(settings.positive, 24)}”` : "";
  return section(
    "Other decisions that change",
    html`<p class="lead">${number(changed.length)} of the ${counted(tested, "case")} in the test file${besides}.${scores}</p>\n`,
    shown.length > 0 &&
      table(shown, [
        { title: "Case", cell: ({ id }) => nameCell(id) },
        shown.some(({ text }) => text) && { title: "Content", kind: "text", cell: (other) => contentOf(other, 300) },
        isOfMany && { title: "Was", cell: ({ before }) => nameCell(before.label) },
        { title: "Now", cell: ({ after }) => nameCell(after.label) },
        Boolean(accuracy) && { title: "True label", cell: ({ label }) => nameCell(label ?? "–") },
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
