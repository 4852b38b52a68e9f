import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { Model } from "../model/model.js";
import type { FlipRecord } from "../record/record.js";
import { quoted, quotedList } from "../table/cells.js";
import { findName, labelText } from "../table/labels.js";
import type { StoredCell } from "../table/table.js";
import { actionsOf } from "./records.js";

export type Corrections = Pick<FlipRecord, "rows" | "action" | "changes">;

export interface Corrected {
  readonly removed: ReadonlySet<number>;
  /** For each relabelled row, a row that has its new label. No label is ever written that the table does not have. */
  readonly copies: ReadonlyMap<number, number>;
  /** The positions of the training rows that stay, in order. */
  readonly kept: readonly number[];
  /** Those rows' cells, by column. */
  readonly columns: ReadonlyMap<string, readonly StoredCell[]>;
}

/** A row that writes a class as the column most often does, such as " >50K", ["bad"] or the number 1. */
function typicalRow({ classes, problem }: Model, cells: readonly StoredCell[], label: string): number {
  const position = classes.indexOf(label);
  const counts = new Map<StoredCell, number>();
  for (const [row, cell] of cells.entries())
    if (problem.labels[row] === position) counts.set(cell, (counts.get(cell) ?? 0) + 1);
  // With one label set against the rest, the other class is no label, but a name for several.
  const isRest = label === `not ${classes[1]}`;
  const spellings = [...counts].filter(([cell]) => !isRest || findName(labelText(cell), [label]) !== undefined);
  return spellings.length === 0 ? -1 : cells.indexOf(spellings.sort((a, b) => b[1] - a[1])[0][0]);
}

function noSuchLabel({ classes, ids, problem }: Model, cells: readonly StoredCell[], rows: readonly number[]) {
  const others = [...new Set(cells.filter((_, row) => problem.labels[row] === 0).map(labelText))];
  return new InputError(
    "bad-labels",
    `The corrected table cannot be written. The model sets ${quoted(classes[1])} against the rest, so it cannot say ` +
      `which of ${quotedList(others)} to give to ${rows.length > 1 ? "rows" : "row"} ${quotedList(rows.map((row) => ids[row]))}. ` +
      `Choose that yourself in the file, remove rows in place of relabelling them, or fit without ${option("positive")}.`,
  );
}

/** The training table after a record's changes. */
export function correctedBy(model: Model, record: Corrections): Corrected {
  const { columns, roles, ids } = model;
  const actionOf = actionsOf(record);
  const removed = new Set(record.rows.filter((row) => actionOf(row) === "remove"));
  const labels = columns.get(roles.label) ?? [];
  const relabels = record.changes?.flatMap(({ row, to }) => (to === null ? [] : [{ row, to }])) ?? [];
  const typical = new Map([...new Set(relabels.map(({ to }) => to))].map((to) => [to, typicalRow(model, labels, to)]));
  const copies = new Map(relabels.map(({ row, to }) => [row, typical.get(to) ?? -1]));
  const unlabelled = [...copies.keys()].filter((row) => copies.get(row) === -1);
  if (unlabelled.length > 0) throw noSuchLabel(model, labels, unlabelled);
  const kept = [...ids.keys()].filter((row) => !removed.has(row));
  const cellsOf = (name: string, cells: readonly StoredCell[]) =>
    kept.map((row) => cells[name === roles.label ? (copies.get(row) ?? row) : row]);
  return { removed, copies, kept, columns: new Map([...columns].map(([name, cells]) => [name, cellsOf(name, cells)])) };
}
