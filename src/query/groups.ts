// The training rows in groups, by a column's value.

import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { Grouping } from "../goal/spec.js";
import { attachedTo, groupCells } from "../model/attached.js";
import type { Model } from "../model/model.js";
import type { Groups, Settings } from "../record/record.js";
import { cellText, isMissing, quoted, quotedList } from "../table/cells.js";
import { findColumn } from "../table/table.js";

type GroupSettings = Pick<Settings, "groupBy" | "ungrouped">;

export interface NamedGrouping extends Grouping {
  readonly column: string;
  /** In order of first appearance, without the spaces around them. A row that stands alone has "". */
  readonly values: readonly string[];
}

/** How a record states this grouping. */
export function groupSettings(model: Model, name: string): GroupSettings {
  const names = [...model.columns.keys()];
  const groupBy = attachedTo(model).groupings.has(name) ? name : findColumn(names, name);
  if (groupBy === undefined) {
    const message = `${option("groupBy")} names ${quoted(name)}, but the training rows have the columns ${quotedList(names)}.`;
    throw new InputError("missing-column", message);
  }
  return { groupBy, ...(groupCells(model, groupBy)?.some(isMissing) && { ungrouped: "alone" }) };
}

export function groupingOf(model: Model, { groupBy: column, ungrouped }: GroupSettings): NamedGrouping | undefined {
  if (column === undefined) return undefined;
  const members = new Map<string | number, number[]>();
  groupCells(model, column)?.forEach((cell, row) => {
    const key = ungrouped && isMissing(cell) ? row : cellText(cell).trim();
    const rows = members.get(key);
    if (rows) rows.push(row);
    else members.set(key, [row]);
  });
  const groups = [...members.values()];
  const starts = new Uint32Array(groups.length + 1);
  groups.forEach((rows, group) => {
    starts[group + 1] = starts[group] + rows.length;
  });
  const values = [...members.keys()].map((key) => (typeof key === "string" ? key : ""));
  return { column, values, starts, rows: Uint32Array.from(groups.flat()) };
}

/** A record's `groups`, for a set of these. */
export function groupsOf(
  { groups, redact }: { groups?: NamedGrouping; redact: boolean },
  units: readonly number[],
  lowerBound: number,
): { groups?: Groups } {
  if (!groups) return {};
  const values = redact ? [] : units.map((group) => groups.values[group]);
  return { groups: { column: groups.column, values, count: units.length, lowerBound } };
}
