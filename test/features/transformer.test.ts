import { expect, test } from "vitest";
import { embedWithTransformer, tokensOf } from "../../src/features/transformer.js";
import { CLOSING, letterTransformer, OPENING } from "./letter-transformer.js";

test("pooling takes the mean over all tokens, or the first", async () => {
  const mean = await embedWithTransformer(letterTransformer().transformer, ["ab", ""]);
  expect([...mean.features.data]).toEqual([(OPENING + 97 + 98 + CLOSING) / 4, 1.5, (OPENING + CLOSING) / 2, 0.5]);
  expect(mean.warnings).toEqual([[], ["This text is empty."]]);
  const first = await embedWithTransformer(letterTransformer({ pooling: "first" }).transformer, ["ab"]);
  expect([...first.features.data]).toEqual([OPENING, 0]);
});

test("a long text is cut, keeps its closing token, and is counted", async () => {
  const { transformer, batches } = letterTransformer({ maxTokens: 4 });
  const { warnings, notes } = await embedWithTransformer(transformer, ["abc", "ab", "ab".repeat(5000)]);
  expect(batches).toEqual([Array(3).fill([OPENING, 97, 98, CLOSING])]);
  expect(warnings.map((list) => list.length)).toEqual([1, 0, 1]);
  expect(notes).toEqual(["2 texts cut to 4 tokens"]);
});

test("words behind a long blank are still read", () => {
  const { ids, cut } = tokensOf(letterTransformer().transformer.tokenizer, `${" ".repeat(10_000)}a`, 4);
  expect([[...ids], cut]).toEqual([[OPENING, 97, CLOSING], false]);
});

test("batches hold one length and a bounded number of tokens, and rows keep their order", async () => {
  const texts = Array.from({ length: 600 }, (_, index) => String(index).repeat(1 + (index % 3)));
  const { transformer, batches } = letterTransformer();
  const progress: number[] = [];
  const { features } = await embedWithTransformer(transformer, texts, {
    onProgress: ({ done }) => progress.push(done),
  });
  expect(batches.length).toBeLessThan(15);
  for (const batch of batches) {
    expect(new Set(batch.map((ids) => ids.length)).size).toBe(1);
    expect(batch.flat().length).toBeLessThanOrEqual(1024);
  }
  expect([progress[0], progress.at(-1), progress.length]).toEqual([0, 600, batches.length + 1]);
  for (const row of [0, 17, 599]) {
    const alone = await embedWithTransformer(transformer, [texts[row]]);
    expect(features.data.slice(2 * row, 2 * row + 2)).toEqual(alone.features.data);
  }
});

test("a network whose results depend on the batch gets one text at a time", async () => {
  const { transformer, batches } = letterTransformer({}, false);
  await embedWithTransformer(transformer, ["a", "b", "c"]);
  expect(batches.map((batch) => batch.length)).toEqual([1, 1, 1]);
});
