import { unzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { readTable } from "../../../src/io/read-table.js";
import { fixture, read, refusal, sheetXml, workbook } from "./files.js";

const cellsOf = (table: readonly object[]) => table.map((row) => Object.values(row));

describe("lines above a table with no header", () => {
  const rows = "slow film\t0\nwarm story\t1\nclever plot\t1\n";

  test.each([undefined, false])("texts that have no label yet are rows, with header: %s", async (header) => {
    const table = await read(`great film\ndull story\n${rows}`, { header });
    expect(cellsOf(table).slice(0, 3)).toEqual([
      ["great film", ""],
      ["dull story", ""],
      ["slow film", "0"],
    ]);
    expect([table.length, table.source?.warnings]).toEqual([5, []]);
  });

  test.each([
    ["set apart", `Reviews\n\n${rows}`],
    ["directly above texts", `Reviews\n${rows}`],
    ["above numbers", "Reviews\n0\tslow film\n1\twarm story\n1\tclever plot\n"],
  ])("a title %s is skipped, and named", async (_, text) => {
    const { length, source } = await read(text);
    expect([length, source?.warnings]).toEqual([3, [expect.stringMatching(/line 1 \("Reviews"\) was skipped/)]]);
  });

  test("a full row above a header is named", async () => {
    expect((await read("so good,1\ntext,label\nso bad,0\nfine,1\n")).source?.warnings.join()).toMatch(
      /line 1 \("so good"/,
    );
  });
});

describe("headers that look like data", () => {
  test("pandas' 0,1 above words is no row", async () => {
    const table = await read("0,1\ngreat film,1\ndull film,0\n");
    expect(table).toEqual([
      { 1: "great film", 2: "1" },
      { 1: "dull film", 2: "0" },
    ]);
    expect(table.source?.warnings.join()).toMatch(/line 1 .* column numbers/);
  });

  test("above numbers it stays a row, with a warning unless its values recur", async () => {
    expect((await read("0,1\n0.5,1\n2.5,0\n")).source?.warnings.join()).toMatch(
      /line 1 .* read as a row.*`header: true`/,
    );
    expect((await read("0,1\n1,1\n0,0\n")).source?.warnings).toEqual([]);
  });

  test("beside an index it names the columns", async () => {
    expect(await read(",0,1\n0,0.5,1\n1,2.5,0\n")).toEqual([
      { 0: "0.5", 1: "1" },
      { 0: "2.5", 1: "0" },
    ]);
  });

  test("a row that equals a header of numbers is kept, and a text that equals its header is named", async () => {
    expect(await read("0,1\n1,1\n0,1\n", { header: true })).toHaveLength(2);
    expect((await read("text\ncall me\nText\n")).source?.warnings.join()).toMatch(/line 3: skipped "Text"/);
  });
});

describe("stray quotes", () => {
  const swallowing =
    'label\ttext\ngood\t"great film\nbad\tdull film\nbad\tslow story"\ngood\tclever plot\nbad\tawful\n';

  test("two that pair up do not swallow the rows between", async () => {
    const table = await read(swallowing);
    expect(table.map((row) => row.text)).toEqual(['"great film', "dull film", 'slow story"', "clever plot", "awful"]);
    expect(table.source?.warnings.join()).toMatch(/line 2: .* read as rows/);
  });

  test("they are warned of in a file that needs its other quotes", async () => {
    expect((await read(`${swallowing}bad\t"a\ttab"\n`)).source?.warnings.join()).toMatch(/line 2: .* read as one cell/);
  });

  test("a text whose lines only happen to have a row's width stays whole", async () => {
    expect((await read('text,label\n"well, yes\nand no",1\nfine,1\ndull,0\n'))[0].text).toBe("well, yes\nand no");
  });

  test("the line that keeps one from being text is named", async () => {
    const text = 'label\ttext\ngood\tgreat\nbad\t"dull\ngood\twarm\nbad\tslowgood\tclever\nbad\tawful\n';
    await expect(read(text)).rejects.toMatchObject(refusal("ambiguous-file", /line 5 has 3 cells.*line 3/));
  });
});

describe("workbooks", () => {
  const table = sheetXml([
    ["a", "b"],
    ["1", "2"],
  ]);

  test.each(["chart-sheet.xlsx", "far-cell.xlsx"])("%s gives its one table", async (name) => {
    expect((await readTable(fixture(name))).map((row) => row.label)).toEqual(["a", "b", "a"]);
  });

  test("a hidden sheet is no second table, and can still be named", async () => {
    const parts = unzipSync(
      workbook({
        Lookup: sheetXml([
          ["c", "d"],
          ["3", "4"],
        ]),
        Data: table,
      }),
    );
    const list = Buffer.from(parts["xl/workbook.xml"]).toString().replace("<sheet ", '<sheet state="hidden" ');
    const book = zipSync({ ...parts, "xl/workbook.xml": Buffer.from(list) });
    expect(await read(book)).toEqual([{ a: "1", b: "2" }]);
    expect(await read(book, { sheet: "Lookup" })).toEqual([{ c: "3", d: "4" }]);
  });

  test("a far cell that holds something is named", async () => {
    const far = '<row r="900000"><c r="XFD900000"><v>1</v></c></row>';
    await expect(read(workbook({ S: table + far }))).rejects.toMatchObject(
      refusal("too-large", /row 900,000 and column XFD/),
    );
  });
});

test("long decimals in Parquet keep their digits", async () => {
  const ids = (await readTable(fixture("decimal-ids.parquet"))).map((row) => row.dec18);
  expect(ids).toEqual(["123456789012345671", "123456789012345672", 3]);
});

test.each([
  ["LIBSVM", "+1 1:0.5 2:1 3:0.25\n-1 1:0.1 3:0.75\n"],
  ["ARFF", "% loans\n@RELATION loans\n@attribute age numeric\n@data\n25,a\n50,b\n"],
])("%s is refused by name", async (format, text) => {
  await expect(read(text)).rejects.toMatchObject(
    refusal("unreadable-file", new RegExp(`not a table, but ${format}.* reads CSV`)),
  );
});
