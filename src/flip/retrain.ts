import { lockstep, type Task } from "../linalg/lockstep.js";
import { Loan } from "../linalg/vectors.js";
import { converge, sizeOf } from "../model/converge.js";
import { givenCoefficients } from "../model/frame.js";
import type { Edit } from "../model/problem.js";
import { trainedFit, type Workspace } from "./workspace.js";

const GOAL = 1e-7;

/** The converged coefficients after each edit. */
export function* retrainEach(workspace: Workspace, edits: readonly Edit[]): Task<Float64Array[]> {
  const { exact, helper, layout, transform } = workspace;
  const results = new Array<Float64Array>(edits.length);

  function* retrain({ remove = [], relabel = [] }: Edit, index: number): Task<void> {
    const loan = new Loan();
    try {
      const fit = trainedFit(exact, loan);
      for (const row of remove) fit.weights.values[row] = 0;
      for (const row of relabel) fit.weights.values[row] = exact.relabelledWeights.values[row];
      fit.refresh();
      yield* converge(fit, { goal: GOAL, isEnough: (step) => sizeOf(step) < GOAL, helper });
      const coefficients = loan.take(exact.space.vectors, exact.space.columns);
      yield* transform.forward(fit.parameters, coefficients);
      results[index] = givenCoefficients(layout.frame, coefficients.values);
    } finally {
      loan.release();
    }
  }

  yield* lockstep(
    edits.map((edit, index) => ({ task: retrain(edit, index) })),
    workspace.lanesFor(1),
  );
  return results;
}
