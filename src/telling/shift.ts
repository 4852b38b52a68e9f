// What one set did to a statistic of the whole model.

import { counted, integer } from "../base/wording.js";
import { isTossUp } from "../record/controls.js";
import type { Figures, Measured, ShiftRecord, Statistic } from "../record/shift.js";
import { amount, percent, shorten } from "./figures.js";
import { allowedChanges, changeOf, retrainingBy } from "./finding.js";
import { type Aim, unchangedReruns, unstableClause } from "./firmness.js";
import { quotedLabel } from "./labels.js";
import { about, type Facts, type Sentence } from "./sentence.js";

export const PASSING: Aim = {
  success: "result",
  does: "carries it past the line",
  did: "carried it past the line",
  canDo: "carry it past the line",
  rerunsDid: "passed the line",
};

/** Rows with sex “Male”. */
export function groupName({ column, value }: Statistic): string {
  if (column === undefined || value === undefined) return "the group’s rows";
  return `rows with ${value === "" ? `no ${column}` : `${column} “${shorten(value, 60)}”`}`;
}

/** The gap, the log loss, or the coefficient of age. */
export function statisticName({ kind, loss, column = "" }: Statistic): string {
  if (kind === "coefficient") return `coefficient of ${/^\d+$/.test(column) ? "column " : ""}${column}`;
  return kind === "gap" ? "gap" : loss === "log" ? "log loss" : "mean squared error";
}

function aimOf(statistic: Statistic): string {
  const { kind, to, before, column, value } = statistic;
  const name = statisticName(statistic);
  if (kind === "coefficient" && to === 0) return `changes the sign of the ${name}`;
  const group = kind === "gap" && column !== undefined && value ? ` for ${column} “${shorten(value, 60)}”` : "";
  return `brings the ${name}${group} ${to < before ? "below" : "above"} ${Number(to.toPrecision(8))}`;
}

export function shiftHeadline(record: ShiftRecord): string {
  const { status, statistic, k } = record;
  if (k === null)
    return `No ${allowedChanges(record)}${status === "impossible" ? "" : " was found that"} ${aimOf(statistic)}`;
  return `${changeOf(record)} ${aimOf(statistic)}${status === "unstable" ? ` ${unstableClause(record)}` : ""}`;
}

const movement = ({ before, after }: Figures, text: (value: number) => string): string =>
  after === null ? `is ${text(before)}` : `goes from ${text(before)} to ${text(after)}`;

/** A gap can close by either side, and which one moves matters. */
function sidesText(statistic: Statistic, { group, others }: Measured, facts: Facts): string | undefined {
  if (!group || !others) return undefined;
  const { label } = statistic;
  const text = label === undefined ? amount : percent;
  const figure = label === undefined ? "mean prediction" : `share predicted ${quotedLabel(facts, label)}`;
  return `Among ${groupName(statistic)}, the ${figure} ${movement(group, text)}. Among the others it ${movement(others, text)}.`;
}

export function shiftFinding(record: ShiftRecord, facts: Facts): Sentence[] {
  const { status, statistic, settings, reason, k } = record;
  const where = statistic.on ? `on the ${counted(statistic.on.rows, "row")} measured, ` : "";
  const moved = `${where}the ${statisticName(statistic)} ${movement(statistic, (each) => amount(each, statistic.to))}.`;
  const sides = statistic.on && sidesText(statistic, statistic.on, facts);
  const { threshold } = statistic;
  const retuned = threshold && `The threshold is tuned again too, and ${movement(threshold, String)}.`;
  const proof = status === "impossible" ? "That is proved." : "That does not prove that none exists.";
  const lead =
    status === "flipped" ? `The set is confirmed by ${retrainingBy(settings)}:` : `After ${retrainingBy(settings)},`;
  const luck = `${unchangedReruns(record, PASSING)} So the luck of training alone can carry it that far.`;
  return [
    ...about(
      "finding",
      k === null ? [proof, reason, `With no row changed, ${moved}`, sides] : [`${lead} ${moved}`, sides, retuned],
    ),
    ...about("finding", [isTossUp(record) && luck], true),
  ];
}

/** How many of the rows have each label. */
export function labelSentences({ rowsByLabel }: ShiftRecord, facts: Facts): Sentence[] {
  const parts = Object.entries(rowsByLabel ?? {}).map(
    ([label, rows]) => `${integer(rows)} ${quotedLabel(facts, label)}`,
  );
  return about("traits", [parts.length > 0 && `The set has rows of more than one label: ${parts.join(", ")}.`]);
}

/** A set that was chosen on some rows can be fitted to them, so only other rows show what it is worth. */
export function heldOutSentences({ statistic, k }: ShiftRecord, { option }: Facts): Sentence[] {
  const { test, kind, before: start, after: end } = statistic;
  if (k === null || end === null) return [];
  const unfair =
    "This is a diagnosis: it shows which rows the gap rests on. Changing rows to close a gap does not make a model fair.";
  const diagnosis = about("others", [kind === "gap" && unfair], true);
  if (!test) {
    const wayOn = option ? ` ${option("test")} measures it on rows that the search never saw.` : "";
    const unchecked = `The gain is unchecked: the set was chosen on these very rows, and may be fitted to them.${wayOn}`;
    return [...about("others", [kind !== "coefficient" && unchecked], true), ...diagnosis];
  }
  const { before, after = null, accuracy, rmse } = test;
  const figures = [
    before !== undefined && `the ${statisticName(statistic)} ${movement({ before, after }, amount)}`,
    accuracy && `accuracy ${movement(accuracy, percent)}`,
    rmse && `the root mean squared error ${movement(rmse, amount)}`,
  ];
  const isFitted = before !== undefined && after !== null && (after - before) / (end - start) < 0.5;
  return [
    ...about("others", [
      `On the ${counted(test.rows, "test row")}, which the search never saw, ${figures.filter(Boolean).join(", and ")}.`,
    ]),
    ...about("others", [isFitted && "Less than half of the gain carries over to them, so trust the set little."], true),
    ...diagnosis,
  ];
}
