import type { DenseMatrix } from "../linalg/matrix.js";

/** How the tokens' states become one vector: their mean, or the first token's ([CLS]). */
export type Pooling = "mean" | "first";

interface RecipeBase {
  /** Where to look for it again: an absolute path or a hub name. It has no bearing on the features. */
  readonly source: string;
  /** "sha256:…" of the content, so that a copy is accepted and anything else refused. */
  readonly fingerprint: string;
  readonly dimensions: number;
}

export interface VectorsRecipe extends RecipeBase {
  readonly kind: "vectors";
}

export interface TransformerRecipe extends RecipeBase {
  readonly kind: "transformer";
  readonly pooling: Pooling;
  /** Counting the opening and closing tokens. */
  readonly maxTokens: number;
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
