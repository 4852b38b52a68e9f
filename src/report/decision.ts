import { counted, PARTICIPLES } from "../base/wording.js";
import { figuresByLabel, leadingLabels } from "../record/classes.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { figureFor, number, percent } from "../telling/figures.js";
import { fullLabelName, labelName, quotedLabel } from "../telling/labels.js";
import { type Facts, on, type Told } from "../telling/sentence.js";
import { type Column, type Content, card, html, paragraphs, table } from "./html.js";
import { contentOf, nameCell } from "./rows.js";

/** The top of the report: the case, the decision before and after, and what that does and does not show. */
export function decisionSummary(record: FlipRecord, told: Told, facts: Facts): Content {
  const { query, before, after, deployed, settings } = record;
  const shown = (title: string, prediction: Prediction) => {
    const { label, probability, value } = prediction;
    const about = figuresByLabel(prediction) ? label : settings.positive;
    const [figure, subject] = [figureFor(prediction, about, settings.threshold), quotedLabel(facts, about)];
    const detail =
      value !== undefined
        ? `Predicted ${facts.labelColumn}: ${figure}`
        : probability === undefined
          ? `Score of ${figure} for ${subject}`
          : `${figure} probability of ${subject}`;
    return card(
      title,
      html`<bdi>${fullLabelName(facts, label)}</bdi>`,
      detail,
      label === before.label ? "" : "changed",
    );
  };
  const truth = query.label !== undefined && html` · true label “<bdi>${labelName(facts, query.label)}</bdi>”`;
  const share = `${percent(record.rows.length / facts.trainingRows)} of ${number(facts.trainingRows)}`;
  const disagreement =
    deployed?.agrees === false &&
    "The deployed model decides this case differently, so this report is about the retrained model only.";
  return [
    html`<div class="case"><p class="soft">Case <bdi>${query.id}</bdi>${truth}</p>${contentOf(query, 4000)}</div>\n`,
    html`<div class="cards">${[
      deployed && shown("Deployed model", deployed),
      shown("The decision", before),
      after && shown(record.status === "unstable" ? "In one retraining" : "After retraining", after),
      after && card(`Rows ${PARTICIPLES[record.action]}`, number(record.rows.length), share),
    ]}</div>\n`,
    paragraphs(on(told, "finding", "limits", "firmness", ...(record.status === "flipped" ? [] : ["size" as const]))),
    traitNote(told),
    classTable(record, facts),
    warningNotes([...(record.warnings ?? []), disagreement]),
    !record.redacted &&
      html`<p class="note"><strong>A flip set alone shows no error.</strong> Nearly every prediction has one, right or wrong.
What matters is whether its rows are mislabelled, unfair or beside the point, and only a person who reads them can say.</p>\n`,
  ];
}

export function traitNote(told: Told): Content {
  const traits = on(told, "traits").map(({ text }) => html`<li>${text}</li>\n`);
  return traits.length > 0 && html`<div class="note"><strong>What the rows share</strong><ul>\n${traits}</ul></div>\n`;
}

export const warningNotes = (warnings: readonly (string | false)[]): Content =>
  [...new Set(warnings)].map((text) => text && html`<p class="note"><strong>Warning.</strong> ${text}</p>\n`);

const MOST_LABELS = 12;

/** Each class's figure, where there are more than two. */
function classTable(record: FlipRecord, facts: Facts): Content {
  const { before, after, settings } = record;
  const figures = figuresByLabel(before);
  if (!figures) return undefined;
  const name = before.probabilities ? "Probability" : "Score";
  const column = (title: string, prediction: Prediction): Column<string> => ({
    title,
    kind: "number",
    cell: (label) => {
      const figure = figureFor(prediction, label);
      return label === prediction.label ? html`<b>${figure}</b>` : figure;
    },
  });
  const labelCell = (label: string) => [
    nameCell(labelName(facts, label)),
    label === settings.target && html` <span class="soft">(target)</span>`,
  ];
  const labels = leadingLabels(record, MOST_LABELS);
  const hidden = Object.keys(figures).length - labels.length;
  return [
    table(labels, [
      { title: "Label", kind: "text", cell: labelCell },
      column(after ? `${name} before` : name, before),
      after !== null && column(`${name} after`, after),
    ]),
    hidden > 0 &&
      html`<p class="soft">And ${counted(hidden, "less likely label")}, in the record inside this file.</p>\n`,
  ];
}
