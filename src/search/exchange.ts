// In least squares, removing row i moves the query by exactly uᵢrᵢ / (1 − hᵢ), and changes every u, r and h by a term of
// rank one. Among a shortlist of rows that is far cheaper than retraining, so many exchanges can be tried.

import { hasThreshold, type ThresholdContext } from "../goal/context.js";
import { highest } from "../influence/ranking.js";
import { rowAddress, type StoredDense } from "../linalg/dense.js";
import { type Vector, Vectors } from "../linalg/vectors.js";
import { spareArena } from "../solver/afresh.js";
import type { SolverExplorer } from "./solver-explorer.js";

/** The shortlist has so many rows for each of the set's, and so many more. */
const SHORTLIST = { times: 3, extra: 16, most: 1024 };
/** Work to spend: so much, and so many products' worth. */
const BUDGET = { least: 2e7, products: 100 };
/** The most rows to exchange at once, unless the set misses narrowly. */
const SHALLOW = 3;
/** A row of more leverage than this all but determines a direction alone, and float32 rows cannot follow its removal. */
const MOST_LEVERAGE = 0.999;

/** The model without some of the shortlisted rows. Each row is scaled by the root of its weight. */
class Shortlist {
  /** 1 for each removed row. */
  readonly removed: Uint8Array;
  private size = 0;
  work = 0;
  private readonly vectors = new Vectors(spareArena(), "f64");
  /** xᵢᵀH⁻¹xⱼ, whose diagonal holds the kept rows' leverages. */
  private readonly hat: Vector[];
  private readonly shifts: Vector;
  private readonly residuals: Vector;
  private readonly column: Vector;

  constructor(
    { optimum: { rough, exact }, threshold }: ThresholdContext,
    whitened: StoredDense,
    rows: readonly number[],
    public margin: number,
  ) {
    const [{ vectors }, singles, doubles] = [this, rough.operators.vectors, exact.operators.vectors];
    const features = rows.map((row) => singles.view(rowAddress(whitened, row), whitened.columns));
    const roots = rows.map((row) => Math.sqrt(exact.sampleWeights.values[row]));
    this.hat = rows.map(() => vectors.take(rows.length));
    for (const [i, { values }] of this.hat.entries())
      for (let j = 0; j <= i; j++)
        values[j] = this.hat[j].values[i] = roots[i] * roots[j] * singles.dot(features[i], features[j]);
    this.shifts = vectors.from(
      features.map((row, at) => threshold.toward * roots[at] * singles.dot(row, threshold.query.rough)),
    );
    const [slopes, curvatures] = [0, 1].map(() => doubles.takeUncleared(whitened.rows));
    exact.operators.loss.differentiate(doubles, { slopes, curvatures }, exact.logits, exact.sampleWeights);
    this.residuals = vectors.from(rows.map((row, at) => slopes.values[row] / roots[at] || 0));
    doubles.release(slopes, curvatures);
    this.column = vectors.take(rows.length);
    this.removed = new Uint8Array(rows.length);
  }

  /** Removes a kept row, or puts a removed one back. */
  toggle(at: number): void {
    const { vectors, hat, shifts, residuals, column, removed } = this;
    const factor = this.factorOf(at);
    this.margin -= this.moveOf(at);
    vectors.copy(column, hat[at]);
    vectors.addScaled(shifts, shifts, factor * shifts.values[at], column);
    vectors.addScaled(residuals, residuals, factor * residuals.values[at], column);
    for (let row = 0; row < hat.length; row++)
      vectors.addScaled(hat[row], hat[row], factor * column.values[row], column);
    removed[at] ^= 1;
    this.size += removed[at] ? 1 : -1;
    this.work += hat.length ** 2;
  }

  /** One row at a time, removes the best or puts back the weakest, until the set has this size. */
  resize(size: number): void {
    while (this.size !== size) {
      const isReturning = Number(this.size > size);
      let [best, most] = [-1, Number.NEGATIVE_INFINITY];
      for (let at = 0; at < this.removed.length; at++) {
        if (this.removed[at] !== isReturning || !(this.moveOf(at) > most)) continue;
        best = at;
        most = this.moveOf(at);
      }
      if (best < 0) return;
      this.toggle(best);
    }
  }

  /** Rows return first, so that the way there loses no rank. */
  moveTo(removed: Uint8Array): void {
    for (const wanted of [0, 1])
      for (let at = 0; at < removed.length; at++)
        if (removed[at] === wanted && this.removed[at] !== wanted) this.toggle(at);
  }

  /** How far toggling a row lowers the margin. */
  private moveOf(at: number): number {
    return this.factorOf(at) * this.shifts.values[at] * this.residuals.values[at];
  }

  private factorOf(at: number): number {
    const leverage = this.hat[at].values[at];
    if (this.removed[at]) return -1 / (1 + leverage);
    return leverage < MOST_LEVERAGE ? 1 / (1 - leverage) : Number.NaN;
  }
}

/**
 * A smaller set than `units` that should meet the goal, if exchanges find one. They are stepwise selection's "plus l,
 * take away r": rows that only matter together get in because several are added before any is put back.
 */
export function exchanged(explorer: SolverExplorer, units: readonly number[]): number[] | undefined {
  const { context, influences } = explorer;
  const { optimum, spec } = context;
  const { whitened, roughDesign } = optimum.stored;
  const length = SHORTLIST.times * units.length + SHORTLIST.extra;
  if (!optimum.isLeastSquares || !whitened || roughDesign.kind !== "dense" || !hasThreshold(context)) return undefined;
  if (spec.grouping || length > SHORTLIST.most) return undefined;
  const rows = [...new Set([...units, ...highest(influences.values, spec.allowed, length, Number.NEGATIVE_INFINITY)])];
  const list = new Shortlist(context, roughDesign, rows, explorer.firstMargin);
  for (const at of units.keys()) list.toggle(at);
  const budget = list.work + BUDGET.least + BUDGET.products * optimum.cost;

  let smallest: number[] | undefined;
  for (let size = units.length - 1; size > 0; size--) {
    const spare = -list.margin;
    list.resize(size);
    let [best, margin] = [list.removed.slice(), list.margin];
    // Exchanges seldom gain half a row's worth.
    const deepest = margin < spare ? size : Math.min(size, SHALLOW);
    for (let depth = 1; margin >= 0 && depth <= deepest && list.work < budget; ) {
      const before = margin;
      for (const turn of [size + depth, size - depth]) {
        for (const each of [turn, size, size + 1, size]) list.resize(each);
        if (list.margin < margin - 1e-9 * explorer.firstMargin) [best, margin] = [list.removed.slice(), list.margin];
        list.moveTo(best);
      }
      depth = margin < before ? 1 : Math.ceil(1.5 * depth);
    }
    if (!(margin < 0)) break;
    smallest = rows.filter((_, at) => best[at]);
  }
  return smallest;
}
