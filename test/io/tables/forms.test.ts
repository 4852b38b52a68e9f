import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import { zipSync } from "fflate";
import iconv from "iconv-lite";
import { expect, test, vi } from "vitest";
import { readTable } from "../../../src/io/read-table.js";
import { cleanText, fixture, meaningOf, read, sheetXml, workbook } from "./files.js";

const grid: string[][] = parse(cleanText);
const [header, ...body] = grid;
const objects = body.map((cells) => Object.fromEntries(header.map((name, at) => [name, cells[at]])));
const typed = objects.map((row) => ({
  ...row,
  amount: row.amount ? Number(row.amount) : null,
  label: Number(row.label),
}));
const clean = meaningOf(await readTable(fixture("loans.csv")));

function changing(column: string, change: (cell: string, row: number) => string, delimiter = ","): string {
  const rows = objects.map((row, at) => ({ ...row, [column]: row[column] && change(row[column], at) }));
  return stringify(rows, { header: true, delimiter });
}
const amountsIn = (locale: string, delimiter: string, options?: Intl.NumberFormatOptions) =>
  changing("amount", (cell) => Number(cell).toLocaleString(locale, options), delimiter);
const datesAs = (pattern: string) => changing("opened", (cell) => cell.replace(/(\d+)-(\d+)-(\d+)/, pattern));
const labelsAs = (no: string[], yes: string[]) =>
  changing("label", (cell, row) => (cell === "1" ? yes : no)[row % no.length]);
const byColumn = (pack: (cells: string[]) => unknown) =>
  JSON.stringify(Object.fromEntries(header.map((name) => [name, pack(objects.map((row) => row[name]))])));

/** Each form, and what must be said of it. */
const forms: [string, string | Uint8Array, RegExp?][] = [
  ["semicolons", stringify(grid, { delimiter: ";" }), /semicolons/],
  ["tabs", stringify(grid, { delimiter: "\t" }), /tabs/],
  ["pipes", stringify(grid, { delimiter: "|" }), /pipes/],
  ["Excel's sep= line", `sep=;\r\n${stringify(grid, { delimiter: ";" })}`],
  ["every cell quoted", stringify(grid, { quoted: true })],
  ["spaces after commas", stringify(grid, { delimiter: ", ", quoted_match: /,/ }), /spaces around/],
  ["backslashes before quotes", stringify(grid, { escape: "\\" }), /backslashes/],
  ["tabs and no quoting", grid.map((cells) => cells.join("\t")).join("\n"), /stray quotes/],
  ["decimal commas", amountsIn("de", ";", { useGrouping: false }), /decimal commas/],
  ["decimal commas between commas", amountsIn("de", ",", { useGrouping: false })],
  ["thousands points", amountsIn("de", ";")],
  ["thousands commas", amountsIn("en", ",")],
  ["thousands spaces", amountsIn("fr", "\t")],
  ["thousands apostrophes", amountsIn("de-CH", ";")],
  ["lakhs", amountsIn("en-IN", ",")],
  ["accountants' dollars", amountsIn("en", ",", { style: "currency", currency: "USD", currencySign: "accounting" })],
  ["euros", amountsIn("de", ";", { style: "currency", currency: "EUR" })],
  ["dates with the day first", datesAs("$3/$2/$1")],
  ["dates with the month first", datesAs("$2/$3/$1")],
  ["dates with full stops", datesAs("$3.$2.$1")],
  ["a byte-order mark", `\ufeff${cleanText}`],
  ["UTF-16LE", iconv.encode(cleanText, "utf-16le", { addBOM: true }), /UTF-16LE/],
  ["UTF-16BE", iconv.encode(cleanText, "utf-16be", { addBOM: true }), /UTF-16BE/],
  ["UTF-32", iconv.encode(cleanText, "utf-32le", { addBOM: true }), /UTF-32LE/],
  ["Windows-1252", iconv.encode(cleanText, "windows-1252"), /line 2 is not UTF-8.*windows-1252/],
  ["decomposed accents", cleanText.normalize("NFD")],
  ["CRLF", cleanText.replaceAll("\n", "\r\n")],
  ["CR", cleanText.replaceAll("\n", "\r")],
  ["mixed line ends", cleanText.replace(/\n/g, (_, at) => ["\n", "\r\n", "\r"][at % 3])],
  ["no last line end", cleanText.trimEnd()],
  ["a closing Ctrl-Z", `${cleanText}\x1a`],
  ["title rows", `Loans\n\nSpring, all branches\n${cleanText}`, /skipped 2 title rows/],
  ["title rows as Excel pads them", `Loans,,,,\nExported,2024-06-01,,,\n,,,,\n${cleanText}`, /skipped 2 title rows/],
  ["comment lines", `# made by a, b, c, d, e, f\n${cleanText}`, /skipped 1 title row/],
  ["a code fence", `\`\`\`csv\n${cleanText}\`\`\`\n`, /code fence/],
  ["a row of units", stringify([header, ["", "", "EUR", "", "0/1"], ...body]), /line 2: skipped a row of units/],
  ["a row of totals", `${cleanText}Total,,,,4\n`, /line 10: skipped a row of totals/],
  ["a remark underneath", `${cleanText}\nSource: the ledger\n`, /line 11: skipped 1 row under the table/],
  ["empty rows", cleanText.replace("\n009", "\n\n,,,,\n  \n009"), /skipped 3 empty rows/],
  ["empty columns", stringify(grid.map(([id, ...rest]) => ["", id, "", ...rest, ""])), /skipped 3 empty columns/],
  ["a delimiter after each row", [header.join(), ...body.map((cells) => `${stringify([cells]).trim()},`)].join("\n")],
  ["header case and spaces", stringify([[" ID", "Text ", "AMOUNT", " Opened ", "Label\u00a0"], ...body])],
  ["pandas' index", stringify(grid.map((cells, at) => [at ? at * 3 : "", ...cells])), /row numbers/],
  [
    "pandas' index, saved twice",
    stringify(grid.map((cells, at) => [at || "", at || "Unnamed: 0", ...cells])),
    /row numbers/,
  ],
  ["R's row numbers", stringify([header, ...body.map((cells, at) => [at + 1, ...cells])]), /row numbers/],
  [
    "two files joined",
    `${stringify(grid.slice(0, 4))}\ufeff${stringify([header, ...body.slice(3)])}`,
    /1 repeated header/,
  ],
  ["a column given twice", stringify(grid.map((cells) => [...cells, cells[4]])), /copy of column "label"/],
  ["labels as 1.0", labelsAs(["0.0", "0"], ["1", "1.0"])],
  [
    "labels as numpy.savetxt writes them",
    labelsAs(["0.000000000000000000e+00", "0E+00"], ["1.000000000000000000e+00", "1"]),
  ],
  ["labels as TRUE", labelsAs(["FALSE", "false"], ["True", "TRUE"])],
  ["labels as Yes", labelsAs([" No", "no"], [" Yes", "YES "])],
  ["labels as all of these", labelsAs(["0", "FALSE", " No"], ["1.0", "TRUE", " Yes"])],
  ["labels with a full stop", labelsAs(["<=50K", " <=50K."], [">50K.", ">50K"])],
  ["gzip", gzipSync(cleanText), /gzip/],
  ["a zip of one file", zipSync({ "loans.csv": Buffer.from(cleanText) }), /zip/],
  ["JSON", JSON.stringify(typed)],
  ["indented JSON in UTF-16", iconv.encode(JSON.stringify(typed, null, 2), "utf-16le", { addBOM: true })],
  ["JSON with Python's NaN", JSON.stringify(typed).replace("null", "NaN")],
  ["JSON rows under a key", JSON.stringify({ version: 1, data: typed }), /rows under "data"/],
  ["JSON lists of cells", JSON.stringify(grid)],
  ["JSON lists by column", byColumn((cells) => cells)],
  ["pandas' default JSON", byColumn((cells) => ({ ...cells }))],
  ["pandas' JSON by index", JSON.stringify({ ...typed })],
  ["pandas' split JSON", JSON.stringify({ columns: header, index: [...body.keys()], data: body })],
  [
    "pandas' table JSON",
    JSON.stringify({
      schema: { primaryKey: ["index"], pandas_version: "1.4.0" },
      data: typed.map((row, index) => ({ index, ...row })),
    }),
    /row numbers/,
  ],
  ["JSON Lines", typed.map((row) => `${JSON.stringify(row)}\r\n\r\n`).join("")],
  ["JSON Lines of lists", grid.map((cells) => JSON.stringify(cells)).join("\n")],
  ["gzipped JSON Lines", gzipSync(typed.map((row) => JSON.stringify(row)).join("\n"))],
  ["xlsx from pandas, away from the corner", readFileSync(fixture("loans.xlsx")), /sheet "Sheet1"/],
  ["xlsx after a cover sheet", workbook({ About: sheetXml([["Read me"]]), Loans: sheetXml(grid) }), /notes on "About"/],
  ["Parquet in several groups", readFileSync(fixture("loans.parquet")), /Parquet/],
  ["Parquet with Zstandard and an index", readFileSync(fixture("loans-zstd-indexed.parquet")), /row numbers/],
];

