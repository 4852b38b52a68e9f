import { resolve } from "node:path";
import { InputError } from "../../base/errors.js";
import { badOption, CALLBACK, CHECKED_LATER, checkValues, oneOf, option, type Rules } from "../../base/options.js";
import { isRow, shown } from "../../base/wording.js";
import * as z from "../../base/zod.js";
import type { Embedder, EmbedderRecipe } from "../../features/recipe.js";
import { checkPath } from "../read-file.js";
import type { EncoderOptions } from "./encoder.js";

const ENCODER_RULES: Rules<EncoderOptions> = {
  pooling: oneOf("mean", "first"),
  maxTokens: CHECKED_LATER,
  cache: z.union([z.string(), z.literal(false)]).describe("a folder, or false"),
  onNotice: CALLBACK,
};

/** The option that says where each kind of embedder is. */
export const SOURCE_OPTION = { vectors: "vectors", transformer: "encoder" } as const;

/** Reads a GloVe, word2vec or fastText text file, which may be gzipped. */
export async function loadVectors(path: string): Promise<Embedder> {
  checkPath(path);
  const [{ readVectors }, { meanVectors }] = await Promise.all([
    import("./read-vectors.js"),
    import("../../features/vectors.js"),
  ]);
  const { table, fingerprint, notes } = await readVectors(path);
  return {
    recipe: { kind: "vectors", source: resolve(path), fingerprint, dimensions: table.dimensions },
    async embed(texts, options) {
      const embedded = await meanVectors(table, texts, options);
      return { ...embedded, notes: [...notes, ...embedded.notes] };
    },
  };
}

/** Loads a BERT-family ONNX model from a folder, or by its name on the Hugging Face hub. */
export async function loadEncoder(nameOrDir: string, options: EncoderOptions = {}): Promise<Embedder> {
  checkPath(nameOrDir, "an encoder's name or folder");
  if (!isRow(options as unknown)) throw badOption(`The options are ${shown(options)}. Give an object.`);
  checkValues(options, ENCODER_RULES);
  const { openEncoder } = await import("./encoder.js");
  return openEncoder(nameOrDir, options);
}

async function loadSource(recipe: EmbedderRecipe, override?: string): Promise<Embedder> {
  if (recipe.kind === "vectors") return loadVectors(override ?? recipe.source);
  const { openEncoder } = await import("./encoder.js");
  return openEncoder(
    override ?? recipe.source,
    {},
    override === undefined ? recipe : { ...recipe, revision: undefined },
  );
}

async function loadSameContent(recipe: EmbedderRecipe, override?: string): Promise<Embedder> {
  const what = recipe.kind === "vectors" ? "word vectors" : "encoder";
  const pointer = option(SOURCE_OPTION[recipe.kind]);
  const embedder = await loadSource(recipe, override).catch((error: unknown) => {
    if (override !== undefined || !(error instanceof InputError) || error.code !== "file-not-found") throw error;
    const message = `New text needs the ${what} that the model was fitted with, and ${recipe.source} was not found.`;
    throw new InputError("file-not-found", `${message} Point to a copy with ${pointer}.`, { cause: error });
  });
  if (embedder.recipe.fingerprint === recipe.fingerprint && embedder.recipe.dimensions === recipe.dimensions) {
    return embedder;
  }
  throw new InputError(
    "bad-option",
    `The content of ${override ?? recipe.source} differs from the ${what} that the model was fitted with ` +
      `(${recipe.source}). Point to the original with ${pointer}, or fit the model again.`,
  );
}

/** The embedder of a saved model. It loads on first use, from `override` if given, and only if the content is the same. */
export function reopenEmbedder(recipe: EmbedderRecipe, override?: string): Embedder {
  let loading: Promise<Embedder> | undefined;
  return {
    recipe,
    async embed(texts, options) {
      // A failure is forgotten, so that a running server recovers once the file is back.
      loading ??= loadSameContent(recipe, override).catch((error: unknown) => {
        loading = undefined;
        throw error;
      });
      return (await loading).embed(texts, options);
    },
  };
}
