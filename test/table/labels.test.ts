import { expect, test } from "vitest";
import { matchLabel, readLabels } from "../../src/table/labels.js";

const labelsOf = (cells: unknown[], positive?: string) =>
  readLabels(
    cells.map((y) => ({ y })),
    "y",
    positive,
  );

test.each([
  [
    ["1.0e+00", "0E+00"],
    ["0", "1"],
  ],
  [
    ["spam", "ham"],
    ["ham", "spam"],
  ],
  [
    ["10", "9"],
    ["9", "10"],
  ],
  [
    ["+1", "-1"],
    ["-1", "+1"],
  ],
  [
    ["1.0", "0,0"],
    ["0", "1"],
  ],
  [
    [true, false],
    ["false", "true"],
  ],
  [
    ["Yes", "no"],
    ["no", "Yes"],
  ],
  [
    ["some", "none"],
    ["none", "some"],
  ],
])("the later of %j in sort order is positive", (cells, classes) => {
  expect(labelsOf(cells)).toEqual({ labels: Uint8Array.of(1, 0), classes, notes: [], warnings: [] });
});

test("spellings that are merged are reported", () => {
  const { classes, notes } = labelsOf([">50K.", ">50K.", " >50K", "<=50K"]);
  expect(classes).toEqual(["<=50K", ">50K"]);
  expect(notes).toEqual(['took ">50K.", ">50K" as the one label ">50K"']);
});

test("`positive` picks a class, however it is spelt, or sets one against the rest", () => {
  expect(labelsOf([1, 2], "1.0").classes).toEqual(["2", "1"]);
  expect(labelsOf(["joy", "fear", "anger"], "JOY")).toMatchObject({
    labels: Uint8Array.of(1, 0, 0),
    classes: ["not joy", "joy"],
  });
});

const many = (length, labelOf) => Array.from({ length }, (_, at) => labelOf(at));

test.each([
  [["a", "", "b", "NA"], undefined, /row 1: the label in column "y" is missing, as in 1 later row/],
  [["a", "A"], undefined, /only the label "a"/],
  [many(40, (at) => `u${at}`), undefined, /40 different values in 40 rows.*looks like ids/],
  [many(40, (at) => 1000 + at), undefined, /looks like ids/],
  [many(40, (at) => `this is review ${at % 35}`), undefined, /looks like free text/],
  [many(400, (at) => (at % 40) / 7), undefined, /looks like measurements/],
  [many(2002, (at) => `c${at % 1001}`), undefined, /may have 1,000 classes/],
  [["a", "b"], "c", /no label "c"/],
])("column %# is refused with the way out", (cells, positive, message) => {
  expect(() => labelsOf(cells, positive)).toThrow(message);
});

test("a test row's label is matched to the training classes", () => {
  expect(matchLabel(" >50K.", ["<=50K", ">50K"])).toBe(">50K");
  expect(["TRUE", "0.0", "2", ""].map((cell) => matchLabel(cell, ["0", "1"]))).toEqual([
    "1",
    "0",
    undefined,
    undefined,
  ]);
  expect(matchLabel("yes", ["1", "2"])).toBeUndefined();
  expect(matchLabel("fear", ["not joy", "joy"])).toBe("not joy");
});

test("more than two labels stay apart, with a warning for any that may be a mistake", () => {
  expect(labelsOf(["b", "a", "c", "a", "b", "C"])).toMatchObject({
    labels: Int32Array.of(1, 0, 2, 0, 1, 2),
    warnings: [],
  });
  expect(labelsOf(["spam", "spam", "ham", "ham", "spma"]).warnings).toEqual([
    expect.stringMatching(/"spma" only once, at row 4/),
  ]);
  expect(labelsOf(many(154, (at) => at % 77)).warnings).toEqual([]);
  expect(labelsOf(many(154, (at) => 18 + (at % 50))).warnings).toEqual([
    expect.stringMatching(/If they are measurements/),
  ]);
});
