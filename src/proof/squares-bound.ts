// Lower bounds for least squares. Kept rows push nothing there: with eⱼ for a removed row's residual after retraining,
// the query moves by exactly Σ uⱼeⱼ, and eⱼ = rⱼ + sⱼ Σ Uⱼᵢeᵢ, both over the removed rows. So intervals on e bound the
// move, and the bound shows which units could be in a set at all. docs/proof.md has the steps.

import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import type { ThresholdContext } from "../goal/context.js";
import { keptCategories } from "../goal/determined.js";
import { rowsOf } from "../goal/spec.js";
import { residualsAt } from "../influence/influences.js";
import { selectHighest } from "../influence/ranking.js";
import { denseProduct, rowAddress } from "../linalg/dense.js";
import type { Task } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import type { BorrowedVectors } from "../linalg/vectors.js";
import { type IntervalBound, solveQuery } from "./interval-bound.js";
import { type Linearisation, rowMeasures, type SolvedPoint } from "./linearisation.js";
import { spreadNeighbours } from "./neighbours.js";

const BATCH = 16;
const MOST_SWEEPS = 12;
/** For one query's sweeps, unless it has a time limit, in units that are each roughly a nanosecond. */
const BUDGET = 1e10;
/** A step must close this share of what is left to close, or rule out this share of the units, to earn another. */
const PROGRESS = 0.1;

interface Unit {
  readonly unit: number;
  readonly rows: readonly number[];
  /** Of a single row: the smallest category that it is in, of which a smallest set leaves a row. */
  readonly category?: readonly number[];
}

/** The limits of Σ Uⱼᵢeᵢ over the other rows of a set that holds row j, and the `share` 1 − hⱼ. */
type Shift = Record<"low" | "high" | "share", number>;

/** What holds for every size of set. Arrays go by row, and lengths are in H⁻¹. */
interface Setting extends ReturnType<typeof rowMeasures> {
  readonly context: ThresholdContext;
  readonly linearisation: Linearisation;
  readonly query: SolvedPoint;
  readonly margin: number;
  readonly units: readonly Unit[];
  readonly weights: Floats;
  readonly residuals: Floats;
  readonly budget: { left: number };
  /** Gives each row's Uⱼ·, for up to `BATCH` rows. They last until the next are asked for. */
  shiftsOf(rows: Int32Array): Task<SolvedPoint[]>;
}

/** The sum of the `count` largest positive values among the first `length`, which it reorders. */
function sumOfLargest(values: Float64Array, length: number, count: number): number {
  if (count > 0 && count < length) selectHighest(values, length, count);
  let sum = 0;
  for (let at = 0; at < Math.min(count, length); at++) sum += Math.max(values[at], 0);
  return sum;
}

/** What is known of the sets of at most `size` units that could meet the goal. */
class Level {
  /** Such a set holds only these. Once they are bounded, the most effective is first. */
  private units: readonly Unit[] = [];
  private rows = new Int32Array();
  /** By row: its unit's place in that list, or −1. */
  private readonly places: Int32Array;
  private allowance: number;
  /** The most that each of those can move the query. */
  private terms: number[] = [];
  /** The most that a set can, less the margin. */
  excess = Number.POSITIVE_INFINITY;
  isCutShort = false;
  /** Each row's eⱼ is within its radius of its centre. */
  private readonly centres: Float64Array;
  private readonly radii: Float64Array;
  private readonly lows: Float64Array;
  private readonly highs: Float64Array;

  constructor(
    private readonly setting: Setting,
    private readonly size: number,
  ) {
    this.places = new Int32Array(setting.weights.length);
    this.keep(setting.units);
    this.allowance = setting.budget.left / 2;
    [this.centres, this.radii] = [0, 1].map(() => new Float64Array(setting.weights.length));
    [this.lows, this.highs] = [0, 1].map(() => new Float64Array(this.units.length));
  }

