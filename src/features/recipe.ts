import type { DenseMatrix } from "../linalg/matrix.js";
import { type TableRecipe, tableFeatureNames } from "./columns.js";
import type { WordRecipe } from "./words.js";

/** How a row becomes features. It is plain JSON, saved with the model and applied unchanged to queries. */
export type Recipe = { readonly kind: "matrix" } | WordRecipe | TableRecipe | EmbedderRecipe;

export function isWordRecipe(recipe: Recipe): recipe is WordRecipe {
  return recipe.kind === "counts" || recipe.kind === "tfidf";
}

export function isEmbedderRecipe(recipe: Recipe): recipe is EmbedderRecipe {
  return recipe.kind === "vectors" || recipe.kind === "transformer";
}

/** One name a column, or undefined where columns have no meaning of their own. */
export function namesOf(recipe: Recipe): string[] | undefined {
  if (isWordRecipe(recipe)) return [...recipe.vocabulary];
  return recipe.kind === "table" ? tableFeatureNames(recipe) : undefined;
}

/** How the tokens' states become one vector: their mean, or the first token's ([CLS]). */
export type Pooling = "mean" | "first";

interface RecipeBase {
  /** Where to look for it again: an absolute path or a hub name. It has no bearing on the features. */
  readonly source: string;
  /** "sha256:…" of the content, so that a copy is accepted and anything else refused. */
  readonly fingerprint: string;
  readonly dimensions: number;
}

interface VectorsRecipe extends RecipeBase {
  readonly kind: "vectors";
}

export interface TransformerRecipe extends RecipeBase {
  readonly kind: "transformer";
  readonly pooling: Pooling;
  /** Counting the opening and closing tokens. */
  readonly maxTokens: number;
  /** Each vector is scaled to length 1. */
  readonly normalize?: true;
  /** The commit that was downloaded, when `source` is a hub name. */
  readonly revision?: string;
}

export type EmbedderRecipe = VectorsRecipe | TransformerRecipe;

export interface EmbedOptions {
  onProgress?: (progress: { done: number; total: number }) => void;
  signal?: AbortSignal;
}

export interface Embedded {
  features: DenseMatrix;
  /** One list a text. */
  warnings: string[][];
  /** Counts over all the texts: short phrases for a person. */
  notes: string[];
}

/** Turns texts into dense features, with word vectors or a transformer. */
export interface Embedder {
  readonly recipe: EmbedderRecipe;
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Embedded>;
}

/** Lets signals and progress bars be served during a long loop. */
export async function breathe(signal?: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve));
  signal?.throwIfAborted();
}
