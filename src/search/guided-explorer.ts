import { type Changes, forEachRowOf } from "../goal/question.js";
import { Arena } from "../linalg/arena.js";
import type { Task } from "../linalg/lockstep.js";
import type { Floats } from "../linalg/matrix.js";
import { type Vector, Vectors } from "../linalg/vectors.js";
import type { Confirmation, Explorer, Limits } from "./explorer.js";

/** One real retraining. */
export interface Attempt {
  /** Negative only for a flip. */
  readonly margin: number;
  /** The guide's, for each row, at the model that it gave. */
  readonly gains: Floats;
}

export type Retrain = (units: readonly number[]) => Promise<Attempt>;

/** Where the margin is expected to end up for a set, and how far it strays from that. */
export interface Forecast {
  readonly margin: number;
  readonly spread: number;
}

/** The most that the old gains keep of each blend: where the set has not moved, and only the trainer's noise differs. */
const MEMORY = 0.75;
/** How far the trainer's scale is believed to differ from the guide's, either way. */
const MOST_RESCALING = 30;

const sumOver = (units: readonly number[], values: Floats): number =>
  units.reduce((sum, unit) => sum + values[unit], 0);

function overlap(first: readonly number[], second: readonly number[]): number {
  const members = new Set(first);
  const both = second.filter((unit) => members.has(unit)).length;
  return both / (first.length + second.length - both) || 0;
}

/** Moves by real retrainings. Its gains are the guide's, blended over the moves and scaled to the margins that came of them. */
export class GuidedExplorer implements Explorer {
  readonly vectors = new Vectors(new Arena(), "f32");
  readonly gains: Vector;
  units: readonly number[] = [];
  margin = 0;
  /** Every set so far, the empty one first. */
  readonly tried: { readonly units: readonly number[]; readonly margin: number }[] = [];
  private readonly blend: Float64Array;
  private scale = 1;
  private pending: Promise<unknown> | undefined;

  constructor(
    readonly limits: Limits & { readonly question: Changes },
    private readonly retrain: Retrain,
  ) {
    this.gains = this.perUnit();
    this.blend = new Float64Array(this.gains.values.length);
  }

  /** Runs a task that uses this explorer, waiting wherever it retrains. */
  async run(task: Task<void>): Promise<void> {
    while (!task.next().done) await this.pending;
  }

  perUnit(): Vector {
    return this.vectors.take(this.limits.question.allowed.length);
  }

  restart(): Task<void> {
    return this.moveTo([]);
  }

  *moveTo(units: readonly number[]): Task<void> {
    this.pending = this.retrain(units).then((attempt) => this.learn(units, attempt));
    yield;
  }

  /** Every move was already the judge's own. */
  confirmation(units = this.units): Confirmation {
    const { margin } = this.tried.find((set) => set.units === units) ?? { margin: 0 };
    // biome-ignore lint/correctness/useYield: nothing is left to compute.
    return function* () {
      return margin < 0 ? { units, logit: margin } : undefined;
    };
  }

  hasTried(units: readonly number[]): boolean {
    return this.tried.some((set) => set.units.length === units.length && overlap(set.units, units) === 1);
  }

  /** From the sets tried that are most like this one, each carried over to it by the gains. */
  forecast(units: readonly number[]): Forecast {
    const own = sumOver(units, this.gains.values);
    const votes = this.tried.slice(1).map((set) => ({
      weight: (overlap(set.units, units) + 0.01) ** 3,
      margin: set.margin + sumOver(set.units, this.gains.values) - own,
    }));
    const mean = (of: (margin: number) => number): number =>
      votes.reduce((sum, vote) => sum + vote.weight * of(vote.margin), 0) /
      votes.reduce((sum, vote) => sum + vote.weight, 0);
    const margin = mean((each) => each);
    return { margin, spread: Math.sqrt(mean((each) => (each - margin) ** 2)) };
  }

  private learn(units: readonly number[], { margin, gains }: Attempt): void {
    const { blend } = this;
    const { grouping } = this.limits.question;
    const kept = MEMORY * Math.sqrt(overlap(this.units, units));
    for (let unit = 0; unit < blend.length; unit++) {
      blend[unit] *= kept;
      forEachRowOf(grouping, unit, (row) => (blend[unit] += (1 - kept) * gains[row]));
    }
    [this.units, this.margin] = [units, margin];
    this.tried.push({ units, margin });
    this.rescale();
    this.gains.values.set(blend.map((gain) => gain * this.scale));
  }

  /** The slope of the margins on the gains, as a mean of secants from here. A short secant is mostly noise, and counts less. */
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
