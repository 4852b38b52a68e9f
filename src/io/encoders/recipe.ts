import { InputError } from "../../base/errors.js";
import type { EmbedderRecipe } from "../../features/recipe.js";

export const COMMIT = /^[0-9a-f]{40}$/;

function damaged(field: string): InputError {
  return new InputError("damaged-model", `The model's embedding recipe has no valid "${field}". Fit the model again.`);
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) > 0;
}

/** Checks a recipe that was read from a model file. */
export function parseEmbedderRecipe(json: unknown): EmbedderRecipe {
  const { kind, source, fingerprint, dimensions, pooling, maxTokens, revision } = Object(json) as Record<
    string,
    unknown
  >;
  if (kind !== "vectors" && kind !== "transformer") throw damaged("kind");
  if (typeof source !== "string" || source === "") throw damaged("source");
  if (typeof fingerprint !== "string" || !/^sha256:[0-9a-f]{64}$/.test(fingerprint)) throw damaged("fingerprint");
  if (!isCount(dimensions)) throw damaged("dimensions");
  if (kind === "vectors") return { kind, source, fingerprint, dimensions };
  if (pooling !== "mean" && pooling !== "first") throw damaged("pooling");
  if (!isCount(maxTokens)) throw damaged("maxTokens");
  if (revision === undefined) return { kind, source, fingerprint, dimensions, pooling, maxTokens };
  if (typeof revision !== "string" || !COMMIT.test(revision)) throw damaged("revision");
  return { kind, source, fingerprint, dimensions, pooling, maxTokens, revision };
}
