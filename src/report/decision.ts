import { counted, GERUNDS } from "../base/wording.js";
import { boundInWords, sizesOf } from "../record/bound.js";
import { figuresByLabel, isAtTarget, leadingLabels } from "../record/classes.js";
import { allowedInWords } from "../record/limits.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { resampledInWords } from "../record/resampled.js";
import { traitInWords } from "../record/traits.js";
import { type Column, type Content, card, html, type Markup, table } from "./html.js";
import { controlsNote, isOutside, retrainingsSpent } from "./judging.js";
import { contentOf, nameCell } from "./rows.js";
import { figureFor, number, PARTICIPLES, percent, shorten } from "./words.js";

export function sizeOf({ rows, groups }: FlipRecord): string {
  const size = counted(rows.length, "training row");
  return groups ? `${counted(groups.count, "group")} (${size})` : size;
}

export function titleOf(record: FlipRecord): string {
  const [before, after] = [record.before, record.after].map((prediction) => shorten(prediction?.label ?? "", 60));
  const change = `${GERUNDS[record.action]} ${sizeOf(record)}`;
  if (record.status === "flipped") return `${change} turns “${before}” into “${after}”`;
  const { target } = record.settings;
  const changes =
    target === undefined ? `changes the decision “${before}”` : `turns “${before}” into “${shorten(target, 60)}”`;
  if (!record.after && isAtTarget(record)) return `The decision is already “${before}”`;
  if (record.status === "impossible") return `No ${allowedInWords(record)} ${changes}`;
  if (!record.after) return `No ${allowedInWords(record)} was found that ${changes}`;
  if (record.rows.length === 0) return `With no row changed, the decision is “${before}”`;
  return before === after ? `${change} leaves the decision at “${before}”` : `${change} does not count as a flip`;
}

/** The top of the report: the case, the decision before and after, and what that does and does not show. */
export function decisionSummary(record: FlipRecord, trainingRows: number): Content {
  const { query, before, after, deployed, settings } = record;
  const shown = (title: string, prediction: Prediction) => {
    const { label, probability } = prediction;
    const subject = figuresByLabel(prediction) ? label : settings.positive;
    const figure = figureFor(prediction, subject, settings.threshold);
    const detail =
      probability === undefined ? `Score of ${figure} for “${subject}”` : `${figure} probability of “${subject}”`;
    return card(title, html`<bdi>${label}</bdi>`, detail, label === before.label ? "" : "changed");
  };
  const truth = query.label !== undefined && html` · true label “<bdi>${query.label}</bdi>”`;
  const share = `${percent(record.rows.length / trainingRows)} of ${number(trainingRows)}`;
  const disagreement =
    deployed?.agrees === false &&
    "The deployed model decides this case differently, so this report is about the retrained model only.";
  return [
    html`<div class="case"><p class="soft">Case <bdi>${query.id}</bdi>${truth}</p>${contentOf(query, 4000)}</div>\n`,
    commonNote(record, trainingRows),
    html`<div class="cards">${[
      deployed && shown("Deployed model", deployed),
      shown("The decision", before),
      after && shown("After retraining", after),
      after && card(`Rows ${PARTICIPLES[record.action]}`, number(record.rows.length), share),
    ]}</div>\n`,
    html`<p>${[outcomeOf(record), record.reason, retrainingsSpent(record)].filter(Boolean).join(" ")}</p>\n`,
    limitsNote(record),
    controlsNote(record),
    record.resampled && html`<p>${resampledInWords(record)}</p>\n`,
    classTable(record),
    [...new Set([...(record.warnings ?? []), disagreement])].map(
      (warning) => warning && html`<p class="note"><strong>Warning.</strong> ${warning}</p>\n`,
    ),
    html`<p class="note"><strong>A flip set alone shows no error.</strong> Nearly every prediction has one, right or wrong.
What matters is whether its rows are mislabelled, unfair or beside the point, and only a person who reads them can say.</p>\n`,
  ];
}

