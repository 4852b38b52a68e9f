import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import type { Embedder } from "../../../src/features/recipe.js";
import { defaultCacheFolder } from "../../../src/io/encoders/cache.js";
import { fetchFromHub } from "../../../src/io/encoders/hub.js";
import { loadEncoder, reopenEmbedder } from "../../../src/io/encoders/load.js";
import { temporaryFolder } from "../../cli/run.js";
import { MINILM_SETTINGS, writeJsonFiles } from "./files.js";

const NAME = "Xenova/all-MiniLM-L6-v2";
const root = temporaryFolder();
const cases: { text: string; repeat: number; mean: number[]; first: number[]; encoded?: number[] }[] = JSON.parse(
  readFileSync(new URL("../../fixtures/encoders/minilm.json", import.meta.url), "utf8"),
);
const texts = cases.map(({ text, repeat }) => text.repeat(repeat));

function cosine(a: ArrayLike<number>, b: ArrayLike<number>): number {
  const dot = (x: ArrayLike<number>, y: ArrayLike<number>) =>
    Array.from(x).reduce((sum, value, at) => sum + value * y[at], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

test("without the runtime, the message says what to install", () => {
  // A copy outside the checkout cannot find the package, whether or not it is installed here.
  for (const file of ["base/errors.js", "io/encoders/runtime.js"]) {
    cpSync(new URL(`../../../dist/${file}`, import.meta.url), join(root, "bare", file));
  }
  writeFileSync(join(root, "bare", "package.json"), '{"type": "module"}');
  const script = `import("./io/encoders/runtime.js").then((m) => m.importRuntime()).catch((e) => console.log(e.code, e.message))`;
  const { stdout } = spawnSync(process.execPath, ["-e", script], { cwd: join(root, "bare"), encoding: "utf8" });
  expect(stdout).toMatch(
    /^missing-dependency .*not installed.*ONNXRUNTIME_NODE_INSTALL=skip npm install onnxruntime-node .*clone.*--save-dev/,
  );
});

describe.skipIf(process.env.FLIPSET_TEST_ENCODER !== "1")(`${NAME} (needs FLIPSET_TEST_ENCODER=1)`, () => {
  let encoder: Embedder;
  let folder: string;
  beforeAll(async () => {
    encoder = await loadEncoder(NAME, { cache: false });
    ({ folder } = await fetchFromHub({ name: NAME, cacheFolder: defaultCacheFolder() }));
  });

  test.each(["mean", "first"] as const)("%s pooling matches PyTorch, on a 2,000-word text too", async (pooling) => {
    const { features, notes } = await (await loadEncoder(NAME, { pooling, cache: false })).embed(texts);
    expect(notes).toEqual(["1 text cut to 512 tokens", "1 empty text"]);
    for (const [row, expected] of cases.entries()) {
      const embedding = features.data.subarray(384 * row, 384 * (row + 1));
      expect(cosine(embedding, expected[pooling])).toBeGreaterThan(0.9999);
      expect(Math.max(...embedding.map((value, at) => Math.abs(value - expected[pooling][at])))).toBeLessThan(1e-4);
    }
  });

  test("with its sentence-transformers settings it matches encode, on a short text and past its length", async () => {
    const copy = join(root, "sentence");
    cpSync(folder, copy, { recursive: true });
    const own = await loadEncoder(writeJsonFiles(copy, MINILM_SETTINGS), { cache: false });
    const { features, notes } = await own.embed([texts[0], texts[4]]);
    expect(notes).toEqual(["1 text cut to 256 tokens"]);
    const expected = cases.flatMap(({ encoded = [] }) => encoded);
    expect(Math.max(...Array.from(features.data, (value, at) => Math.abs(value - expected[at])))).toBeLessThan(2e-5);
  });

  test("a text gets the same numbers alone, and beside a much longer one and others of its length", async () => {
    const alone = await encoder.embed(["a fine film"]);
    const together = await encoder.embed(["a dull play", "a fine film", texts[4], ...Array(50).fill("the old cat")]);
    expect(together.features.data.slice(384, 768)).toEqual(alone.features.data);
  });

  test("a saved recipe reopens by name or from a copy, and refuses another tokenizer", async () => {
    const recipe = JSON.parse(JSON.stringify(encoder.recipe));
    const expected = await encoder.embed(["new text"]);
    const copy = join(root, "copy");
    cpSync(folder, copy, { recursive: true });
    expect(await reopenEmbedder(recipe).embed(["new text"])).toEqual(expected);
    expect(await reopenEmbedder(recipe, copy).embed(["new text"])).toEqual(expected);
    const tokenizer = join(copy, "tokenizer.json");
    writeFileSync(tokenizer, readFileSync(tokenizer, "utf8").replace('"lowercase": true', '"lowercase": false'));
    await expect(reopenEmbedder(recipe, copy).embed(["new text"])).rejects.toThrow("differs");
  });

  test("the cache serves a second run, but not another pooling or length", async () => {
    const foundAtStart = async (options: object) => {
      const progress: number[] = [];
      const cached = await loadEncoder(folder, { cache: join(root, "cache"), ...options });
      await cached.embed(texts.slice(0, 2), { onProgress: ({ done }) => progress.push(done) });
      return progress[0];
    };
    const found = [];
    for (const options of [{}, {}, { pooling: "first" }, { maxTokens: 5 }]) found.push(await foundAtStart(options));
    expect(found).toEqual([0, 2, 0, 0]);
  });

  test("bad options and folders are named", async () => {
    await expect(loadEncoder(NAME, { maxTokens: 513 })).rejects.toThrow("from 3 to 512");
    await expect(loadEncoder("./no/such/folder")).rejects.toMatchObject({ code: "file-not-found" });
    await expect(loadEncoder(join(folder, "model.onnx"))).rejects.toThrow("is a file");
    const broken = join(root, "broken");
    mkdirSync(broken);
    await expect(loadEncoder(broken)).rejects.toThrow("has no onnx/model.onnx");
    cpSync(join(folder, "tokenizer.json"), join(broken, "tokenizer.json"));
    writeFileSync(join(broken, "model.onnx"), "not a model");
    await expect(loadEncoder(broken)).rejects.toThrow("did not load as an ONNX model");
  });
});
