import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { zipSync } from "fflate";
import { afterAll, expect } from "vitest";
import { type ReadTableOptions, readTable } from "../../../src/io/read-table.js";
import { cellText } from "../../../src/table/cells.js";
import { detectDateFormat, parseDate } from "../../../src/table/dates.js";
import { readIds } from "../../../src/table/ids.js";
import { readLabels } from "../../../src/table/labels.js";
import { detectNumberFormat, parseNumber } from "../../../src/table/numbers.js";
import { requireColumn, type Table } from "../../../src/table/table.js";

const folder = mkdtempSync(join(tmpdir(), "flipset-tables-"));
afterAll(() => rmSync(folder, { recursive: true }));

export function fixture(name: string): string {
  return fileURLToPath(new URL(`../../fixtures/tables/${name}`, import.meta.url));
}

export function save(content: string | Uint8Array, name = "data"): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

export function read(content: string | Uint8Array, options?: ReadTableOptions): Promise<Table> {
  return readTable(save(content), options);
}

export const cleanText = readFileSync(fixture("loans.csv"), "utf8").replaceAll("\r\n", "\n");

/** All that a model would take from the loans table, however it was saved. */
export function meaningOf(table: Table, names = ["id", "text", "amount", "opened", "label"]) {
  const [id, text, amount, opened, label] = names.map((name) => requireColumn(table, name, "--ignore"));
  const [numbers, dates] = [detectNumberFormat(table, amount), detectDateFormat(table, opened)];
  return {
    columns: table.source?.columns.length,
    ids: readIds(table, id),
    texts: table.map((row) => cellText(row[text]).trim()),
    amounts: numbers && table.map((row) => parseNumber(row[amount], numbers)),
    opened: dates && table.map((row) => parseDate(row[opened], dates)),
    labels: readLabels(table, label).labels,
  };
}

export function sheetXml(rows: readonly (readonly string[])[]): string {
  const cell = (text: string, at: string) => `<c r="${at}" t="inlineStr"><is><t>${text}</t></is></c>`;
  const cells = (row: readonly string[], line: number) => row.map((text, at) => cell(text, "ABCDEFGH"[at] + line));
  return rows.map((row, at) => `<row r="${at + 1}">${cells(row, at + 1).join("")}</row>`).join("");
}

/** The least that is a workbook, from each sheet's rows as XML. */
export function workbook(sheets: Record<string, string>): Uint8Array {
  const names = Object.keys(sheets);
  const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
  const list = names.map((name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="r${at}"/>`);
  const links = names.map(
    (_, at) => `<Relationship Id="r${at}" Type="${relations}/worksheet" Target="worksheets/${at}.xml"/>`,
  );
  const parts = [
    ["xl/workbook.xml", `<workbook xmlns:r="${relations}"><sheets>${list.join("")}</sheets></workbook>`],
    ["xl/_rels/workbook.xml.rels", `<Relationships>${links.join("")}</Relationships>`],
    ...names.map((name, at) => [
      `xl/worksheets/${at}.xml`,
      `<worksheet><sheetData>${sheets[name]}</sheetData></worksheet>`,
    ]),
  ];
  return zipSync(Object.fromEntries(parts.map(([name, xml]) => [name, Buffer.from(xml)])));
}

export function refusal(code: string, message: RegExp) {
  return { name: "InputError", code, message: expect.stringMatching(message) };
}
