import { Memo } from "../base/memo.js";
import type { Arena } from "../linalg/arena.js";
import { elementCount, productsOf } from "../linalg/design.js";
import type { BothWays, Task } from "../linalg/lockstep.js";
import type { Floats, Matrix } from "../linalg/matrix.js";
import { batchWidthOf } from "../linalg/sparse-sweep.js";
import { type BorrowedVectors, type Vector, Vectors } from "../linalg/vectors.js";
import type { LearningTask } from "../task/task.js";
import type { Rescaling } from "./afresh.js";
import { placePoint } from "./columns.js";
import { inverseBy } from "./common-block.js";
import { transformOf } from "./coordinates.js";
import { Fit } from "./newton.js";
import { exactOperators, type Operators, stackedOperators, transformedOperators } from "./operators.js";
import { type Edit, newLabel, type TaskRows, taskOf } from "./problem.js";
import type { StoredOptimum } from "./stored-optimum.js";

/** The trained model in one precision. Nothing may write to these vectors. */
export interface Trained {
  readonly operators: Operators;
  readonly parameters: Vector;
  readonly logits: Vector;
  readonly sampleWeights: Vector;
  /**
   * Of two classes, what each would be if the row's label were the other one. Otherwise, the sample weights as they
   * are.
   */
  readonly relabelledWeights: Vector;
  /** One for each row. */
  readonly variances: Vector;
}

