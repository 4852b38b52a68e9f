import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { historyOf, redone, stepped, undone } from "../../web/lib/history.js";
import { markedTogether, reasonOf, reviewFromFile, reviewToFile, withMarks } from "../../web/lib/review.js";

const file = readFileSync(new URL("../fixtures/review-format-2.json", import.meta.url), "utf8");
const { model } = JSON.parse(file);
const review = reviewFromFile(file, "mine.json", model);

test("a file keeps the whole review, but can claim no flip", () => {
  const { formerly: oldAddress, ...whole } = JSON.parse(file);
  expect(JSON.parse(reviewToFile(review))).toEqual(whole);
  const result = { judge: "solver", stopped: false, found: { status: "flipped" } };
  expect(reviewFromFile(JSON.stringify({ ...review, result }), "forged.json", model).result).toBeUndefined();
});

test.each([
  [file.slice(0, 200), "is damaged"],
  [JSON.stringify({ ...review, marks: [{ id: 1 }] }), "is damaged"],
  [JSON.stringify({ ...review, format: 3 }), "newer flipset"],
])("unfit file %# is refused with its cause", (text, cause) => {
  expect(() => reviewFromFile(text, "mine.json", model)).toThrow(cause);
});

test("marking together overwrites no choice, new label or reason", () => {
  const own = withMarks({ ...review, marks: [] }, [
    { id: "a", choice: "protect" },
    { id: "b", choice: "relabel", to: "sales", reason: "mine" },
    { id: "c", choice: "relabel", to: "outage" },
  ]);
  const all = [..."abcd"].map((id) => ({ id, choice: "relabel" as const, to: "outage", reason: "shared" }));
  expect(markedTogether(own, all).marks.map((mark) => [mark.choice, mark.to, reasonOf(mark)])).toEqual([
    ["protect", undefined, ""],
    ["relabel", "sales", "mine"],
    ["relabel", "outage", "shared"],
    ["relabel", "outage", "shared"],
  ]);
});

test("typing is one step to undo, and a new step ends what could be redone", () => {
  const typed = ["w", "wh", "why"].reduce((history, text) => stepped(history, text, "reason"), historyOf(""));
  expect([undone(typed).present, redone(undone(typed)).present]).toEqual(["", "why"]);
  expect(redone(stepped(undone(typed), "other")).present).toBe("other");
});
