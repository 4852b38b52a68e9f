import { counted, GERUNDS } from "../base/wording.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { traitInWords } from "../record/traits.js";
import { type Column, type Content, card, html, type Markup, table } from "./html.js";
import { controlsNote, isOutside, retrainingsSpent } from "./judging.js";
import { contentOf, nameCell } from "./rows.js";
import { figureText, number, PARTICIPLES, percent, score, shorten } from "./words.js";

export function sizeOf({ rows, groups }: FlipRecord): string {
  const size = counted(rows.length, "training row");
  return groups ? `${counted(groups.count, "group")} (${size})` : size;
}

export function titleOf(record: FlipRecord): string {
  const [before, after] = [record.before, record.after].map((prediction) => shorten(prediction?.label ?? "", 60));
  const change = `${GERUNDS[record.action]} ${sizeOf(record)}`;
  if (record.status === "flipped") return `${change} turns “${before}” into “${after}”`;
  if (record.status === "impossible") return `No allowed set of training rows changes the decision “${before}”`;
  if (!record.after) return `No set of training rows was found that changes the decision “${before}”`;
  if (record.rows.length === 0) return `With no row changed, the decision is “${before}”`;
  return before === after ? `${change} leaves the decision at “${before}”` : `${change} does not count as a flip`;
}

/** The top of the report: the case, the decision before and after, and what that does and does not show. */
export function decisionSummary(record: FlipRecord, trainingRows: number): Content {
  const { query, before, after, deployed, settings } = record;
  const shown = (title: string, prediction: Prediction) => {
    const { label, probability } = prediction;
    const figure = figureText(prediction, settings.threshold);
    const detail =
      probability === undefined
        ? `Score of ${figure} for “${settings.positive}”`
        : `${figure} probability of “${settings.positive}”`;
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
    controlsNote(record),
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

/** Every class's figure, where there are more than two. */
function classTable({ before, after }: FlipRecord): Content {
  const figuresOf = (prediction: Prediction) => prediction.probabilities ?? prediction.scores;
  const first = figuresOf(before);
  if (!first) return undefined;
  const [name, text] = before.probabilities ? ["Probability", percent] : ["Score", score];
  const column = (title: string, prediction: Prediction): Column<string> => ({
    title,
    kind: "number",
    cell: (label) => {
      const figure = text(figuresOf(prediction)?.[label] ?? 0);
      return label === prediction.label ? html`<b>${figure}</b>` : figure;
    },
  });
  return table(
    Object.keys(first).sort((a, b) => first[b] - first[a]),
    [
      { title: "Label", kind: "text", cell: nameCell },
      column(after ? `${name} before` : name, before),
      after !== null && column(`${name} after`, after),
    ],
  );
}

function isConstrained({ settings }: FlipRecord): boolean {
  return Boolean(settings.protect || settings.only || settings.groupBy !== undefined || settings.margin > 0);
}

function outcomeOf({ status, before, after, action, rows, settings }: FlipRecord): string {
  // A trainer may decide by a rule of its own.
  const rule = settings.trainer
    ? `The trainer’s model says “${before.label}”.`
    : `The model says “${settings.positive}” when the probability is above ${percent(settings.threshold)}.`;
  if (status === "impossible")
    return `${rule} It is proved that no allowed change to its training rows moves this case across.`;
  if (!after)
    return `${rule} The search found no set that moves this case across, which does not prove that none exists.`;
  if (rows.length === 0) return rule;
  const which = `the ${rows.length === 1 ? "row" : "rows"} below`;
  const answer = after.label === before.label ? `still says “${after.label}”` : `says “${after.label}” instead`;
  const how = settings.rebuildFeatures ? "Rebuilt from the raw rows" : "Trained again";
  const retrained = `${rule} ${how} with ${which} ${PARTICIPLES[action]}, it ${answer}.`;
  if (status === "unconfirmed") return `${retrained} An estimate named this set, and retraining did not confirm it.`;
  return `${retrained} That is the result of real retraining, not an estimate.`;
}

export function boundsOf(record: FlipRecord): Markup {
  const { groups, rows, lowerBound, settings, method } = record;
  const [size, least, unit] = groups ? [groups.count, groups.lowerBound, "group"] : [rows.length, lowerBound, "row"];
  const scope = isConstrained(record) ? " This holds only under the settings at the end of this report." : "";
  if (least === size) return html`<p><strong>Yes.</strong> No set of fewer ${unit}s flips the decision.${scope}</p>\n`;
  const floor = least > 1 ? `, and it is proved that fewer than ${number(least)} cannot` : "";
  const advice =
    method === "whatif"
      ? html`These rows were chosen by hand: <code>flipset explain</code> searches for a small set.`
      : !settings.prove && !isOutside(settings) && html`<code>--prove</code> spends time on narrowing that.`;
  return html`<p><strong>That is not proved.</strong> These ${counted(size, unit)} flip the decision${floor}.
So the smallest set has between ${number(least)} and ${counted(size, unit)}.${scope} ${advice}</p>\n`;
}
