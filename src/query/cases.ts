// Which of a repair's cases it can aim at.

import { InputError } from "../base/errors.js";
import { counted, integer } from "../base/wording.js";
import { forEachInRow } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { quotedList } from "../table/cells.js";

/** An influence is held for every case and training row. This many take 400 MB. */
const MOST_PAIRS = 1e8;

/** The class that a case must get, or why it is left out. */
export type Wanted = number | "unlabelled" | "contradictory";

/** The same for cases that no training could tell apart. A trainer may see more of a case than its features hold. */
function likenessOf(model: Model, { features, records }: Queries, at: number): string {
  const { id, label, ...content } = records[at];
  if (model.summary.trainer) return JSON.stringify(content);
  const entries: string[] = [];
  forEachInRow(features, at, (column, value) => value !== 0 && entries.push(`${column}:${value}`));
  return entries.join();
}

/** What each case asks for, with a warning on those that are left out. Refuses cases that ask for nothing. */
export function readCases(model: Model, cases: Queries): { wanted: Wanted[]; warnings: string[] } {
  const { records } = cases;
  const { classes, roles, summary } = model;
  if (records.length * summary.rows > MOST_PAIRS) {
    const most = `${integer(Math.floor(MOST_PAIRS / summary.rows))} at most for a model of ${counted(summary.rows, "row")}`;
    throw new InputError("too-large", `There are ${counted(records.length, "case")}, and repair takes ${most}.`);
  }
  if (!records.some(({ label }) => label !== undefined)) {
    const fault = records.length === 0 ? "There is no case to repair" : "No case has a label that the model knows";
    const wayOut = `Give each case its right label in a column "${roles.label}": one of ${quotedList(classes)}.`;
    throw new InputError("bad-labels", `${fault}. ${wayOut}`);
  }

  const wanted = records.map(({ label }): Wanted => (label === undefined ? "unlabelled" : classes.indexOf(label)));
  const named = (positions: readonly number[]) => quotedList(positions.map((at) => records[at].id));
  const twins = new Map<string, number[]>();
  for (const at of records.keys()) {
    if (wanted[at] === "unlabelled") continue;
    const likeness = likenessOf(model, cases, at);
    twins.set(likeness, [...(twins.get(likeness) ?? []), at]);
  }
  const clashes = [...twins.values()].filter((alike) => alike.some((at) => wanted[at] !== wanted[alike[0]]));
  for (const at of clashes.flat()) wanted[at] = "contradictory";

  const unlabelled = [...records.keys()].filter((at) => wanted[at] === "unlabelled");
  const warnings = clashes.map(
    (alike) => `Cases ${named(alike)} look the same to the model but have different labels, so they were left out.`,
  );
  if (unlabelled.length > 0) {
    warnings.push(
      `Left out, since the label is missing or is not one of ${quotedList(classes)}: ${named(unlabelled)}.`,
    );
  }
  return { wanted, warnings };
}
