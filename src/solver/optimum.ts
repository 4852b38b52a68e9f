import { Memo } from "../base/memo.js";
import type { Arena } from "../linalg/arena.js";
import { type BothWays, elementCount, productsOf } from "../linalg/design.js";
import { lockstep, type Task } from "../linalg/lockstep.js";
import type { Matrix } from "../linalg/matrix.js";
import { Loan, type Vector, Vectors } from "../linalg/vectors.js";
import { givenCoefficients, placePoint } from "./columns.js";
import { transformOf } from "./coordinates.js";
import { converge, Fit, sizeOf } from "./newton.js";
import { exactSpace, type Space, transformedSpace } from "./operators.js";
import type { Edit } from "./problem.js";
import type { Layout } from "./stored-optimum.js";

/** The trained model in one precision. Nothing may write to these vectors. */
export interface Trained {
  readonly space: Space;
  readonly parameters: Vector;
  readonly logits: Vector;
  readonly weights: Vector;
  readonly relabelledWeights: Vector;
  readonly variances: Vector;
}

const DELICATE_STRICTNESS = 1e-9;
/** A query in flight holds about this many bytes for each row and each column. */
const LANE_BYTES = 130;

/** One thread's view of a laid-out model. */
export class Workspace {
  /** Float32, for exploring. */
  readonly rough: Trained;
  /** Float64 on the rows as given, for confirming. */
  readonly exact: Trained;
  /** Where float64 retraining may solve for its steps. */
  readonly helper: Space | undefined;
  /** From the solver's coordinates to coefficients, and its transpose. */
  readonly transform: BothWays;
  /** Products with the rows in their own coordinates. */
  readonly raw: BothWays;
  /** About the work of one product, in multiplications. Budgets count work, not time, so that results repeat. */
  readonly cost: number;
  readonly memo = new Memo();

  constructor(
    arena: Arena,
    readonly layout: Layout,
  ) {
    const { design, basis, addresses } = layout;
    const [singles, doubles] = [new Vectors(arena, "f32"), new Vectors(arena, "f64")];
    const { strictness, delicate } = layout;
    const trained = (space: Space, vectorAt: (address: number, length: number) => Vector): Trained => ({
      space,
      parameters: vectorAt(addresses.parameters, design.columns),
      logits: vectorAt(addresses.logits, design.rows),
      weights: vectorAt(addresses.weights, design.rows),
      relabelledWeights: vectorAt(addresses.relabelledWeights, design.rows),
      variances: vectorAt(addresses.variances, design.rows),
    });
    this.exact = trained(
      exactSpace(design, basis, doubles, delicate ? DELICATE_STRICTNESS : strictness),
      (at, length) => doubles.view(at, length),
    );
    const { roughDesign, roughPenalty, roughDominant } = layout;
    const dominant = roughDominant && { ...roughDominant, direction: singles.view(roughDominant.at, design.columns) };
    this.rough = trained(
      { ...transformedSpace(roughDesign, roughPenalty, singles, strictness), dominant },
      (at, length) => singles.from(doubles.view(at, length).values),
    );
    this.helper = delicate ? undefined : this.rough.space;
    this.transform = transformOf(basis, doubles);
    this.raw = productsOf(design, doubles);
    this.cost = elementCount(design) * (design.kind === "dense" ? 1 : 3) + 10 * (design.rows + design.columns) + 20_000;
  }

  /** Each thread needs room for its panels and one query at least. */
  get mostThreads(): number {
    return Math.max(1, Math.floor(this.affordableLanes / 3));
  }

  /** How many solvers each thread should run at once: enough to fill the kernels' batches, memory allowing. */
  lanesFor(threads: number): number {
    const enough = this.layout.design.kind === "dense" ? 64 : 20;
    return Math.max(1, Math.min(enough, Math.floor(this.affordableLanes / threads)));
  }

  private get affordableLanes(): number {
    const { rows, columns } = this.layout.design;
    return this.layout.freeBytes / 4 / (LANE_BYTES * (rows + columns));
  }
}

export interface Point {
  /** With a last 1, as the rows are stored. */
  readonly features: Vector;
  /** In the solver's coordinates, divided by `scale` to unit length. */
  readonly unit: Vector;
  readonly scale: number;
}

export function* pointOf(workspace: Workspace, points: Matrix, row: number, loan: Loan): Task<Point> {
  const { vectors, columns } = workspace.exact.space;
  const [features, unit] = [loan.take(vectors, columns), loan.take(vectors, columns)];
  placePoint(workspace.layout.frame, points, row, features.values);
  yield* workspace.transform.backward(features, unit);
  // In two steps, since the squares of huge values overflow.
  const largest = vectors.maxAbs(unit);
  vectors.scale(unit, 1 / largest, unit);
  const length = vectors.norm(unit);
  vectors.scale(unit, 1 / length, unit);
  return { features, unit, scale: largest * length };
}

/** Puts a fit back at the trained parameters, leaving its weights alone. */
export function rewind(fit: Fit, trained: Trained): void {
  const { vectors } = trained.space;
  vectors.copy(fit.parameters, trained.parameters);
  vectors.copy(fit.logits, trained.logits);
  fit.refresh();
}

export function trainedFit(trained: Trained, loan: Loan): Fit {
  const fit = new Fit(trained.space, loan);
  trained.space.vectors.copy(fit.weights, trained.weights);
  rewind(fit, trained);
  return fit;
}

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
