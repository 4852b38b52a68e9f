import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Tokenizer as HubTokenizer } from "@huggingface/tokenizers";
import { InputError } from "../../base/errors.js";
import { option } from "../../base/options.js";
import type { Embedder, Pooling, TransformerRecipe } from "../../features/recipe.js";
import { embedWithTransformer, type Tokenizer } from "../../features/transformer.js";
import { DiskCache, defaultCacheFolder } from "./cache.js";
import { type EncoderFiles, type Json, readEncoderFolder } from "./folder.js";
import { importRuntime, openNetwork } from "./runtime.js";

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
  throw new InputError(
    "bad-option",
    `${option("maxTokens")} is ${maxTokens}, but this encoder takes a whole number ${range}.`,
  );
}

export async function openEncoder(nameOrDir: string, options: EncoderOptions, pinned?: string): Promise<Embedder> {
  const { pooling = "mean" } = options;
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

/** These number their positions from 2. */
const OFFSET_POSITIONS = /roberta|camembert|mpnet|longformer/;

const RARE_IDEOGRAPH = /[\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** Python's BERT normaliser, unlike the library's, never makes a final sigma, and sets rare ideographs apart too. */
function asInPython(text: string, normalizer: Json): string {
  if (normalizer.type !== "BertNormalizer") return text;
  const lowered = normalizer.lowercase ? text.replaceAll("Σ", "σ") : text;
  return normalizer.handle_chinese_chars ? lowered.replace(RARE_IDEOGRAPH, " $& ") : lowered;
}

function openTokenizer(files: EncoderFiles, source: string): Tokenizer {
  try {
    // As in Python, tokenizer.json alone decides the tokens. That is also all that the fingerprint covers.
    const tokenizer = new HubTokenizer(files.tokenizer, {});
    const encode = (text: string): number[] =>
      tokenizer.encode(asInPython(text, Object(files.tokenizer.normalizer))).ids;
    const bare: number[] = tokenizer.encode("a", { add_special_tokens: false }).ids;
    const framed = encode("a");
    const opening = framed.indexOf(bare[0]);
    return { encode, opening, closing: framed.length - opening - bare.length };
  } catch (cause) {
    throw new InputError(
      "unreadable-file",
      `The tokenizer.json of ${source} cannot be used (${(cause as Error).message}). Download or export the encoder again.`,
      { cause },
    );
  }
}

/** The most tokens that the model can take, or Infinity if its files do not say. */
function tokenLimitOf({ config, tokenizerConfig }: EncoderFiles): number {
  const reserved = OFFSET_POSITIONS.test(String(config.model_type)) ? 2 : 0;
  const limits = [Number(config.max_position_embeddings) - reserved, Number(tokenizerConfig.model_max_length)];
  return Math.min(...limits.filter((limit) => Number.isSafeInteger(limit) && limit > 0));
}
