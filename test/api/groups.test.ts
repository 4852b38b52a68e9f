import { expect, test } from "vitest";
import { explain } from "../../src/api/explain.js";
import { fit } from "../../src/api/fit.js";
import { showVerdict } from "../../src/cli/show-record.js";
import { groupingOf } from "../../src/query/inquiry.js";
import { verify } from "../../src/verify/verify.js";

const authors = ["Zoé", "", "Zoé ", null, " Zoe\u0301", " ", "zoé", "Al"];
const rows = authors.map((author, row) => ({
  author,
  text: row < 6 && row % 2 === 0 ? "free" : "hi",
  label: 1 - (row % 2),
}));
const model = await fit(rows);

test("stray spaces and decomposed accents do not split a group, and empty cells are one", () => {
  const { values, starts } = groupingOf(model, "author");
  expect([values, [...starts]]).toEqual([
    ["Zoé", "", "zoé", "Al"],
    [0, 3, 6, 7, 8],
  ]);
});

test("such a group is removed whole, is verified, and is called the fewest groups, not the fewest rows", async () => {
  const record = await explain(model, "free", { groupBy: "author" });
  expect(record).toMatchObject({ rows: [0, 2, 4], groups: { values: ["Zoé"], lowerBound: 1 } });
  expect((await verify(model, record)).ok).toBe(true);
  expect(showVerdict(record)).toContain("No set of fewer groups does.");
});
