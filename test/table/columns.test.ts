import { expect, test } from "vitest";
import { cellText, isMissing } from "../../src/table/cells.js";
import { readIds } from "../../src/table/ids.js";
import { columnsOf, findColumn, requireColumn } from "../../src/table/table.js";

test("a column is found by its loose name or its position", () => {
  const columns = ["Crédit Score", "label", "Label"];
  expect(["credit_score", "Label", "2", "4", "0"].map((name) => findColumn(columns, name))).toEqual([
    "Crédit Score",
    "Label",
    "label",
    undefined,
    undefined,
  ]);
  expect(() => findColumn(columns, "LABEL")).toThrow(/could mean any of the columns "label", "Label"/);
  expect(findColumn(["2", "3"], "1")).toBeUndefined();
});

test("a missing column is named beside those that there are", () => {
  const rows = [{ a: 1 }, { b: 2 }];
  expect(columnsOf(rows)).toEqual(["a", "b"]);
  expect(() => requireColumn(rows, "constructor", "label")).toThrow(
    'no column "constructor". Give `label` one of "a", "b".',
  );
});

test("any cell has a text", () => {
  const cells = [null, Number.NaN, 7n, true, new Date(0), [1n], " e\u0301"];
  expect(cells.map(cellText)).toEqual(["", "", "7", "true", "1970-01-01", '["1"]', " é"]);
});

test("marks for no value are missing, and words that could be categories are not", () => {
  expect([" ?", "N/A", "", null, "None", "-", 0, false].filter(isMissing)).toEqual([" ?", "N/A", "", null]);
});

test("ids are strings, distinct and present", () => {
  expect(readIds([{ id: "007" }, { id: 7 }], "id")).toEqual(["007", "7"]);
  expect(readIds([{}, {}])).toEqual(["0", "1"]);
  expect(() => readIds([{ id: "a" }, { id: "b" }, { id: "a " }], "id")).toThrow(
    'row 2: the id "a" is already used at row 0',
  );
  expect(() => readIds([{ id: "a" }, {}], "id")).toThrow(/row 1: the id in column "id" is missing/);
});
