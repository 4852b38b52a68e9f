import { Memo } from "../base/memo.js";
import type { Arena } from "../linalg/arena.js";
import { elementCount, productsOf } from "../linalg/design.js";
import { type BothWays, lockstep, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { BorrowedVectors, type Vector, Vectors } from "../linalg/vectors.js";
import { givenCoefficients, placePoint } from "./columns.js";
import { transformOf } from "./coordinates.js";
import { converge, Fit, sizeOf } from "./newton.js";
import { exactOperators, type Operators, transformedOperators } from "./operators.js";
import { type Edit, LOSSES } from "./problem.js";
import type { StoredOptimum } from "./stored-optimum.js";

/** The trained model in one precision. Nothing may write to these vectors. */
export interface Trained {
  readonly operators: Operators;
  readonly parameters: Vector;
  readonly logits: Vector;
  readonly examples: Vector;
  readonly relabelledExamples: Vector;
  readonly variances: Vector;
}

const DELICATE_STRICTNESS = 1e-9;
/** A query in flight holds about this many bytes for each row and each column. */
const LANE_BYTES = 130;

/** One thread's view of a stored optimum. */
export class Optimum {
  /** Float32, for exploring. */
  readonly rough: Trained;
  /** Float64 on the rows as given, for confirming. */
  readonly exact: Trained;
  /** Where float64 retraining may solve for its steps. */
  readonly helper: Operators | undefined;
  /** From the solver's coordinates to coefficients, and its transpose. */
  readonly transform: BothWays;
  /** Products with the rows in their own coordinates. */
  readonly raw: BothWays;
  /** About the work of one product, in multiplications. Budgets count work, not time, so that results repeat. */
  readonly cost: number;
  readonly memo = new Memo();

  constructor(
    arena: Arena,
    readonly stored: StoredOptimum,
  ) {
    const { design, coordinates, addresses } = stored;
    const [singles, doubles] = [new Vectors(arena, "f32"), new Vectors(arena, "f64")];
    const { strictness, delicate } = stored;
    const loss = LOSSES[stored.loss];
    const trained = (operators: Operators, vectorAt: (address: number, length: number) => Vector): Trained => ({
      operators,
      parameters: vectorAt(addresses.parameters, design.columns),
      logits: vectorAt(addresses.logits, design.rows),
      examples: vectorAt(addresses.examples, design.rows),
      relabelledExamples: vectorAt(addresses.relabelledExamples, design.rows),
      variances: vectorAt(addresses.variances, design.rows),
    });
    this.exact = trained(
      exactOperators(loss, design, coordinates, doubles, delicate ? DELICATE_STRICTNESS : strictness),
      (at, length) => doubles.view(at, length),
    );
    const { roughDesign, roughPenalty, roughDominant } = stored;
    const dominant = roughDominant && { ...roughDominant, direction: singles.view(roughDominant.at, design.columns) };
    this.rough = trained(
      { ...transformedOperators(loss, roughDesign, roughPenalty, singles, strictness), dominant },
      (at, length) => singles.from(doubles.view(at, length).values),
    );
    this.helper = delicate ? undefined : this.rough.operators;
    this.transform = transformOf(coordinates, doubles);
    this.raw = productsOf(design, doubles);
    this.cost = elementCount(design) * (design.kind === "dense" ? 1 : 3) + 10 * (design.rows + design.columns) + 20_000;
  }

  /** Each thread needs room for its panels and one query at least. */
  get mostThreads(): number {
    return Math.max(1, Math.floor(this.affordableLanes / 3));
  }

  /** How many solvers each thread should run at once: enough to fill the kernels' batches, memory allowing. */
  lanesFor(threads: number): number {
    const enough = this.stored.design.kind === "dense" ? 64 : 20;
    return Math.max(1, Math.min(enough, Math.floor(this.affordableLanes / threads)));
  }

  private get affordableLanes(): number {
    const { rows, columns } = this.stored.design;
    return this.stored.freeBytes / 4 / (LANE_BYTES * (rows + columns));
  }
}

export interface Point {
  /** With a last 1, as the rows are stored. */
  readonly features: Vector;
  /** In the solver's coordinates, divided by `scale` to unit length. */
  readonly unit: Vector;
  readonly scale: number;
}

export function* pointOf(optimum: Optimum, points: Matrix, row: number, borrowed: BorrowedVectors): Task<Point> {
  const { vectors, columns } = optimum.exact.operators;
  const [features, unit] = [borrowed.take(vectors, columns), borrowed.take(vectors, columns)];
  placePoint(optimum.stored.columnMap, points, row, features.values);
  yield* optimum.transform.backward(features, unit);
  // In two steps, since the squares of huge values overflow.
  const largest = vectors.maxAbs(unit);
  vectors.scale(unit, 1 / largest, unit);
  const length = vectors.norm(unit);
  vectors.scale(unit, 1 / length, unit);
  return { features, unit, scale: largest * length };
}

/** Puts a fit back at the trained parameters, leaving its examples alone. */
export function rewind(fit: Fit, trained: Trained): void {
  const { vectors } = trained.operators;
  vectors.copy(fit.parameters, trained.parameters);
  vectors.copy(fit.logits, trained.logits);
  fit.refresh();
}

export function trainedFit(trained: Trained, borrowed: BorrowedVectors): Fit {
  const fit = new Fit(trained.operators, borrowed);
  trained.operators.vectors.copy(fit.examples, trained.examples);
  rewind(fit, trained);
  return fit;
}

const RETRAINING_GOAL = 1e-7;

/** The converged coefficients after each edit. */
export function* retrainEach(optimum: Optimum, edits: readonly Edit[]): Task<Float64Array[]> {
  const { exact, helper, stored, transform } = optimum;
  const results = new Array<Float64Array>(edits.length);

  function* retrain({ remove = [], relabel = [] }: Edit, index: number): Task<void> {
    const borrowed = new BorrowedVectors();
    try {
      const fit = trainedFit(exact, borrowed);
      for (const row of remove) fit.examples.values[row] = 0;
      for (const row of relabel) fit.examples.values[row] = exact.relabelledExamples.values[row];
      fit.refresh();
      yield* converge(fit, { goal: RETRAINING_GOAL, isEnough: (step) => sizeOf(step) < RETRAINING_GOAL, helper });
      const coefficients = borrowed.take(exact.operators.vectors, exact.operators.columns);
      yield* transform.forward(fit.parameters, coefficients);
      results[index] = givenCoefficients(stored.columnMap, coefficients.values);
    } finally {
      borrowed.release();
    }
  }

  yield* lockstep(
    edits.map((edit, index) => ({ task: retrain(edit, index) })),
    optimum.lanesFor(1),
  );
  return results;
}
