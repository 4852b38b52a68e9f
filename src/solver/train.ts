import { Arena } from "../linalg/arena.js";
import type { Design } from "../linalg/design.js";
import { runAlone, type Task } from "../linalg/lockstep.js";
import { BorrowedVectors, Vectors } from "../linalg/vectors.js";
import type { Loss } from "../loss/loss.js";
import { givenCoefficients, storeProblem } from "./columns.js";
import { findDominant } from "./conjugate-gradients.js";
import {
  adaptCoordinates,
  allocateCoordinates,
  type Conditioning,
  type Coordinates,
  type StoredDiagonal,
  toCoordinates,
  transformOf,
} from "./coordinates.js";
import { converge, Fit, FULL_PRECISION, type Step, sizeOf } from "./newton.js";
import { exactOperators, type Operators } from "./operators.js";
import { objectiveOf, type Problem } from "./problem.js";

/** Whitening again costs about as much as this many solver steps save. */
const STALE_STEPS = 12;
/** A step that moves no logit this far leaves the curvatures much as they were. */
const SHORT_REACH = 0.05;
/** After a step this short, one more is usually enough. */
const NEAR = 1e-5;

/**
 * The optimal coefficients, to float64 precision unless a looser `goal` is given for the last step.
 * Throws `ConvergenceError` rather than return anything less.
 */
export function train(problem: Problem, goal = 10 * FULL_PRECISION, arena = new Arena()): Float64Array {
  const vectors = new Vectors(arena, "f64");
  const { design, columnMap } = storeProblem(arena, problem);
  const coordinates = allocateCoordinates(arena, design);
  const { loss, examples, penalties } = objectiveOf(problem);
  const transform = transformOf(coordinates, vectors);
  const coefficients = vectors.take(design.columns);
  const operators = { ...exactOperators(loss, design, coordinates, vectors, 1) };
  const fit = new Fit(operators, new BorrowedVectors());
  fit.examples.values.set(examples);
  fit.refresh();
  let isFresh = false;
  let rough = roughCopyOf(loss, design, coordinates, vectors);

  function* rebase(): Task<Conditioning> {
    yield* transform.forward(fit.parameters, coefficients);
    const conditioning = adaptCoordinates(arena, coordinates, design, fit.curvatures.values, penalties);
    operators.strictness = conditioning.strictness;
    fit.parameters.values.set(toCoordinates(arena, coordinates, Float64Array.from(coefficients.values)));
    yield* fit.startFrom(fit.parameters);
    rough?.update(fit);
    isFresh = true;
    return conditioning;
  }

  function* between(step: Step): Task<void> {
    if (step.reach < SHORT_REACH) return;
    isFresh = false;
    if (coordinates.kind === "scaling" || step.solve.steps > STALE_STEPS) yield* rebase();
  }

  // The last step is taken after it is measured, and gains at least another digit.
  if (rough) {
    if (!runAlone(rebase()).delicate)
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
  while (!isFresh) {
    runAlone(rebase());
    runAlone(converge(fit, { goal, isEnough: (step) => sizeOf(step) < goal, between }));
  }
  runAlone(transform.forward(fit.parameters, coefficients));
  return givenCoefficients(columnMap, coefficients.values);
}

// A large sparse model waits on memory, so float32 solves, which need half as much of it, bring it most of the way.

const LARGE_NON_ZEROS = 1e5;

interface RoughCopy {
  readonly operators: Operators;
  /** Call after the coordinates have changed. */
  update(fit: Fit): void;
}

/** The same rows in float32, where that pays. */
function roughCopyOf(loss: Loss, design: Design, coordinates: Coordinates, doubles: Vectors): RoughCopy | undefined {
  const suits = design.kind === "sparse" && design.precision === "f32" && design.nonZeros >= LARGE_NON_ZEROS;
  if (!suits || coordinates.kind !== "scaling") return undefined;
  const { columns, rows } = design;
  const singles = new Vectors(doubles.arena, "f32");
  const [transform, penalty, direction] = [singles.take(columns), singles.take(columns), singles.take(columns)];
  const diagonal = (at: number): StoredDiagonal => ({ kind: "diagonal", at, columns });
  const rough = { ...coordinates, transform: diagonal(transform.at), penalty: diagonal(penalty.at) };
  const operators = { ...exactOperators(loss, design, rough, singles, 1) };
  const curvatures = singles.take(rows);
  return {
    operators,
    update(fit) {
      singles.copy(transform, doubles.view(coordinates.transform.at, columns));
      singles.copy(penalty, doubles.view(coordinates.penalty.at, columns));
      singles.copy(curvatures, fit.curvatures);
      operators.strictness = fit.operators.strictness;
      // The last direction is close, since the curvatures change slowly.
      operators.dominant = runAlone(findDominant(operators, curvatures, direction, operators.dominant ? 1 : undefined));
    },
  };
}
