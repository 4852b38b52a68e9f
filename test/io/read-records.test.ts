import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { readRecords } from "../../src/io/read-records.js";
import { embedRecords } from "../../src/report/embed.js";
import { temporaryFolder } from "../cli/run.js";

const path = join(temporaryFolder(), "results");
const record = { format: 1, model: "m", query: { id: "é", text: "</script><!-- \u2028" }, status: "flipped", rows: [] };
const line = JSON.stringify(record);

function read(content: string | Uint8Array) {
  writeFileSync(path, content);
  return readRecords(path);
}

test.each([
  ["one record", line, 1],
  ["an indented record", `${JSON.stringify(record, null, 2)}\n`, 1],
  ["a list", JSON.stringify([record, record], null, 2), 2],
  ["JSON Lines with blank lines", `\ufeff${line}\r\n\r\n${line}\r\n`, 2],
  ["UTF-16", Buffer.from(`\ufeff${line}\r\n`, "utf16le"), 1],
  ["big-endian UTF-16", Buffer.from(`\ufeff${line}`, "utf16le").swap16(), 1],
  ["gzip", gzipSync(`${line}\n${line}`), 2],
  ["a report", `<!doctype html>${embedRecords([record, record])}</html>`, 2],
])("reads %s", async (_, content, count) => {
  expect((await read(content)).records).toEqual(Array(count).fill(record));
});

test.each([
  ["", /no record/],
  [" \n\n", /no record/],
  ["[]", /no record/],
  [`${line}\n${line.slice(0, 20)}`, /line 2, is not valid JSON/],
  [`${line}\nnull\n`, /line 2, is not a flipset record/],
  [`[${line},${line.slice(0, 20)}`, /line 1, is not valid JSON .it is cut short/],
  [`[${line}`, /cut short/],
  [`[${line},`, /not valid JSON/],
  ["[", /not valid JSON/],
  [`[${line} ${line}]`, /line 1, is not valid JSON .it has an unexpected "{"/],
  [`[${line},\n]`, /line 2, is not valid JSON .it has an unexpected "]"/],
  [`[,${line}]`, /unexpected ","/],
  [`[${line}]${line}`, /more follows/],
  ['{"total": 3}', /not a flipset record/],
  ["id,status\nq1,flipped\n", /\.jsonl/],
  ["<html></html>", /no records/],
  [`<!-- ${embedRecords([record])} -->${embedRecords([record])}`, /2 blocks/],
])("refuses %j", async (content, message) => {
  await expect(read(content)).rejects.toMatchObject({ code: "bad-record", message: expect.stringMatching(message) });
});

test("damaged UTF-8 is refused, not guessed at", async () => {
  const content = Buffer.concat([Buffer.from(`${line}\n`), Buffer.from(line.replace("\u2028", ""), "latin1")]);
  await expect(read(content)).rejects.toThrow(/line 2: this line is not UTF-8/);
});

const many = Array(500).fill(record);

test.each([
  ["a list", JSON.stringify(many)],
  ["JSON Lines", `${line}\n`.repeat(many.length)],
  ["a report", `<!doctype html>${embedRecords(many)}`],
])("%s is decoded a record at a time", async (_, content) => {
  const decode = vi.spyOn(Buffer.prototype, "toString");
  const { records } = await read(content);
  const longest = Math.max(...decode.mock.results.map(({ value }) => value.length));
  decode.mockRestore();
  expect(records).toEqual(many);
  expect(longest).toBeGreaterThanOrEqual(line.length);
  expect(longest).toBeLessThan(2 * line.length);
});
