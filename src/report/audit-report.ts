import { InputError } from "../base/errors.js";
import { counted, GERUNDS, PARTICIPLES } from "../base/wording.js";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import { queriesFromRecords } from "../query/queries.js";
import { askedUnder } from "../query/threshold.js";
import type { FlipRecord } from "../record/record.js";
import { redacted } from "../record/redact.js";
import { type AuditSummary, AuditTally, type LabelSwitch } from "../record/summary.js";
import { auditSentences, ControlsTally, tossUpSentences } from "../telling/audit.js";
import { number, percent, shorten } from "../telling/figures.js";
import { labelName, quotedLabel } from "../telling/labels.js";
import type { Facts } from "../telling/sentence.js";
import { caseGroups, groupIndex, groupSections } from "./audit-cases.js";
import {
  type AuditLists,
  anchorOf,
  byFragility,
  confidence,
  everyPredictionSection,
  isWrong,
  recurringSection,
} from "./audit-lists.js";
import { fragilityChart, histogramChart } from "./charts.js";
import { closingSections, requireSameModel } from "./closing.js";
import { figure, type ReportOptions, reportDocument } from "./document.js";
import { type Content, card, html, type Markup, paragraphs, section, table } from "./html.js";
import { measuresRows } from "./judging.js";
import { doubtsByRow, nameCell } from "./rows.js";

const MOST_POINTS = 3000;
/** Of the records' JSON. The page is one string, and no string may pass 512 MB. */
const MOST_CHARACTERS = 400e6;

/** One self-contained HTML page about an audit's records. `verify` reads them back from it. */
export async function auditReport(
  audited: Model,
  source: Iterable<FlipRecord> | AsyncIterable<FlipRecord>,
  asked: ReportOptions = {},
): Promise<string> {
  factsOf(audited, asked.names);
  const given = await gather(audited, source, asked);
  const model = askedUnder(audited, given[0].settings);
  const facts = factsOf(model, asked.names);
  const options = { ...asked, redact: asked.redact || given.some((record) => record.redacted) };
  const records = options.redact ? given.map((record) => redacted(record)) : given;
  const tally = new AuditTally();
  for (const record of records) tally.add(record);
  const summary = tally.summary();
  const sorted = byFragility(records);
  const groups = caseGroups(sorted);
  const lists: AuditLists = {
    ...{ model, facts, options, records: sorted },
    places: new Map(sorted.map((record, at) => [record, at])),
    featured: new Set(groups.flatMap(({ shown }) => shown)),
    doubts: await doubtsByRow(model, records, options),
  };
  const example = summary.flipped > 0 ? sorted[0] : undefined;
  const replay =
    example && measuresRows(example.settings)
      ? {
          record: example,
          query: (await queriesFromRecords(model, [example.query])).features,
          subject: `the retraining for case ${example.query.id}`,
        }
      : undefined;
  const body = [
    overview(summary, records),
    groupIndex(groups),
    summary.flipped > 0 && chartSections(summary, lists),
    summary.switches && switchSection(summary.switches, facts),
    await groupSections(lists, groups),
    recurringSection(lists, summary),
    everyPredictionSection(lists),
    closingSections(model, records[0], options, replay),
  ];
  return reportDocument("Audit report", titleOf(summary, records[0], facts), body, records);
}

async function gather(
  model: Model,
  source: Iterable<FlipRecord> | AsyncIterable<FlipRecord>,
  { signal }: ReportOptions,
): Promise<FlipRecord[]> {
  const records: FlipRecord[] = [];
  let characters = 0;
  for await (const record of source) {
    signal?.throwIfAborted();
    requireSameModel(model, record);
    records.push(record);
    characters += JSON.stringify(record).length;
    if (characters > MOST_CHARACTERS) {
      const message = `A report holds its records, and these pass 400 MB at record ${number(records.length)}.`;
      throw new InputError("too-large", `${message} Report on fewer with --limit, or leave out --report.`);
    }
  }
  if (records.length === 0)
    throw new InputError("bad-record", "There is no record to report on. Audit at least one row.");
  return records;
}