const ILL_CONDITIONED_STRICTNESS = 1e-9;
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
  /** For one logit: from the solver's coordinates to coefficients, and its transpose. */
  readonly transform: BothWays;
  /** For one logit: products with the rows in their own coordinates. */
  readonly raw: BothWays;
  /** About the work of one product, in multiplications. Budgets count work, not time, so that results repeat. */
  readonly cost: number;
  /** Each row's label and its own weight, as the problem gave them. */
  readonly labels: Floats;
  readonly weights: Floats;
  readonly taskRows: TaskRows;
  readonly task: LearningTask;
  readonly memo = new Memo();
  /** Only in a view from rebuilt.ts: the totals that its class weights balance, and how its features differ. */
  readonly classTotals?: readonly number[];
  readonly rescaling?: Rescaling;

  constructor(
    arena: Arena,
    readonly stored: StoredOptimum,
  ) {
    const { design, coordinates, addresses } = stored;
    const [singles, doubles] = [new Vectors(arena, "f32"), new Vectors(arena, "f64")];
    const { strictness, illConditioned } = stored;
    [this.labels, this.weights] = [addresses.labels, addresses.weights].map(
      (at) => doubles.view(at, design.rows).values,
    );
    this.taskRows = { ...stored.task, labels: this.labels, weights: this.weights };
    this.task = taskOf(this.taskRows);
    const { loss, actions } = this.task;
    const hasOtherLabel = loss.width === 1 && actions.includes("relabel");

    const exact = stackedOperators(() =>
      exactOperators(loss, design, coordinates, doubles, illConditioned ? ILL_CONDITIONED_STRICTNESS : strictness),
    );
    const sampleWeights = doubles.view(addresses.sampleWeights, exact.rows);
    const inverseDiagonal =
      addresses.inverseDiagonal === undefined ? undefined : doubles.view(addresses.inverseDiagonal, exact.columns);
    this.exact = {
      operators: { ...exact, preconditioner: { inverseDiagonal } },
      parameters: doubles.view(addresses.parameters, exact.columns),
      logits: doubles.view(addresses.logits, exact.rows),
      sampleWeights,
      relabelledWeights: hasOtherLabel ? doubles.take(exact.rows) : sampleWeights,
      variances: doubles.view(addresses.variances, design.rows),
    };
    for (let row = 0; row < design.rows && hasOtherLabel; row++)
      this.relabel(this.exact.relabelledWeights, row, newLabel(this, {}, row));

    const { roughDesign, roughPenalty, roughBlock, roughDominant } = stored;
    const rough = stackedOperators(() =>
      transformedOperators(loss, roughDesign, roughPenalty, singles, roughBlock?.strictness ?? strictness),
    );
    const dominant = roughDominant && { ...roughDominant, direction: singles.view(roughDominant.at, design.columns) };
    const single = ({ values }: Vector): Vector => singles.from(values);
    const roughWeights = single(sampleWeights);
    const inverse = roughBlock && inverseBy(singles, roughBlock, design.columns);
    const preconditioner = { inverse, dominant, inverseDiagonal: inverseDiagonal && single(inverseDiagonal) };
    this.rough = {
      operators: { ...rough, preconditioner, isWhitened: stored.whitened },
      parameters: single(this.exact.parameters),
      logits: single(this.exact.logits),
      sampleWeights: roughWeights,
      relabelledWeights: hasOtherLabel ? single(this.exact.relabelledWeights) : roughWeights,
      variances: single(this.exact.variances),
    };
    this.helper = illConditioned ? undefined : this.rough.operators;
    this.transform = transformOf(coordinates, doubles);
    this.raw = productsOf(design, doubles);
    const perLogit = elementCount(design) * (design.kind === "dense" ? 1 : 3) + 10 * (design.rows + design.columns);
    this.cost = loss.width * perLogit + 20_000;
  }

  /** Then no row's curvature depends on its logit. */
  get isLeastSquares(): boolean {
    return this.stored.task.units !== undefined;
  }

  /** The trained model in the precision of this vector. */
  trainedLike({ values }: Vector): Trained {
    return values instanceof Float32Array ? this.rough : this.exact;
  }

  remove(sampleWeights: Vector, row: number): void {
    this.task.loss.setSampleWeight(sampleWeights.values, row, 1, 0);
  }

  relabel(sampleWeights: Vector, row: number, label: number): void {
    this.task.loss.setSampleWeight(sampleWeights.values, row, label, this.weightAs(row, label));
  }

  repeat(sampleWeights: Vector, row: number, times: number): void {
    const label = this.labels[row];
    this.task.loss.setSampleWeight(sampleWeights.values, row, label, times * this.weightAs(row, label));
  }

  /** The row's weight in the objective, if it had this label. */
  weightAs(row: number, label: number): number {
    return (this.weights[row] * this.task.weightOf(label)) / this.stored.meanWeight;
  }

  /** Each thread needs room for its panels and one query at least. */
  get mostThreads(): number {
    return Math.max(1, Math.floor(this.affordableLanes / 3));
  }

  /** How many solvers each thread should run at once: enough to fill the kernels' batches, memory allowing. */
  lanesFor(threads: number): number {
    const { width } = this.task.loss;
    const { design } = this.stored;
    const forOneLogit = design.kind === "dense" ? 64 : batchWidthOf(design, "f32") + 4;
    // Several logits go forward and backward in batches of their own.
    const enough = Math.ceil(forOneLogit * (width > 1 ? 2 / width : 1));
    return Math.max(1, Math.min(enough, Math.floor(this.affordableLanes / threads)));
  }

  private get affordableLanes(): number {
    const { rows, columns } = this.exact.operators;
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

export function* pointOf(
  optimum: Optimum,
  points: Matrix,
  row: number,
  borrowed: BorrowedVectors,
  last = 1,
): Task<Point> {
  const [{ vectors }, { columns }] = [optimum.exact.operators, optimum.stored.design];
  const [features, unit] = [borrowed.take(vectors, columns), borrowed.take(vectors, columns)];
  placePoint(optimum.stored.columnMap, points, row, features.values, last);
  yield* optimum.transform.backward(features, unit);
  // In two steps, since the squares of huge values overflow.
  const largest = vectors.maxAbs(unit);
  vectors.scale(unit, 1 / largest, unit);
  const length = vectors.norm(unit);
  vectors.scale(unit, 1 / length, unit);
  return { features, unit, scale: largest * length };
}

/** Puts a fit back at the trained parameters, leaving its sample weights alone. */
export function rewind(fit: Fit, trained: Trained): void {
  const { vectors } = trained.operators;
  vectors.copy(fit.parameters, trained.parameters);
  vectors.copy(fit.logits, trained.logits);
  fit.refresh();
}

export function trainedFit(trained: Trained, borrowed: BorrowedVectors): Fit {
  const fit = new Fit(trained.operators, borrowed);
  trained.operators.vectors.copy(fit.sampleWeights, trained.sampleWeights);
  rewind(fit, trained);
  return fit;
}

/** Gives a fit the sample weights of the training set after this edit. */
export function applyEdit(fit: Fit, optimum: Optimum, edit: Edit): void {
  fit.operators.vectors.copy(fit.sampleWeights, optimum.trainedLike(fit.sampleWeights).sampleWeights);
  for (const row of edit.remove ?? []) optimum.remove(fit.sampleWeights, row);
  for (const row of edit.relabel ?? []) optimum.relabel(fit.sampleWeights, row, newLabel(optimum, edit, row));
  for (let row = 0; edit.times && row < edit.times.length; row++)
    optimum.repeat(fit.sampleWeights, row, edit.times[row]);
  fit.refresh();
}
