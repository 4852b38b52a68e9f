// From the bytes of each kind of file to the body of its table, and to the way of editing that file.

import { InputError } from "../../base/errors.js";
import type { FileKind, ReadOptions } from "../../table/layout.js";
import { decode } from "../encoding.js";
import type { CellHabits } from "./assemble.js";
import type { Editor } from "./edits.js";
import { findBody } from "./find-body.js";
import type { Body, Remarks } from "./grid.js";
import { textLayoutOf } from "./layout.js";
import type { Sheet } from "./sheet.js";

export interface OpenedTable {
  readonly kind: FileKind;
  readonly body: Body;
  readonly habits: CellHabits;
  readonly edit: Editor;
  /** What a model keeps of the file, from which it can be opened again. */
  readonly content: () => Buffer;
}

const TYPED_CELLS: CellHabits = { absent: null, usualMark: "." };

/** Texts that would pass for a table of one column. */
const NOT_DELIMITED = [
  [/^\s*(?:%.*[\r\n]\s*)*@relation\s/i, "ARFF", "Save it as one of those"],
  [
    /^(?:#.*\r?\n)*(?:[+-]?\d[\d.]*(?: +(?:qid|\d+):[\d.e+-]+)+ *(?:#.*)?(?:\r?\n|$)){2}/,
    "LIBSVM",
    "Save its labels as one of those, and its features as a matrix in .npz",
  ],
] as const;

/** Content decides, as standard input has no name. The name only settles a file that opens with a bracket or a comment. */
function isJson(text: Buffer, name: string): boolean {
  const opening = text.toString("latin1", 0, 4096);
  if (/^\s*(?:\{\s*["}]|\[\s*(?:\{\s*["}]|\[|\]\s*$))/.test(opening)) return true;
  const opensWithList = /^\s*\[\s*["\d-].*\]\s*(?:$|\n\s*\[)/.test(opening);
  return opensWithList || (/^\s*(?:[[{]|\/[/*])/.test(opening) && /\.(?:nd)?jsonl?(?:\.gz)?$/i.test(name));
}

/** Blanks the code fence around text copied from a chat or a README, so that lines and bytes keep their places. */
function withoutFence(text: Buffer, remarks: Remarks): { bare: Buffer; refence(edited: Buffer): Buffer } {
  const opening = /^\s*```\w*(?=[\r\n])/.exec(text.toString("latin1", 0, 64))?.[0].length;
  const closing = /(?<=[\r\n])```\s*$/.exec(text.subarray(-64).toString("latin1"))?.[0].length;
  if (!opening || !closing) return { bare: text, refence: (edited) => edited };
  remarks.notes.push("skipped a code fence");
  const [head, tail] = [text.subarray(0, opening), text.subarray(-closing)];
  return {
    bare: Buffer.from(text.subarray(0, -closing)).fill(" ", head.indexOf("`"), opening),
    refence: (edited) => Buffer.concat([head, edited.subarray(opening), tail]),
  };
}

/** A delimited or JSON file. */
export async function openText(
  bytes: Buffer,
  name: string,
  options: ReadOptions,
  remarks: Remarks,
): Promise<OpenedTable> {
  const { text, encode } = await decode(bytes, name, { encoding: options.encoding, remarks });
  const { bare, refence } = withoutFence(text, remarks);
  const asSaved = (edit: Editor): Pick<OpenedTable, "edit" | "content"> => ({
    edit: async (edits, warnings) => encode(refence(await edit(edits, warnings))),
    content: () => bytes,
  });
  if (isJson(bare, name)) {
    const { readJson } = await import("./json.js");
    remarks.notes.push("JSON");
    const { body, edit, isLines } = readJson(bare, name, options, remarks);
    return { kind: isLines ? "jsonl" : "json", body, habits: TYPED_CELLS, ...asSaved(edit) };
  }
  const opening = options.delimiter === undefined ? bare.toString("latin1", 0, 2 ** 16) : "";
  const [, format, wayOut] = NOT_DELIMITED.find(([pattern]) => pattern.test(opening)) ?? [];
  if (format) {
    const known = "flipset reads CSV, TSV, JSON, JSON Lines, xlsx and Parquet";
    throw new InputError("unreadable-file", `${name} is not a table, but ${format}. ${known}. ${wayOut}.`);
  }
  const { readDelimited } = await import("./delimited.js");
  const { grid, delimiter, editorOf } = await readDelimited(bare, name, options.delimiter, remarks);
  // Semicolons are the habit of countries with decimal commas, but not theirs alone.
  const habits: CellHabits = {
    absent: "",
    usualMark: delimiter === ";" ? undefined : ".",
    text: textLayoutOf(bytes, text, delimiter),
  };
  const body = findBody(grid, options.header, remarks);
  return { kind: delimiter === "\t" ? "tsv" : "csv", body, habits, ...asSaved(editorOf(body)) };
}

export async function openSheet(
  sheet: Sheet,
  name: string,
  options: ReadOptions,
  remarks: Remarks,
): Promise<OpenedTable> {
  const { editSheet, gridOf, packSheet } = await import("./sheet.js");
  const body = findBody(gridOf(sheet, name), options.header, remarks);
  const edit: Editor = (edits, warnings) => editSheet(sheet, body, edits, warnings);
  return { kind: "xlsx", body, habits: TYPED_CELLS, edit, content: () => packSheet(sheet) };
}

export async function openParquet(bytes: Buffer, name: string, remarks: Remarks): Promise<OpenedTable> {
  const body = await (await import("./parquet.js")).readParquet(bytes, name, remarks);
  const edit: Editor = async (edits) => (await import("./parquet-edit.js")).editParquet(bytes, body, edits);
  return { kind: "parquet", body, habits: TYPED_CELLS, edit, content: () => bytes };
}
