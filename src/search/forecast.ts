// What the retrainings so far say of the next one. A set's margin is taken as the first margin less the sum of its units'
// gains, with three errors: one in the gains' common scale, one in each unit's own gain, and the trainer's noise.
// That is a Gaussian process over sets. How large the last two are is not known, so a few guesses are weighed by their fit.
import type { Floats } from "../linalg/matrix.js";

export interface Observation {
  readonly units: readonly number[];
  readonly margin: number;
}

/** As shares of the gains: the error in their scale, in each one, and in carrying them over from where they were taken. */
const SCALE_ERROR = 0.3;
const UNIT_ERRORS = [0.1, 0.3, 0.9];
const DRIFT = 0.1;
/** As shares of the margins' range. */
const NOISES = [0.002, 0.008, 0.03, 0.1, 0.3];
/** The work grows as the cube of this. */
const MOST_OBSERVATIONS = 40;

const dot = (a: readonly number[], b: readonly number[]): number =>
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

interface Guess {
  readonly unitError: number;
  readonly noise: number;
  readonly lower: number[][];
  /** The covariance's inverse times the margins' surprises. */
  readonly pulls: number[];
  weight: number;
}

export class Forecast {
  private readonly seen: { readonly members: ReadonlySet<number>; readonly gain: number; readonly margin: number }[];
  private readonly guesses: Guess[];
  private readonly range: number;

  /** The first observation is of the empty set, and `gains` were taken at the last. `sizes` says how large each has been. */
  constructor(
    observations: readonly Observation[],
    private readonly gains: Floats,
    private readonly sizes: Floats,
  ) {
    const kept = [observations[0], ...observations.slice(1).slice(1 - MOST_OBSERVATIONS)];
    this.seen = kept.map(({ units, margin }) => ({ members: new Set(units), gain: this.gainOf(units), margin }));
    const here = this.seen[this.seen.length - 1].members;
    const outside = (units: ReadonlySet<number>, others: ReadonlySet<number>): number =>
      [...units].reduce((sum, unit) => sum + (others.has(unit) ? 0 : sizes[unit]), 0);
    const distances = this.seen.map(({ members }) => outside(members, here) + outside(here, members));
    this.range = Math.max(...this.seen.map(({ margin }) => Math.abs(margin)), 1e-6);
    const shared = kept.map(({ units }) => this.sharedSquares(units));
    const surprises = this.seen.map(({ gain, margin }) => margin - this.expected(gain));
    this.guesses = UNIT_ERRORS.flatMap((unitError) =>
      NOISES.map((share) => {
        const noise = share * this.range;
        const lines = this.seen.map(({ gain }, at) => {
          const line = this.covariances(gain, shared[at], unitError);
          line[at] += noise ** 2 + (DRIFT * distances[at]) ** 2;
          return line;
        });
        const lower = choleskyOf(lines);
        const whitened = forwardSolve(lower, surprises);
        const weight = -dot(whitened, whitened) / 2 - lower.reduce((sum, line, at) => sum + Math.log(line[at]), 0);
        return { unitError, noise, lower, pulls: backwardSolve(lower, whitened), weight };
      }),
    );
    const likeliest = Math.max(...this.guesses.map(({ weight }) => weight));
    const total = this.guesses.reduce((sum, { weight }) => sum + Math.exp(weight - likeliest), 0);
    for (const guess of this.guesses) guess.weight = Math.exp(guess.weight - likeliest) / total;
  }

  /** Each unit's gain, less what the sets that held it have shown to be wrong with it. */
  correctedGains(): Float64Array {
    const errors = new Float64Array(this.gains.length);
    let scale = 1;
    for (const [at, { members, gain }] of this.seen.entries()) {
      const mean = (of: (guess: Guess) => number) =>
        this.guesses.reduce((sum, guess) => sum + guess.weight * guess.pulls[at] * of(guess), 0);
      scale -= mean(() => SCALE_ERROR ** 2 * gain);
      const pull = mean(({ unitError }) => unitError ** 2);
      for (const unit of members) errors[unit] -= pull * this.sizes[unit] ** 2;
    }
    return errors.map((error, unit) => this.gains[unit] * Math.max(scale, 0.2) + error);
  }

  chanceOfFlip(units: readonly number[]): number {
    const [gain, shared] = [this.gainOf(units), this.sharedSquares(units)];
    const squares = units.reduce((sum, unit) => sum + this.sizes[unit] ** 2, 0);
    return this.guesses.reduce((chance, { unitError, noise, lower, pulls, weight }) => {
      if (weight < 1e-3) return chance;
      const covariances = this.covariances(gain, shared, unitError);
      const explained = forwardSolve(lower, covariances);
      const prior = this.range ** 2 + (SCALE_ERROR * gain) ** 2 + unitError ** 2 * squares;
      const spread = Math.sqrt(Math.max(prior - dot(explained, explained), 0) + noise ** 2);
      return chance + weight * cumulative(-(this.expected(gain) + dot(covariances, pulls)) / spread);
    }, 0);
  }

  private gainOf(units: readonly number[]): number {
    return units.reduce((sum, unit) => sum + this.gains[unit], 0);
  }

  private expected(gain: number): number {
    return this.seen[0].margin - gain;
  }

  /** For each set seen, the sum of the squared sizes of the units that it shares with these. */
  private sharedSquares(units: readonly number[]): number[] {
    return this.seen.map(({ members }) =>
      units.reduce((sum, unit) => sum + (members.has(unit) ? this.sizes[unit] ** 2 : 0), 0),
    );
  }

  private covariances(gain: number, shared: readonly number[], unitError: number): number[] {
    return this.seen.map(
      (other, at) => this.range ** 2 + SCALE_ERROR ** 2 * gain * other.gain + unitError ** 2 * shared[at],
    );
  }
}
