// The predictions that an auditor should read first, each with its reason and its rows.

import { counted, DOUBT_MEANING, isDoubtful } from "../base/wording.js";
import { commonTraits } from "../cause/common.js";
import { rowEvidence } from "../query/evidence.js";
import { queriesFromRecords } from "../query/queries.js";
import { actionsOf } from "../query/records.js";
import { unusualUnder } from "../record/classes.js";
import { isTossUp } from "../record/controls.js";
import type { FlipRecord, RowEvidence } from "../record/record.js";
import { BORDERLINE, FEW_ROWS, isBorderline } from "../record/summary.js";
import { amount, number, percent } from "../telling/figures.js";
import { labelName, quotedLabel } from "../telling/labels.js";
import { on } from "../telling/sentence.js";
import { tell } from "../telling/tell.js";
import { type AuditLists, anchorOf, confidence, isWrong, listed } from "./audit-lists.js";
import { type Content, folded, html, type Markup, section } from "./html.js";
import { measuresRows } from "./judging.js";
import { contentOf, rowTable, valueKey } from "./rows.js";

/** Each row's effect costs a retraining, so a group shows only its first few predictions. */
const MOST_SHOWN = 10;
const FAIRLY_SURE = 0.75;

export interface CaseGroup {
  readonly id: string;
  readonly title: string;
  readonly meaning: string;
  readonly all: readonly FlipRecord[];
  readonly shown: readonly FlipRecord[];
}

const restsOnFew = ({ status, rows }: FlipRecord): boolean => status === "flipped" && rows.length <= FEW_ROWS;

/** A prediction is in the first group that it fits. `records` has the most fragile first. */
export function caseGroups(records: readonly FlipRecord[]): CaseGroup[] {
  const few = `${FEW_ROWS} rows or fewer`;
  const isScored = confidence(records[0]) === null;
  const close = records[0].before.probabilities
    ? `another label is within ${200 * BORDERLINE} points of the winner`
    : `the probability is within ${100 * BORDERLINE} points of the threshold`;
  const kinds = [
    {
      id: "toss-ups",
      title: "Toss-ups",
      meaning: "With no set of rows changed, reruns often decide these otherwise. They rest on the luck of training.",
      holds: isTossUp,
    },
    {
      id: "wrong",
      title: "Confident and wrong",
      meaning: `The model is at least ${percent(FAIRLY_SURE)} sure of these, and the true label is another. The most confident come first.`,
      holds: (record: FlipRecord) =>
        isWrong(record) && (confidence(record) ?? 0) >= FAIRLY_SURE && !isBorderline(record),
    },
    {
      id: "fragile",
      title: "Fragile",
      meaning: `These rest on ${few}${isScored ? "" : ", though they are not close calls"}. Check those rows’ labels.`,
      holds: (record: FlipRecord) => restsOnFew(record) && !isBorderline(record),
    },
    {
      id: "borderline",
      title: "Borderline",
      meaning: `These rest on ${few} because they are close calls: ${close}. That says little against the rows.`,
      holds: restsOnFew,
    },
  ];
  const groups = kinds.flatMap((kind) => {
    const all = records.filter((record) => kinds.find(({ holds }) => holds(record)) === kind);
    if (kind.id === "wrong") all.sort((a, b) => (confidence(b) ?? 0) - (confidence(a) ?? 0));
    return all.length > 0 ? { ...kind, all, shown: all.slice(0, kind.id === "borderline" ? 3 : MOST_SHOWN) } : [];
  });
  const placed = new Set(groups.flatMap(({ all }) => all));
  const next = records.filter((record) => record.status === "flipped" && !placed.has(record) && !isBorderline(record));
  const room = MOST_SHOWN / 2 - (groups.find(({ id }) => id === "fragile")?.all.length ?? 0);
  const all = next.slice(0, Math.max(room, 0));
  const meaning = `These take more than ${FEW_ROWS} rows, but the fewest of all the others${isScored ? "" : " that are not close calls"}.`;
  const rest = all.length > 0 ? [{ id: "next", title: "Next most fragile", meaning, all, shown: all }] : [];
  const isLast = ({ id }: CaseGroup) => id === "borderline";
  return [...groups.filter((group) => !isLast(group)), ...rest, ...groups.filter(isLast)];
}

async function evidenceOf({ model, options }: AuditLists, record: FlipRecord): Promise<RowEvidence[]> {
  const { query, rows, changes, settings } = record;
  if (!measuresRows(settings)) return [];
  const queries = await queriesFromRecords(model, [query]);
  return rowEvidence(model, queries, rows.slice(0, FEW_ROWS), { ...options, action: actionsOf(record), changes });
}