  *prove(): Task<this> {
    const isBounded = this.repeat(() => this.boundByLeverage());
    if (this.excess < 0 || !(isBounded || (yield* this.boundByContraction()))) return this;
    for (let count = 0; count < MOST_SWEEPS && this.spend(); count++) {
      yield* this.sweep();
      if (!this.prune()) break;
    }
    return this;
  }

  /** Every set of exactly `size` units that the bound leaves open, unless there are more than `most`. */
  openSets(most: number): number[][] | undefined {
    const { units, terms, size } = this;
    if (this.excess < 0) return [];
    if (!Number.isFinite(this.excess)) return undefined;
    const sums = [0];
    for (const term of terms) sums.push(sums[sums.length - 1] + term);
    const [sets, chosen]: [number[][], number[]] = [[], []];
    const extend = (from: number, needed: number): void => {
      const left = size - chosen.length;
      if (left === 0) return void sets.push([...chosen]);
      for (let at = from; at + left <= units.length && sets.length <= most; at++) {
        if (sums[at + left] - sums[at] < needed) return;
        chosen.push(units[at].unit);
        extend(at + 1, needed - terms[at]);
        chosen.pop();
      }
    };
    extend(0, this.setting.margin);
    return sets.length <= most ? sets : undefined;
  }

  /** Bounds and prunes for as long as that helps. False if nothing could be bounded. */
  private repeat(bound: () => boolean): boolean {
    if (!bound()) return false;
    while (this.prune()) bound();
    return true;
  }

  /** Pays for a pass over every pair of rows, if there is the budget. One size may take only part of what is left. */
  private spend(): boolean {
    const { weights, context, linearisation, budget } = this.setting;
    const perRow = linearisation.basis.kind === "solved" ? weights.length : context.optimum.cost / 16;
    const work = this.rows.length * (perRow + 15 * this.rows.length);
    this.isCutShort = work > this.allowance || context.outOfTime();
    if (this.isCutShort) return false;
    this.allowance -= work;
    budget.left -= work;
    return true;
  }

  private keep(units: readonly Unit[]): void {
    this.units = units;
    this.rows = Int32Array.from(units.flatMap(({ rows }) => rows));
    this.places.fill(-1);
    for (const [at, { rows }] of units.entries()) for (const row of rows) this.places[row] = at;
  }

  private largest(of: (row: number) => number): number {
    for (const [at, { rows }] of this.units.entries()) this.highs[at] = rows.reduce((sum, row) => sum + of(row), 0);
    return sumOfLargest(this.highs, this.units.length, this.size);
  }

  /** How far a row's rⱼ can be from what it would be at the exact optimum. */
  private slackOf(row: number): number {
    const { weights, lengths, linearisation } = this.setting;
    return weights[row] * (linearisation.logitError + 2 * lengths[row] * linearisation.gradient);
  }

  /** A set whose leverages sum to under 1 leaves the Hessian the rest. It takes no pair of rows. */
  private boundByLeverage(): boolean {
    const { weights, residuals, lengths, linearisation } = this.setting;
    const lengthOf = (row: number): number => (1 + linearisation.rounding) * lengths[row];
    const leverage = this.largest((row) => weights[row] * lengthOf(row) ** 2);
    if (!(leverage < 1)) return false;
    const move = this.largest((row) => (Math.abs(residuals[row]) + this.slackOf(row)) * lengthOf(row)) / (1 - leverage);
    for (const row of this.rows) {
      this.centres[row] = residuals[row];
      this.radii[row] = this.slackOf(row) + weights[row] * lengthOf(row) * move;
    }
    return true;
  }

  /** Where no row's fellows can outweigh it, the greatest |eⱼ| / √sⱼ is bounded by its own equation. */
  private *boundByContraction(): Task<boolean> {
    const { weights, residuals, lengths } = this.setting;
    const { rows, radii } = this;
    for (const row of rows) radii[row] = Math.sqrt(weights[row]);
    let greatest = 0;
    const holds = (row: number, { high, share }: Shift): boolean => {
      const room = share * radii[row] - weights[row] * high;
      greatest = Math.max(greatest, (Math.abs(residuals[row]) + this.slackOf(row)) / room);
      return room > 0;
    };
    // The rows of most leverage are the likeliest to end it, and are tried for nothing.
    const order = rows.toSorted((a, b) => weights[b] * lengths[b] ** 2 - weights[a] * lengths[a] ** 2);
    const isBounded =
      (yield* this.every(order.subarray(0, BATCH), holds)) &&
      this.spend() &&
      (yield* this.every(order.subarray(BATCH), holds));
    for (const row of rows) radii[row] *= greatest;
    return isBounded;
  }

