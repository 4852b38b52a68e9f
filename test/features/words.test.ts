import fc from "fast-check";
import { expect, test } from "vitest";
import { fit } from "../../src/api/fit.js";
import { namesOf } from "../../src/features/recipe.js";
import { forEachTerm, wordsOf } from "../../src/features/tokens.js";
import type { Matrix, SparseMatrix } from "../../src/linalg/matrix.js";
import { prepareQueries, prepareQuery } from "../../src/query/queries.js";
import { type Csr, expectClose, expectRefusal, sklearn, textRows } from "./sklearn.js";

function expectMatrix(matrix: Matrix, expected: Csr): void {
  const { data, indices, indptr } = matrix as SparseMatrix;
  expect([[...indices], [...indptr]]).toEqual([expected.indices, expected.indptr]);
  expectClose(data, expected.data, 1e-12);
}

test.each(sklearn.words)("$options equals scikit-learn", async ({ options, vocabulary, train, queries }) => {
  const model = await fit(textRows(sklearn.texts), options);
  expect(namesOf(model.recipe)).toEqual(vocabulary);
  expectMatrix(model.problem.features, train);
  expectMatrix((await prepareQueries(model, textRows(sklearn.queries))).features, queries);
});

test("scanning plain text finds the words that the pattern does", () => {
  const settings = { tokenizer: "sklearn", ngrams: [1, 1] } as const;
  const property = fc.property(fc.string({ unit: "binary-ascii", maxLength: 60, size: "max" }), (text) => {
    const terms: string[] = [];
    forEachTerm(text, settings, (whole, start, end) => terms.push(whole.slice(start, end)));
    expect(terms).toEqual(text.toLowerCase().match(/[\p{L}\p{N}_]{2,}/gu) ?? []);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("ties at the cap go to the earlier term, whatever the order of the rows", async () => {
  const texts = ["zz zz yy", "cc bb", "aa xx"];
  for (const order of [texts, texts.toReversed()]) {
    expect(namesOf((await fit(textRows(order), { maxFeatures: 3 })).recipe)).toEqual(["aa", "bb", "zz"]);
  }
});

test.each(["sklearn", "unicode"] as const)("%s reads composed and decomposed accents alike", async (tokenizer) => {
  const texts = ["crème brûlée", "Việt Nam 한국어"];
  const decomposed = texts.map((text) => text.normalize("NFD"));
  const model = await fit(textRows(decomposed), { tokenizer });
  expect(namesOf(model.recipe)).toContain("brûlée");
  expect(model.hash).toBe((await fit(textRows(texts), { tokenizer })).hash);
  expect(model.warnings).toEqual([]);
  expect(wordsOf(decomposed[0], tokenizer)).toEqual(["crème", "brûlée"]);
});

test("the Unicode tokeniser splits Chinese and keeps Hindi whole, and is advised for them", async () => {
  const rows = textRows(["我喜欢这部电影", "यह फिल्म अच्छी है"]);
  expect((await fit(rows)).warnings.join()).toMatch(/2 of 2 texts .* `tokenizer: unicode`/);
  const model = await fit(rows, { tokenizer: "unicode" });
  expect(namesOf(model.recipe)).toEqual(expect.arrayContaining(["喜欢", "电影", "फिल्म", "अच्छी"]));
  expect(model.warnings).toEqual([]);
});

test("the Unicode tokeniser cuts no word of a long text", () => {
  const words = Array.from({ length: 2000 }, (_, at) => `word${at}`);
  expect(wordsOf(words.join(" "), "unicode")).toEqual(words);
});

test("a query with no known word is answered with a warning", async () => {
  const model = await fit(textRows(["good film", "bad film"]));
  expect((await prepareQuery(model, "splendid")).warnings).toEqual([[expect.stringMatching(/knows no word/)]]);
  expect((await prepareQuery(model, "good grief")).warnings).toEqual([[]]);
});

test("texts without words are counted, and a table of them is refused", async () => {
  expect((await fit(textRows(["good", "!", "bad"]))).warnings.join()).toMatch(/1 of 3 training texts \(first: row 1\)/);
  await expectRefusal(fit(textRows(["a !", ""])), "no-features", /"text" has no usable words/);
  await expectRefusal(fit(textRows(["good", "bad"]), { minDf: 2 }), "no-features", /`minDf: 2`/);
});
