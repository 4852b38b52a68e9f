// A corrected table made from a model's cells: for another kind of file than the original, or where there is no original.

import { stringify } from "csv-stringify/sync";
import { counted } from "../base/wording.js";
import type { Manifest } from "../model/manifest.js";
import type { Corrected } from "../query/corrected.js";
import type { SkippedColumn } from "../table/layout.js";
import type { StoredCell } from "../table/table.js";
import { inertCell } from "./csv.js";

export function jsonLines({ kept, columns }: Corrected, asList: boolean): string[] {
  const rows = kept.map((_, at) =>
    JSON.stringify(Object.fromEntries([...columns].map(([name, cells]) => [name, cells[at]]))),
  );
  if (!asList) return rows.map((row) => `${row}\n`);
  return ["[\n", ...rows.map((row, at) => `${row}${at + 1 < rows.length ? "," : ""}\n`), "]\n"];
}

function skippedCell({ copyOf, numbers }: SkippedColumn, at: number, { kept, columns }: Corrected): StoredCell {
  if (copyOf !== undefined) return columns.get(copyOf)?.[at] ?? null;
  return typeof numbers === "number" ? numbers + kept[at] : (numbers?.[kept[at]] ?? null);
}

/** It keeps the training file's header, delimiter and line ends. */
export function delimitedLines(
  manifest: Manifest,
  corrected: Corrected,
  extension: string,
  warnings: string[],
): string[] {
  const { header, skipped = [], text } = manifest.summary.layout ?? { header: manifest.columns };
  const given = text?.delimiter ?? ",";
  const delimiter = extension === "tsv" ? "\t" : extension === "csv" && given === "\t" ? "," : given;
  // A spreadsheet set to another delimiter would start a new cell, and maybe a formula, at a bare one.
  const options = { delimiter, record_delimiter: text?.lineEnd, quoted_match: /[\r\n]|[,;\t]\s*[=+\-@＝＋－＠]/ };
  let guarded = 0;
  const written = (cell: StoredCell): string => {
    const plain = String(cell ?? "");
    const inert = text || typeof cell !== "string" ? plain : inertCell(plain);
    guarded += Number(inert !== plain);
    return inert;
  };
  const lines = corrected.kept.map((_, at) => {
    const cells = Array.from(corrected.columns.values(), (column) => column[at]);
    for (const column of skipped) cells.splice(column.at, 0, skippedCell(column, at, corrected));
    return stringify([cells.map(written)], options);
  });
  const head = header ? stringify([header.map(written)], options) : "";
  if (guarded > 0) {
    warnings.push(
      `An apostrophe was put before ${counted(guarded, "text")} that a spreadsheet would run as a formula. ` +
        "A .jsonl file keeps every text as it was.",
    );
  }
  // Excel takes a file for UTF-8 only if it has the mark.
  const isMarked =
    text?.marked || manifest.summary.notes.some((note) => /^(?:Excel workbook|Windows-\d+)$/i.test(note));
  return [`${isMarked ? "\ufeff" : ""}${head}`, ...lines];
}