  /** Narrows each row's interval, from those of the others. */
  private sweep(): Task<boolean> {
    const { centres, radii } = this;
    const { weights, residuals } = this.setting;
    return this.every(this.rows, (row, { low, high, share }) => {
      const slack = this.slackOf(row);
      const least = Math.max((residuals[row] - slack + weights[row] * low) / share, centres[row] - radii[row]);
      const most = Math.min((residuals[row] + slack + weights[row] * high) / share, centres[row] + radii[row]);
      if (share > 0) [centres[row], radii[row]] = [(least + most) / 2, Math.abs(most - least) / 2];
      return true;
    });
  }

  /** Visits the rows until one gives false, or the time is up. */
  private *every(rows: Int32Array, visit: (row: number, shift: Shift) => boolean): Task<boolean> {
    for (let start = 0; start < rows.length; start += BATCH) {
      const batch = rows.subarray(start, start + BATCH);
      const points = yield* this.setting.shiftsOf(batch);
      this.isCutShort = this.setting.context.outOfTime();
      if (this.isCutShort || !batch.every((row, at) => visit(row, this.shiftOf(row, points[at])))) return false;
    }
    return true;
  }

  private shiftOf(row: number, point: SolvedPoint): Shift {
    const { lows, highs, size, units } = this;
    this.limitsOf(point, row);
    const at = this.places[row];
    const [low, high, { category }] = [lows[at], highs[at], units[at]];
    lows[at] = highs[at] = 0;
    if (category && category.length <= size) this.spareOneOf(category, row);
    return {
      low: -low - sumOfLargest(lows, units.length, size - 1),
      high: high + sumOfLargest(highs, units.length, size - 1),
      share: 1 - this.setting.weights[row] * point.shifts.values[row],
    };
  }

  /** Some other row of the category stays, at worst the one that would have done least. */
  private spareOneOf(category: readonly number[], row: number): void {
    const places = category.map((other) => this.places[other]).filter((at) => at >= 0 && at !== this.places[row]);
    for (const limits of places.length === category.length - 1 ? [this.lows, this.highs] : [])
      limits[places.reduce((least, at) => (limits[at] < limits[least] ? at : least))] = 0;
  }

  /** The most that each unit can lower a point's logit, and raise it. Of the row `apart`, only the error counts. */
  private limitsOf({ shifts: { values }, sign, length, solveError, truncation }: SolvedPoint, apart = -1): void {
    const { centres, radii, lows, highs, rows, places } = this;
    const { lengths, linearisation } = this.setting;
    const perLength = linearisation.rounding * length + (1 + linearisation.rounding) * solveError;
    for (const limits of [lows, highs]) limits.fill(0, 0, this.units.length);
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at];
      const shift = row === apart ? 0 : sign * values[row];
      const error = perLength * lengths[row] + (values[row] === 0 ? truncation : 0);
      const radius = Math.abs(shift) * radii[row] + error * (Math.abs(centres[row]) + radii[row]);
      lows[places[row]] += radius - shift * centres[row];
      highs[places[row]] += radius + shift * centres[row];
    }
  }

  /** Bounds the query's move, and drops each unit that the best of the others could not carry. True if worth repeating. */
  private prune(): boolean {
    const { units, highs, size, excess } = this;
    const { query, margin } = this.setting;
    this.limitsOf(query);
    const order = [...units.keys()].sort((a, b) => highs[b] - highs[a]);
    const best = (count: number): number => order.slice(0, count).reduce((sum, at) => sum + Math.max(highs[at], 0), 0);
    const others = best(size - 1);
    const kept = order.filter((at) => !(highs[at] + others < margin));
    this.excess = best(size) - margin;
    this.terms = kept.map((at) => highs[at]);
    this.keep(kept.map((at) => units[at]));
    return this.excess >= 0 && (this.excess < (1 - PROGRESS) * excess || kept.length < (1 - PROGRESS) * units.length);
  }
}

