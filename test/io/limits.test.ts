import { spawnSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { checkMemory, checkShape, LIMITS } from "../../src/io/limits.js";
import { readInput } from "../../src/io/read-file.js";
import { readMatrix } from "../../src/io/read-matrix.js";
import { readTable } from "../../src/io/read-table.js";
import { read, refusal, save, sheetXml, workbook } from "./tables/files.js";

/** The zip, with its directory claiming that the first entry unpacks to `size` bytes. */
function declaring(zip: Uint8Array, size: number): Buffer {
  const bytes = Buffer.from(zip);
  bytes.writeUInt32LE(size, bytes.indexOf("PK\x01\x02") + 24);
  return bytes;
}

test.skipIf(process.platform === "win32")("a file past the size limit is refused unread", async () => {
  const path = save("", "holes");
  truncateSync(path, LIMITS.tableBytes + 1);
  await expect(readTable(path)).rejects.toMatchObject(refusal("too-large", /larger than 2 GiB/));
});

test("gzip is refused by what it unpacks to, over all its members", async () => {
  const member = gzipSync(Buffer.alloc(2 ** 20));
  const path = save(Buffer.concat([member, member, member]));
  await expect(readInput(path, 2 ** 21)).rejects.toMatchObject(refusal("too-large", /unpacks to more than 2 MiB/));
  expect((await readInput(path, 3 * 2 ** 20)).bytes.length).toBe(3 * 2 ** 20);
});

test("a zip is refused by the size it declares", async () => {
  const tooLarge = refusal("too-large", /unpacks to more than/);
  const zipped = (entry: string, level: 0 | 6 = 6) => zipSync({ [entry]: new Uint8Array(9) }, { level });
  await expect(read(declaring(zipped("xl/workbook.xml"), 2 ** 30))).rejects.toMatchObject(tooLarge);
  const archive = declaring(zipped("data.npy"), 2 ** 32 - 2);
  await expect(readMatrix(save(archive))).rejects.toMatchObject(tooLarge);
  // An entry that is not compressed cannot be larger than the bytes that it takes.
  const stored = declaring(zipped("data.npy", 0), 2 ** 32 - 2);
  await expect(readMatrix(save(stored))).rejects.toMatchObject(refusal("unreadable-file", /size mismatch/));
});

test("a zip that understates its size is refused, not read in part", async () => {
  const archive = declaring(zipSync({ "rows.csv": Buffer.from(`a,b\n${"1,2\n".repeat(99_999)}`) }), 400);
  await expect(read(archive)).rejects.toMatchObject(refusal("unreadable-file", /damaged/));
});

test("a zip with one byte changed is refused, not misread", async () => {
  const archive = Buffer.from(zipSync({ "rows.csv": Buffer.from("a,b\n1,2\n") }, { level: 0 }));
  archive.write("7", archive.indexOf("1,2"));
  await expect(read(archive)).rejects.toMatchObject(refusal("unreadable-file", /checksum/));
});

test("one far-off cell cannot make a sheet huge", async () => {
  const far = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>';
  await expect(read(workbook({ S: sheetXml([["a"]]) + far }))).rejects.toMatchObject(refusal("too-large", /cells/));
});

test.each(["a,", '"a",', 'a",'])("too many columns of %j point to a matrix", async (cell) => {
  await expect(read(cell.repeat(LIMITS.columns + 5))).rejects.toMatchObject(
    refusal("too-large", /20,000 columns.*`matrix`/),
  );
});

test("a cell may be as long as the limit and no longer", async () => {
  const withCell = (length: number) => read(`id,text\n1,a\n2,${"x".repeat(length)}\n`);
  expect(String((await withCell(LIMITS.cellLength))[1].text).length).toBe(LIMITS.cellLength);
  await expect(withCell(LIMITS.cellLength + 1)).rejects.toMatchObject(refusal("too-large", /line 3: a cell/));
});

test("rows, cells and memory each have a limit", () => {
  expect(() => checkShape("t", LIMITS.rows, 20)).not.toThrow();
  expect(() => checkShape("t", LIMITS.rows + 1, 1)).toThrow(/10,000,000 rows/);
  expect(() => checkShape("t", LIMITS.rows, 21)).toThrow(/200,000,000 cells/);
  expect(() => checkMemory("t", 2 ** 40)).toThrow(/--max-old-space-size/);
});

test("a vocabulary too large for the heap is refused, and does not abort Node", () => {
  const textOf = (row: number) => Array.from({ length: 100 }, (_, word) => `w${row}x${word}`).join(" ");
  const path = save(`text,label\n${Array.from({ length: 8000 }, (_, row) => `${textOf(row)},${row % 2}\n`).join("")}`);
  const main = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
  const command = ["--max-old-space-size=80", main, "fit", path, "--ngrams", "3", "-o", `${path}.flipset`];
  const { status, stderr } = spawnSync(process.execPath, command, { encoding: "utf8" });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/vocabulary does not fit.*--ngrams/)]);
});
