import { createHash } from "node:crypto";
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
import { readSentenceModel, type SentenceModel } from "./sentence-model.js";

export interface EncoderOptions {
  /** Default: a sentence-transformers model's own, or else "mean". */
  pooling?: Pooling;
  /** Longer texts are cut. Default: such a model's own length, or else 512 at most. */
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

function maxTokensOf(
  asked: number | undefined,
  files: EncoderFiles,
  tokenizer: Tokenizer,
  own?: SentenceModel,
): number {
  // Not the tokenizer's limit, which a sentence-transformers model sets below what the network takes.
  const limit = positionsOf(files);
  const usual = Math.min(limit, own?.maxTokens ?? asLimit(files.tokenizerConfig.model_max_length));
  const maxTokens = asked ?? (own && Number.isFinite(usual) ? usual : Math.min(usual, DEFAULT_MAX_TOKENS));
  const least = tokenizer.opening + tokenizer.closing + 1;
  if (Number.isSafeInteger(maxTokens) && maxTokens >= least && maxTokens <= limit) return maxTokens;
  const range = Number.isFinite(limit) ? `from ${least} to ${limit}` : `of ${least} or more`;
  throw new InputError(
    "bad-option",
    `${option("maxTokens")} is ${maxTokens}, but this encoder takes a whole number ${range}.`,
  );
}

/** Where flipset cannot follow a sentence-transformers model, it says so. */
function departuresFrom(own: SentenceModel, { pooling }: EncoderOptions, tokenizer: Tokenizer): string[] {
  const keepsCase = String(tokenizer.encode("The")) !== String(tokenizer.encode("the"));
  const skipped = [
    ...((own.pooling ?? pooling) ? [] : ["pooling (the mean is taken)"]),
    ...own.otherModules.map((name) => `${name} module`),
    ...(own.lowercases && keepsCase ? ["lowercasing"] : []),
  ];
  return skipped.map((step) => `unlike in sentence-transformers, the encoder's own ${step} is not applied`);
}

/** As model files hold it: scaling the vectors is part of what it names. */
function fingerprintOf({ fingerprint }: EncoderFiles, normalize: boolean | undefined): string {
  return normalize ? `sha256:${createHash("sha256").update(`${fingerprint} normalized`).digest("hex")}` : fingerprint;
}

const UNCHECKED_WEIGHTS =
  "This model's fingerprint leaves out some of the encoder's weights, so they were not checked. Fit it again.";

/** A `saved` recipe is followed in place of the model's own settings, and its revision says that the name is the hub's. */
export async function openEncoder(
  nameOrDir: string,
  options: EncoderOptions,
  saved?: TransformerRecipe,
): Promise<Embedder> {
  // First, so that nobody waits for a download only to learn that the runtime is missing.
  const runtime = await importRuntime();
  const { source, folder, revision } = await locate(nameOrDir, options, saved?.revision);
  const files = await readEncoderFolder(folder);
  const tokenizer = openTokenizer(files, nameOrDir);
  const own = saved ? undefined : await readSentenceModel(folder);
  const asked = saved ?? options;
  const pooling = asked.pooling ?? own?.pooling ?? "mean";
  const maxTokens = maxTokensOf(asked.maxTokens, files, tokenizer, own);
  const normalize = (saved ?? own)?.normalize;
  const notes = own ? departuresFrom(own, options, tokenizer) : [];
  const network = await openNetwork(runtime, files);
  const probe = Int32Array.from(tokenizer.encode("a"));
  const dimensions = (await network.run([probe])).length / probe.length;

  const fingerprint = fingerprintOf(files, normalize);
  const isUnchecked =
    saved && saved.fingerprint !== fingerprint && saved.fingerprint === (await files.firstFingerprint());
  const settings = { dimensions, pooling, maxTokens, ...(normalize && { normalize }) };
  const recipe: TransformerRecipe = {
    kind: "transformer",
    source,
    fingerprint: isUnchecked ? saved.fingerprint : fingerprint,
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
      embedded.notes.push(...notes, ...(cache?.failure ? [cache.failure] : []));
      if (isUnchecked) for (const warnings of embedded.warnings) warnings.push(UNCHECKED_WEIGHTS);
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

const asLimit = (value: unknown): number =>
  Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : Number.POSITIVE_INFINITY;

/** The most tokens that the network can take, or Infinity if its files do not say. */
function positionsOf({ config }: EncoderFiles): number {
  return asLimit(config.max_position_embeddings) - (OFFSET_POSITIONS.test(String(config.model_type)) ? 2 : 0);
}
