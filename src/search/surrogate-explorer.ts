import { Arena } from "../linalg/arena.js";
import type { Task } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { type Vector, Vectors } from "../linalg/vectors.js";
import type { Attempt, Attempts } from "./attempts.js";
import type { Confirmation, Explorer, Limits } from "./explorer.js";
import { Forecast, type Observation, sumOver } from "./forecast.js";

/** The most that the old influences keep of each blend: where the set has not moved, and only the trainer's noise differs. */
const MEMORY = 0.75;
/** The cosine distance between successive influences from which they are blended in full. A smooth model's latest are its best. */
const NOISY = 0.05;
/** A smooth model's largest such distance; and how far a move between sets that overlap so much may miss its promise, as a share of the first margin. */
const SMOOTH = { distance: 0.01, overlap: 0.6, surprise: 0.03 };
/** How far the trainer's scale is believed to differ from the surrogate's, either way. */
const MOST_RESCALING = 30;

function cosineOf(first: Floats, second: Floats): number {
  const dot = (a: Floats, b: Floats): number => (a as Float64Array).reduce((sum, value, at) => sum + value * b[at], 0);
  return dot(first, second) / Math.sqrt(dot(first, first) * dot(second, second)) || 0;
}

function overlap(first: readonly number[], second: readonly number[]): number {
  const members = new Set(first);
  const both = second.filter((unit) => members.has(unit)).length;
  return both / (first.length + second.length - both) || 0;
}

/** Moves by real retrainings. Its influences are the surrogate's, blended over the moves and scaled to the margins that came of them. */
export class SurrogateExplorer implements Explorer {
  readonly vectors = new Vectors(new Arena(), "f32");
  readonly effort = { firstAims: [0.5, 0.5], leastSaving: 0.015, patience: 6, nearMiss: 0.25, swaps: 4 };
  readonly influences: Vector;
  units: readonly number[] = [];
  margin = 0;
  /** Every set so far, the empty one first. */
  readonly tried: Observation[] = [];
  /** The sets that the trainer could not fit. */
  private readonly unfit: (readonly number[])[] = [];
  forecast: Forecast | undefined;
  private readonly blend: Float64Array;
  /** The largest that each influence has been. A removed row can seem worthless, as when its words have left the vocabulary. */
  private readonly sizes: Float64Array;
  private latest: Floats = new Float64Array();
  /** The least cosine distance between one model's influences and the next one's, which only noise can explain. */
  private leastDistance = 1;
  private readonly surprises: number[] = [];
  private scale = 1;
  private pending: Promise<unknown> | undefined;

  constructor(
    readonly limits: Limits,
    readonly attempts: Attempts,
  ) {
    this.influences = this.perUnit();
    this.blend = new Float64Array(this.influences.values.length);
    this.sizes = this.blend.slice();
  }

  /** Runs a task that uses this explorer, waiting wherever it retrains. */
  async run(task: Task<void>): Promise<void> {
    while (!task.next().done) await this.pending;
  }

  /** Whether like sets give like models, so that no set flips by luck. */
  get isSmooth(): boolean {
    const small = this.surprises.filter((surprise) => surprise < SMOOTH.surprise * this.tried[0].margin);
    return this.leastDistance < SMOOTH.distance && small.length > this.surprises.length / 2;
  }

  perUnit(): Vector {
    return this.vectors.take(this.limits.spec.allowed.length);
  }

  restart(): Task<void> {
    return this.moveTo([]);
  }

  *moveTo(units: readonly number[]): Task<void> {
    this.pending = this.attempts.run(units).then((attempt) => {
      if (attempt) return this.learn(units, attempt);
      // There is no model to move to, and the caller must see no flip.
      this.unfit.push(units);
      this.margin = Math.max(this.margin, 0);
    });
    yield;
  }

  /** Every move was already the judge's own. */
  confirmation(units = this.units): Confirmation {
    const { margin } = this.tried.find((set) => set.units === units) ?? { margin: 0 };
    // biome-ignore lint/correctness/useYield: nothing is left to compute.
    return function* () {
      return margin < 0 ? { units, logits: [] } : undefined;
    };
  }

  hasTried(units: readonly number[]): boolean {
    const sets = [...this.tried.map((set) => set.units), ...this.unfit];
    return sets.some((set) => set.length === units.length && overlap(set, units) === 1);
  }

  private learn(units: readonly number[], { margin, influences: fresh }: Attempt): void {
    const { blend } = this;
    if (this.tried.length > 0) this.leastDistance = Math.min(this.leastDistance, 1 - cosineOf(fresh, this.latest));
    const promised = this.margin + sumOver(this.units, this.influences.values) - sumOver(units, this.influences.values);
    if (overlap(this.units, units) > SMOOTH.overlap) this.surprises.push(Math.abs(margin - promised));
    const kept = MEMORY * Math.min(1, this.leastDistance / NOISY) * Math.sqrt(overlap(this.units, units));
    blend.set(blend.map((influence, unit) => kept * influence + (1 - kept) * fresh[unit]));
    [this.units, this.margin, this.latest] = [units, margin, fresh];
    this.tried.push({ units, margin });
    this.rescale();
    const { sizes } = this;
    sizes.set(sizes.map((size, unit) => Math.max(size, Math.abs(blend[unit]))));
    this.forecast = new Forecast(
      this.tried,
      blend.map((influence) => influence * this.scale),
      sizes.map((size) => size * this.scale),
    );
    this.influences.values.set(this.forecast.correctedInfluences());
  }

  /** The slope of the margins on the influences, as a mean of secants from here. A short secant is mostly noise, and counts less. */
  private rescale(): void {
    const here = sumOver(this.units, this.blend);
    let [falls, runs] = [0, 0];
    for (const { units, margin } of this.tried) {
      const run = here - sumOver(units, this.blend);
      const weight = 1 / (run ** 2 + (here / 2) ** 2);
      falls += weight * run * (margin - this.margin);
      runs += weight * run ** 2;
    }
    if (runs > 0) this.scale = Math.min(Math.max(falls / runs, this.scale / 3, 1 / MOST_RESCALING), MOST_RESCALING);
  }
}
