import { DOUBT_MEANING, PARTICIPLES } from "../base/wording.js";
import { factsOf } from "../model/facts.js";
import type { Model } from "../model/model.js";
import { redacted } from "../record/redact.js";
import type { Figures, Measured, ShiftRecord, Statistic } from "../record/shift.js";
import { amount, number, percent } from "../telling/figures.js";
import { labelName } from "../telling/labels.js";
import { type Facts, on } from "../telling/sentence.js";
import { groupName, statisticName } from "../telling/shift.js";
import { tell } from "../telling/tell.js";
import { closingSections } from "./closing.js";
import { traitNote, warningNotes } from "./decision.js";
import { type ReportOptions, reportDocument } from "./document.js";
import { type Content, card, html, paragraphs, section, table } from "./html.js";
import { foldedRowTable, groupsLead, listedRow } from "./rows.js";

const capitalised = (text: string): string => text[0].toUpperCase() + text.slice(1);

/** One self-contained HTML page about a record from `shift`. It retrains nothing, and `verify` reads it back. */
export function shiftReport(model: Model, original: ShiftRecord, asked: ReportOptions = {}): string {
  const options = { ...asked, redact: asked.redact || original.redacted };
  const record = options.redact ? redacted(original) : original;
  const { statistic, rows, status } = record;
  const { before, after, to } = statistic;
  const facts = factsOf(model, options.names);
  const told = tell(record, facts);
  const name = capitalised(statisticName(statistic));
  const share = `${percent(rows.length / facts.trainingRows)} of ${number(facts.trainingRows)}`;
  const retrained = status === "unstable" ? "In one retraining" : "After retraining";
  const body = [
    traitNote(told),
    html`<div class="cards">${[
      card(name, amount(before, to), "With no row changed"),
      after !== null && card(retrained, amount(after, to), `The line is at ${to}`, "changed"),
      after !== null && card(`Rows ${PARTICIPLES[record.action]}`, number(rows.length), share),
    ]}</div>\n`,
    paragraphs(on(told, "finding", "limits", "firmness", "size")),
    warningNotes(record.warnings ?? []),
    on(told, "others").length > 0 &&
      section("What else it does", paragraphs(on(told, "others")), figureTable(statistic, facts)),
    rows.length > 0 && rowsSection(model, record, options),
    closingSections(model, record, options),
  ];
  return reportDocument("Whole-model report", told.headline, body, [record]);
}

/** Each figure before and after, on the rows that the search measured and on the test rows. */
function figureTable(statistic: Statistic, facts: Facts): Content {
  const { label, on: seen, test } = statistic;
  const side = label === undefined ? amount : percent;
  const figure = label === undefined ? "Mean prediction" : `Share predicted “${labelName(facts, label)}”`;
  type Sample = Measured & Partial<Figures>;
  const lines: [string, (sample: Sample) => Partial<Figures> | undefined, (value: number) => string][] = [
    [capitalised(statisticName(statistic)), (sample) => sample, amount],
    [`${figure}, ${groupName(statistic)}`, ({ group }) => group, side],
    [`${figure}, other rows`, ({ others }) => others, side],
    ["Accuracy", ({ accuracy }) => accuracy, percent],
    ["Root mean squared error", ({ rmse }) => rmse, amount],
  ];
  const samples = Object.entries({ measured: seen && { ...seen, ...statistic }, test }).flatMap(([title, sample]) =>
    sample ? { title: `${number(sample.rows)} ${title} rows`, sample } : [],
  );
  const textOf = ([, pick, text]: (typeof lines)[number], sample: Sample): string =>
    [pick(sample)?.before, pick(sample)?.after]
      .flatMap((each) => (typeof each === "number" ? text(each) : []))
      .join(" → ");
  return table(
    lines.filter((line) => samples.some(({ sample }) => textOf(line, sample))),
    [
      { title: "Before → after", kind: "text", cell: ([name]) => name },
      ...samples.map(({ title, sample }) => ({
        title,
        kind: "number" as const,
        cell: (line: (typeof lines)[number]) => textOf(line, sample),
      })),
    ],
  );
}

function rowsSection(model: Model, { rows, changes, doubts, groups }: ShiftRecord, options: ReportOptions): Content {
  const listed = rows.map((row, at) => {
    const to = changes?.[at].to;
    return { ...listedRow(model, row, options), to: to && labelName(options, to), doubt: doubts?.[at] };
  });
  return section(
    `The ${rows.length === 1 ? "row" : `${number(rows.length)} rows`}`,
    groupsLead(groups),
    html`<p class="soft lead">${rows.length > 1 && (groups ? "Group by group." : "In order of estimated effect.")}
${doubts && html`<b>Doubt</b> is ${DOUBT_MEANING}`} ${options.redact && "What the rows say is withheld."}</p>\n`,
    foldedRowTable(listed, { inRecord: true }),
  );
}
