// Two checks on luck, for a judge whose training any change may reshuffle.

import { randomScores, seedFor } from "../base/random.js";
import { topRows } from "../influence/ranking.js";
import type { Controls } from "../record/record.js";
import { classSizes, type Edit, type Problem } from "../solver/problem.js";

/** The share of the rows that the second control removes as well. */
const FURTHER_SHARE = 0.01;

export interface Controlled {
  readonly rows: readonly number[];
  editOf(rows: readonly number[]): Edit;
  /** Retrains, and says whether the goal is met. */
  succeeds(edit: Edit): Promise<boolean>;
  /** The same name draws the same rows. */
  readonly name: string;
  /** Ends the controls with those that have been run. */
  readonly stop?: AbortSignal;
  onControl(done: number): void;
}

/** As many random rows changed in the same way; and the set itself, with a few more rows removed at random. */
function controlsOf(problem: Problem, { rows, editOf }: Controlled, seed: number): [Edit, Edit] {
  const { labels, weights } = problem;
  const draw = (count: number, left: number[], among: (row: number) => boolean, salt: string): number[] => {
    const drawn: number[] = [];
    for (const row of topRows(randomScores(seedFor(seed, salt), labels.length), labels.length))
      if (drawn.length < count && among(row) && weights[row] > 0 && left[labels[row]]-- > 1) drawn.push(row);
    return drawn;
  };
  const [edit, members, left] = [editOf(rows), new Set(rows), classSizes(problem)];
  for (const row of members) left[labels[row]]--;
  const further = draw(Math.ceil(FURTHER_SHARE * labels.length), left, (row) => !members.has(row), "further");
  return [
    editOf(draw(members.size, classSizes(problem), () => true, "random")),
    { ...edit, remove: [...(edit.remove ?? []), ...further] },
  ];
}

export async function runControls(problem: Problem, set: Controlled, times: number): Promise<Controls> {
  const controls = { tried: 0, randomFlips: 0, held: 0 };
  try {
    while (controls.tried < times) {
      set.onControl(controls.tried);
      const [random, further] = controlsOf(problem, set, seedFor(controls.tried, set.name));
      const [randomFlip, held] = [await set.succeeds(random), await set.succeeds(further)];
      controls.randomFlips += Number(randomFlip);
      controls.held += Number(held);
      controls.tried++;
    }
  } catch (error) {
    if (!set.stop?.aborted) throw error;
  }
  return controls;
}
