import { expect, test } from "vitest";
import { TermTable } from "../../src/features/term-table.js";
import { randomness } from "../reference.js";

test("numbers terms as a Map would, as it grows and when hashes collide", () => {
  const { uniform } = randomness(1);
  const drawn = Array.from({ length: 30_000 }, () => Math.floor(20_000 * uniform()).toString(36));
  // "costarring" and "liquid" have the same FNV-1a hash.
  const terms = ["costarring", "liquid", "", "語😀", "x".repeat(40_000), ...drawn, "liquid", "costarring", "語😀"];
  const expected = new Map([...new Set(terms)].map((term, number) => [term, number]));
  const table = new TermTable();
  expect(terms.map((term) => table.numberOf(term))).toEqual(terms.map((term) => expected.get(term)));
  expect(table.terms).toEqual([...expected.keys()]);
});
