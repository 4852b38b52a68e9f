import { expect, test } from "vitest";
import { matcherFor } from "../../src/server/matcher.js";

const rows = [
  { id: "125", text: "Mrs Allen (née Walton)", values: { Sex: "female", age: 22, "fare paid": 7.25 } },
  { id: "LN-2024-0007", text: "東京の人, under age 30", values: { Sex: "male", age: 2, "fare paid": 22 } },
];

test.each([
  ["#125", [0]],
  ["#12", [0]],
  ["4-000", [1]],
  ["Sex female", [0]],
  ["sex: MALE", [1]],
  ["male", [1]],
  ["fem", [0]],
  ["age 22", [0]],
  ["age 2", [1]],
  ["age 30", [1]],
  ["fare paid 22", [1]],
  ["Sex female · age 22", [0]],
  ["(née", [0]],
  ["京", [1]],
  ["walton male", []],
])("searching for %s finds rows %j", (search, found) => {
  const matches = matcherFor(search, Object.keys(rows[0].values));
  expect([...rows.keys()].filter((at) => matches(rows[at]))).toEqual(found);
});