/** What the set does, what its rows share, and how many of them look mislabelled. */
function reasonOf({ facts, doubts }: AuditLists, record: FlipRecord, evidence: readonly RowEvidence[]): string[] {
  const { rows, common, query } = record;
  const told = tell(record, facts);
  // Most rows of a table share its commonest values, so only words are worth naming.
  const words = query.values || common?.length ? [] : (evidence[0]?.shared ?? []);
  const shared = words.filter((word) => evidence.every((row) => row.shared?.includes(word))).slice(0, 4);
  const which = rows.length === 1 ? "The row shares" : "The rows below all share";
  const doubtful = rows.filter((row) => isDoubtful(doubts.get(row) ?? 0)).length;
  return [
    `${told.headline}.`,
    ...(isTossUp(record) ? on(told, "finding").slice(1, 2) : []).map(({ text }) => text),
    shared.length > 0
      ? `${which} ${shared.map((word) => `“${word}”`).join(", ")} with the case.`
      : common && on(told, "traits")[0]?.text,
    doubtful > 0 &&
      `${number(doubtful)} of the ${counted(rows.length, "row")} ${doubtful === 1 ? "is" : "are"} doubtful.`,
    ...on(told, "firmness").flatMap(({ text, caution }) => (caution ? text : [])),
  ].flatMap((text) => text || []);
}

async function caseBlock(lists: AuditLists, record: FlipRecord): Promise<Markup> {
  const { model, facts, options } = lists;
  const { query, before, rows, changes, resampled, controls, settings } = record;
  const evidence = await evidenceOf(lists, record);
  const common = options.redact ? undefined : commonTraits(model, rows, [query], settings.groupBy);
  const sure = confidence(record);
  const figures = [
    sure !== null && ` at ${percent(sure, 0.5)}`,
    before.value !== undefined && ` at ${amount(before.value, settings.threshold)}`,
    isWrong(record) && html` · <span class="flag">wrong: should be ${quotedLabel(facts, query.label ?? "")}</span>`,
    isTossUp(record) &&
      ` · ${controls?.unchangedFlips} of ${counted(settings.controls ?? 0, "rerun")} decide otherwise`,
    resampled && ` · ${number(resampled.differ)} of ${counted(resampled.models, "resampled model")} decide otherwise`,
  ];
  const behind = rows.slice(0, FEW_ROWS).map((row, at) => {
    const to = changes?.[at].to;
    return { ...evidence[at], ...listed(lists, row), to: to && labelName(facts, to) };
  });
  const rowOptions = {
    before,
    leastFit: unusualUnder(before),
    keyColumns: common?.map(({ column }) => column) ?? [],
  };
  return html`<div class="case brief lead" id="${anchorOf(lists, record)}"><p class="soft">Case <bdi>${query.id}</bdi> · <bdi>${quotedLabel(facts, before.label)}</bdi>${figures}</p>
<p>${reasonOf(lists, { ...record, common }, evidence).join(" ")}</p>
${query.values ? folded("The case’s values", contentOf(query, 300)) : contentOf(query, 300)}</div>
${rows.length > 0 && rowTable(behind, rowOptions)}${rows.length > FEW_ROWS && html`<p class="soft">These are the first ${FEW_ROWS} of its ${number(rows.length)} rows.</p>\n`}`;
}

export function groupIndex(groups: readonly CaseGroup[]): Content {
  const items = groups.map(
    ({ id, title, all }) => html`<li><a href="#${id}">${title}</a>: ${counted(all.length, "prediction")}</li>\n`,
  );
  return html`<ul>${items}<li><a href="#recurring">The rows that recur in most sets</a></li>
<li><a href="#every">Every prediction</a></li></ul>\n`;
}

export async function groupSections(lists: AuditLists, groups: readonly CaseGroup[]): Promise<Content> {
  const { doubts, options, records } = lists;
  const [{ before, settings }] = records;
  const effect =
    before.value === undefined
      ? html`<b>Effect</b> is how many percentage points the probability of ${before.probabilities ? "the decided label" : quotedLabel(lists.facts, settings.positive)} moves when that row alone is changed.`
      : valueKey(records[0]);
  const key = html`<p class="soft lead">${measuresRows(settings) && effect}
${doubts.size > 0 && html`<b>Doubt</b> is ${DOUBT_MEANING}`} ${options.redact ? "What the rows say is withheld." : measuresRows(settings) && html`<mark>Shading</mark> marks what a row shares with the case.`}</p>\n`;
  const sections: Markup[] = [];
  for (const { id, title, meaning, all, shown } of groups) {
    const blocks: Markup[] = [];
    for (const record of shown) blocks.push(await caseBlock(lists, record));
    const hidden = all.length - shown.length;
    const more =
      hidden > 0 &&
      html`<p>The other ${number(hidden)} are in <a href="#every">the table of every prediction</a>.</p>\n`;
    sections.push(
      section({ id, title }, html`<p class="lead">${meaning}</p>\n`, sections.length === 0 && key, blocks, more),
    );
  }
  return sections;
}
