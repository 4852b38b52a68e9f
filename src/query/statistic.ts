// Which statistic of the whole model is asked about, the rows that it is measured on, and its goal.

import { InputError } from "../base/errors.js";
import { hashOfJson, portableSha256 } from "../base/hash.js";
import { badOption, option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { gapWeights, MeanGapGoal, ShareGapGoal } from "../goal/gap.js";
import type { Goal, Outcomes } from "../goal/goal.js";
import { LossGoal } from "../goal/loss.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Figures, Measured, Statistic } from "../record/shift.js";
import { cellText, isMissing, quoted, quotedList } from "../table/cells.js";
import { findName } from "../table/labels.js";
import { nameFinder } from "../table/spellings.js";
import { columnsOf, findColumn, requireColumn, storedColumn, type Table } from "../table/table.js";
import type { Outcome } from "../task/outcome.js";

/** What is to be measured. */
export type Asked = Pick<Statistic, "kind" | "column" | "value" | "label" | "loss">;

/** Rows to measure on. For a gap, `members` says which of them are in the group. */
export interface Sample {
  /** For messages. */
  readonly name: string;
  readonly queries: Queries;
  readonly members?: readonly boolean[];
}

/** Rows as an edge has them: with their table, or with a gap's group already marked. */
export interface GivenRows extends Sample {
  readonly table?: Table;
}

export const givenRows = (table: Table, queries: Queries, optionName: string): GivenRows => ({
  name: table.source?.name ?? option(optionName),
  queries,
  table,
});

export function sampleOf(
  { name, queries, members, table }: GivenRows,
  group?: Pick<Asked, "column" | "value">,
): Sample {
  return { name, queries, members: group && (table ? membersOf(table, group, name) : members) };
}

/** A column's name and a value may both hold "=", so the text is cut where a column's name ends. */
export function groupNamed(gap: string, table: Table): Required<Pick<Asked, "column" | "value">> {
  const cuts = [...gap.matchAll(/=/g)].map(({ index }) => index);
  if (cuts.length === 0)
    throw badOption(`${option("gap")} is ${quoted(gap)}. Write COLUMN=VALUE, as in ${option("gap", "sex=Male")}.`);
  const columns = columnsOf(table);
  const cut = cuts.find((at) => findColumn(columns, gap.slice(0, at)) !== undefined) ?? cuts[0];
  return { column: requireColumn(table, gap.slice(0, cut), "gap"), value: gap.slice(cut + 1).trim() };
}

/** The column is read from the table itself, since a model often leaves it out. An empty value names the missing cells. */
function membersOf(
  table: Table,
  { column = "", value = "" }: Pick<Asked, "column" | "value">,
  name: string,
): boolean[] {
  const cells = storedColumn(table, requireColumn(table, column, "gap")).map((cell) => cellText(cell).trim());
  const values = [...new Set(cells)];
  const find = nameFinder(values);
  const spelling = find(cellText(value));
  const members = cells.map((cell) => (value === "" ? isMissing(cell) : cell === spelling));
  if (cells.length === 0 || members.includes(true)) return members;
  const fault = `No row of ${name} has ${quoted(value)} in its column ${quoted(column)}, so the group is empty.`;
  throw new InputError("bad-value", `${fault} Its values are ${quotedList(values)}.`);
}

/** The label whose share a gap is in. A regression without a pass mark has none. */
export function gapLabel({ classes, threshold }: Model, target: unknown): string | undefined {
  if (Number.isNaN(threshold)) {
    if (target === undefined) return undefined;
    throw badOption(
      `This regression has no pass mark, so its gap is in the mean prediction. Leave out ${option("target")}.`,
    );
  }
  const label = target === undefined ? classes.length === 2 && classes[1] : findName(cellText(target), classes);
  if (label) return label;
  const fault = target === undefined ? "A gap is in the share of one label" : `There is no label ${quoted(target)}`;
  throw badOption(`${fault}. Give ${option("target")} one of ${quotedList(classes, 20)}.`);
}

/** Each row's class, or for a regression its value. */
export function labelsOf({ classes, problem }: Model, { queries }: Sample): (number | undefined)[] {
  return queries.records.map(({ label }) =>
    label === undefined ? undefined : problem.units ? Number(label) : classes.indexOf(label),
  );
}

/** Refuses rows on which the statistic has no value. Gives a warning on those that it leaves out. */
export function checkSample(model: Model, { kind }: Asked, sample: Sample): string[] {
  const { name, queries, members } = sample;
  const rows = queries.records.length;
  if (rows === 0) throw new InputError("bad-query", `There is no row in ${name}, so nothing can be measured on it.`);
  if (kind === "gap" && !members)
    throw badOption(`A gap needs to know which rows of ${name} are in the group. Give a mask with them.`);
  if (kind === "gap" && !(members?.includes(true) && members.includes(false))) {
    const fault = `${members?.[0] ? "Every" : "No"} row of ${name} is in the group`;
    throw new InputError("bad-value", `${fault}, so there is no gap. It takes rows both in the group and outside it.`);
  }
  const unlabelled = labelsOf(model, sample).filter((label) => label === undefined).length;
  if (kind === "gap" || unlabelled === 0) return [];
  if (unlabelled < rows)
    return [`Left out, since the label is missing or unknown to the model: ${counted(unlabelled, "row")} of ${name}.`];
  const wayOut = `Give each row its right label in a column ${quoted(model.roles.label)}.`;
  throw new InputError("bad-labels", `No row of ${name} has a label that the model knows. ${wayOut}`);
}

/** Ids are left out, and labels where they play no part, so that the same rows hash alike in any file. */
export function hashOfSample({ queries, members }: Sample, withLabels: boolean): Promise<string> {
  const rows = queries.records.map(({ id, label, ...content }) => ({ ...content, ...(withLabels && { label }) }));
  return hashOfJson({ rows, members }, portableSha256);
}

/** A statistic as a function of what a model says of some cases. */
export interface Measure {
  readonly cases: Queries;
  valueOf(outcomes: Outcomes): number;
  goalFor(to: number, toward: number): Goal;
}

function meanOver(outcomes: Outcomes, figureOf: (outcome: Outcome, at: number) => number | undefined): number {
  const figures = outcomes.flatMap((outcome, at) => figureOf(outcome, at) ?? []);
  return figures.reduce((sum, figure) => sum + figure, 0) / figures.length;
}

/** The group's share of the label or its mean prediction, or else the others'. */
function sideOf({ classes }: Model, { label }: Asked, { members }: Sample, isIn: boolean): Measure["valueOf"] {
  const figureOf = (outcome: Outcome) =>
    label === undefined ? outcome.value : Number(classes[outcome.label] === label);
  return (outcomes) => meanOver(outcomes, (outcome, at) => (members?.[at] === isIn ? figureOf(outcome) : undefined));
}

/** Of a gap or a loss. */
export function measureOf(model: Model, asked: Asked, sample: Sample): Measure {
  const { classes, threshold, problem } = model;
  const scale = problem.units?.scale ?? 1;
  if (asked.kind === "loss") {
    const labels = labelsOf(model, sample);
    return {
      cases: sample.queries,
      valueOf: (outcomes) => scale ** 2 * new LossGoal(labels, 0).at(outcomes).margin,
      goalFor: (to) => new LossGoal(labels, to / scale ** 2),
    };
  }
  const weights = gapWeights(sample.members ?? []);
  const [group, others] = [true, false].map((isIn) => sideOf(model, asked, sample, isIn));
  return {
    cases: sample.queries,
    valueOf: (outcomes) => group(outcomes) - others(outcomes),
    goalFor: (to, toward) =>
      asked.label === undefined
        ? new MeanGapGoal(weights, to / scale, toward)
        : new ShareGapGoal(weights, { threshold, margin: 0, target: classes.indexOf(asked.label) }, to, toward),
  };
}

/** What a model says of a sample, before a set is changed and after. */
export interface Compared {
  readonly before: Outcomes;
  readonly after?: Outcomes;
}

export function figuresOf({ before, after }: Compared, figureOf: Measure["valueOf"]): Figures {
  return { before: figureOf(before), after: after ? figureOf(after) : null };
}

/** What a record says of a sample. A test has its accuracy too. */
export async function measured(
  model: Model,
  asked: Asked,
  sample: Sample,
  compared: Compared,
  isTest: boolean,
): Promise<Measured> {
  const { members } = sample;
  const labels = labelsOf(model, sample);
  const isScored = isTest && labels.some((label) => label !== undefined);
  const accuracyOf = (outcomes: Outcomes): number =>
    meanOver(outcomes, ({ label }, at) => (labels[at] === undefined ? undefined : Number(label === labels[at])));
  const rmseOf = (outcomes: Outcomes): number =>
    Math.sqrt(measureOf(model, { kind: "loss" }, sample).valueOf(outcomes));
  return {
    rows: labels.length,
    hash: await hashOfSample(sample, isTest || asked.kind === "loss"),
    ...(members && {
      inGroup: members.filter(Boolean).length,
      group: figuresOf(compared, sideOf(model, asked, sample, true)),
      others: figuresOf(compared, sideOf(model, asked, sample, false)),
    }),
    ...(isScored &&
      (model.problem.units ? { rmse: figuresOf(compared, rmseOf) } : { accuracy: figuresOf(compared, accuracyOf) })),
  };
}
