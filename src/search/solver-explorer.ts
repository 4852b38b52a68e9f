import { ConvergenceError } from "../base/errors.js";
import { confirm, type Start } from "../goal/confirm.js";
import { applyUnits, goalAt, reweigher, type SearchContext } from "../goal/context.js";
import { roughStep, Scorer } from "../influence/scorer.js";
import type { Task } from "../linalg/lockstep.js";
import type { Vector, Vectors } from "../linalg/vectors.js";
import type { Direction } from "../solver/conjugate-gradients.js";
import type { Fit } from "../solver/newton.js";
import { rewind, trainedFit } from "../solver/optimum.js";
import type { Confirmation, Effort, Explorer, Limits } from "./explorer.js";
import { bestLabels } from "./new-labels.js";

/** How closely to solve for H⁻¹x. Near the goal, the order of nearly equal rows decides the set. */
const SOLVE_TOLERANCE = { far: 0.1, near: 0.01, nearWithin: 0.25 };
const NEWTON_TOLERANCE = 0.4;
/** The margin's error is taken as these shares of the last step's bound, and of the correction made after it. */
const MARGIN_ERROR = { step: 0.01, correction: 0.3 };
const SPARE_WORK = 5e5;
const THOROUGH: Effort = { firstAims: [0.5, 0.5], leastSaving: 0, patience: 6, nearMiss: 0.25, swaps: 4 };
const THRIFTY: Effort = { firstAims: [0.3], leastSaving: 0, patience: 3, nearMiss: 0.08, swaps: 2 };
/** A mean over many cases takes a large set, over which the gradient swings. */
const FOR_A_MEAN: Effort = { ...THOROUGH, isCautious: true };
const MOST_NEWTON_STEPS = 40;
/** The Newton decrement at which a margin that moves in steps is read. */
const STEPPED_DECREMENT = 0.02;

/** Explores with the built-in solver in float32, and confirms in float64. */
export class SolverExplorer implements Explorer {
  readonly vectors: Vectors;
  readonly influences: Vector;
  units: readonly number[] = [];
  margin = 0;
  /** v = H⁻¹ times the goal's gradient, at the present model. */
  readonly direction: Direction;
  moves = 0;
  /** How far the last confirmation's margin was above the one found here. */
  surprise = 0;
  /** What rebuilding the features added to the margin of the last set that was confirmed, and that set's size. */
  private gap = { margin: 0, size: 1 };
  private readonly reweighed: ReturnType<typeof reweigher>;
  private readonly fit: Fit;
  private readonly scorer: Scorer;
  /** Where the set that waits for confirmation left the parameters and the direction. */
  private readonly held: Omit<Start, "queryLength">;

  /** `context` may be changed for another with the same cases, before a restart. */
  constructor(public context: SearchContext) {
    const { borrowed, spec, optimum, cases } = context;
    const { vectors, columns } = optimum.rough.operators;
    this.vectors = vectors;
    this.fit = trainedFit(optimum.rough, borrowed);
    this.reweighed = reweigher(optimum, spec, borrowed);
    this.scorer = new Scorer(optimum, this.fit, cases, spec, borrowed);
    this.direction = this.scorer.direction;
    this.influences = this.scorer.influences.ofUnits;
    this.held = { parameters: borrowed.take(vectors, columns), direction: borrowed.take(vectors, columns) };
  }

  /** How many tries cost next to nothing. It is 0 on a large problem. */
  get spareTries(): number {
    return Math.floor(SPARE_WORK / this.context.optimum.cost);
  }

  get effort(): Effort {
    if (this.context.goal.isMean) return { ...FOR_A_MEAN, descends: !this.context.goal.isStepped };
    // A relabelled row moves the model further than a removed one, so its estimate misses more often.
    return this.spareTries > 0 || this.context.spec.action === "relabel" ? THOROUGH : THRIFTY;
  }

  get limits(): Limits {
    return this.context;
  }

  /** The trained model's. */
  get firstMargin(): number {
    const { goal, before, cases } = this.context;
    return Math.max(goal.at(before).margin / cases.scale, 0);
  }

  perUnit(): Vector {
    return this.context.borrowed.take(this.vectors, this.influences.values.length);
  }

