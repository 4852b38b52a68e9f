// Other sets for the rounds to start from, for what the gains at the trained model cannot see.

import { type BinaryContest, type Contest, isBinary } from "../goal/contest.js";
import { borrowGains, pullsAt, rowGains, sumByUnit } from "../influence/gains.js";
import { highest } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import { twinsOf } from "../proof/subsets.js";
import { estimateSet, PAPER_TOLERANCE } from "./paper.js";
import type { SolverExplorer } from "./solver-explorer.js";

/** Every allowed unit of the predicted class, least like the query last, and as many as leave the class a row. */
export function* predictedClass(contest: Contest): Task<number[]> {
  const { question, optimum, goal } = contest;
  const { vectors } = optimum.exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const scores = borrowGains(question, optimum.exact, borrowed);
    const [perRow, centre] = [scores.ofRows, borrowed.take(vectors, optimum.stored.design.columns)];
    const support = optimum.labels.map(
      (label, row) => (label === goal.decided ? 1 : -1) * optimum.weightAs(row, label),
    );
    perRow.values.set(support.map((weight) => Math.max(-weight, 0)));
    const total = vectors.sumAbs(perRow);
    yield* optimum.raw.backward(perRow, centre);
    vectors.addScaled(centre, contest.features, -1 / total, centre);
    perRow.values.set(support);
    sumByUnit(question, scores);
    const members = question.allowed.map((allowed, unit) => allowed && Number(scores.ofUnits.values[unit] > 0));
    // With μ the other class's mean, the row with the least xᵢ·(x − μ) pulls the query least toward its own class.
    yield* optimum.raw.forward(centre, perRow);
    sumByUnit(question, scores);
    const classCounts = contest.classCounts.copy();
    return highest(scores.ofUnits.values, members, members.length, Number.NEGATIVE_INFINITY).filter((unit) =>
      classCounts.admit(unit),
    );
  } finally {
    borrowed.release();
  }
}

/** Identical rows of high leverage hide each other: each seems to matter little while the rest remain. */
export function maskedTwins(explorer: SolverExplorer, firstGains: Vector, size: number): (readonly number[])[] {
  const { contest } = explorer;
  if (contest.question.action !== "remove" || !isBinary(contest)) return [];
  const { logits, examples, variances } = contest.optimum.rough;
  const worthwhile = explorer.firstMargin / size;
  const promising = twinsOf(contest).repeated.flatMap((members) => {
    const row = members[0];
    if (members.length >= size || !(firstGains.values[row] > 0)) return [];
    const odds = logistic.derivativesAt(logits.values[row], examples.values[row]).curvature * variances.values[row];
    const leverage = (members.length * odds) / (1 + odds);
    const gain = firstGains.values[row] / (1 + odds) / Math.max(1 - leverage, 0.01);
    return leverage > 0.5 && gain > worthwhile ? [{ members, gain }] : [];
  });
  return promising
    .sort((a, b) => b.gain - a.gain)
    .slice(0, 2)
    .map(({ members }) => members);
}

/** The paper's two sets, where they have fewer than `size` units. On a large problem, a draft of the second stands in. */
export function* smallerPaperSets(
  explorer: SolverExplorer,
  firstGains: Vector,
  size: number,
): Task<(readonly number[])[]> {
  const { contest } = explorer;
  if (!isBinary(contest)) return [];
  if (Number.isFinite(size) && !paperMayWin(contest, explorer, firstGains, size)) return [];
  const draft = yield* estimateSet(contest, { iterate: true, tolerance: 0.02, leeway: 0.02 });
  if (draft.last.length === 0 || draft.last.length >= size) return [];
  if (explorer.spareTries === 0) return [draft.last];
  const { first, last } = yield* estimateSet(contest, { iterate: true, tolerance: PAPER_TOLERANCE });
  return [...new Set([last, first])].filter((units) => units.length > 0 && units.length < size);
}

/** Whether so few units come anywhere near the paper's bar, by the trained model's Hessian or the explorer's. */
function paperMayWin(contest: BinaryContest, explorer: SolverExplorer, firstGains: Vector, size: number): boolean {
  const { question, optimum, goal } = contest;
  const { operators, logits } = optimum.rough;
  const { vectors } = operators;
  const borrowed = new BorrowedVectors();
  const gains = borrowGains(question, optimum.rough, borrowed);
  pullsAt(optimum, question, logits, gains.ofRows);
  rowGains(vectors, gains.ofRows, gains.ofRows, explorer.direction.logits);
  sumByUnit(question, gains);
  const best = ({ values }: Vector): number =>
    highest(values, question.allowed, size - 1).reduce((sum, unit) => sum + values[unit], 0);
  const most = Math.max(best(gains.ofUnits), best(firstGains));
  borrowed.release();
  return most > (explorer.spareTries > 0 ? 0.7 : 0.9) * goal.linearMargin;
}
