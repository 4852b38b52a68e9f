import { type TableRecipe, tableFeatureNames } from "./columns.js";
import type { EmbedderRecipe } from "./embedder.js";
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
