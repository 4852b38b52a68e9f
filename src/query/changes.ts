// A reviewer's own removals and relabels, from ids to rows.

import { badOption, option } from "../base/options.js";
import { shown } from "../base/wording.js";
import type { Model } from "../model/model.js";
import type { Action, RowChange } from "../record/record.js";
import { quotedList } from "../table/cells.js";
import { findName } from "../table/labels.js";
import { rowsOfIds } from "./plan.js";

export interface ChangeOptions {
  /** Ids of the rows to remove. */
  remove?: readonly string[];
  /** Ids of the rows to give the other label. With more than two classes, each is "ID=LABEL". */
  relabel?: readonly string[];
  /** Why each row is changed, by id. */
  reasons?: Readonly<Record<string, string>>;
  /** Ids of rows that must stay as they are. They are noted in the record's settings. */
  protect?: readonly string[];
}

/** Each relabelled row's id and new label. An id or a label may itself hold "=", so every cut is tried. */
function relabelsOf({ classes }: Model, entries: readonly string[]): Map<string, string | undefined> {
  if (classes.length <= 2) return new Map(entries.map((id) => [id, undefined]));
  const cutOf = (entry: string): [string, string] => {
    for (const { index } of String(entry).matchAll(/=/g)) {
      const label = findName(entry.slice(index + 1), classes);
      if (label !== undefined) return [entry.slice(0, index), label];
    }
    throw badOption(
      `${option("relabel")} has ${shown(entry)}, which names no new label. Write ID=LABEL, with one of ${quotedList(classes)}.`,
    );
  };
  return new Map(entries.map(cutOf));
}

function chosenRows(model: Model, lists: Record<"remove" | "relabel" | "protect", readonly string[]>): number[][] {
  const listOf = new Map<number, string>();
  return (["remove", "relabel", "protect"] as const).map((name) => {
    const rows = rowsOfIds(model, lists[name], option(name));
    for (const row of rows) {
      if (listOf.has(row)) {
        throw badOption(
          `Row ${JSON.stringify(model.ids[row])} is in both ${listOf.get(row)} and ${option(name)}. Keep it in one.`,
        );
      }
      listOf.set(row, option(name));
    }
    return rows;
  });
}

function reasonsByRow(
  model: Model,
  named: ReadonlySet<number>,
  reasons: ChangeOptions["reasons"] = {},
): Map<number, string> {
  const entries = Object.entries(reasons).map(([id, reason]) => {
    const [row] = rowsOfIds(model, [id], "A reason");
    const subject = `The reason for row ${JSON.stringify(id)}`;
    if (typeof reason !== "string") throw badOption(`${subject} must be a text.`);
    if (named.has(row)) return [row, reason.trim()] as const;
    throw badOption(
      `${subject} has no change to go with. Add the row to ${option("remove")} or ${option("relabel")}, or drop the reason.`,
    );
  });
  return new Map(entries);
}

/** Removals, then relabels, each in the order given. */
export function changesOf(model: Model, options: ChangeOptions & { redact?: boolean }): RowChange[] {
  const { classes, problem } = model;
  if (options.relabel?.length && model.summary.settings.regression) {
    throw badOption(
      `${option("relabel")} is for classes, and this model predicts a number. Use ${option("remove")}, or mend the numbers in the file and fit again.`,
    );
  }
  const relabels = relabelsOf(model, options.relabel ?? []);
  const lists = chosenRows(model, {
    remove: options.remove ?? [],
    relabel: [...relabels.keys()],
    protect: options.protect ?? [],
  });
  const reasons = reasonsByRow(model, new Set(lists.flat()), options.reasons);
  const labelOfRow = new Map([...relabels].map(([id, label]) => [rowsOfIds(model, [id], option("relabel"))[0], label]));
  const newLabelOf = (row: number): string => {
    const label = labelOfRow.get(row) ?? classes[1 - problem.labels[row]];
    if (label !== classes[problem.labels[row]]) return label;
    throw badOption(`Row ${shown(model.ids[row])} is already labelled ${shown(label)}. Give it another label.`);
  };
  const change = (action: Action) => (row: number) => ({
    row,
    action,
    to: action === "relabel" ? newLabelOf(row) : null,
    // A reason tends to quote the row that it is about.
    reason: (!options.redact && reasons.get(row)) || null,
  });
  return [...lists[0].map(change("remove")), ...lists[1].map(change("relabel"))];
}
