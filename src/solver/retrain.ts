import { ConvergenceError } from "../base/errors.js";
import { lockstep, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors } from "../linalg/vectors.js";
import { editedProblem, trainAfresh } from "./afresh.js";
import { givenCoefficients } from "./columns.js";
import { keptShare } from "./kept-share.js";
import { converge, type Fit, sizeOf, unconverged } from "./newton.js";
import { shorten } from "./null-space.js";
import { stackedMap } from "./operators.js";
import { applyEdit, type Optimum, trainedFit } from "./optimum.js";
import type { Edit } from "./problem.js";
import { type Rebuilding, rebuiltOptimum } from "./rebuilt.js";

const RETRAINING_GOAL = 1e-7;
/** A rough model is done after a step this share of its first, which leaves it about 1% of the way short. */
const ROUGH = { share: 0.1, tolerance: 0.1, steps: 10, solverSteps: 200 };

/** False if a few loose steps do not get there. */
function* approach(fit: Fit, helper: Optimum["helper"]): Task<boolean> {
  for (let [count, first] = [0, 0]; count < ROUGH.steps; count++) {
    const step = yield* fit.step({ tolerance: () => ROUGH.tolerance, helper, mostSteps: ROUGH.solverSteps });
    first ||= step.decrement;
    if (step.solve.converged && step.decrement <= ROUGH.share * first) return true;
  }
  return false;
}

/** The converged coefficients after each edit. With `rebuilding` they are for the rebuilt features, unless the edit is rough. */
export function* retrainEach(frozen: Optimum, edits: readonly Edit[], rebuilding?: Rebuilding): Task<Float64Array[]> {
  const { stored, transform } = frozen;
  const { nullSpace } = stored;
  const { loss, vectors, columns } = frozen.exact.operators;
  const results = new Array<Float64Array>(edits.length);

  function* retrain(edit: Edit, index: number): Task<void> {
    const borrowed = new BorrowedVectors();
    try {
      const optimum = rebuilding && !edit.rough ? rebuiltOptimum(frozen, rebuilding, edit, borrowed) : frozen;
      const { exact, helper, rescaling } = optimum;
      const [fit, coefficients] = [trainedFit(exact, borrowed), borrowed.take(vectors, columns)];
      const parts = vectors.partsOf(coefficients, loss.width);
      if (rescaling) yield* fit.startFrom(fit.parameters);
      applyEdit(fit, optimum, edit);
      try {
        if (rescaling?.isFar || (nullSpace && !edit.rough && keptShare(optimum, edit) === 0)) throw unconverged();
        if (!(edit.rough && (yield* approach(fit, helper))))
          yield* converge(fit, { goal: RETRAINING_GOAL, isEnough: (step) => sizeOf(step) < RETRAINING_GOAL, helper });
        yield* stackedMap(vectors, loss.width, transform.forward)(fit.parameters, coefficients);
        if (nullSpace) shorten(nullSpace, coefficients.values);
      } catch (error) {
        if (!(error instanceof ConvergenceError)) throw error;
        const [fresh, { length }] = [trainAfresh(editedProblem(vectors.arena, optimum, edit)), parts[0].values];
        for (const [at, { values }] of parts.entries()) values.set(fresh.subarray(at * length, (at + 1) * length));
      }
      results[index] = givenCoefficients(stored.columnMap, parts);
    } finally {
      borrowed.release();
    }
  }

  yield* lockstep(
    edits.map((edit, index) => ({ task: retrain(edit, index) })),
    frozen.lanesFor(1),
  );
  return results;
}
