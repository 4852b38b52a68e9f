// The one way to retrain and score the rows, for the built-in search, for a repair and for a trainer's surrogate.
// Influences are only advice, so all of it is solved loosely, in float32.

import type { GoalValue } from "../goal/goal.js";
import type { PlacedCases } from "../goal/placed-cases.js";
import type { Changes } from "../goal/spec.js";
import type { Task } from "../linalg/lockstep.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import { type Direction, refineSolution } from "../solver/conjugate-gradients.js";
import type { Fit, Step } from "../solver/newton.js";
import type { Optimum } from "../solver/optimum.js";
import { borrowInfluences, type Influences, influencesAt } from "./influences.js";

const MOST_SOLVER_STEPS = 200;
/** For a model that is scored once. A search, which comes back to its model, sets its own. */
const ONCE = { newtonSteps: 20, newtonTolerance: 0.2, solveTolerance: 0.02 };

export const roughStep = (fit: Fit, tolerance: number): Task<Step> =>
  fit.step({ tolerance: () => tolerance, mostSteps: MOST_SOLVER_STEPS });

/** Brings a fit whose rows have changed near enough to its optimum for scoring. */
export function* retrainRoughly(fit: Fit): Task<void> {
  for (let count = 0; count < ONCE.newtonSteps; count++)
    if ((yield* roughStep(fit, ONCE.newtonTolerance)).largestShift < ONCE.newtonTolerance) return;
}

/** Scores every unit for one goal, at a fit. Several scorers may share the fit. */
export class Scorer {
  /** Minus the gradient of the goal's margin in the parameters, and H⁻¹ times that. */
  readonly descent: Vector;
  readonly direction: Direction;
  /** How far each unit lowers the margin, divided by the cases' scale. */
  readonly influences: Influences;

  constructor(
    private readonly optimum: Optimum,
    private readonly fit: Fit,
    private readonly cases: PlacedCases,
    changes: Changes,
    borrowed: BorrowedVectors,
  ) {
    const { vectors, rows, columns } = fit.operators;
    this.descent = borrowed.take(vectors, columns);
    this.direction = { parameters: borrowed.take(vectors, columns), logits: borrowed.take(vectors, rows) };
    this.influences = borrowInfluences(changes, optimum.rough, borrowed);
  }

  /** Goes on from the last direction. */
  *solve(gradient: GoalValue["gradient"], tolerance = ONCE.solveTolerance): Task<void> {
    const { operators, curvatures } = this.fit;
    this.cases.descent(gradient, this.descent);
    yield* refineSolution(operators, curvatures, this.descent, this.direction, tolerance, MOST_SOLVER_STEPS);
  }

  /**
   * From the last solve. `units` are those that the fit has changed, and `optimum` has the class weights that go with
   * them.
   */
  score(changes: Changes, units: readonly number[], optimum = this.optimum): void {
    influencesAt(optimum, changes, this.fit, this.direction.logits, units, this.influences);
  }
}
