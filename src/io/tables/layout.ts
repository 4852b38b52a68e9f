import { basename } from "node:path";
import { cellText } from "../../table/cells.js";
import type { SkippedColumn, TableLayout } from "../../table/layout.js";
import { type Body, isEmpty } from "./grid.js";

type Kept = readonly { readonly name: string; readonly at: number }[];

function skippedAt(at: number, { records }: Body, kept: Kept): SkippedColumn {
  if (records.every((record) => isEmpty(record[at]))) return { at };
  const cells = records.map((record) => cellText(record[at]));
  const original = kept.find((column) => records.every((record, row) => cellText(record[column.at]) === cells[row]));
  if (original) return { at, copyOf: original.name };
  const first = Number(cells[0]);
  return { at, numbers: cells.every((cell, row) => cell === String(first + row)) ? first : cells };
}

/** Call it while the body still has its records. */
export function layoutOf(body: Body, kept: Kept, text: TableLayout["text"]): TableLayout {
  const taken = new Set(kept.map(({ at }) => at));
  const positions = [...(body.header ?? body.records[0]).keys()];
  return {
    file: basename(body.name),
    ...(body.header && { header: Array.from(body.header, cellText) }),
    skipped: positions.filter((at) => !taken.has(at)).map((at) => skippedAt(at, body, kept)),
    ...(text && { text }),
  };
}

/** How a delimited file was written, from its own bytes and the same as UTF-8. */
export function textLayoutOf(bytes: Buffer, utf8: Buffer, delimiter = ","): TableLayout["text"] {
  const lineEnd = utf8[utf8.indexOf("\n") - 1] === 13 ? "\r\n" : "\n";
  return { delimiter, lineEnd, marked: bytes.length !== utf8.length };
}
