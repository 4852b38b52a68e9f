// `fit` tells a column's kind from its cells. Without its one "3+", a column of 0, 1, 2 and "3+" turns into numbers,
// and no rescaling of the model's columns gives that second model.

import { InputError } from "../base/errors.js";
import { categoryReader, detectColumn, MISSING_CATEGORY } from "../features/column-kinds.js";
import type { Model } from "../model/model.js";
import { casedKey, groupSpellings } from "../table/spellings.js";

/** How `fit` takes a column that has these categories. */
function readingOf(categories: readonly string[]): string {
  const present = categories.filter((category) => category !== MISSING_CATEGORY);
  try {
    const kind = detectColumn(
      present.map((cell) => ({ cell })),
      "cell",
    )?.kind;
    return kind ?? (groupSpellings(present, casedKey).areAnswers ? "yes or no" : "categories");
  } catch (error) {
    if (error instanceof InputError) return "refused";
    throw error;
  }
}

function categoryColumns(model: Model) {
  const { recipe } = model;
  return (recipe.kind === "table" ? recipe.columns : []).flatMap((column) => {
    if (column.kind !== "category") return [];
    const cells = (model.columns.get(column.name) ?? []).map(categoryReader(column));
    const counts = new Map<string, number>();
    for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1);
    const reading = readingOf(column.categories);
    // Otherwise it is categories only because the user said so, and will stay so.
    return reading === "categories" ? { ...column, cells, counts } : [];
  });
}

/** A column that a second `fit` would read otherwise without these rows, and the last of those that cause it. */
export function rereadColumn(model: Model, removed: readonly number[]): { name: string; row: number } | undefined {
  for (const { name, categories, cells, counts } of model.memo.of(categoryColumns, () => categoryColumns(model))) {
    const lost = new Map<string, number>();
    for (const row of removed) lost.set(cells[row], (lost.get(cells[row]) ?? 0) + 1);
    const isGone = (category: string): boolean => lost.get(category) === counts.get(category);
    const row = removed.findLast((each) => isGone(cells[each]));
    if (row === undefined) continue;
    const left = categories.filter((category) => !isGone(category));
    // A column of one value tells the rows apart under no reading.
    if (left.length > 1 && readingOf(left) !== "categories") return { name, row };
  }
  return undefined;
}
