// Retraining without one row does not depend on the query, so it is done once and summed up in two numbers.
// With q = DΔz − Δslope for each row, HΔθ = Xᵀq exactly, and so any query's logit moves by Σ qⱼ (xⱼ·H⁻¹x).
// The changed row's own term is kept, and the rest is at most ‖x‖ √(Σ qⱼ²/Dⱼ) by Cauchy-Schwarz.
import type { Task } from "../linalg/lockstep.js";
import { Loan } from "../linalg/vectors.js";
import { converge, sizeOf } from "../model/converge.js";
import type { Sensitivity } from "./bound.js";
import { applyUnits, type Case } from "./case.js";
import { trainedFit } from "./workspace.js";

const GOAL = 1e-4;
/** Covers the retraining's remaining error many times over. */
const SLACK = 50 * GOAL;

interface Effect {
  readonly own: number;
  readonly rest: number;
}

function* effectOf(subject: Case, row: number): Task<Effect> {
  const { exact, helper } = subject.workspace;
  const { vectors, rows } = exact.space;
  const loan = new Loan();
  try {
    const [before, after] = [trainedFit(exact, loan), trainedFit(exact, loan)];
    applyUnits(after, exact, subject.question, [row]);
    yield* converge(after, { goal: GOAL, isEnough: (step) => sizeOf(step) < GOAL, helper });
    const terms = loan.take(vectors, rows);
    vectors.addScaled(terms, after.logits, -1, before.logits);
    vectors.multiply(terms, terms, before.curvatures);
    vectors.addScaled(terms, terms, -1, after.slopes);
    vectors.addScaled(terms, terms, 1, before.slopes);
    const [q, curvatures] = [terms.values, before.curvatures.values];
    let squares = 0;
    for (let other = 0; other < rows; other++)
      if (other !== row && q[other] !== 0) squares += q[other] ** 2 / curvatures[other];
    return { own: q[row], rest: Math.sqrt(squares) + SLACK };
  } finally {
    loan.release();
  }
}

/** Whether changing this row alone provably leaves the prediction as it is. */
export function* rulesOutRow(subject: Case, { margin, queryLength, shifts }: Sensitivity, row: number): Task<boolean> {
  const byAction = subject.workspace.memo.of(effectOf, () => ({
    remove: new Map<number, Effect>(),
    relabel: new Map<number, Effect>(),
  }));
  const known = byAction[subject.question.action];
  const effect = known.get(row) ?? (yield* effectOf(subject, row));
  known.set(row, effect);
  return effect.own * shifts[row] + queryLength * effect.rest < margin;
}
