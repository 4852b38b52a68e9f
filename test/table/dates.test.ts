import { expect, test } from "vitest";
import { detectDateFormat, parseDate } from "../../src/table/dates.js";

const formatOf = (...cells: unknown[]) =>
  detectDateFormat(
    cells.map((x) => ({ x })),
    "x",
  );

test.each([
  "2024-02-01",
  "2024/2/1",
  "1.2.2024",
  "01-Feb-24",
  "1st February 2024",
  "Thursday, Feb 1, 2024",
  new Date("2024-02-01"),
])("%s is the first of February", (cell) => expect(parseDate(cell)).toBe(Date.UTC(2024, 1, 1)));

test.each(["2024-02-01T13:30:00Z", "2024-02-01 13:30", "2024-02-01T15:30:00.000+02:00", "Feb 1, 2024, 1:30 PM"])(
  "%s is half past one in UTC",
  (cell) => expect(parseDate(cell)).toBe(Date.UTC(2024, 1, 1, 13, 30)),
);

test.each(["2023-02-29", "13/13/2024", "2024", "1 Foo 2024", "2024-02-01 25:00", 45000])("%s is no date", (cell) => {
  expect(parseDate(cell)).toBeUndefined();
});

test("01/02/2024 is read only once its column shows the order", () => {
  expect(parseDate("01/02/2024")).toBeUndefined();
  expect(parseDate("01/02/2024", formatOf("01/02/2024", "13/02/2024"))).toBe(Date.UTC(2024, 1, 1));
  expect(parseDate("01/02/2024", formatOf("01/02/2024", "", "02/13/2024"))).toBe(Date.UTC(2024, 0, 2));
  expect(() => formatOf("01/02/2024", "03/04/2024")).toThrow(/row 0: "01\/02\/2024".*day or the month first/);
  expect(() => formatOf("13/02/2024", "02/13/2024")).toThrow(/day first, but row 1 has the month first/);
});

test("a mistake among dates is named, while other columns are left alone", () => {
  expect(() => formatOf(...Array(30).fill("2024-01-31"), "2024-02-31")).toThrow(/row 30: "2024-02-31"/);
  expect(formatOf("soon", "2024-01-31")).toBeUndefined();
});
