// What a reviewer said of rows, beside the record that a report is about.
import { counted } from "../base/wording.js";
import type { Action, FlipRecord } from "../record/record.js";
import { type Content, html, section } from "./html.js";
import { foldedRowTable, type ListedRow } from "./rows.js";

export interface MarkedRow extends ListedRow {
  /** Left out for a row that has only a reason. */
  choice?: Action | "protect";
}

const SECTIONS = [
  ["protect", "Rows that the reviewer protected"],
  ["remove", "Rows that the reviewer would remove"],
  ["relabel", "Rows that the reviewer would relabel"],
  [undefined, "Rows that the reviewer left as they are"],
] as const;

/** The marks that are not the record's own changes, so that no reason is lost or read as one for another change. */
export function markSections(rows: readonly MarkedRow[], record: FlipRecord): Content {
  const inSet = new Set(record.rows);
  return SECTIONS.map(([choice, title]) => {
    const marked = rows.filter((row) => row.choice === choice);
    const alsoAbove = marked.filter(({ row }) => inSet.has(row)).length;
    const notes = [
      (choice === "remove" || choice === "relabel") && "The retraining above does not make these changes.",
      alsoAbove > 0 && `The set above holds ${alsoAbove} of the ${counted(marked.length, "row")} here.`,
    ].filter(Boolean);
    const lead = notes.length > 0 && html`<p class="soft lead">${notes.join(" ")}</p>\n`;
    return marked.length > 0 && section(title, lead, foldedRowTable(marked, { inRecord: false }));
  });
}
