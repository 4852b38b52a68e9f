import readWorkbook from "read-excel-file/universal";
import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import { counted, integer } from "../../base/wording.js";
import { quoted, quotedList } from "../../table/cells.js";
import { findColumn } from "../../table/table.js";
import { checkMemory, checkShape, LIMITS, tooLarge } from "../limits.js";
import { damaged } from "../read-file.js";
import { unzipSome, zipChunks } from "../zip.js";
import { emptyFile, isEmpty, type Remarks } from "./grid.js";
import type { Sheet } from "./sheet.js";

type ReadSheet = { sheet: string; data: unknown[][]; isHidden: boolean };

/** The heap that a byte of XML takes, as a string and then as cells. */
const GROWTH = 4;
/** The start of a row or a cell, its address, and the mark that it ends at once. */
const CELL = /<(?:\w+:)?(?:c|row) [^<>]{0,200}?\br=["']([A-Z]*)(\d+)["'][^<>]{0,400}?(\/>|><\/|>)/g;
const SHEET = /<(?:\w+:)?sheet [^<>]*>/g;
const FORMULA_ERROR = /<c r="(\w+)"[^<>]{0,200} t="e"/;

/** The library fills the rectangle of the cells that hold something, so a far-off one could take all the memory. */
function checkExtent(xml: string, name: string): void {
  let [lastRow, rows, letters] = [0, 0, ""];
  for (const [, column, row, end] of xml.matchAll(CELL)) {
    lastRow = Math.max(lastRow, Number(row));
    if (column === "" || end !== ">") continue;
    rows = Math.max(rows, Number(row));
    if (column.length > letters.length || (column.length === letters.length && column > letters)) letters = column;
  }
  const columns = [...letters].reduce((total, letter) => 26 * total + letter.charCodeAt(0) - 64, 0);
  checkShape(name, lastRow, 0);
  if (rows * columns > LIMITS.cells) {
    const found = `has cells as far as row ${integer(rows)} and column ${letters}, or over ${counted(LIMITS.cells, "cell")}`;
    throw tooLarge(name, found, "Delete any cell that lies far from the table.");
  }
  checkShape(name, rows, columns);
  checkMemory(name, 8 * rows * columns);
}

async function readSheets(bytes: Buffer, name: string, remarks: Remarks): Promise<ReadSheet[]> {
  const parts = await unzipSome(bytes, name, LIMITS.workbookBytes, (entry) => /\.(?:xml|rels)$/.test(entry));
  checkMemory(name, GROWTH * [...parts.values()].reduce((total, part) => total + part.length, 0));
  for (const [entry, part] of parts) {
    if (!entry.startsWith("xl/")) continue;
    const xml = part.toString("latin1");
    checkExtent(xml, name);
    const address = FORMULA_ERROR.exec(xml)?.[1];
    if (address)
      remarks.warnings.push(`${name}: formula errors, such as in cell ${address}, were read as empty cells.`);
  }
  try {
    // Packed again without compression, so that the library unpacks only what was checked.
    const checked = zipChunks([...parts].map(([entry, part]) => ({ name: entry, chunks: [part] })));
    const file = new Blob(checked as Uint8Array<ArrayBuffer>[]);
    const sheets = await readWorkbook(file, { trim: false, parseNumber: keepDigits });
    const tags = parts.get("xl/workbook.xml")?.toString().match(SHEET) ?? [];
    // A sheet that holds only a chart comes with no data at all.
    return sheets.map(({ sheet, data = [] }, at) => ({
      sheet,
      data,
      isHidden: /\sstate=.(?:veryH|h)idden/.test(tags[at]),
    }));
  } catch (error) {
    throw damaged(name, "an Excel workbook", error);
  }
}

/** An integer too long for a float is likely an id. */
function keepDigits(text: string): number | string {
  const value = Number(text);
  return Number.isNaN(value) || (/^\d+$/.test(text) && !Number.isSafeInteger(value)) ? text : value;
}

function chooseSheet(sheets: ReadSheet[], name: string, wanted: string | undefined, remarks: Remarks): ReadSheet {
  const names = sheets.map(({ sheet }) => sheet);
  if (wanted !== undefined) {
    const found = findColumn(names, wanted);
    if (found !== undefined) return sheets[names.indexOf(found)];
    throw new InputError(
      "bad-option",
      `${name} has no sheet ${quoted(wanted)}. Give ${option("sheet")} one of ${quotedList(names, 20)}.`,
    );
  }
  const isWide = (row: unknown[]) => row.filter((cell) => !isEmpty(cell)).length > 1;
  const filled = sheets.filter(({ data }) => data.some((row) => !row.every(isEmpty)));
  // A cover or a page of notes has no second row with cells side by side.
  const tables = filled.filter(({ data }) => data.filter(isWide).length > 1);
  const visible = tables.filter(({ isHidden }) => !isHidden);
  const candidates = [visible, tables].find(({ length }) => length > 0) ?? filled;
  if (candidates.length === 0) throw emptyFile(name);
  if (candidates.length > 1) {
    const found = quotedList(
      candidates.map(({ sheet }) => sheet),
      20,
    );
    throw new InputError(
      "ambiguous-file",
      `${name} has tables on the sheets ${found}. Pick one with ${option("sheet")}.`,
    );
  }
  for (const { sheet, isHidden } of filled.filter((other) => other !== candidates[0])) {
    remarks.notes.push(`skipped the ${isHidden ? "hidden sheet" : "notes on"} ${quoted(sheet)}`);
  }
  return candidates[0];
}

/** One sheet of an xlsx file. */
export async function readSheet(
  bytes: Buffer,
  name: string,
  wanted: string | undefined,
  remarks: Remarks,
): Promise<Sheet> {
  remarks.notes.push("Excel workbook");
  const sheets = await readSheets(bytes, name, remarks);
  const { sheet, data } = chooseSheet(sheets, name, wanted, remarks);
  remarks.notes.push(`sheet ${quoted(sheet)}`);
  const others = sheets.map((other) => other.sheet).filter((other) => other !== sheet);
  const leftOut = ["any formatting, charts and comments", "any formulas, whose results stay unless they were errors"];
  if (others.length > 0) leftOut.unshift(`the ${others.length > 1 ? "sheets" : "sheet"} ${quotedList(others, 20)}`);
  return { name: sheet, data, leftOut };
}