function titleOf({ flipped, total, medianK }: AuditSummary, { action, settings }: FlipRecord, facts: Facts): string {
  if (medianK === null)
    return `No set was confirmed for ${total === 1 ? "the" : "any of"} ${counted(total, "prediction")}`;
  const share = `${number(flipped)} of ${counted(total, "prediction")}`;
  const to = settings.target === undefined ? "" : ` to ${quotedLabel(facts, settings.target)}`;
  return `${GERUNDS[action]} training rows flips ${share}${to}, with a median of ${number(medianK)} ${medianK === 1 ? "row" : "rows"}`;
}

function overview(summary: AuditSummary, records: readonly FlipRecord[]): Content {
  const { total, flipped, medianK, meanK, accuracy, labelled, provedSmallest } = summary;
  const controls = new ControlsTally();
  for (const record of records) controls.add(record);
  const spent = records.reduce((sum, { retrainings = 0 }) => sum + retrainings, 0);
  const disagreeing = records.filter(({ deployed }) => deployed?.agrees === false).length;
  const warned = records.filter(({ warnings }) => warnings?.length);
  return [
    paragraphs(tossUpSentences(summary)),
    html`<div class="cards">${[
      card("Flipped", percent(summary.shareFlipped), `${number(flipped)} of ${number(total)}`),
      medianK !== null && card("Median rows (k)", number(medianK), `mean ${number(meanK ?? 0)}`),
      flipped > 0 && card("Proved smallest", number(provedSmallest), `of ${counted(flipped, "set")}`),
      accuracy !== null && card("Accuracy", percent(accuracy), `on ${counted(labelled, "labelled case")}`),
    ]}</div>
<p>For each prediction, flipset looked for the ${records[0].settings.prefer ? "most doubtful" : "fewest"} training rows that change it when they are
${PARTICIPLES[records[0].action]}. Their number is k, and a small k means that the prediction rests on little. Every flip was confirmed by
retraining. Unless a set is proved smallest, a smaller one may exist.${spent > 0 && ` The searches used ${counted(spent, "retraining")} in all.`}</p>\n`,
    paragraphs([...auditSentences(summary), ...controls.sentences()]),
    disagreeing > 0 &&
      html`<p class="note"><strong>Warning.</strong> The deployed model decides ${counted(disagreeing, "case")} differently
from the retrained model that this report is about.</p>\n`,
    warned.length > 0 &&
      html`<p class="note"><strong>Warnings on ${counted(warned.length, "case")}.</strong> The first, on case
<bdi>${warned[0].query.id}</bdi>: ${warned[0].warnings?.[0]}</p>\n`,
    html`<p class="note"><strong>A flip set alone shows no error.</strong> Nearly every prediction has one, right or wrong.
Look first at ${records[0].before.value === undefined && "confident "}predictions that rest on few rows, and at rows that many predictions rest on.</p>\n`,
  ];
}

function chartSections(summary: AuditSummary, lists: AuditLists): Content {
  const stride = Math.ceil(summary.flipped / MOST_POINTS);
  const points = lists.records
    .filter((record, at) => record.status === "flipped" && (at % stride === 0 || lists.featured.has(record)))
    .flatMap((record) => {
      const sure = confidence(record);
      // linkedom writes a title's text unescaped.
      const title = `Case ${shorten(record.query.id, 60).replace(/[^\p{L}\p{N} ._-]/gu, "_")}`;
      const link = { href: `#${anchorOf(lists, record)}`, title };
      return sure === null ? [] : { confidence: sure, k: record.rows.length, wrong: isWrong(record), ...link };
    });
  const caption = [
    "Each mark is a flipped prediction, and links to its case. Those at the lower right are confident, yet rest on few rows.",
    points.some(({ wrong }) => wrong) && html` <span class="flag">×</span> marks a wrong prediction.`,
    stride > 1 && ` One in every ${stride} is drawn.`,
  ];
  return [
    section(
      "How many rows it takes",
      figure((chart) => histogramChart(summary.histogram, chart), "Flipped predictions, by the size of their set."),
    ),
    points.length > 0 &&
      section(
        "Set size against confidence",
        figure((chart) => fragilityChart(points, chart), caption),
      ),
  ];
}

function switchSection(switches: readonly LabelSwitch[], facts: Facts): Markup {
  return section(
    "The commonest switches of label",
    table(switches, [
      { title: "From", cell: ({ from }) => nameCell(labelName(facts, from)) },
      { title: "To", kind: "text", cell: ({ to }) => nameCell(labelName(facts, to)) },
      { title: "Predictions", kind: "number", cell: ({ count }) => number(count) },
    ]),
  );
}