  confirmation(given?: readonly number[]): Confirmation {
    const { context } = this;
    const units = given ?? this.units;
    const start = given ? undefined : { ...this.held, queryLength: this.queryLength };
    if (start) {
      this.vectors.copy(start.parameters, this.fit.parameters);
      this.vectors.copy(start.direction, this.direction.parameters);
    }
    const frozenMargin = this.margin - this.gapAt(units);
    const measure = (margin: number): void => {
      this.surprise = margin - frozenMargin - this.gapAt(units);
      this.gap = { margin: margin - frozenMargin, size: units.length };
    };
    return function* () {
      try {
        const { side, logits, margin, error } = yield* confirm(context, units, start, true);
        // A set too close to call must count as a miss, or the rounds would come back to it.
        const shown = side === "undecided" ? Math.max(margin, error) : margin;
        if (start && context.spec.rebuilding) measure(shown / context.cases.scale);
        return side === "flipped" ? { units, logits, to: context.spec.to } : undefined;
      } catch (error) {
        // Such a set is no result, but another may be.
        if (error instanceof ConvergenceError) return undefined;
        throw error;
      }
    };
  }

  /** With no row changed there is no gap. */
  private gapAt(units: readonly number[]): number {
    return this.gap.margin * Math.min(units.length / this.gap.size, 1);
  }

  /** √(xᵀH⁻¹x): the most that the margin moves for a unit move of the parameters in the Hessian's norm. */
  private get queryLength(): number {
    return Math.sqrt(this.vectors.dot(this.scorer.descent, this.direction.parameters));
  }

  *restart(): Task<void> {
    const { optimum, spec, classCounts } = this.context;
    const { rough } = optimum;
    this.units = [];
    this.margin = this.firstMargin;
    applyUnits(this.fit, optimum, spec, []);
    rewind(this.fit, rough);
    rough.operators.vectors.clear(this.direction.parameters);
    rough.operators.vectors.clear(this.direction.logits);
    yield* this.scorer.solve(goalAt(this.context, this.fit.parameters).gradient, SOLVE_TOLERANCE.far);
    if (spec.action === "relabel" && optimum.task.loss.width > 1 && !spec.preference && !spec.to) {
      const labelled = { ...spec, to: bestLabels(this.context, this.direction.logits) };
      this.context = { ...this.context, spec: labelled, classCounts: classCounts.copy(labelled) };
    }
    this.scorer.score(this.context.spec, [], this.reweighed(spec, []));
  }

  *moveTo(units: readonly number[], isTrial = false): Task<void> {
    const { fit, context } = this;
    this.units = units;
    this.moves++;
    const optimum = this.reweighed(context.spec, units);
    applyUnits(fit, optimum, context.spec, units);
    const { isStepped } = context.goal;
    let isSolved = false;
    for (let count = 1; count <= MOST_NEWTON_STEPS; count++) {
      const { decrement, largestShift } = yield* roughStep(fit, NEWTON_TOLERANCE);
      const settled = isStepped ? decrement < STEPPED_DECREMENT : largestShift < (decrement < 1 ? 4 : 2);
      if (!settled && count < MOST_NEWTON_STEPS) continue;
      const { margin, gradient } = goalAt(context, fit.parameters);
      const far = isTrial || margin > SOLVE_TOLERANCE.nearWithin * this.firstMargin;
      if (!isSolved) yield* this.scorer.solve(gradient, far ? SOLVE_TOLERANCE.far : SOLVE_TOLERANCE.near);
      isSolved = true;
      const correction = isStepped ? 0 : yield* this.remainingShift();
      this.margin = margin - correction + this.gapAt(units);
      const uncertainty =
        MARGIN_ERROR.step * this.queryLength * decrement + MARGIN_ERROR.correction * Math.abs(correction);
      if (isStepped || uncertainty < Math.abs(this.margin) || decrement < 1e-4) break;
    }
    this.scorer.score(context.spec, units, optimum);
  }

  /** How far one more Newton step would lower the margin, −v·gradient, which needs no pass over the rows. */
  private *remainingShift(): Task<number> {
    const { operators, slopes, parameters } = this.fit;
    const { vectors } = operators;
    const penalty = vectors.take(operators.columns);
    try {
      yield* operators.addPenalty(parameters, penalty);
      return -vectors.dot(slopes, this.direction.logits) - vectors.dot(penalty, this.direction.parameters);
    } finally {
      vectors.release(penalty);
    }
  }
}
