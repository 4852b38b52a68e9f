import type { ColumnRecipe, TableRecipe } from "./columns.js";
import type { EmbedderRecipe } from "./embedder.js";
import type { WordRecipe } from "./words.js";

/** How a row becomes features. It is plain JSON, saved with the model and applied unchanged to queries. */
export type Recipe = { readonly kind: "matrix" } | WordRecipe | TableRecipe | EmbedderRecipe;

export const MISSING_CATEGORY = "";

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

export function tableColumnNames({ columns, text }: TableRecipe): string[] {
  return [...columns, ...(text ? [text] : [])].map(({ name }) => name);
}

function tableFeatureNames({ columns, text }: TableRecipe): string[] {
  return [...columns.flatMap(featureNamesOf), ...(text?.words.vocabulary ?? [])];
}

export function tableWidth({ columns, text }: TableRecipe): number {
  return columns.reduce((sum, column) => sum + widthOf(column), text?.words.vocabulary.length ?? 0);
}

function featureNamesOf(column: ColumnRecipe): string[] {
  const named = (category: string) => `${column.name}=${category === MISSING_CATEGORY ? "(missing)" : category}`;
  if (column.kind === "category") return column.categories.map(named);
  return column.flagsMissing ? [column.name, named(MISSING_CATEGORY)] : [column.name];
}

export function widthOf(column: ColumnRecipe): number {
  return column.kind === "category" ? column.categories.length : 1 + Number(column.flagsMissing);
}
