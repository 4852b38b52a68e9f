import type { Model } from "../model/model.js";
import type { FlipRecord } from "../record/record.js";
import { cellText } from "../table/cells.js";
import { findName } from "../table/labels.js";
import type { StoredCell } from "../table/table.js";
import { actionsOf } from "./records.js";

export type Corrections = Pick<FlipRecord, "rows" | "action" | "changes">;

export interface Corrected {
  /** The positions of the training rows that stay, in order. */
  readonly kept: readonly number[];
  /** A column's cell in a training row: as it was given, unless it is a label that changes. */
  cellAt(column: string, row: number): StoredCell;
}

/** A label as its column most often writes it, such as " >50K" or the number 1. */
function spellingOf(cells: readonly StoredCell[], label: string): StoredCell {
  const counts = new Map<StoredCell, number>();
  for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1);
  const spellings = [...counts].filter(([cell]) => findName(cellText(cell).trim(), [label]) !== undefined);
  return spellings.sort((a, b) => b[1] - a[1])[0]?.[0] ?? label;
}

/** The training table after a record's changes. */
export function correctedBy({ columns, roles, ids, classes }: Model, record: Corrections): Corrected {
  const actionOf = actionsOf(record);
  const removed = new Set(record.rows.filter((row) => actionOf(row) === "remove"));
  const spellings = new Map(classes.map((label) => [label, spellingOf(columns.get(roles.label) ?? [], label)]));
  const labels = new Map(record.changes?.flatMap(({ row, to }) => (to === null ? [] : [[row, spellings.get(to)]])));
  return {
    kept: [...ids.keys()].filter((row) => !removed.has(row)),
    cellAt: (column, row) =>
      (column === roles.label ? labels.get(row) : undefined) ?? columns.get(column)?.[row] ?? null,
  };
}
