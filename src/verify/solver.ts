import type { Matrix } from "../linalg/matrix.js";
import type { Edit, Problem } from "../solver/problem.js";
import { closeBound, type Estimate, quickBounds } from "./error-bounds.js";
import { Householder } from "./householder.js";
import { HessianSolver, type Solved } from "./newton-step.js";
import { classLogits, type Objective, type Point, pointAt, softmax, valueAt } from "./objective.js";
import { addScaled, dot, largest, offsetsOf, PlainMatrix, shifted } from "./plain-matrix.js";

/** What a retrained model says of a query, by class. A regression's second logit is its value, standardised. */
export interface Answer {
  readonly logits: readonly number[];
  readonly probabilities: readonly number[];
  /** A true bound on the error of any difference between logits. It is infinite where nothing can be said. */
  readonly error: number;
  /** With no penalty: the rows leave it open, so the logits mean nothing. */
  readonly isUndetermined?: boolean;
}

/** Whether an answer is close enough for what the caller has to decide. */
export type Suffices = (answer: Answer) => boolean;

const MOST_STEPS = 300;
/** Squared Newton decrements, as shares of the loss: done, and close enough that rounding may be what is left. */
const CONVERGED = 1e-24;
const NEAR_ROUNDING = 1e-16;
/** An answer is offered early only under this bound, which is loose, and after a step that moved no logit by this much. */
const EARLY = { error: 1e-3, move: 1e-4 };

export function answerFrom({ logits: free, error }: Estimate): Answer {
  const logits = classLogits(free);
  const isSound = error >= 0 && logits.every(Number.isFinite);
  return { logits, probabilities: softmax(logits), error: isSound ? error : Number.POSITIVE_INFINITY };
}

const pointAtZero = (objective: Objective): Point => pointAt(objective, new Float64Array(objective.penalties.length));

/** A second, independent solver: damped Newton in float64. It trains from zero, and retrains from its own solution. */
export class CheckingSolver {
  readonly #problem: Problem;
  readonly #classes: number;
  readonly #offsets: ReadonlyMap<number, number>;
  readonly #matrix: PlainMatrix;
  readonly #hessians = new HessianSolver();
  #trained: { point: Point; bounds: ReturnType<typeof quickBounds> } | undefined;
  /** A repair asks about many cases after one edit. */
  #latest: { edit: Edit; point: Point } | undefined;
  /** With no penalty: the unchanged rows, and the latest edit. */
  #unchanged: Householder | undefined;
  #edited: { edit: Edit; factors: Householder } | undefined;

  constructor(problem: Problem) {
    this.#problem = problem;
    this.#classes = problem.classWeights.length;
    this.#offsets = problem.penalizeIntercept ? new Map() : offsetsOf(new PlainMatrix(problem.features));
    this.#matrix = new PlainMatrix(shifted(problem.features, this.#offsets));
  }

  /** The training rows' free logits under the unchanged model, if it has been trained. */
  get trainedLogits(): Float64Array | undefined {
    return this.#unchanged ? this.#matrix.times(this.#unchanged.coefficients) : this.#trained?.point.logits;
  }

  /** Trains the unchanged model, once. It needs a penalty. Undefined if a class is empty. */
  train(): Point | undefined {
    const objective = !this.#trained && this.#objectiveOf();
    if (objective) {
      const point = this.#minimise(pointAtZero(objective));
      this.#trained = { point, bounds: quickBounds(point) };
      this.#hessians.centreOn(point);
    }
    return this.#trained?.point;
  }

