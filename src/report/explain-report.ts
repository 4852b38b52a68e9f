import { counted, DOUBTFUL, GERUNDS } from "../base/wording.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { probabilityCurve, rowContent, rowEvidence } from "../query/evidence.js";
import { queriesFromRecords } from "../query/queries.js";
import { actionsOf } from "../query/records.js";
import { figuresByLabel, leadingLabels } from "../record/classes.js";
import type { FlipRecord, OtherDecisions } from "../record/record.js";
import { type ReportedRecord, redacted, shownRow } from "../record/redact.js";
import { classCurvesChart, curveChart } from "./charts.js";
import { closingSections, requireSameModel } from "./closing.js";
import { boundsOf, decisionSummary, sizeOf, titleOf } from "./decision.js";
import { figure, type ReportOptions, reportDocument } from "./document.js";
import { type Content, html, type Markup, section, table } from "./html.js";
import { controlsNote, isOutside } from "./judging.js";
import { contentOf, type ListedRow, nameCell, rowTable } from "./rows.js";
import { figureFor, number, PARTICIPLES, percent, shorten } from "./words.js";

export interface ExplainReportOptions extends ReportOptions {
  /** A reviewer's reasons by id, for rows that the record gives none for, such as protected ones. */
  reasons?: Readonly<Record<string, string>>;
}

interface Context {
  model: Model;
  /** Left out under an outside judge, which a report asks for nothing. */
  queries?: Queries;
  options: ReportOptions;
  reasons: ReadonlyMap<string, string>;
}

/** Rows shown with their evidence, which costs a retraining each; and rows listed at all. */
const MOST_MEASURED = 50;
const MOST_LISTED = 2000;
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
  const context = { model, queries, options, reasons };
  const hasSet = record.rows.length > 0;
  const replay = hasSet && queries ? { record, query: queries.features, subject: "the retraining" } : undefined;
  const body = [
    decisionSummary(record, model.ids.length),
    hasSet && (await rowsSection(context, record)),
    keptSection(context, record),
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
  return rows.map((row) => {
    const content = shownRow(rowContent(model, row), options.redact);
    const change = changes.get(row);
    return { ...content, to: change?.to, reason: change?.reason ?? reasons.get(content.id) };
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
  const isShown = (row: ListedRow, at: number) => at < MOST_MEASURED || Boolean(row.reason);
  const rest = rows.filter((row, at) => !isShown(row, at));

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
${options.redact ? "What the rows say is withheld." : shading}</p>\n`,
    rowTable(rows.filter(isShown), { scored }),
    rest.length > 0 && remainder(rest, scored),
  );
}

function evidenceKey({ before, settings, action }: FlipRecord): Markup {
  const moves = `“${settings.positive}” moves when this row alone is ${PARTICIPLES[action]}.`;
  if (before.probability === undefined) return html`<b>Effect</b> is how far the score for ${moves}`;
  return html`<b>Effect</b> is how many percentage points the probability of
${moves} <b>Label fit</b> is the probability that a model trained
without the row gives to the row’s own label: under ${100 * DOUBTFUL}%, the row is flagged as doubtful.`;
}

function remainder(rest: readonly ListedRow[], scored: boolean): Markup {
  const beyond = rest.length - MOST_LISTED;
  return html`<details><summary>The other ${counted(rest.length, "row")}</summary>\n${rowTable(rest.slice(0, MOST_LISTED), { scored })}
${beyond > 0 && html`<p class="soft">The last ${counted(beyond, "row")} are named only in the record inside this file.</p>`}</details>
<p class="soft on-paper">The HTML file lists the other ${counted(rest.length, "row")}.</p>\n`;
}

/** Rows outside the set that the reviewer had something to say about. */
function keptSection(context: Context, record: FlipRecord): Content {
  const inSet = new Set(record.rows);
  const { ids } = context.model;
  const rows = [...ids.keys()].filter((row) => context.reasons.get(ids[row]) && !inSet.has(row));
  return rows.length > 0 && section("Rows that the reviewer left as they are", rowTable(listedRows(context, rows)));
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

function othersSection({ settings, before: own }: FlipRecord, { tested, changed, accuracy }: OtherDecisions): Markup {
  const scores = accuracy && ` Accuracy: ${percent(accuracy.before)} before, ${percent(accuracy.after)} after.`;
  const shown = changed.slice(0, MOST_MEASURED);
  const hidden = changed.length - shown.length;
  const name = own.probability === undefined ? "Score" : "Probability";
  const isOfMany = Boolean(figuresByLabel(own));
  const subject = isOfMany ? " of the old label" : settings.trainer ? ` of “${shorten(settings.positive, 24)}”` : "";
  return section(
    "Other decisions that change",
    html`<p class="lead">${number(changed.length)} of the ${counted(tested, "case")} in the test file.${scores}</p>\n`,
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
