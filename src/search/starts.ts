// Other sets for the rounds to start from, for what the influences at the trained model cannot see.

import { hasThreshold, type SearchContext, type ThresholdContext } from "../goal/context.js";
import { borrowInfluences, residualsAt, rowInfluences, sumByUnit } from "../influence/influences.js";
import { highest } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import { logistic } from "../loss/logistic.js";
import { duplicatesOf } from "../proof/subsets.js";
import { estimateSet, PAPER_TOLERANCE } from "./paper.js";
import type { SolverExplorer } from "./solver-explorer.js";

/** Every allowed unit of the predicted class, least like the query last, and as many as leave the class a row. */
export function* predictedClass(context: SearchContext): Task<number[]> {
  const { spec, optimum, goal } = context;
  if (goal.decided === undefined || optimum.isLeastSquares) return [];
  const [features] = context.cases.features;
  const { vectors } = optimum.exact.operators;
  const borrowed = new BorrowedVectors();
  try {
    const scores = borrowInfluences(spec, optimum.exact, borrowed);
    const [perRow, centre] = [scores.ofRows, borrowed.take(vectors, optimum.stored.design.columns)];
    const support = optimum.labels.map(
      (label, row) => (label === goal.decided ? 1 : -1) * optimum.weightAs(row, label),
    );
    perRow.values.set(support.map((weight) => Math.max(-weight, 0)));
    const total = vectors.sumAbs(perRow);
    yield* optimum.raw.backward(perRow, centre);
    vectors.addScaled(centre, features, -1 / total, centre);
    perRow.values.set(support);
    sumByUnit(spec, scores);
    const members = spec.allowed.map((allowed, unit) => allowed && Number(scores.ofUnits.values[unit] > 0));
    // With μ the other class's mean, the row with the least xᵢ·(x − μ) moves the query least toward its own class.
    yield* optimum.raw.forward(centre, perRow);
    sumByUnit(spec, scores);
    const classCounts = context.classCounts.copy();
    return highest(scores.ofUnits.values, members, members.length, Number.NEGATIVE_INFINITY).filter((unit) =>
      classCounts.admit(unit),
    );
  } finally {
    borrowed.release();
  }
}

/** Identical rows of high leverage hide each other: each seems to matter little while the rest remain. */
export function maskedDuplicates(
  explorer: SolverExplorer,
  firstInfluences: Vector,
  size: number,
): (readonly number[])[] {
  const { context } = explorer;
  if (context.spec.action !== "remove" || !hasThreshold(context)) return [];
  const { logits, sampleWeights, variances } = context.optimum.rough;
  const worthwhile = explorer.firstMargin / size;
  const promising = duplicatesOf(context).repeated.flatMap((members) => {
    const row = members[0];
    if (members.length >= size || !(firstInfluences.values[row] > 0)) return [];
    const weight = sampleWeights.values[row];
    const curvature = context.optimum.isLeastSquares
      ? weight
      : logistic.derivativesAt(logits.values[row], weight).curvature;
    const odds = curvature * variances.values[row];
    const leverage = (members.length * odds) / (1 + odds);
    const influence = firstInfluences.values[row] / (1 + odds) / Math.max(1 - leverage, 0.01);
    return leverage > 0.5 && influence > worthwhile ? [{ members, influence }] : [];
  });
  return promising
    .sort((a, b) => b.influence - a.influence)
    .slice(0, 2)
    .map(({ members }) => members);
}

/**
 * The paper's two sets, where they have fewer than `size` units. On a large problem, a draft of the second stands in.
 */
export function* smallerPaperSets(
  explorer: SolverExplorer,
  firstInfluences: Vector,
  size: number,
): Task<(readonly number[])[]> {
  const { context } = explorer;
  if (!hasThreshold(context)) return [];
  if (Number.isFinite(size) && !paperMayWin(context, explorer, firstInfluences, size)) return [];
  const draft = yield* estimateSet(context, { iterate: true, tolerance: 0.02, leeway: 0.02 });
  if (draft.last.length === 0 || draft.last.length >= size) return [];
  if (explorer.spareTries === 0) return [draft.last];
  const { first, last } = yield* estimateSet(context, { iterate: true, tolerance: PAPER_TOLERANCE });
  return [...new Set([last, first])].filter((units) => units.length > 0 && units.length < size);
}

/** Whether so few units come anywhere near the paper's threshold, by the trained model's Hessian or the explorer's. */
function paperMayWin(
  context: ThresholdContext,
  explorer: SolverExplorer,
  firstInfluences: Vector,
  size: number,
): boolean {
  const { spec, optimum, threshold } = context;
  const { operators, logits } = optimum.rough;
  const { vectors } = operators;
  const borrowed = new BorrowedVectors();
  const influences = borrowInfluences(spec, optimum.rough, borrowed);
  residualsAt(optimum, spec, logits, influences.ofRows);
  rowInfluences(vectors, influences.ofRows, influences.ofRows, explorer.direction.logits);
  sumByUnit(spec, influences);
  const best = ({ values }: Vector): number =>
    highest(values, spec.allowed, size - 1).reduce((sum, unit) => sum + values[unit], 0);
  const most = Math.max(best(influences.ofUnits), best(firstInfluences));
  borrowed.release();
  return most > (explorer.spareTries > 0 ? 0.7 : 0.9) * threshold.linearMargin;
}
