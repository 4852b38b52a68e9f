// With no penalty, the rows may leave a case's logit open, as when none of them has its category.

import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { padded } from "../linalg/arena.js";
import { elementsOf } from "../linalg/dense.js";
import type { Vector } from "../linalg/vectors.js";
import { determines } from "../solver/null-space.js";
import type { Optimum } from "../solver/optimum.js";
import type { RunContext, SearchContext } from "./context.js";
import type { ClassCounts } from "./spec.js";

/** The position of the first case that the optimum's rows do not determine. */
export function firstUndetermined({ stored: { nullSpace } }: Optimum, cases: Iterable<Vector>): number | undefined {
  if (!nullSpace) return undefined;
  let at = 0;
  for (const { values } of cases) {
    if (!determines(nullSpace, values)) return at;
    at++;
  }
  return undefined;
}

const WAY_OUT = `or fit with a positive ${option("l2")}`;

/** Why no set can be sought for one prediction, if none can. Any other goal is the whole question, and is refused. */
export function whyUndetermined({ optimum, cases, goal }: SearchContext): string | undefined {
  const at = firstUndetermined(optimum, cases.features);
  if (at === undefined) return undefined;
  const cause = "No mix of training rows has its features, as when its category is new";
  if (goal.decided !== undefined)
    return `The training rows do not determine this prediction. ${cause}. Ask about another case, ${WAY_OUT}.`;
  throw new InputError(
    "bad-query",
    goal.isContrast
      ? "The training rows do not determine this coefficient, since its column is constant or a combination of " +
          `others. Leave one of those out, ${WAY_OUT}.`
      : `The training rows do not determine the prediction for row ${at}. ${cause}. Leave it out, ${WAY_OUT}.`,
  );
}

export const leftUndetermined = (): InputError =>
  new InputError(
    "bad-query",
    "Without these rows, the rest do not determine the prediction, as when its category has no row left. " +
      `Keep one of them, ${WAY_OUT}.`,
  );

/** For each column that takes just two values: the rarer one, and the rows that have it. */
function rareValues({ stored: { design }, exact, weights }: Optimum) {
  if (design.kind !== "dense") return [];
  const [cells, pitch] = [elementsOf(exact.operators.vectors.arena, design), padded(design.columns)];
  const rows = [...weights.keys()].filter((row) => weights[row] > 0);
  return Array.from({ length: design.columns - 1 }).flatMap((_, column) => {
    const first = cells[rows[0] * pitch + column];
    const others = rows.filter((row) => cells[row * pitch + column] !== first);
    const other = cells[others[0] * pitch + column];
    if (others.length === 0 || others.some((row) => cells[row * pitch + column] !== other)) return [];
    if (2 * others.length <= rows.length) return { column, value: other, rows: others };
    return { column, value: first, rows: rows.filter((row) => cells[row * pitch + column] === first) };
  });
}

const categoriesOf = (optimum: Optimum) => optimum.memo.of(rareValues, () => rareValues(optimum));

/**
 * The categories, by their rows, that no smallest set empties. A category's last row is fitted exactly, so removing it
 * moves no other fit. A group may have other rows that do, so of groups nothing is said.
 */
export function keptCategories({ optimum, spec }: RunContext): (readonly number[])[] {
  return optimum.stored.nullSpace && !spec.grouping ? categoriesOf(optimum).map(({ rows }) => rows) : [];
}

/** Counts that keep a row in those, or in each category that a case needs. Confirming catches the other ways to leave one open. */
export function keepingCategories(context: SearchContext): ClassCounts {
  const { optimum, spec, classCounts, cases, goal, memo } = context;
  if (!optimum.stored.nullSpace) return classCounts;
  if (!spec.grouping) return memo.of(keptCategories, () => classCounts.keeping(keptCategories(context)));
  const needed = new Set<readonly number[]>();
  for (const { values } of cases.features) {
    for (const { column, value, rows } of categoriesOf(optimum))
      if (goal.isContrast ? values[column] !== 0 : values[column] === value) needed.add(rows);
  }
  return classCounts.keeping([...needed]);
}
