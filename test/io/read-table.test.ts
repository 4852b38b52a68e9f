import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { readTable } from "../../src/io/read-table.js";
import { detectNumberFormat } from "../../src/table/numbers.js";
import { cleanText, fixture, read, refusal, save, sheetXml, workbook } from "./tables/files.js";

const cellsOf = async (...input: Parameters<typeof read>) => (await read(...input)).map((row) => Object.values(row));

describe("quotes and line breaks", () => {
  test("a line break in a text is kept, and later rows keep their true lines", async () => {
    const table = await read('text,label\r\n"one\r\n\r\ntwo",a\r\n\r\nthree,b\r\n');
    expect(table.map((row) => row.text)).toEqual(["one\n\ntwo", "three"]);
    expect(Array.from(table.source?.lines ?? [])).toEqual([2, 6]);
  });

  test("stray quotes stay in the text, beside cells that are properly quoted", async () => {
    expect(await cellsOf('text,label\na 5" nail,1\n"Hi" she said,0\n"a, b",1\n')).toEqual([
      ['a 5" nail', "1"],
      ['"Hi" she said', "0"],
      ["a, b", "1"],
    ]);
  });

  test("a quote that opens a text does not swallow the next rows", async () => {
    const rows = [
      ["ham", '"are you in'],
      ["spam", "win now"],
      ["ham", 'he said "no" twice'],
      ["ham", 'ok"'],
    ];
    expect(await cellsOf(rows.map((cells) => cells.join("\t")).join("\n"))).toEqual(rows);
  });

  test.each(['2,"open,0\n3,fine,1\n', '2,"open,0\n3,fine,1\n4,"shut",0\n'])(
    "a lost quote is named: %j",
    async (rest) => {
      await expect(read(`id,text,label\n1,"a, b",1\n${rest}`)).rejects.toMatchObject(
        refusal("ambiguous-file", /line 3: a quote/),
      );
    },
  );

  test("one column keeps a quoted line break beside a stray quote", async () => {
    expect(await cellsOf('text\n"one\ntwo"\na 5" nail\n')).toEqual([["one\ntwo"], ['a 5" nail']]);
  });

  test("a way of quoting that shows only late in a long file is found", async () => {
    const rows = await cellsOf(`text,label\n${'"plain, long enough",0\n'.repeat(60_000)}"say \\"hi\\"",1\n`);
    expect(rows.at(-1)).toEqual(['say "hi"', "1"]);
  });

  test("two stray quotes that happen to pair up are warned of", async () => {
    const table = await read('id,text,label\n1,"open,0\n2,shut",1\n3,fine,0\n');
    expect(table.source?.warnings.join()).toMatch(/line 2: a quoted cell runs over lines/);
  });
});

describe("headers", () => {
  test.each([
    ["label\n1\n0\n", true, 2],
    ["label\nham\nspam\nlabel\nham\n", true, 3],
    ["y\n1\n0\n", true, 2],
    ["1\n0\n0\n", false, 3],
    ["ham\nspam\nham\n", false, 3],
    [",label\n0,1\n1,0\n", true, 2],
    ["name,2019,2020,won\nAda,5,6,1\nBo,7,8,0\n", true, 2],
    ["0,1,2,3\n0.5,0.1,0.2,1\n0.3,0.2,0.9,0\n", true, 2],
    ["review,mood\nso good,glad\nso bad,sad\n", true, 2],
    ["so good,glad\nso bad,sad\nfine,glad\n", false, 3],
    ["?,3,a\n5,4,b\n6,2,a\n", false, 3],
    ["1,text,0\n2,more,1\n3,words,0\n", false, 3],
    ["4,5,\n1,2,3\n7,8,9\n", false, 3],
  ])("%j has a header: %s", async (text, hasHeader, rows) => {
    const table = await read(text);
    expect([table.source?.hasHeader, table.length]).toEqual([hasHeader, rows]);
  });

  test("one column of texts keeps its commas", async () => {
    expect(await cellsOf('text\nwell, yes\nno, never\n"so, so"\n')).toEqual([["well, yes"], ["no, never"], ["so, so"]]);
  });

  test("the option overrides what is detected", async () => {
    expect(await read("a,b\n1,2\n", { header: false })).toHaveLength(2);
    expect(await read("1,2\n3,4\n", { header: true })).toEqual([{ 1: "3", 2: "4" }]);
  });

  test.each(["__proto__,constructor\n1,2\n", '[{"__proto__":"1","constructor":"2"}]'])(
    "any name is data: %j",
    async (text) => {
      expect(Object.entries((await read(text))[0])).toEqual([
        ["__proto__", "1"],
        ["constructor", "2"],
      ]);
    },
  );

  test("two different columns of one name are both kept, with a warning", async () => {
    const table = await read("age,age\n1,2\n");
    expect(table).toEqual([{ age: "1", "age (2)": "2" }]);
    expect(table.source?.warnings.join()).toMatch(/both named "age"/);
  });
});