function* settingOf(context: ThresholdContext, linearisation: Linearisation, borrowed: BorrowedVectors): Task<Setting> {
  const { optimum, spec, memo } = context;
  const { exact, rough } = optimum;
  const { vectors, rows, columns } = rough.operators;
  const { point: query, margin } = yield* solveQuery(context, linearisation, borrowed);
  const residuals = borrowed.take(exact.operators.vectors, rows);
  const outputs = Array.from({ length: BATCH }, () => borrowed.take(vectors, rows));
  residualsAt(optimum, spec, exact.logits, residuals);
  const [{ basis }, measures] = [linearisation, rowMeasures(optimum, linearisation)];
  const product =
    basis.kind === "whitened" ? memo.of(basis, () => denseProduct(vectors.arena, basis.rows, "f32")) : undefined;
  const units = memo.of(settingOf, () => {
    const largestFirst = keptCategories(context).sort((a, b) => b.length - a.length);
    const categories = new Map(largestFirst.flatMap((members) => members.map((row) => [row, members])));
    const allowed = [...spec.allowed.keys()].filter((unit) => spec.allowed[unit] && categories.get(unit)?.length !== 1);
    return allowed.map((unit) => ({
      unit,
      category: categories.get(unit),
      rows: rowsOf(spec.grouping, [unit]).filter((row) => optimum.weights[row]),
    }));
  });
  return {
    ...{ context, linearisation, query, units, ...measures },
    margin: margin - 2 * query.length * linearisation.gradient,
    budget: { left: spec.timeLimit ? Number.POSITIVE_INFINITY : BUDGET },
    weights: exact.sampleWeights.values,
    residuals: residuals.values,
    *shiftsOf(batch) {
      if (basis.kind === "solved")
        for (const [at, row] of batch.entries()) spreadNeighbours(optimum, basis, row, outputs[at]);
      yield basis.kind === "whitened" && product
        ? Array.from(batch, (row, at) => ({
            operator: product,
            input: vectors.view(rowAddress(basis.rows, row), columns),
            output: outputs[at],
          }))
        : undefined;
      const { lengths, solveErrors, truncations } = measures;
      return Array.from(batch, (row, at) => ({
        shifts: outputs[at],
        sign: 1,
        length: lengths[row],
        solveError: solveErrors[row],
        truncation: truncations[row],
      }));
    },
  };
}

/** Tries sets of up to `largest` units. What it borrows lasts as long as the search. */
export function* squaresBound(
  context: ThresholdContext,
  linearisation: Linearisation,
  largest: number,
): Task<IntervalBound> {
  const setting = yield* settingOf(context, linearisation, context.borrowed);
  let next: Level | undefined;
  // The largest goes first, so a bound that is claimed is found again.
  let [safe, unsafe] = [0, largest + 1];
  for (let size = largest; size > safe; size = (safe + unsafe) >> 1) {
    const level = yield* new Level(setting, size).prove();
    if (level.excess < 0) safe = size;
    else [unsafe, next] = [size, level];
  }
  const isCapped = next !== undefined && !Number.isFinite(next.excess);
  const sets = `Sets of ${counted(unsafe, context.spec.grouping ? "group" : "row")}`;
  return {
    lowerBound: safe + 1,
    isCapped: isCapped || Boolean(next?.isCutShort),
    limit: next?.isCutShort
      ? `${sets} take too long to bound. A longer ${option("timeLimit")} lets the proof go on.`
      : `${sets} can have too much leverage for the bound to hold, as when they take most of a category.`,
    rulesOut: () => false,
    *openSets(size, most) {
      const level = size === unsafe && next ? next : isCapped ? undefined : yield* new Level(setting, size).prove();
      return level?.openSets(most);
    },
  };
}
