import { describe, expect, test, vi } from "vitest";
import { fit } from "../../src/api/fit.js";
import type { InputErrorCode } from "../../src/base/errors.js";
import type { MatrixInput } from "../../src/features/ready-made.js";
import type { Embedder } from "../../src/features/recipe.js";
import type { FitOptions } from "../../src/fit/options.js";
import { rebuild } from "../../src/judge/rebuilt.js";
import type { Model } from "../../src/model/model.js";
import { prepareQuery } from "../../src/query/queries.js";
import type { Table } from "../../src/table/table.js";
import { expectClose, expectRefusal, sklearn, textRows } from "../features/sklearn.js";

const reviews = textRows(["good film", "bad film", "good fun", "bad plot"]);
const labels = [{ label: 0 }, { label: 1 }];

describe.each(sklearn.fits)("$options", ({ options, coefficients, metrics, bestF1 }) => {
  test("gives scikit-learn's coefficients and metrics", async () => {
    const model = await fit(sklearn.rows, options);
    expectClose(model.coefficients, coefficients, 1e-7);
    expectClose(Object.values(model.summary.metrics), Object.values(metrics), 1e-12);
  });

  test("finds the threshold with the best F1", async () => {
    const model = await fit(sklearn.rows, { ...options, threshold: "f1" });
    expect(model.summary.metrics.f1).toBeCloseTo(bestF1, 12);
    expect(String(model.threshold).length).toBeLessThan(7);
  });
});

test("the summary says what was taken", async () => {
  const rows = ["joy", "fear", "anger"].map((Mood, row) => ({ ID: `00${row}`, Text: `${Mood} today`, Mood, user: 7 }));
  const model = await fit(rows, { label: "mood", positive: "joy" });
  expect(model.summary).toMatchObject({
    rows: 3,
    columns: { label: "Mood", id: "ID", text: "Text", features: ["Text"], unused: ["user"] },
    classes: { negative: { label: "not joy", rows: 2 }, positive: { label: "joy", rows: 1 } },
    features: { kind: "counts", count: 4, sparse: true },
  });
  expect(model.ids).toEqual(["000", "001", "002"]);
  expect(model.columns.get("user")).toEqual([7, 7, 7]);
});

test("the hash follows the rows and settings, and not the cells' types", async () => {
  const hashOf = async (rows: Table, options?: FitOptions) => (await fit(rows, options)).hash;
  expect(await hashOf(reviews.map((row) => ({ ...row, label: String(row.label) })))).toBe(await hashOf(reviews));
  const options: FitOptions[] = [{}, { l2: 2 }, { threshold: 0.4 }, { positive: 0 }, { penalizeIntercept: true }];
  const tables = [reviews.toReversed(), reviews.with(0, { text: "Good film", label: 0 })];
  const hashes = await Promise.all([
    ...options.map((one) => hashOf(reviews, one)),
    ...tables.map((one) => hashOf(one)),
  ]);
  expect(new Set(hashes).size).toBe(hashes.length);
});

test("a model is unmoved by later changes to its input, and cannot be changed", async () => {
  const [rows, data] = [
    [
      { label: 0, text: "one" },
      { label: 1, text: "two" },
    ],
    Float32Array.of(1, 2),
  ];
  const model = await fit(rows, { matrix: { shape: [2, 1], data } });
  data[0] = 9;
  rows[0].text = "changed";
  expect([...model.problem.features.data]).toEqual([1, 2]);
  expect(model.columns.get("text")).toEqual(["one", "two"]);
  expect(() => Object.assign(model.summary.settings, { l2: 5 })).toThrow(TypeError);
});

test("a disposed model frees what depends on it once, and says that it is disposed", async () => {
  const [model, free] = [await fit(reviews), vi.fn()];
  model.onDispose(free);
  model.dispose();
  model.dispose();
  expect(free).toHaveBeenCalledTimes(1);
  await expectRefusal(prepareQuery(model, "good"), "disposed-model", /disposed/);
  await expectRefusal(prepareQuery({} as Model, "good"), "bad-value", /Expected a model/);
});

test("a sparse matrix is read as SciPy reads it: any order, repeats added", async () => {
  const matrix = { shape: [2, 3], data: [1, 2, 3, 0, 5], indices: [2, 0, 2, 0, 1], indptr: [0, 3, 5] };
  const tidy = { shape: [2, 3], data: Float64Array.of(2, 4, 5), indices: [0, 2, 1], indptr: [0, 2, 3] };
  expect((await fit(labels, { matrix })).hash).toBe((await fit(labels, { matrix: tidy })).hash);
  expect(matrix.indices).toEqual([2, 0, 2, 0, 1]);
});

test("an embedder makes the features of rows and queries, and its path is no part of the hash", async () => {
  const lengths = (source: string): Embedder => ({
    recipe: { kind: "vectors", source, fingerprint: "sha256:0", dimensions: 1 },
    embed: async (texts) => ({
      features: { shape: [texts.length, 1], data: Float32Array.from(texts, (text) => text.length) },
      warnings: texts.map((text) => (text.includes("fun") ? ["Too much fun."] : [])),
      notes: ["measured"],
    }),
  });
  const model = await fit(reviews, { vectors: lengths("here") });
  expect([...model.problem.features.data]).toEqual([9, 8, 8, 8]);
  expect([model.summary.notes, model.warnings]).toEqual([["measured"], [expect.stringMatching(/row 2: Too much/)]]);
  expect(await prepareQuery(model, "fun")).toMatchObject({
    features: { data: { 0: 3 } },
    warnings: [["Too much fun."]],
  });
  expect((await fit(reviews, { vectors: lengths("there") })).hash).toBe(model.hash);
});

