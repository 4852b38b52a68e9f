import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { EmbedOptions } from "../../../src/features/recipe.js";
import { embedWithTransformer } from "../../../src/features/transformer.js";
import { DiskCache } from "../../../src/io/encoders/cache.js";
import { temporaryFolder } from "../../cli/run.js";
import { letterTransformer } from "../../features/letter-transformer.js";

const root = temporaryFolder();
const TEXTS = ["a", "bb", "ccc", "dddd", "a"];
const expected = (await embedWithTransformer(letterTransformer().transformer, TEXTS)).features;

async function embed(folder: string, options?: EmbedOptions, texts = TEXTS) {
  const { transformer, batches } = letterTransformer();
  const cache = new DiskCache(folder, 2);
  const { features } = await embedWithTransformer({ ...transformer, cache }, texts, options);
  return { features, computed: batches.flat().length, failure: cache.failure };
}

test("an interrupted run carries on, and a finished one computes nothing", async () => {
  const folder = join(root, "interrupted");
  const stop = new AbortController();
  const onProgress = ({ done }: { done: number }) => done === 2 && stop.abort(new Error("interrupted"));
  await expect(embed(folder, { signal: stop.signal, onProgress })).rejects.toThrow("interrupted");
  expect(await embed(folder)).toEqual({ features: expected, computed: 3 });
  expect(await embed(folder)).toEqual({ features: expected, computed: 0 });
});

test("a cache longer than one read is found whole", async () => {
  const texts = Array.from({ length: 2500 }, (_, index) => String(index));
  const first = await embed(join(root, "long"), {}, texts);
  expect(await embed(join(root, "long"), {}, texts)).toEqual({ features: first.features, computed: 0 });
});

test.each([
  ["torn", (bytes: Buffer) => bytes.subarray(0, 3 * 32 + 20), 2],
  ["damaged", (bytes: Buffer) => bytes.fill(0x55, 17, 19), 1],
])("a %s entry is computed again", async (_, spoil, computed) => {
  const folder = mkdtempSync(join(root, "spoilt-"));
  await embed(folder);
  const file = join(folder, readdirSync(folder)[0]);
  writeFileSync(file, spoil(readFileSync(file)));
  expect(await embed(folder)).toEqual({ features: expected, computed });
});

test("a cache that cannot be written is reported, and the embeddings are still made", async () => {
  writeFileSync(join(root, "file"), "");
  const { features, failure } = await embed(join(root, "file", "cache"));
  expect(features).toEqual(expected);
  expect(failure).toMatch(/could not write the embedding cache.*FLIPSET_CACHE/);
});
