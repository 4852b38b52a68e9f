// A rerun trains again with a new seed, and without a random 1% of the rows, which reshuffles a model that has no seed.
// Records are verified by these very draws, so they must never change.

import { randomScores, seedFor } from "../base/random.js";
import { topRows } from "../influence/ranking.js";
import { classSizes, type Edit, newLabel, type Problem, taskOf } from "../solver/problem.js";
import { hashedSeed } from "./trainings.js";

const LEFT_OUT = 0.01;

export interface Rerun {
  readonly edit: Edit;
  readonly seed: number;
}

/** Random rows, none of them among `apart`, whose loss as well leaves every class a row. */
export function drawRows(problem: Problem, count: number, seed: number, apart: readonly number[] = []): number[] {
  const [{ labels, weights }, { classOf }] = [problem, taskOf(problem)];
  const [left, members, drawn] = [classSizes(problem), new Set(apart), [] as number[]];
  for (const row of members) left[classOf(labels[row])]--;
  for (const row of topRows(randomScores(seed, labels.length), labels.length)) {
    if (drawn.length === count) break;
    if (!members.has(row) && weights[row] > 0 && left[classOf(labels[row])]-- > 1) drawn.push(row);
  }
  return drawn;
}

/** The same edit, with a further 1% of the rows removed. */
export function withFurtherRows(problem: Problem, edit: Edit, seed: number): Edit {
  const { remove = [], relabel = [] } = edit;
  const count = Math.ceil(LEFT_OUT * problem.labels.length);
  return {
    ...edit,
    remove: [...remove, ...drawRows(problem, count, seedFor(seed, "further"), [...remove, ...relabel])],
  };
}

export const rerunOf = (problem: Problem, edit: Edit, seed: number): Rerun => ({
  edit: withFurtherRows(problem, edit, seed),
  seed,
});

/**
 * The reruns that a set is held to. Their seeds are hashed from the set, so no search has seen them, no one can choose
 * them, and the same set gets the same answer from `explain`, `whatif` and `verify`.
 */
export function rerunsOf(problem: Problem, edit: Edit, count: number): Rerun[] {
  const ascending = (rows: readonly number[] = []) => rows.toSorted((a, b) => a - b);
  const name = `${ascending(edit.remove)}/${ascending(edit.relabel).map((row) => `${row}:${newLabel(problem, edit, row)}`)}`;
  return Array.from({ length: count }, (_, at) => rerunOf(problem, edit, hashedSeed(at, name)));
}
