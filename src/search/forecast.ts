// What the retrainings so far say of the next one. A set's margin is taken as the first margin less the sum of its units'
// influences, with four errors: in the influences' common scale, in carrying them to a distant set, in each unit's own influence, and the
// trainer's noise. That is a Gaussian process over sets. How large the last two are is not known, so a few guesses are weighed by their fit.
import type { Floats } from "../linalg/matrix.js";

export interface Observation {
  readonly units: readonly number[];
  readonly margin: number;
}

/** As shares of the influences: the error in their scale, in each one, and in carrying them over from where they were taken. */
const SCALE_ERROR = 0.3;
const UNIT_ERRORS = [0.1, 0.3, 0.9];
const DRIFT = 0.1;
/** As shares of the margins' range. */
const NOISES = [0.002, 0.008, 0.03, 0.1, 0.3];
/** The work grows as the cube of this. */
const MOST_OBSERVATIONS = 40;

export const sumOver = (units: readonly number[], values: Floats): number =>
  units.reduce((sum, unit) => sum + values[unit], 0);

export const dot = (a: readonly number[], b: readonly number[]): number =>
  a.reduce((sum, value, at) => sum + value * b[at], 0);

/** x with Lx = b. */
function forwardSolve(lower: readonly number[][], b: readonly number[]): number[] {
  const x: number[] = [];
  for (const [at, line] of lower.entries()) x.push((b[at] - dot(x, line)) / line[at]);
  return x;
}

function choleskyOf(symmetric: readonly number[][]): number[][] {
  const lower: number[][] = [];
  for (const [at, line] of symmetric.entries()) {
    const known = forwardSolve(lower, line);
    lower.push([...known, Math.sqrt(Math.max(line[at] - dot(known, known), 1e-12 * line[at]))]);
  }
  return lower;
}

/** x with Lᵀx = b. */
function backwardSolve(lower: readonly number[][], b: readonly number[]): number[] {
  const x = [...b];
  for (let at = x.length - 1; at >= 0; at--) {
    x[at] /= lower[at][at];
    for (let before = 0; before < at; before++) x[before] -= lower[at][before] * x[at];
  }
  return x;
}

/** The normal distribution's, to two decimals. */
const cumulative = (z: number): number => (1 + Math.tanh(0.8 * z * (1 + 0.044 * z * z))) / 2;

/** A set, by the sums that the covariances need. Distances are sums of sizes, over the units in only one of two sets. */
interface Placed {
  readonly influence: number;
  readonly squares: number;
  /** From the set where the influences were taken. */
  readonly drift: number;
  /** For each set seen: the squared sizes of the units in both, and the distance between the two. */
  readonly others: readonly { readonly shared: number; readonly distance: number }[];
}

interface Guess {
  readonly unitError: number;
  readonly noise: number;
  readonly lower: number[][];
  /** The covariance's inverse times the margins' surprises. */
  readonly weights: number[];
  weight: number;
}

export class Forecast {
  private readonly sets: { readonly members: ReadonlySet<number>; readonly size: number }[];
  private readonly seen: Placed[];
  private readonly guesses: Guess[];
  private readonly firstMargin: number;
  private readonly range: number;

  /** The first observation is of the empty set, and `influences` were taken at the last. `sizes` says how large each has been. */
  constructor(
    observations: readonly Observation[],
    private readonly influences: Floats,
    private readonly sizes: Floats,
  ) {
    const kept = [observations[0], ...observations.slice(1).slice(1 - MOST_OBSERVATIONS)];
    this.firstMargin = kept[0].margin;
    this.range = Math.max(...kept.map(({ margin }) => Math.abs(margin)), 1e-6);
    this.sets = kept.map(({ units }) => ({ members: new Set(units), size: sumOver(units, sizes) }));
    this.seen = kept.map(({ units }) => this.place(units));
    const surprises = kept.map(({ margin }, at) => margin - (this.firstMargin - this.seen[at].influence));
    this.guesses = UNIT_ERRORS.flatMap((unitError) =>
      NOISES.map((share) => {
        const noise = share * this.range;
        const lines = this.seen.map((set) => this.covariances(set, unitError));
        for (const [at, line] of lines.entries()) line[at] += noise ** 2;
        const lower = choleskyOf(lines);
        const whitened = forwardSolve(lower, surprises);
        const weight = -dot(whitened, whitened) / 2 - lower.reduce((sum, line, at) => sum + Math.log(line[at]), 0);
        return { unitError, noise, lower, weights: backwardSolve(lower, whitened), weight };
      }),
    );
    const likeliest = Math.max(...this.guesses.map(({ weight }) => weight));
    const total = this.guesses.reduce((sum, { weight }) => sum + Math.exp(weight - likeliest), 0);
    for (const guess of this.guesses) guess.weight = Math.exp(guess.weight - likeliest) / total;
  }

  /** Each unit's influence, less what the sets that held it have shown to be wrong with it. */
  correctedInfluences(): Float64Array {
    const errors = new Float64Array(this.influences.length);
    let scale = 1;
    for (const [at, { members }] of this.sets.entries()) {
      const mean = (of: (guess: Guess) => number) =>
        this.guesses.reduce((sum, guess) => sum + guess.weight * guess.weights[at] * of(guess), 0);
      scale -= mean(() => SCALE_ERROR ** 2 * this.seen[at].influence);
      const weighted = mean(({ unitError }) => unitError ** 2);
      for (const unit of members) errors[unit] -= weighted * this.sizes[unit] ** 2;
    }
    return errors.map((error, unit) => this.influences[unit] * Math.max(scale, 0.2) + error);
  }

  chanceOfFlip(units: readonly number[]): number {
    const set = this.place(units);
    return this.guesses.reduce((chance, { unitError, noise, lower, weights, weight }) => {
      if (weight < 1e-3) return chance;
      const covariances = this.covariances(set, unitError);
      const explained = forwardSolve(lower, covariances);
      const variance =
        this.covariance(set, set, { shared: set.squares, distance: 0 }, unitError) - dot(explained, explained);
      const margin = this.firstMargin - set.influence + dot(covariances, weights);
      return chance + weight * cumulative(-margin / Math.sqrt(Math.max(variance, 0) + noise ** 2));
    }, 0);
  }

  private place(units: readonly number[]): Placed {
    const { sizes } = this;
    const squaresOf = (some: readonly number[]): number => some.reduce((sum, unit) => sum + sizes[unit] ** 2, 0);
    const own = sumOver(units, sizes);
    const others = this.sets.map(({ members, size }) => {
      const both = units.filter((unit) => members.has(unit));
      return { shared: squaresOf(both), distance: Math.max(own + size - 2 * sumOver(both, sizes), 0) };
    });
    return {
      influence: sumOver(units, this.influences),
      squares: squaresOf(units),
      drift: others[others.length - 1].distance,
      others,
    };
  }

  private covariances(set: Placed, unitError: number): number[] {
    return this.seen.map((other, at) => this.covariance(set, other, set.others[at], unitError));
  }

  private covariance(
    first: Placed,
    second: Placed,
    { shared, distance }: Placed["others"][number],
    unitError: number,
  ): number {
    const drift = DRIFT ** 2 * first.drift * second.drift * Math.exp(-distance / this.range);
    return this.range ** 2 + SCALE_ERROR ** 2 * first.influence * second.influence + unitError ** 2 * shared + drift;
  }
}
