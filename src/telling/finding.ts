// What a search or a what-if did to one prediction.

import { counted, GERUNDS, integer } from "../base/wording.js";
import { figuresByLabel, isAtTarget } from "../record/classes.js";
import type { FlipRecord, Groups, IdList, Prediction, Settings } from "../record/record.js";
import { figureFor } from "./figures.js";
import { unstableClause } from "./firmness.js";
import { quotedLabel } from "./labels.js";
import { about, type Facts, type Sentence } from "./sentence.js";

/** "Removing 3 training rows", or "Relabelling 2 groups by author (17 training rows)". */
export function changeOf({ action, rows, groups }: Pick<FlipRecord, "action" | "rows" | "groups">): string {
  const size = counted(rows.length, "training row");
  return `${GERUNDS[action]} ${groups ? `${counted(groups.count, "group")} by ${groups.column} (${size})` : size}`;
}

/** A set's groups, in the user's own words. A row with no value is a group by itself. */
export function groupNames({ column, values }: Groups): string {
  const named = values.filter((value) => value !== "").map((value) => `“${value}”`);
  const unnamed = values.length - named.length;
  return [...named, ...(unnamed > 0 ? [`${counted(unnamed, "group")} with no ${column}`] : [])].join(", ");
}

/** Who retrained, if not flipset's solver on frozen features. */
export function retrainingBy({ trainer, rebuildFeatures, repeats = 1 }: Partial<Settings>): string {
  if (trainer)
    return `retraining with the model’s own trainer${repeats > 1 ? `, on the mean of ${repeats} seeds` : ""}`;
  return rebuildFeatures ? "retraining with rebuilt features" : "retraining";
}

const sizeOf = (list: IdList): number => (Array.isArray(list) ? list.length : list.count);

/** The changes that a search could choose from, as in: removal among these 6 rows that spares the 1 protected row. */
export function allowedChanges({
  action,
  settings,
}: Pick<FlipRecord, "action"> & { settings: Partial<Settings> }): string {
  const { only, protect, groupBy, maxK } = settings;
  return [
    action === "relabel" ? "relabelling" : "removal",
    groupBy !== undefined && `of whole groups by ${groupBy}`,
    maxK !== undefined && `of up to ${counted(maxK, "row")}`,
    only && (sizeOf(only) === 1 ? "of this one row" : `among these ${integer(sizeOf(only))} rows`),
    !only && groupBy === undefined && maxK === undefined && "of training rows",
    protect && `that spares the ${counted(sizeOf(protect), "protected row")}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function headlineOf(record: FlipRecord, facts: Facts): string {
  const { status, before, after, settings, rows } = record;
  const first = quotedLabel(facts, before.label);
  if (!after) {
    if (isAtTarget(record)) return `The decision is already ${first}, so there is nothing to flip`;
    const turn = settings.target === undefined ? first : `from ${first} to ${quotedLabel(facts, settings.target)}`;
    const found = status === "impossible" ? "" : " was found that";
    return `No ${allowedChanges(record)}${found} flips the prediction ${turn}`;
  }
  if (rows.length === 0) return `With no row changed, the decision is ${first}`;
  const [change, turn] = [changeOf(record), `the prediction from ${first} to ${quotedLabel(facts, after.label)}`];
  if (status === "flipped") return `${change} flips ${turn}`;
  if (status === "unstable") return `${change} changes ${turn} ${unstableClause(record)}`;
  if (status === "unconfirmed") return `${change} should flip the prediction by an estimate, but retraining says no`;
  return after.label === before.label
    ? `${change} leaves the decision at ${first}`
    : `${change} does not count as a flip`;
}

/** "the probability of “spam” goes from 93% to 49.9%". Of more than two classes, it follows the label that wins. */
function movementOf({ before, settings }: FlipRecord, after: Prediction, facts: Facts): string {
  const label = figuresByLabel(after) ? after.label : settings.positive;
  const [from, to] = [before, after].map((prediction) => figureFor(prediction, label, settings.threshold));
  if (before.value !== undefined) return `the predicted ${facts.labelColumn} goes from ${from} to ${to}`;
  const figure = before.probability === undefined ? "score for" : "probability of";
  return `the ${figure} ${quotedLabel(facts, label)} goes from ${from} to ${to}`;
}

export function findingSentences(record: FlipRecord, facts: Facts): Sentence[] {
  const { status, after, settings, rows, reason } = record;
  if (!after) {
    const proof = status === "impossible" ? "That is proved." : "That does not prove that none exists.";
    return about("finding", isAtTarget(record) ? [] : [proof, reason]);
  }
  const lead = status === "flipped" ? "That is confirmed by" : "After";
  const mark = status === "flipped" ? ":" : ",";
  const moved = `${lead} ${retrainingBy(settings)}${mark} ${movementOf(record, after, facts)}.`;
  return about("finding", [rows.length > 0 && moved, reason]);
}

/** A reader who stops early must not take a limited search for a free one. */
export function limitSentences(record: Pick<FlipRecord, "action"> & { settings: Partial<Settings> }): Sentence[] {
  const { only, protect } = record.settings;
  const limited = `This search was limited to a ${allowedChanges(record)}. It says nothing of other rows.`;
  return about("limits", [(only || protect) && limited], true);
}