/** What the rows share, if anything stands out. */
function commonNote({ common = [], rows }: FlipRecord, trainingRows: number): Content {
  const items = common.map((trait) => html`<li>${traitInWords(trait, { rows: rows.length, trainingRows })}</li>\n`);
  return items.length > 0 && html`<div class="note"><strong>What the rows share</strong><ul>\n${items}</ul></div>\n`;
}

const MOST_LABELS = 12;

/** Each class's figure, where there are more than two. */
function classTable(record: FlipRecord): Content {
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
    nameCell(label),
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

/** The rows that a search was kept to or from. A reader who stops at the first page must not take it for a free one. */
function limitsNote(record: FlipRecord): Content {
  const { only, protect } = record.settings;
  if (record.method === "whatif" || !(only || protect)) return undefined;
  const named = Array.isArray(only) && only.length > 0 && html` Their ids: <bdi>${only.join(", ")}</bdi>.`;
  return html`<p class="note"><strong>This search was limited</strong> to a ${allowedInWords(record)}.${named}
It says nothing of other rows, or of other changes to them.</p>\n`;
}

function isConstrained({ settings }: FlipRecord): boolean {
  const { protect, only, groupBy, target, margin } = settings;
  return Boolean(protect || only || groupBy !== undefined || target !== undefined || margin > 0);
}

function ruleOf({ before, settings }: FlipRecord): string {
  // A trainer may decide by a rule of its own.
  if (settings.trainer) return `The trainer’s model says “${before.label}”.`;
  if (before.probabilities) return "The model says the label with the highest probability.";
  return `The model says “${settings.positive}” when the probability is above ${percent(settings.threshold)}.`;
}

function outcomeOf(record: FlipRecord): string {
  const { status, before, after, action, rows, settings } = record;
  const rule = ruleOf(record);
  const rival = settings.target === undefined ? "another label" : `“${settings.target}”`;
  const flips = figuresByLabel(before) ? `makes ${rival} win` : "moves this case across";
  const margin = settings.margin > 0 ? ` by the margin of ${settings.margin}` : "";
  if (!after && isAtTarget(record)) return rule;
  if (status === "impossible") return `${rule} It is proved that no ${allowedInWords(record)} ${flips}${margin}.`;
  if (!after)
    return `${rule} The search found no set that ${flips}, which does not prove that none exists. ${boundInWords(record)}`.trim();
  if (rows.length === 0) return rule;
  const which = `the ${rows.length === 1 ? "row" : "rows"} below`;
  const answer = after.label === before.label ? `still says “${after.label}”` : `says “${after.label}” instead`;
  const how = settings.rebuildFeatures ? "Rebuilt from the raw rows" : "Trained again";
  const retrained = `${rule} ${how} with ${which} ${PARTICIPLES[action]}, it ${answer}.`;
  if (status === "unconfirmed") return `${retrained} An estimate named this set, and retraining did not confirm it.`;
  return `${retrained} That is the result of real retraining, not an estimate.`;
}

export function boundsOf(record: FlipRecord): Markup {
  const { settings, method } = record;
  const { size, least, unit } = sizesOf(record);
  const scope = isConstrained(record) ? " This holds only under the settings at the end of this report." : "";
  if (least === size) return html`<p><strong>Yes.</strong> No set of fewer ${unit}s flips the decision.${scope}</p>\n`;
  const advice =
    method === "whatif"
      ? html`These rows were chosen by hand: <code>flipset explain</code> searches for a small set.`
      : settings.prefer
        ? html`These rows were chosen for their doubtful labels: <code>--prefer fewest</code> looks for a smaller set.`
        : !settings.prove &&
          !isOutside(settings) &&
          !record.before.probabilities &&
          html`<code>--prove</code> spends time on narrowing that.`;
  return html`<p><strong>That is not proved.</strong> ${boundInWords(record)}
The smallest set has between ${number(least)} and ${counted(size, unit)}.${scope} ${advice}</p>\n`;
}
