import { Arena } from "../linalg/arena.js";
import type { Design } from "../linalg/design.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { BorrowedVectors, Vectors } from "../linalg/vectors.js";
import type { Loss } from "../loss/loss.js";
import { givenCoefficients, storeProblem } from "./columns.js";
import {
  adaptCoordinates,
  allocateCoordinates,
  type Conditioning,
  type Coordinates,
  inverseDiagonalOf,
  type StoredDiagonal,
  sharedCurvatures,
  toCoordinates,
  transformOf,
} from "./coordinates.js";
import { leastNorm } from "./least-norm.js";
import { converge, Fit, FULL_PRECISION, type Step, sizeOf, unconverged } from "./newton.js";
import { exactOperators, type Operators, stackedMap, stackedOperators } from "./operators.js";
import { findDominant } from "./preconditioner.js";
import { objectiveOf, type Problem } from "./problem.js";

/** Whitening again costs about as much as this many solver steps save. */
const STALE_STEPS = 12;
/** A step that moves no logit this far leaves the curvatures much as they were. */
const SHORT_SHIFT = 0.05;
/** After a step this short, one more is usually enough. */
const NEAR = 1e-5;
/** Along a very flat direction, the rounding in each change of coordinates undoes the convergence before it. */
const MOST_FRESH_STARTS = 20;

/**
 * The optimal coefficients, to float64 precision unless a looser `goal` is given for the last step.
 * Throws `ConvergenceError` rather than return anything less.
 */
export function train(problem: Problem, goal = 10 * FULL_PRECISION, arena = new Arena()): Float64Array {
  if (problem.units && problem.l2 === 0) {
    const { centre, scale } = problem.units;
    const targets = Float64Array.from(problem.labels, (label) => (label - centre) / scale);
    return leastNorm(problem.features, targets, problem.weights);
  }
  const vectors = new Vectors(arena, "f64");
  const { design, columnMap } = storeProblem(arena, problem);
  const coordinates = allocateCoordinates(arena, design);
  const { loss, sampleWeights, penalties } = objectiveOf(problem);
  const toCoefficients = stackedMap(vectors, loss.width, transformOf(coordinates, vectors).forward);
  const stacked = stackedOperators(() => exactOperators(loss, design, coordinates, vectors, 1));
  const inverseDiagonal = loss.width > 1 ? vectors.take(stacked.columns) : undefined;
  const operators = { ...stacked, preconditioner: { inverseDiagonal } };
  const coefficients = vectors.take(operators.columns);
  const byLogit = vectors.partsOf(coefficients, loss.width);
  const fit = new Fit(operators, new BorrowedVectors());
  fit.sampleWeights.values.set(sampleWeights);
  fit.refresh();
  let isFresh = false;
  let rough = roughCopyOf(loss, design, coordinates, vectors);

  function* rebase(): Task<Conditioning> {
    yield* toCoefficients(fit.parameters, coefficients);
    const own = loss.ownCurvatures(fit.curvatures.values);
    const shared = sharedCurvatures(own);
    const conditioning = adaptCoordinates(arena, coordinates, design, shared, penalties);
    operators.strictness = conditioning.strictness;
    vectors.copy(fit.parameters, coefficients);
    toCoordinates(arena, coordinates, vectors.partsOf(fit.parameters, loss.width));
    for (const [at, { values }] of inverseDiagonal ? vectors.partsOf(inverseDiagonal, loss.width).entries() : [])
      values.set(inverseDiagonalOf(arena, coordinates, design, { own: own[at], shared }));
    yield* fit.startFrom(fit.parameters);
    rough?.update(operators, shared);
    isFresh = true;
    return conditioning;
  }

  function* between(step: Step): Task<void> {
    if (step.largestShift < SHORT_SHIFT) return;
    isFresh = false;
    if (coordinates.kind === "scaling" || step.solve.steps > STALE_STEPS) yield* rebase();
  }

  // The last step is taken after it is measured, and adds at least another digit.
  if (rough) {
    if (!runAlone(rebase()).illConditioned)
      runAlone(
        converge(fit, {
          goal,
          isEnough: (step) => sizeOf(step) < Math.max(NEAR, goal),
          between,
          helper: rough.operators,
        }),
      );
    [rough, isFresh] = [undefined, isFresh && goal > NEAR];
  }
  // Old coordinates can hide a direction that has since gone flat, so only convergence in fresh ones counts.
  for (let starts = 0; !isFresh; starts++) {
    if (starts === MOST_FRESH_STARTS) throw unconverged();
    runAlone(rebase());
    runAlone(converge(fit, { goal, isEnough: (step) => sizeOf(step) < goal, between }));
  }
  runAlone(toCoefficients(fit.parameters, coefficients));
  return givenCoefficients(columnMap, byLogit);
}

// A large sparse model waits on memory, so float32 solves, which need half as much of it, bring it most of the way.

const LARGE_NON_ZEROS = 1e5;

interface RoughCopy {
  readonly operators: Operators;
  /** Call after the coordinates have changed. */
  update(exact: Operators, curvatures: Floats): void;
}

/** The same rows in float32, where that pays. */
function roughCopyOf(loss: Loss, design: Design, coordinates: Coordinates, doubles: Vectors): RoughCopy | undefined {
  const suits = design.kind === "sparse" && design.precision === "f32" && design.nonZeros >= LARGE_NON_ZEROS;
  if (!suits || coordinates.kind !== "scaling") return undefined;
  const { columns } = design;
  const singles = new Vectors(doubles.arena, "f32");
  const [transform, penalty, direction] = [singles.take(columns), singles.take(columns), singles.take(columns)];
  const diagonal = (at: number): StoredDiagonal => ({ kind: "diagonal", at, columns });
  const rough = { ...coordinates, transform: diagonal(transform.at), penalty: diagonal(penalty.at) };
  const single = (): Operators => exactOperators(loss, design, rough, singles, 1);
  const [operators, ofOneLogit] = [{ ...stackedOperators(single) }, single()];
  const inverseDiagonal = loss.width > 1 ? singles.take(operators.columns) : undefined;
  return {
    operators,
    update({ strictness, preconditioner }, curvatures) {
      singles.copy(transform, doubles.view(coordinates.transform.at, columns));
      singles.copy(penalty, doubles.view(coordinates.penalty.at, columns));
      if (inverseDiagonal && preconditioner?.inverseDiagonal)
        singles.copy(inverseDiagonal, preconditioner.inverseDiagonal);
      operators.strictness = strictness;
      // The last direction is close, since the curvatures change slowly.
      const steps = operators.preconditioner?.dominant ? 1 : undefined;
      const dominant = runAlone(findDominant(ofOneLogit, curvatures, direction, steps));
      operators.preconditioner = { dominant, inverseDiagonal };
    },
  };
}
