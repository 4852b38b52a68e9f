// Correcting the copy of its training file that a model keeps.

import { gunzipSync } from "node:zlib";
import { InputError } from "../../base/errors.js";
import { cellText } from "../../table/cells.js";
import type { FileKind, ReadOptions } from "../../table/layout.js";
import { columnsOf, type StoredCell, storedCell, type Table } from "../../table/table.js";
import { LIMITS } from "../limits.js";
import { damaged } from "../read-file.js";
import { tableFromBytes } from "../read-table.js";
import { assembleTable } from "./assemble.js";
import type { Edits } from "./edits.js";
import { isEmpty, type Remarks } from "./grid.js";
import { type OpenedTable, openParquet, openSheet, openText } from "./open.js";

/** The training file as it was read. */
export interface Original {
  readonly name: string;
  readonly kind: FileKind;
  readonly options: ReadOptions;
  /** Its content, gzipped. */
  readonly packed: Uint8Array;
}

/** A table's cells by column. */
type Columns = ReadonlyMap<string, readonly StoredCell[]>;

/** Whether the table holds just these cells. A column may be absent where all its cells are empty, as in JSON once the only rows with its key are gone. */
export function hasCells(table: Table, columns: Columns): boolean {
  return (
    columnsOf(table).every((name) => columns.has(name)) &&
    [...columns].every(
      ([name, cells]) =>
        cells.length === table.length &&
        cells.every((cell, row) => cellText(cell) === cellText(storedCell(table[row], name))),
    )
  );
}

async function reopen({ name, kind, options, packed }: Original, remarks: Remarks): Promise<OpenedTable> {
  try {
    const bytes = gunzipSync(packed, { maxOutputLength: LIMITS.tableBytes });
    if (kind === "parquet") return await openParquet(bytes, name, remarks);
    if (kind !== "xlsx") return await openText(bytes, name, options, remarks);
    return await openSheet((await import("./sheet.js")).unpackSheet(bytes), name, options, remarks);
  } catch (error) {
    throw damaged(`The model's copy of ${name}`, "a table", error);
  }
}

/** Where the file has a column, and any copy of it under the same name, which would otherwise disagree with it. */
function positionsOf({ source }: Table, column: string): number[] {
  const { skipped = [], header } = source?.layout ?? {};
  let at = source?.columns.indexOf(column) ?? 0;
  for (const other of skipped) if (other.at <= at) at++;
  const isNamesake = (other: number) => header?.[other].trim() === header?.[at].trim();
  return [
    at,
    ...skipped.filter((other) => other.copyOf !== undefined && isNamesake(other.at)).map((other) => other.at),
  ];
}

export interface Correction extends Omit<Edits, "columns"> {
  /** The name of the label column. */
  readonly label: string;
  /** The model's cells without the changes and with them, against which the file is checked. */
  readonly before: Columns;
  readonly after: Columns;
}

/** The file with only the changes made. */
export async function correctOriginal(original: Original, correction: Correction, warnings: string[]): Promise<Buffer> {
  const { name, options } = original;
  const remarks: Remarks = { notes: [], warnings: [] };
  const { body, habits, edit } = await reopen(original, remarks);
  const table = assembleTable(body, habits, remarks, options.index);
  if (!hasCells(table, correction.before)) {
    throw new InputError("damaged-model", `The model's copy of ${name} does not give its rows. Fit the model again.`);
  }
  const [columns, removed] = [positionsOf(table, correction.label), new Set(correction.removed)];
  const { totals } = body;
  if (totals && (removed.size > 0 || (correction.copies.size > 0 && !isEmpty(totals.record[columns[0]])))) {
    removed.add(table.length);
    warnings.push(`The row of totals on line ${totals.line} of ${name} is left out, since it would no longer add up.`);
  }
  const bytes = await edit({ removed, copies: correction.copies, columns }, warnings);

  // What is detected, such as an encoding or a header, may hang on the very rows that changed.
  const again = { ...options, ...(original.kind === "xlsx" && { sheet: undefined }) };
  const reread = await tableFromBytes(bytes, name, again).catch((error) => {
    if (!(error instanceof InputError)) throw error;
  });
  if (!reread || !hasCells(reread, correction.after)) {
    const found = remarks.notes.join(", ");
    warnings.push(
      `With these changes flipset reads the file in another way. Fit it so that it says, as before: ${found}.`,
    );
  }
  return bytes;
}