test("short rows are filled with empty cells and warned of", async () => {
  const table = await read("a,b,c\n1,2,3\n4,5\n6,7,8\n");
  expect(table[1]).toEqual({ a: "4", b: "5", c: "" });
  expect(table.source?.warnings.join()).toMatch(/line 3 has too few cells/);
});

test("a last row that is only called a total stays", async () => {
  expect(await read("firm,staff\nShell,5\nEni,7\nTotal,9\n")).toHaveLength(3);
});

test("1.234 is read by the marks of other columns, and refused where nothing shows them", async () => {
  const formatOf = async (text: string) => detectNumberFormat(await read(text), "a");
  expect(await formatOf("a;b\n1.234;0,5\n")).toEqual({ decimalMark: "," });
  expect(await formatOf("a;b\n1.234;0.5\n")).toEqual({ decimalMark: "." });
  expect(await formatOf("a,b\n1.234,5\n")).toEqual({ decimalMark: "." });
  for (const text of ["a;b\n1.234;5\n", "a,b\n1.500,5\n900,6\n"]) {
    await expect(formatOf(text)).rejects.toMatchObject(refusal("ambiguous-file", /line 2: "1\.\d+" in column "a"/));
  }
});

test("long integers keep their digits, and nested fields become columns", async () => {
  const rows = [
    { id: "4611686018427387905", "user.age": 41 },
    { id: 7, "user.age": 29 },
  ];
  expect(await read('{"id":4611686018427387905,"user":{"age":41}}\n{"id":7,"user":{"age":29}}')).toEqual(rows);
  expect(await readTable(fixture("nested.parquet"))).toEqual(rows);
});

test("JSON rows may differ in their keys, and are placed by line", async () => {
  const table = await read('[\n {"a": "x ] \\" NaN"},\n\n {"b": [1, 2]}\n]');
  expect(table).toEqual([
    { a: 'x ] " NaN', b: null },
    { a: null, b: "[1,2]" },
  ]);
  expect(Array.from(table.source?.lines ?? [])).toEqual([2, 4]);
});

test.each([
  ["windows-1250", "Zboží přišlo včas a je přesně podle popisu"],
  ["windows-1252", "The café was closed, and the bill came to €5"],
  ["Shift_JIS", "とても良い映画です。もう一度見たいと思いました"],
])("%s is detected, and a warning shows the letters as they were read", async (encoding, text) => {
  const table = await read(iconv.encode(`text\n${text}\n`, encoding));
  expect(table).toEqual([{ text }]);
  expect(table.source?.warnings.join()).toMatch(new RegExp(`line 2 .* read as ${encoding}: "${text.slice(0, 9)}`));
});

test("the option wins over what is detected", async () => {
  const bytes = iconv.encode("text,label\nочень хороший фильм,1\nсовсем плохой фильм,0\n", "windows-1251");
  expect((await read(bytes, { encoding: "windows-1251" }))[0].text).toBe("очень хороший фильм");
});

