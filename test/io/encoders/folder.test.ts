import { createHash } from "node:crypto";
import { appendFileSync, mkdtempSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { externalWeightsOf } from "../../../src/io/encoders/external-weights.js";
import { loadEncoder, reopenEmbedder } from "../../../src/io/encoders/load.js";
import { temporaryFolder } from "../../cli/run.js";
import { MINILM_SETTINGS, weightsIn, writeJsonFiles } from "./files.js";

// A token's state is (id + 1, 1), so that these tests need no runtime.
vi.mock("../../../src/io/encoders/runtime.js", () => ({
  importRuntime: async () => ({}),
  openNetwork: async () => ({
    takesBatches: true,
    run: async (sequences) => Float32Array.from(sequences.flatMap((ids) => [...ids].flatMap((id) => [id + 1, 1]))),
  }),
}));

const root = temporaryFolder();
const TOKENIZER = {
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: { type: "Whitespace" },
  post_processor: null,
  decoder: null,
  model: { type: "WordPiece", unk_token: "?", vocab: { "?": 0, a: 1, the: 2 } },
};

function encoderWith(files: Record<string, unknown>): string {
  const plain = { "tokenizer.json": TOKENIZER, "config.json": { max_position_embeddings: 1024 }, "model.onnx": 0 };
  return writeJsonFiles(mkdtempSync(join(root, "encoder-")), { ...plain, ...files });
}

test("weights are found under any name, anywhere in a large graph, and metadata is not taken for them", () => {
  const graph = join(root, "large.onnx");
  const long = "w".repeat(200);
  writeFileSync(graph, weightsIn("first") + weightsIn("Paris", 14));
  truncateSync(graph, (64 << 20) - 20);
  appendFileSync(graph, weightsIn(long) + weightsIn("first"), "latin1");
  expect(externalWeightsOf(graph)).toEqual(["first", long]);
});

test("other weights are refused, unless release 0.1.0 left them out of the fingerprint, which is then said", async () => {
  const folder = encoderWith({ "w.bin": 1 });
  writeFileSync(join(folder, "model.onnx"), weightsIn("w.bin"));
  const { recipe } = await loadEncoder(folder);
  writeJsonFiles(folder, { "w.bin": 2 });
  await expect(reopenEmbedder(recipe).embed(["a"])).rejects.toThrow("differs");
  const hash = createHash("sha256").update(weightsIn("w.bin") + JSON.stringify(TOKENIZER));
  const { warnings } = await reopenEmbedder({ ...recipe, fingerprint: `sha256:${hash.digest("hex")}` }).embed(["a"]);
  expect(warnings).toEqual([[expect.stringContaining("not checked")]]);
});

test.each([
  [{}, {}, { pooling: "mean", maxTokens: 256, normalize: true }],
  [{ "1_Pooling/config.json": { pooling_mode_cls_token: true } }, {}, { pooling: "first" }],
  [{ "1_Pooling/config.json": { pooling_mode: "cls" } }, {}, { pooling: "first" }],
  [{ "sentence_bert_config.json": {} }, {}, { maxTokens: 1024 }],
  [{ "sentence_bert_config.json": {}, "tokenizer_config.json": { model_max_length: 99 } }, {}, { maxTokens: 99 }],
  [
    { "tokenizer_config.json": { model_max_length: 99 } },
    { pooling: "first", maxTokens: 300 },
    { pooling: "first", maxTokens: 300 },
  ],
  [{ "modules.json": [] }, {}, { pooling: "mean", maxTokens: 512 }],
] as const)("a sentence-transformers model with %j and the options %j has %j", async (files, options, recipe) => {
  expect((await loadEncoder(encoderWith({ ...MINILM_SETTINGS, ...files }), options)).recipe).toMatchObject(recipe);
});

test("a saved model keeps its recipe, whether or not that scales to length 1", async () => {
  const folder = encoderWith({});
  const plain = await loadEncoder(folder);
  const own = await loadEncoder(writeJsonFiles(folder, MINILM_SETTINGS));
  const vectorOf = async ({ recipe }) => [...(await reopenEmbedder(recipe).embed(["a the"])).features.data];
  expect(await vectorOf(plain)).toEqual([2.5, 1]);
  expect(await vectorOf(own)).toEqual([2.5, 1].map((value) => expect.closeTo(value / Math.hypot(2.5, 1), 6)));
  expect(own.recipe.fingerprint).not.toBe(plain.recipe.fingerprint);
});

test("the steps that flipset cannot take are named", async () => {
  const folder = encoderWith({
    "modules.json": [...MINILM_SETTINGS["modules.json"], { type: "sentence_transformers.models.Dense" }],
    "sentence_bert_config.json": { do_lower_case: true },
    "1_Pooling/config.json": { pooling_mode: "max" },
  });
  expect((await (await loadEncoder(folder)).embed(["a"])).notes.join()).toMatch(/pooling.*Dense.*lowercasing/);
});