test("the clean file means what it says", () => {
  expect(clean.ids.slice(0, 2)).toEqual(["007", "008"]);
  expect(clean.texts[1]).toBe('says "soon", then later');
  expect(clean.amounts).toEqual([1250.5, 87500, -3.25, 940, 12000.75, Number.NaN, 310.1, 2e6]);
  expect(clean.opened?.[0]).toBe(Date.UTC(2024, 0, 31));
  expect([...clean.labels]).toEqual([1, 0, 0, 1, 0, 1, 1, 0]);
});

test.each(forms.map(([name, content, remark]) => ({ name, content, remark })))(
  "$name reads as the clean file does",
  async ({ content, remark }) => {
    const table = await read(content);
    expect(meaningOf(table)).toEqual(clean);
    if (remark) expect([table.source?.notes, table.source?.warnings].join()).toMatch(remark);
    else expect(table.source?.warnings).toEqual([]);
  },
);

test.each([",", ";", "\t"])(
  "a file with no header and %j between cells reads as the clean file does",
  async (delimiter) => {
    const table = await read(stringify(body, { delimiter }));
    expect(table.source?.hasHeader).toBe(false);
    expect(meaningOf(table, ["1", "2", "3", "4", "5"])).toEqual(clean);
  },
);

test("standard input reads as the clean file does", async () => {
  const packed = gzipSync(cleanText);
  const pipe = Readable.from([packed.subarray(0, 1), packed.subarray(1)]);
  const spy = vi.spyOn(process, "stdin", "get").mockReturnValue(pipe as unknown as typeof process.stdin);
  const table = await readTable("-").finally(() => spy.mockRestore());
  expect(meaningOf(table)).toEqual(clean);
  expect(table.source?.name).toBe("standard input");
});
