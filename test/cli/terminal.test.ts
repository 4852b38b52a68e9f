import fc from "fast-check";
import { expect, test } from "vitest";
import { integer, shellWord } from "../../src/base/wording.js";
import { duration, percent, probability } from "../../src/cli/format.js";
import { alignColumns, truncate, widthOf, wrap, wrapAtMost } from "../../src/cli/layout.js";
import { describeProgress } from "../../src/cli/progress.js";
import { safeJson, safeText } from "../../src/cli/terminal.js";

const HOSTILE = "a\x1b]0;title\x07\x9b2J\u202eb\u2066\r\nc\x7f";

test("controls and bidi marks are shown, not obeyed", () => {
  expect(safeText(HOSTILE)).toBe("a\\u001b]0;title\\u0007\\u009b2J\\u202eb\\u2066 c\\u007f");
  expect(safeText("שלום 👩‍👩‍👧 می‌خواهم")).toBe("שלום 👩‍👩‍👧 می‌خواهم");
});

test("JSON is plain ASCII around controls, and keeps its value", () => {
  expect(safeJson({ text: HOSTILE })).toMatch(/^[ -~]+$/);
  expect(JSON.parse(safeJson({ text: HOSTILE }, 2))).toEqual({ text: HOSTILE });
});

test("folded and cut text fits its width, and folding loses nothing", () => {
  const texts = fc.string({
    unit: fc.constantFrom("a", "b", " ", "漢", "e\u0301", "👩‍👩‍👧"),
    maxLength: 80,
    size: "max",
  });
  const fits = fc.property(texts, fc.integer({ min: 4, max: 30 }), (text, width) => {
    const lines = [...wrap(text, width), ...wrapAtMost(text, width, 2), truncate(text, width)];
    expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
    expect(wrap(text, width).join("").replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
  });
  fc.assert(fits, { seed: 1, numRuns: 60 });
});

test("columns line up around wide characters, and the last is cut", () => {
  const rows = [
    ["漢字", "1", "short"],
    ["a", "100", "far too long for the line"],
  ];
  expect(alignColumns(rows, "lrl", 22)).toEqual(["漢字    1  short", "a     100  far too lo…"]);
});

test("a figure is never rounded onto the threshold, to all or to none", () => {
  expect([0.93, 0.49996, 0.99998, 0.5].map((each) => probability(each))).toEqual([
    "0.930",
    "0.49996",
    "0.99998",
    "0.5",
  ]);
  expect(probability(0.25001, 0.25)).toBe("0.25001");
  expect([0, 0.0001, 0.5, 0.9999, 1].map(percent)).toEqual(["0%", "<0.1%", "50%", ">99.9%", "100%"]);
});

test("counts, times and shell words", () => {
  expect([integer(1234567), duration(0.42), duration(125)]).toEqual(["1,234,567", "0.4 s", "2 min 5 s"]);
  expect(["a/b.csv", "my file", "it's $5"].map(shellWord)).toEqual(["a/b.csv", '"my file"', "'it'\\''s $5'"]);
});

test("time left goes by this run's pace, not by records kept from an earlier one", () => {
  expect(describeProgress({ done: 901, total: 1000 }, 5, 900)).toBe("901/1,000");
  expect(describeProgress({ done: 920, total: 1000 }, 5, 900)).toBe("920/1,000, 20 s left");
});
