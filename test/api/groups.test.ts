import { expect, test } from "vitest";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { groupingOf, groupSettings } from "../../src/query/groups.js";
import { verify } from "../../src/verify/verify.js";
import { said } from "../telling/said.js";

const authors = ["Zoé", "", "Zoé ", null, " Zoe\u0301", " ", "zoé", "NA"];
const rows = authors.map((author, row) => ({
  author,
  text: row < 6 && row % 2 === 0 ? "free" : "hi",
  label: 1 - (row % 2),
}));
const model = await fit(rows);

test("stray spaces and decomposed accents do not split a group, and a row with no group stands alone", () => {
  expect(groupingOf(model, groupSettings(model, "author"))).toMatchObject({
    values: ["Zoé", "", "", "", "zoé", ""],
    starts: Uint32Array.of(0, 3, 4, 5, 6, 7, 8),
  });
});

test("rows with no group are counted one by one, and verify holds a record to its own rule", async () => {
  const record = await explain(model, "hi", { groupBy: "author", only: ["1", "3", "5", "7"] });
  expect(record.k).toBeGreaterThan(1);
  expect(record).toMatchObject({ settings: { ungrouped: "alone" }, groups: { count: record.k } });
  expect(await verify(model, record, { prove: true })).toMatchObject({ confirmed: 1 });
  const asOne = { ...record, groups: { ...record.groups, values: [""], count: 1, lowerBound: 1 } };
  expect(await verify(model, asOne)).toMatchObject({ refuted: 1 });
});

test("such a group is removed whole, is verified, and is called the fewest groups, not the fewest rows", async () => {
  const record = await explain(model, "free", { groupBy: "author" });
  expect(record).toMatchObject({ rows: [0, 2, 4], groups: { values: ["Zoé"], lowerBound: 1 } });
  expect((await verify(model, record)).ok).toBe(true);
  expect(said(model, record)).toContain("No set of fewer groups flips it.");
});
