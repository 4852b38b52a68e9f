// Other sets for the rounds to start from, for what the gains at the trained model cannot see.

import { type Case, slopeChanges, sumByUnit } from "../goal/contest.js";
import { highest } from "../influence/ranking.js";
import type { Task } from "../linalg/lockstep.js";
import { Loan, type Vector } from "../linalg/vectors.js";
import { twinsOf } from "../proof/subsets.js";
import { estimateSet, linearDistance, PAPER_TOLERANCE } from "./paper.js";
import type { Explorer } from "./solver-explorer.js";

/** Every allowed unit of the predicted class, least like the query last, and as many as leave the class a row. */
export function* predictedClass(subject: Case): Task<number[]> {
  const { question, workspace, side } = subject;
  const { space, weights } = workspace.exact;
  const { vectors } = space;
  const loan = new Loan();
  try {
    const [perRow, centre] = [loan.take(vectors, space.rows), loan.take(vectors, space.columns)];
    const scores = question.grouping ? loan.take(vectors, question.allowed.length) : perRow;
    perRow.values.set(weights.values.map((weight) => Math.max(-side * weight, 0)));
    const total = vectors.sumAbs(perRow);
    yield* workspace.raw.backward(perRow, centre);
    vectors.addScaled(centre, subject.features, -1 / total, centre);
    perRow.values.set(weights.values.map((weight) => side * weight));
    sumByUnit(question, scores, perRow);
    const members = question.allowed.map((allowed, unit) => allowed && Number(scores.values[unit] > 0));
    // With μ the other class's mean, the row with the least xᵢ·(x − μ) pulls the query least toward its own class.
    yield* workspace.raw.forward(centre, perRow);
    sumByUnit(question, scores, perRow);
    const census = subject.census.copy();
    return highest(scores.values, members, members.length, Number.NEGATIVE_INFINITY).filter((unit) =>
      census.admit(unit),
    );
  } finally {
    loan.release();
  }
}

/** Identical rows of high leverage hide each other: each seems to matter little while the rest remain. */
export function maskedTwins(explorer: Explorer, firstGains: Vector, size: number): (readonly number[])[] {
  const { subject } = explorer;
  if (subject.question.action !== "remove") return [];
  const { logits, weights, variances } = subject.workspace.rough;
  const worthwhile = explorer.firstMargin / size;
  const promising = twinsOf(subject).repeated.flatMap((members) => {
    const row = members[0];
    if (members.length >= size || !(firstGains.values[row] > 0)) return [];
    const odds = (Math.abs(weights.values[row]) * variances.values[row]) / (2 + 2 * Math.cosh(logits.values[row]));
    const leverage = (members.length * odds) / (1 + odds);
    const gain = firstGains.values[row] / (1 + odds) / Math.max(1 - leverage, 0.01);
    return leverage > 0.5 && gain > worthwhile ? [{ members, gain }] : [];
  });
  return promising
    .sort((a, b) => b.gain - a.gain)
    .slice(0, 2)
    .map(({ members }) => members);
}

/** The paper's two sets, where they have fewer than `size` units. */
export function* smallerPaperSets(explorer: Explorer, firstGains: Vector, size: number): Task<(readonly number[])[]> {
  const { subject } = explorer;
  if (Number.isFinite(size) && !paperMayWin(explorer, firstGains, size)) return [];
  const draft = yield* estimateSet(subject, { iterate: true, tolerance: 0.02 });
  if (draft.last.length === 0 || draft.last.length > 1.05 * size) return [];
  const { first, last } = yield* estimateSet(subject, { iterate: true, tolerance: PAPER_TOLERANCE });
  return [...new Set([last, first])].filter((units) => units.length > 0 && units.length < size);
}

/** Whether so few units come anywhere near the paper's bar, by the trained model's Hessian or the explorer's. */
function paperMayWin(explorer: Explorer, firstGains: Vector, size: number): boolean {
  const { question, workspace, side } = explorer.subject;
  const { space, logits } = workspace.rough;
  const { vectors } = space;
  const loan = new Loan();
  const rowGains = loan.take(vectors, space.rows);
  const gains = question.grouping ? loan.take(vectors, question.allowed.length) : rowGains;
  slopeChanges(workspace.rough, question, logits, rowGains);
  vectors.multiply(rowGains, rowGains, explorer.direction.logits);
  vectors.scale(rowGains, -side, rowGains);
  sumByUnit(question, gains, rowGains);
  const best = ({ values }: Vector): number =>
    highest(values, question.allowed, size - 1).reduce((sum, unit) => sum + values[unit], 0);
  const most = Math.max(best(gains), best(firstGains));
  loan.release();
  return most > 0.7 * linearDistance(explorer.subject);
}