  /** For the one row of `query`, or the first of two less the second. Undefined if the edit leaves a class empty, as there is then no model to train. */
  answer(query: Matrix, edit?: Edit, suffices: Suffices = () => false): Answer | undefined {
    const objective = edit || !this.#trained ? this.#objectiveOf(edit) : this.#trained.point.objective;
    if (!objective) return undefined;
    const features = new Float64Array(this.#matrix.width);
    const rows = new PlainMatrix(query);
    rows.forEach(0, (column, value) => (features[column] = value));
    if (rows.rows === 2) rows.forEach(1, (column, value) => (features[column] -= value));
    else for (const [column, offset] of this.#offsets) features[column] -= offset;
    if (this.#problem.l2 === 0) return this.#unpenalised(objective, features, edit);
    const isEnough = (answer: Answer): boolean => answer.error < EARLY.error && suffices(answer);
    const settle = (point: Point, bounds = quickBounds(point)): Answer => {
      const quick = answerFrom(bounds(features));
      if (isEnough(quick)) return quick;
      const close = answerFrom(closeBound(point, features, this.#hessians));
      return close.error < quick.error ? close : quick;
    };

    if (!edit) return settle(this.train() as Point, this.#trained?.bounds);
    const same = this.#latest?.edit === edit ? this.#latest.point : undefined;
    const again = same && answerFrom(quickBounds(same)(features));
    if (again && isEnough(again)) return again;
    const known = same ?? this.#trained?.point;
    const start = known ? pointAt(objective, known.coefficients, known.logits) : pointAtZero(objective);
    this.#latest = {
      edit,
      point: this.#minimise(start, (point) => isEnough(answerFrom(quickBounds(point)(features)))),
    };
    const near = settle(this.#latest.point);
    if (!known || near.error < 1e-9 || isEnough(near)) return near;
    // Rows that the edit saturates or releases can make the old solution a worse start than none.
    const far = settle(this.#minimise(pointAtZero(objective)));
    return far.error < near.error ? far : near;
  }

  #unpenalised(objective: Objective, features: Float64Array, edit?: Edit): Answer {
    if (!edit) this.#unchanged ??= new Householder(objective);
    else if (this.#edited?.edit !== edit) this.#edited = { edit, factors: new Householder(objective) };
    const estimate = (edit ? this.#edited?.factors : this.#unchanged)?.estimate(features);
    if (estimate) return answerFrom(estimate);
    return { ...answerFrom({ logits: Float64Array.of(Number.NaN), error: Number.NaN }), isUndetermined: true };
  }

  #objectiveOf({ remove = [], relabel = [], to }: Edit = {}): Objective | undefined {
    const { classWeights, l2, penalizeIntercept, units: { centre = 0, scale = 1 } = {} } = this.#problem;
    const isSquared = this.#problem.units !== undefined;
    const labels = this.#problem.labels.map((label) => (label - centre) / scale);
    for (const row of relabel) labels[row] = to?.[row] ?? 1 - labels[row];
    const weights = this.#problem.weights.slice();
    for (const row of remove) weights[row] = 0;
    const totals = new Float64Array(isSquared ? 1 : this.#classes);
    for (let row = 0; row < weights.length; row++) {
      if (!isSquared) weights[row] *= classWeights[labels[row]];
      totals[isSquared ? 0 : labels[row]] += weights[row];
    }
    if (totals.includes(0)) return undefined;
    const [runs, { width }] = [this.#classes > 2 ? this.#classes : 1, this.#matrix];
    const penalties = new Float64Array(runs * width).fill(l2);
    for (let run = 1; run <= runs && !penalizeIntercept; run++) penalties[run * width - 1] = 0;
    return { matrix: this.#matrix, runs, isSquared, labels, weights, penalties };
  }

  /** Gets as near to the optimum as it can. The bounds say how near that is. */
  #minimise(start: Point, isEnough?: (point: Point) => boolean): Point {
    let [point, previous] = [start, 1];
    let value = valueAt(point.objective, point.logits, point.coefficients);
    for (let round = 0; round < MOST_STEPS; round++) {
      const tolerance = Math.min(0.1, Math.max(3e-3, 3 * previous ** 0.25));
      const step = this.#hessians.solve(point, point.gradient, tolerance);
      const [decrement, move] = [dot(point.gradient, step.solution), largest(step.shifts)];
      if (!Number.isFinite(decrement + move)) break;
      let length = 1;
      // Curvature grows by at most exp(|Δz|), so a short step surely descends, even where rounding hides the gain.
      // That of least squares never changes, so any step does.
      const isLong = move > 0.5 && !point.objective.isSquared;
      if (isLong) [length, value] = searchLine(point, step, decrement, move);
      if (isLong && !isEnough) this.#hessians.forget();
      point = pointAt(point.objective, addScaled(point.coefficients.slice(), -length, step.solution));
      if (point.objective.isSquared) value = valueAt(point.objective, point.logits, point.coefficients);
      const share = Math.abs(decrement) / value;
      const stalled = share < NEAR_ROUNDING && share > previous / 2;
      // With many classes a step is dear, so none is taken only to see that the last one left next to nothing.
      const left = point.objective.runs > 1 && step.reached && share < NEAR_ROUNDING ? share * tolerance ** 2 : share;
      if (((left < CONVERGED || stalled) && move < 0.1) || (move < EARLY.move && isEnough?.(point))) break;
      previous = share;
    }
    return point;
  }
}

/** A length for the step, and the objective there. */
function searchLine(point: Point, step: Solved, decrement: number, move: number): [number, number] {
  const valueAfter = (length: number): number =>
    valueAt(
      point.objective,
      addScaled(point.logits.slice(), -length, step.shifts),
      addScaled(point.coefficients.slice(), -length, step.solution),
    );
  const before = valueAfter(0);
  let length = Math.min(1, 256 / move);
  let value = valueAfter(length);
  while (length * move > 0.5 && !(value <= before - 1e-4 * length * decrement)) {
    length /= 2;
    value = valueAfter(length);
  }
  // Separable rows gain only about one unit of logit a step, however far they have to go.
  for (let farther = 2; length >= 1 && value < before / 2 && farther <= 16; farther *= 2) {
    const next = valueAfter(farther);
    if (!(next < value)) break;
    [length, value] = [farther, next];
  }
  return [length, value];
}
