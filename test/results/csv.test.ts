import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { csvLines, inertCell } from "../../src/results/csv.js";

const tableOf = (text: string) => {
  const record = { query: { id: "q", text }, before: { label: "a" }, ids: [text, text] };
  return Buffer.concat([...csvLines([record])]).toString();
};

test("whatever the separator, no cell starts a formula, and lists keep their values", () => {
  const texts = fc.string({ unit: fc.constantFrom(...';|,\t\r\n" =@a\x1b\x9b'), maxLength: 8 });
  const property = fc.property(texts, (text) => {
    const table = tableOf(text);
    expect(table).not.toMatch(/[;|\t\r\n][ "]*[=@]|[^\P{Cc}\t\r\n]/u);
    expect(JSON.parse(parse(table, { columns: true, record_delimiter: "\n" })[0].ids)).toEqual([text, text]);
    expect(inertCell(inertCell(text))).toBe(inertCell(text));
  });
  fc.assert(property, { seed: 1, numRuns: 500, examples: [["hello;=1+1;x"]] });
});
