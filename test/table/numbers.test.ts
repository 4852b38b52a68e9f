import { expect, test } from "vitest";
import { detectNumberFormat, parseNumber } from "../../src/table/numbers.js";

const formatOf = (cells: unknown[]) =>
  detectNumberFormat(
    cells.map((x) => ({ x })),
    "x",
  );

test.each([
  [" 42 ", 42],
  ["-.5", -0.5],
  ["1.5E-3", 0.0015],
  ["1,234,567.8", 1234567.8],
  ["1.234.567,8", 1234567.8],
  ["0,125", 0.125],
  ["−7", -7],
  ["7-", -7],
  ["($1,200.50)", -1200.5],
  ["12.5%", 0.125],
  ["２２．５", 22.5],
  [5n, 5],
  ["?", Number.NaN],
  ["-", Number.NaN],
  [null, Number.NaN],
])("%s is %d", (cell, value) => {
  expect(parseNumber(cell)).toBe(value);
});

test.each(["0x10", "1e999", "Infinity", "1,2,3", "12 34", "A11", "1-2", "e5", "2024-01-31", "$", true])(
  "%s is no number",
  (cell) => {
    expect(parseNumber(cell)).toBeUndefined();
  },
);

test("the format settles a cell that reads both ways", () => {
  expect(parseNumber("1,234", { decimalMark: "." })).toBe(1234);
  expect(parseNumber("1,234", { decimalMark: "," })).toBe(1.234);
});

test("one telling cell settles its column, and a clash is refused", () => {
  expect(formatOf(["1.234", "2,5", ""])).toEqual({ decimalMark: "," });
  expect(formatOf(["1,234", "2.5"])).toEqual({ decimalMark: "." });
  expect(() => formatOf(["1.5", "2,5", "1,234"])).toThrow(/row 2: "1,234"/);
});

test("a typing mistake among numbers is named, while categories are left alone", () => {
  const numbers = Array.from({ length: 40 }, (_, at) => String(at));
  expect(() => formatOf([...numbers, "4O"])).toThrow(/row 40: "4O" in column "x" is not a number/);
  expect(formatOf([...numbers.map((_, at) => String(at % 3)), "3+"])).toBeUndefined();
  expect(formatOf(["", "NA"])).toBeUndefined();
});
