import { expect, test } from "vitest";
import { meanVectors } from "../../src/features/vectors.js";

/** Gives each word its own axis, so that a mean shows which words were found. */
async function sharesOf(words: string[], text: string) {
  const vectorOf = (word: string) =>
    words.includes(word) ? Float32Array.from(words, (other) => Number(other === word)) : undefined;
  const { features, warnings, notes } = await meanVectors({ dimensions: words.length, vectorOf }, [text]);
  return { shares: [...features.data], warnings: warnings[0], notes };
}

test.each([
  ["repeats count", ["good", "film"], "good good good film", [0.75, 0.25]],
  ["unknown words are left out", ["good", "film"], "good zzz film", [0.5, 0.5]],
  ["the exact case comes first", ["US", "us"], "US Us us us", [0.25, 0.75]],
  ["punctuation is a token", ["good", "!"], "good!", [0.5, 0.5]],
  ["a contraction is kept if known", ["don't", "do", "n't"], "Don’t", [1, 0, 0]],
  ["and is split if not", ["do", "n't", "it", "'s"], "Don't, it's", [0.25, 0.25, 0.25, 0.25]],
  ["hyphens likewise", ["well", "made", "e-mail", "-"], "well-made e-mail", [0.25, 0.25, 0.25, 0.25]],
  ["a missing space is no obstacle", ["end", "next"], "end.Next", [0.5, 0.5]],
  ["accents are composed", ["café"], "cafe\u0301", [1]],
  ["Hindi stays whole", ["हिन्दी", "भाषा"], "हिन्दी भाषा", [0.5, 0.5]],
  ["Chinese is segmented", ["喜欢", "电影"], "我喜欢电影", [0.5, 0.5]],
])("%s", async (_, words, text, expected) => {
  expect((await sharesOf(words, text)).shares).toEqual(expected);
});

test("a text with no known word is zero, with a warning and a count", async () => {
  expect(await sharesOf(["good"], "zzz constructor")).toEqual({
    shares: [0],
    warnings: ["No word of this text has a word vector."],
    notes: ["no vector for 2 of 2 words", "1 text with no known word"],
  });
});

test("known punctuation does not hide that no word is known", async () => {
  expect((await sharesOf(["!"], "zzz!")).warnings).toHaveLength(1);
});

test("a long run can be cancelled", async () => {
  const stop = new AbortController();
  const options = { signal: stop.signal, onProgress: () => stop.abort(new Error("enough")) };
  const table = { dimensions: 1, vectorOf: () => undefined };
  await expect(meanVectors(table, Array(3000).fill("a"), options)).rejects.toThrow("enough");
});
