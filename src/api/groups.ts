import { InputError } from "../errors.js";
import type { Grouping } from "../flip/question.js";
import { cellText, quoted, quotedList } from "../table/cells.js";
import { findColumn } from "../table/columns.js";
import { type Model, partsOf } from "./model.js";

export interface NamedGrouping extends Grouping {
  readonly column: string;
  /** In order of first appearance, without the spaces around them. Empty cells form one group. */
  readonly values: readonly string[];
}

export function groupColumn(model: Model, name: string): string {
  const names = [...partsOf(model).columns.keys()];
  const column = findColumn(names, name);
  if (column !== undefined) return column;
  const message = `--group-by names ${quoted(name)}, but the training rows have the columns ${quotedList(names)}.`;
  throw new InputError("missing-column", message);
}

export function groupingOf(model: Model, column: string): NamedGrouping {
  const cells = partsOf(model).columns.get(column) ?? [];
  const members = new Map<string, number[]>();
  cells.forEach((cell, row) => {
    const value = cellText(cell).trim();
    const rows = members.get(value);
    if (rows) rows.push(row);
    else members.set(value, [row]);
  });
  const groups = [...members.values()];
  const starts = new Uint32Array(groups.length + 1);
  groups.forEach((rows, group) => {
    starts[group + 1] = starts[group] + rows.length;
  });
  return { column, values: [...members.keys()], starts, rows: Uint32Array.from(groups.flat()) };
}
