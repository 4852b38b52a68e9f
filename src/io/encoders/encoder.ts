import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { InputError } from "../../base/errors.js";
import type { Embedder, Pooling, TransformerRecipe } from "../../features/recipe.js";
import { embedWithTransformer, type Tokenizer } from "../../features/transformer.js";
import { DiskCache, defaultCacheFolder } from "./cache.js";
import { readEncoderFolder } from "./folder.js";
import { importRuntime, openNetwork } from "./runtime.js";
import { openTokenizer, tokenLimitOf } from "./tokenizer.js";

export interface EncoderOptions {
  /** Default "mean". */
  pooling?: Pooling;
  /** Longer texts are cut. Default: 512, or the model's limit if that is lower. */
  maxTokens?: number;
  /** The folder for downloads and computed embeddings. With false, embeddings are not saved. */
  cache?: string | false;
  /** Told when a download starts. */
  onNotice?: (message: string) => void;
}

const DEFAULT_MAX_TOKENS = 512;
const HUB_NAME = /^(\w[\w.-]*\/)?\w[\w.-]*$/;

/** A folder of that name wins over the hub, unless a saved model says that the name is the hub's. */
async function locate(
  nameOrDir: string,
  options: EncoderOptions,
  revision?: string,
): Promise<{ source: string; folder: string; revision?: string }> {
  const found = revision ? undefined : await stat(nameOrDir).catch(() => undefined);
  if (found?.isDirectory()) return { source: resolve(nameOrDir), folder: nameOrDir };
  if (found) {
    throw new InputError(
      "bad-option",
      `${nameOrDir} is a file. Name the folder that holds model.onnx and tokenizer.json.`,
    );
  }
  if (!HUB_NAME.test(nameOrDir)) {
    throw new InputError(
      "file-not-found",
      `There is no folder "${nameOrDir}". Give a folder, or a hub name such as Xenova/all-MiniLM-L6-v2.`,
    );
  }
  const { fetchFromHub } = await import("./hub.js");
  const cacheFolder = options.cache || defaultCacheFolder();
  return {
    source: nameOrDir,
    ...(await fetchFromHub({ name: nameOrDir, revision, cacheFolder, onNotice: options.onNotice })),
  };
}

function maxTokensOf(asked: number | undefined, limit: number, tokenizer: Tokenizer): number {
  const maxTokens = asked ?? Math.min(limit, DEFAULT_MAX_TOKENS);
  const least = tokenizer.opening + tokenizer.closing + 1;
  if (Number.isSafeInteger(maxTokens) && maxTokens >= least && maxTokens <= limit) return maxTokens;
  const range = Number.isFinite(limit) ? `from ${least} to ${limit}` : `of ${least} or more`;
  throw new InputError("bad-option", `--max-tokens is ${maxTokens}, but this encoder takes a whole number ${range}.`);
}

export async function openEncoder(nameOrDir: string, options: EncoderOptions, pinned?: string): Promise<Embedder> {
  const { pooling = "mean" } = options;
  if (pooling !== "mean" && pooling !== "first") {
    throw new InputError("bad-option", `--pooling is "${pooling}", but must be "mean" or "first".`);
  }
  // First, so that nobody waits for a download only to learn that the runtime is missing.
  const runtime = await importRuntime();
  const { source, folder, revision } = await locate(nameOrDir, options, pinned);
  const files = await readEncoderFolder(folder);
  const tokenizer = openTokenizer(files, nameOrDir);
  const maxTokens = maxTokensOf(options.maxTokens, tokenLimitOf(files), tokenizer);
  const network = await openNetwork(runtime, files);
  const probe = Int32Array.from(tokenizer.encode("a"));
  const dimensions = (await network.run([probe])).length / probe.length;

  const { fingerprint } = files;
  const settings = { dimensions, pooling, maxTokens };
  const recipe: TransformerRecipe = {
    kind: "transformer",
    source,
    fingerprint,
    ...settings,
    ...(revision && { revision }),
  };
  const cacheFolder = join(options.cache || defaultCacheFolder(), "embeddings", `${fingerprint.slice(-32)}-${pooling}`);
  return {
    recipe,
    async embed(texts, embedOptions) {
      // One text is quicker to compute than to look up, and a typed query should leave no trace.
      const cache = options.cache !== false && texts.length > 1 ? new DiskCache(cacheFolder, dimensions) : undefined;
      const embedded = await embedWithTransformer({ settings, tokenizer, network, cache }, texts, embedOptions);
      if (cache?.failure) embedded.notes.push(cache.failure);
      return embedded;
    },
  };
}