test.each<[Table, FitOptions]>([
  [textRows(sklearn.texts), { features: "tfidf", ngrams: 2, classWeight: "balanced" }],
  [sklearn.rows, { weight: "w", classWeight: "balanced" }],
])("rebuilding equals fitting the edited table (%#)", async (rows, options) => {
  const edited = rows.with(4, { ...rows[4], label: 1 - Number(rows[4].label) }).slice(2);
  const [model, refitted] = [await fit(rows, options), await fit(edited, options)];
  const query = await prepareQuery(model, rows[0]);
  const rebuilt = rebuild(model, { remove: [0, 1], relabel: [4] });
  expect(rebuilt.problem).toEqual({ ...refitted.problem, labels: Float64Array.from(refitted.problem.labels) });
  expect(await rebuilt.featuresOf(query.records, async () => query.features)).toEqual(
    (await prepareQuery(refitted, rows[0])).features,
  );
});

test.each<[unknown, RegExp]>([
  [null, /must be an object/],
  [{ class_weight: "balanced" }, /Did you mean "classWeight"/],
  [{ constructor: 1 }, /no option "constructor"/],
  [{ l2: 0 }, /`l2` is 0/],
  [{ l2: "1" }, /`l2` is "1"/],
  [{ C: Number.NaN }, /`C` is NaN/],
  [{ l2: 1, C: 1 }, /cannot go together/],
  [{ threshold: 1 }, /`threshold` is 1/],
  [{ features: "bag" }, /"counts" or "tfidf"/],
  [{ features: "vectors" }, /Add `vectors`/],
  [{ vectors: "glove.txt" }, /loadVectors/],
  [{ ngrams: [3, 2] }, /`ngrams` is \[3, 2\]/],
  [{ minDf: 1.5 }, /`minDf`/],
  [{ categorical: "text", features: "table", binary: true }, /`binary` has no use/],
  [{ matrix: { shape: [4, 1], data: [1, 2, 3, 4] }, features: "tfidf" }, /cannot go together/],
  [{ label: "text", text: "text" }, /both `label` and `text`/],
])("the options %j are refused", (options, message) =>
  expectRefusal(fit(reviews, options as FitOptions), "bad-option", message),
);

test.each<[unknown, FitOptions, InputErrorCode, RegExp]>([
  ["train.csv", {}, "bad-value", /array of objects/],
  [[reviews[0], null], {}, "bad-value", /Row 1 .* null/],
  [reviews.map((row) => ({ ...row, self: globalThis })), {}, "bad-value", /"self"/],
  [[], {}, "bad-labels", /no rows/],
  [[{ text: "hi" }], {}, "missing-column", /`label`.*"text"/],
  [reviews, { text: "body" }, "missing-column", /"body"/],
  [reviews, { text: "label" }, "bad-option", /"label" is given to `text`, so it cannot be the label/],
  [reviews, { ignore: ["text"], features: "counts" }, "bad-option", /"text" is given to `ignore`/],
  [[reviews[0], reviews[2]], {}, "bad-labels", /only the label/],
  [labels, {}, "no-features", /no column left/],
  [labels, { features: "tfidf" }, "missing-column", /`text`/],
  [reviews.map((row, w) => ({ ...row, w: 1 - w })), { weight: "w" }, "bad-value", /row 2: .* is -1/],
  [reviews.map((row) => ({ ...row, w: "" })), { weight: "w" }, "bad-value", /row 0: .* is ""/],
  [reviews.map((row) => ({ ...row, w: row.label })), { weight: "w" }, "bad-labels", /No row labelled "0"/],
])("bad rows are refused (%#)", (rows, options, code, message) =>
  expectRefusal(fit(rows as Table, options), code, message),
);

test.each<[unknown, RegExp]>([
  [null, /\{ shape, data \}/],
  [[[1], [2]], /\{ shape, data \}/],
  [{ shape: [2], data: [1, 2] }, /\[rows, columns\]/],
  [{ shape: [3, 2], data: [1, 2, 3, 4, 5, 6] }, /3 rows, but the table has 2.*transposing/],
  [{ shape: [2, 2], data: [1, 2, 3] }, /has 4 values/],
  [{ shape: [2, 2], data: [1, 2, Number.NaN, 4] }, /NaN at row 1, column 0/],
  [{ shape: [2, 1], data: [1, "2"] }, /"2" at row 1/],
  [{ shape: [2, 2], data: [1], indices: [2], indptr: [0, 1, 1] }, /indices\[0\] is 2/],
  [{ shape: [2, 2], data: [1], indices: [0], indptr: [0, 1] }, /indptr must have 3/],
  [{ shape: [2, 2], data: [1], indices: [0] }, /indptr must be an array/],
  [{ shape: [2, 2], data: [1 / 0], indices: [1], indptr: [0, 0, 1] }, /Infinity at row 1, column 1/],
])("the matrix %j is refused", (matrix, message) =>
  expectRefusal(fit(labels, { matrix: matrix as MatrixInput }), "bad-matrix", message),
);