test.each([
  ["ascii", Buffer.from("label\né\nè\n")],
  ["ascii", Buffer.from("label\né\nè\n", "latin1")],
  ["utf-8", Buffer.from("label\né\nè\n", "latin1")],
  ["windows-1252", Buffer.from("label\n\x81\n\x8d\n", "latin1")],
  ["shift_jis", Buffer.from("label\n\x81\n\x82\n", "latin1")],
  ["utf-16le", Buffer.from("label\n\ud800\n\ud801\n", "utf16le")],
])("bytes that are not %s are refused, so two labels never become one (%#)", async (encoding, bytes) => {
  await expect(read(bytes, { encoding })).rejects.toMatchObject(refusal("ambiguous-file", /line 2: this line is not/));
});

test("UTF-16 may hold the replacement character, and needs its mark or the option", async () => {
  expect(await read(Buffer.from("\ufefftext\na \ufffd\n", "utf16le"))).toEqual([{ text: "a \ufffd" }]);
  const unmarked = Buffer.from(cleanText, "utf16le");
  await expect(read(unmarked)).rejects.toMatchObject(refusal("unreadable-file", /UTF-16 with no byte-order mark/));
  expect(await read(unmarked, { encoding: "utf-16" })).toEqual(await read(cleanText));
});

test.each([
  '{"train": [["book a table", 1], ["play a song", 0], ["a table", 1]], "test": [["a song", 0], ["next song", 0]]}',
  '{"train": [["book a table", 1], ["a table", 1]], "test": [["a song", 0], ["next song", 0]]}',
  '{"train": [{"a": "book", "b": 1}], "test": [{"a": "a song", "b": 0}, {"a": "next song", "b": 0}]}',
  '{"train": {"a": ["book"], "b": [1]}, "test": {"a": ["a song", "next song"], "b": [0, 0]}}',
])("JSON with rows under several keys names them, and the option picks one: %s", async (text) => {
  await expect(read(text)).rejects.toMatchObject(refusal("ambiguous-file", /"train", "test".*ick one with `sheet: /));
  expect(await cellsOf(text, { sheet: "test" })).toEqual([
    ["a song", 0],
    ["next song", 0],
  ]);
});

test("JSON keeps every character of a text, and Python's words for numbers outside one", async () => {
  const text = '{"a": "é\ufeffé: NaN \\ud83d\\ude00\ufeff", "b": NaN, "c": -Infinity, "d": [Infinity, 0], "e": 0}';
  expect(await read(text)).toEqual([
    { a: "é\ufeffé: NaN 😀\ufeff", b: null, c: "-Infinity", d: '["Infinity",0]', e: 0 },
  ]);
});

test("a workbook with two tables needs --sheet, by name or position", async () => {
  const book = workbook({
    Train: sheetXml([
      ["a", "b"],
      ["1", "2"],
    ]),
    Test: sheetXml([
      ["a", "b"],
      ["3", "4"],
    ]),
  });
  await expect(read(book)).rejects.toMatchObject(refusal("ambiguous-file", /"Train", "Test".*`sheet`/));
  await expect(read(book, { sheet: "Dev" })).rejects.toMatchObject(refusal("bad-option", /no sheet "Dev"/));
  for (const sheet of ["test", 2]) expect(await read(book, { sheet })).toEqual([{ a: "3", b: "4" }]);
});

test("a formula's error is warned of", async () => {
  const row = '<row r="2"><c r="A2"><v>1</v></c><c r="B2" t="e"><v>#DIV/0!</v></c></row>';
  expect((await read(workbook({ S: sheetXml([["a", "b"]]) + row }))).source?.warnings.join()).toMatch(/cell B2/);
});

test.each([
  ["nothing", "\n \n", "unreadable-file", /is empty/],
  ["a header alone", "id,text\n", "unreadable-file", /header and no rows/],
  ["an unquoted comma", "text,label\na,1\nb, c,0\n", "ambiguous-file", /line 3 has 3 cells, but the header has 2/],
  ["two label columns", "label,label\n1,0\n", "ambiguous-file", /both named "label"/],
  [
    "a stray byte in UTF-8",
    Buffer.concat([Buffer.from(`a\n${"the café ".repeat(20)}\n`), Buffer.of(0xe9, 10)]),
    "ambiguous-file",
    /line 3.*not UTF-8/,
  ],
  ["broken JSON", '{"a":1}\n{"a":}\n', "unreadable-file", /line 2: this is not valid JSON/],
  ["JSON cut short", '[{"a":1},\n{"a":2}', "unreadable-file", /cut short/],
  ["JSON columns that differ", '{"a":[1,2],"b":[3]}', "unreadable-file", /"a" has 2 and "b" has 1/],
  ["JSON nested without end", `[{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}]`, "too-large", /nested too deeply/],
  ["gzip cut short", gzipSync(cleanText).subarray(0, 60), "unreadable-file", /gzip.*cut short/],
  ["xlsx cut short", readFileSync(fixture("loans.xlsx")).subarray(0, 900), "unreadable-file", /cut short/],
  [
    "Parquet cut short",
    readFileSync(fixture("loans.parquet")).subarray(0, 900),
    "unreadable-file",
    /Parquet.*cut short/,
  ],
  ["old Excel", Buffer.from("d0cf11e0a1b11ae1", "hex"), "unreadable-file", /old Excel/],
  ["a matrix", readFileSync(fixture("matrix.npy")), "unreadable-file", /`matrix`/],
  ["other binary data", Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), "unreadable-file", /not text/],
])("%s is refused with its cause", async (_, content, code, message) => {
  await expect(read(content)).rejects.toMatchObject(refusal(code, message));
});

test("bad paths and options are named", async () => {
  await expect(readTable(`${save("")}.missing`)).rejects.toMatchObject(refusal("file-not-found", /data\.missing/));
  await expect(readTable(fixture(""))).rejects.toMatchObject(refusal("unreadable-file", /is a folder/));
  await expect(read("a", { encoding: "klingon" })).rejects.toMatchObject(refusal("bad-option", /"klingon"/));
  await expect(read("a", { delimiter: "" })).rejects.toMatchObject(refusal("bad-option", /`delimiter`/));
  expect(await read("a b\n1 2\n", { delimiter: "space" })).toEqual([{ a: "1", b: "2" }]);
});

test("rows that straddle the pieces of a long file come through whole", async () => {
  const texts = Array.from({ length: 30_000 }, (_, row) => `${"é😀".repeat(row % 9)}${row}`);
  expect((await read(`text\r\n${texts.join("\r\n")}`)).map((row) => row.text)).toEqual(texts);
});

const data = process.env.FLIPSET_DATA ?? "../shared/data";
test.for<[string, number, number]>([
  ["adult/train.csv", 32561, 15],
  ["german/german.csv", 1000, 21],
  ["titanic/titanic.csv", 891, 12],
  ["sms-spam/SMSSpamCollection", 5574, 2],
  ["essays/test.csv", 1298, 3],
  ["emotion6/train.csv", 16000, 3],
])("the public set %s reads as it is", async ([file, rows, columns], { skip }) => {
  skip(!existsSync(join(data, file)));
  const { length, source } = await readTable(join(data, file));
  expect([length, source?.columns.length, source?.warnings]).toEqual([rows, columns, []]);
});

test.each<[unknown, RegExp]>([
  [{ delimeter: ";" }, /no option "delimeter"/],
  [{ header: "false" }, /`header` is "false". It must be true or false/],
  [null, /must be an object/],
])("the options %j are refused, not ignored", async (options, message) => {
  await expect(readTable(save(cleanText), options as object)).rejects.toMatchObject(refusal("bad-option", message));
});
