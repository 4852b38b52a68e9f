import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { historyOf, redone, stepped, undone } from "../../web/lib/history.js";
import { markedTogether, reasonOf, withMarks } from "../../web/lib/marks.js";
import { parseReview, reviewFromFile, reviewToFile } from "../../web/lib/review.js";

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
  [JSON.stringify({ ...review, format: 4 }), "newer flipset"],
])("unfit file %# is refused with its cause", (text, cause) => {
  expect(() => reviewFromFile(text, "mine.json", model)).toThrow(cause);
});

test("a target that an earlier release kept apart from its search becomes a search to go on with", () => {
  const result = { judge: "solver", stopped: false, found: { status: "flipped", ids: ["a", "b"] } };
  const opened = parseReview(JSON.stringify({ ...review, limits: { ...review.limits, target: "sales" }, result }));
  expect(opened).toMatchObject({ marks: review.marks, search: review.search, result });
  expect(opened?.unfinished).toEqual({ question: { ...review.search, target: "sales" }, state: "stopped" });
  expect(opened?.result?.found?.rows).toHaveLength(2);
});

test("marking together overwrites no choice, new label or reason given for one row", () => {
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
