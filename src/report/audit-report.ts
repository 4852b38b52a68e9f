import { InputError } from "../base/errors.js";
import { counted, GERUNDS } from "../base/wording.js";
import { doubtsOf } from "../cause/doubt.js";
import type { Model } from "../model/model.js";
import { queriesFromRecords } from "../query/queries.js";
import type { FlipRecord } from "../record/record.js";
import { redacted } from "../record/redact.js";
import { unsettledInWords } from "../record/resampled.js";
import { type AuditSummary, AuditTally, confidenceOf, type LabelSwitch, unflipped } from "../record/summary.js";
import { byFragility, everyPredictionSection, fragileSection, recurringSection } from "./audit-lists.js";
import { fragilityChart, histogramChart } from "./charts.js";
import { closingSections, requireSameModel } from "./closing.js";
import { figure, type ReportOptions, reportDocument } from "./document.js";
import { type Content, card, html, type Markup, section, table } from "./html.js";
import { auditEffort, isOutside } from "./judging.js";
import { nameCell } from "./rows.js";
import { number, PARTICIPLES, percent, shorten } from "./words.js";

const MOST_POINTS = 3000;
/** Of the records' JSON. The page is one string, and no string may pass 512 MB. */
const MOST_CHARACTERS = 400e6;

const OUTCOMES = new Map([
  ["unconfirmed", "an estimate named a set that retraining did not confirm"],
  ["not-found", "no set was found"],
  ["impossible", "it is proved that no allowed set flips it"],
]);

/** One self-contained HTML page about an audit's records. `verify` reads them back from it. */
export async function auditReport(
  model: Model,
  source: Iterable<FlipRecord> | AsyncIterable<FlipRecord>,
  options: ReportOptions = {},
): Promise<string> {
  const records = await gather(model, source, options);
  const tally = new AuditTally();
  for (const record of records) tally.add(record);
  const summary = tally.summary();
  const flipped = records.filter(({ status }) => status === "flipped");
  const doubts = flipped.length > 0 ? await doubtsByRow(model, records, options) : new Map();
  const lists = { model, records: byFragility(records), doubts, redact: options.redact };
  const example = flipped.length > 0 ? lists.records[0] : undefined;
  const replay =
    example && !isOutside(example.settings)
      ? {
          record: example,
          query: (await queriesFromRecords(model, [example.query])).features,
          subject: `the retraining for case ${example.query.id}`,
        }
      : undefined;
  const body = [
    overview(summary, records),
    flipped.length > 0 && [
      chartSections(summary, flipped),
      summary.switches && switchSection(summary.switches),
      fragileSection(lists),
      recurringSection(lists, summary),
    ],
    everyPredictionSection(lists),
    closingSections(model, records[0], options, replay),
  ];
  return reportDocument("Audit report", titleOf(summary, records[0]), body, records);
}

async function gather(
  model: Model,
  source: Iterable<FlipRecord> | AsyncIterable<FlipRecord>,
  { redact, signal }: ReportOptions,
): Promise<FlipRecord[]> {
  const records: FlipRecord[] = [];
  let characters = 0;
  for await (const record of source) {
    signal?.throwIfAborted();
    requireSameModel(model, record);
    records.push(redact ? redacted(record) : record);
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

function titleOf({ flipped, total, medianK }: AuditSummary, { action, settings }: FlipRecord): string {
  if (medianK === null)
    return `No set was confirmed for ${total === 1 ? "the" : "any of"} ${counted(total, "prediction")}`;
  const share = `${number(flipped)} of ${counted(total, "prediction")}`;
  const to = settings.target === undefined ? "" : ` to “${shorten(settings.target, 60)}”`;
  return `${GERUNDS[action]} training rows flips ${share}${to}, with a median of ${number(medianK)} ${medianK === 1 ? "row" : "rows"}`;
}

function overview(summary: AuditSummary, records: readonly FlipRecord[]): Content {
  const { total, flipped, medianK, meanK, accuracy, labelled, provedSmallest } = summary;
  const others = unflipped(summary).map(
    ([status, count]) =>
      ` For ${counted(count, "prediction")}, ${OUTCOMES.get(status) ?? `the status is “${status}”`}.`,
  );
  if (summary.atTarget) others.unshift(` For ${counted(summary.atTarget, "prediction")}, the target wins already.`);
  const disagreeing = records.filter(({ deployed }) => deployed?.agrees === false).length;
  const warned = records.filter(({ warnings }) => warnings?.length);
  return [
    html`<div class="cards">${[
      card("Flipped", percent(summary.shareFlipped), `${number(flipped)} of ${number(total)}`),
      medianK !== null && card("Median rows (k)", number(medianK), `mean ${number(meanK ?? 0)}`),
      flipped > 0 && card("Proved smallest", number(provedSmallest), `of ${counted(flipped, "set")}`),
      accuracy !== null && card("Accuracy", percent(accuracy), `on ${counted(labelled, "labelled case")}`),
    ]}</div>
<p>For each prediction, flipset looked for the ${records[0].settings.prefer ? "most doubtful" : "fewest"} training rows that change it when they are
${PARTICIPLES[records[0].action]}. Their number is k, and a small k means a fragile prediction. Every flip was confirmed by
retraining. Unless a set is proved smallest, a smaller one may exist.${others}</p>\n`,
    summary.resampled &&
      html`<p>${unsettledInWords(total, summary.resampled)} Other data of the same kind could reverse those, with no row
picked for the purpose.</p>\n`,
    isOutside(records[0].settings) && auditEffort(records),
    disagreeing > 0 &&
      html`<p class="note"><strong>Warning.</strong> The deployed model decides ${counted(disagreeing, "case")} differently
from the retrained model that this report is about.</p>\n`,
    warned.length > 0 &&
      html`<p class="note"><strong>Warnings on ${counted(warned.length, "case")}.</strong> The first, on case
<bdi>${warned[0].query.id}</bdi>: ${warned[0].warnings?.[0]}</p>\n`,
    html`<p class="note"><strong>A flip set alone shows no error.</strong> Nearly every prediction has one, right or wrong.
Look first at confident predictions that rest on few rows, and at rows that many predictions rest on.</p>\n`,
  ];
}

function chartSections(summary: AuditSummary, flipped: readonly FlipRecord[]): Content {
  const stride = Math.ceil(flipped.length / MOST_POINTS);
  const points = flipped
    .filter((_, at) => at % stride === 0)
    .flatMap(({ before, settings, query, rows }) => {
      const confidence = confidenceOf(before, settings.positive);
      const wrong = query.label !== undefined && query.label !== before.label;
      return confidence === null ? [] : { confidence, k: rows.length, wrong };
    });
  const caption = [
    "Each mark is a prediction. Those at the lower right are confident, yet rest on few rows.",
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

function switchSection(switches: readonly LabelSwitch[]): Markup {
  return section(
    "The commonest switches of label",
    table(switches, [
      { title: "From", cell: ({ from }) => nameCell(from) },
      { title: "To", kind: "text", cell: ({ to }) => nameCell(to) },
      { title: "Predictions", kind: "number", cell: ({ count }) => number(count) },
    ]),
  );
}

/** The records' own, or else measured here. An outside judge is asked for nothing. */
async function doubtsByRow(model: Model, records: readonly FlipRecord[], options: ReportOptions) {
  if (!isOutside(records[0].settings)) return new Map((await doubtsOf(model, options)).doubts.entries());
  return new Map(records.flatMap(({ rows, doubts = [] }) => doubts.map((doubt, at) => [rows[at], doubt] as const)));
}
