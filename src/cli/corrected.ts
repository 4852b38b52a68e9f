// What `repair` and `shift` do with their one set of rows.

import { counted, PARTICIPLES } from "../base/wording.js";
import type { Model } from "../model/model.js";
import type { Corrections } from "../query/corrected.js";
import { shownRow } from "../query/evidence.js";
import { saveCorrectedTable } from "../results/corrected-table.js";
import { type NameFlags, namedFacts } from "./names.js";
import type { RecordView } from "./show-record.js";
import { notice, warn } from "./terminal.js";

export const ROWS_SHOWN = 20;

export function firstRows(
  model: Model,
  { rows }: Corrections,
  flags: NameFlags & { all?: boolean; redact?: boolean },
): RecordView {
  const { all, redact } = flags;
  const shown = rows.slice(0, all ? undefined : ROWS_SHOWN).map((row) => shownRow(model, row, redact));
  return { rows: shown, more: "--all shows them", uncut: all, facts: namedFacts(model, flags) };
}

export async function writeCorrected(
  model: Model,
  record: Corrections & { model: string },
  path: string,
): Promise<void> {
  warn(await saveCorrectedTable(model, record, path));
  notice(
    `Wrote the training table to ${path}, with ${counted(record.rows.length, "row")} ${PARTICIPLES[record.action]}.`,
  );
}
