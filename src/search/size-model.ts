// How many of the top rows it takes to flip nearly every rerun. The margin is taken to fall as b·k^0.7, since each
// further row does less than the last, with b fitted to the recent tries of about that size.

const EXPONENT = 0.7;
/** How far past the line the typical rerun is to land, in standard deviations. About 93% of them then flip. */
export const SAFETY = 1.5;
/** What a try's weight is multiplied by with each later one, which had better scores. */
const AGEING = 0.85;
/** A try whose size differs by this much, as a logarithm, counts half. */
const NEAR = 0.35;
/** The trainer's measured noise counts as so many reruns of this query. */
const PRIOR_RERUNS = 6;
const MOST_CHANGE = 3;

interface Tried {
  readonly size: number;
  readonly margins: readonly number[];
}

const meanOf = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

export function deviationOf(values: readonly number[]): number {
  const mean = meanOf(values);
  return Math.sqrt(meanOf(values.map((value) => (value - mean) ** 2))) || 0;
}

export class SizeModel {
  readonly #start: number;
  readonly #tried: Tried[] = [];
  /** What is known of the noise before any try: a sum of squares, and its degrees of freedom. */
  readonly #prior: { squares: number; count: number };
  #deviation: number;

  /** `unchanged` are the margins of reruns with no row changed. */
  constructor(unchanged: readonly number[], noise: number) {
    const start = meanOf(unchanged);
    // Noise far from the line says less about noise at it.
    const weight = 0.5 / (1 + (start / (4 * noise)) ** 2) || 0;
    const squares = unchanged.reduce((sum, margin) => sum + (margin - start) ** 2, 0);
    this.#start = start;
    this.#prior = {
      squares: PRIOR_RERUNS * noise ** 2 + weight * squares,
      count: PRIOR_RERUNS + weight * (unchanged.length - 1),
    };
    this.#deviation = Math.sqrt(this.#prior.squares / this.#prior.count);
  }

  get wantedDrop(): number {
    const [before, last] = this.#tried.slice(-2).map(({ margins }) => margins[0]);
    // A model that has saturated, as a tree does, can go no further.
    return this.#start + (last < 0 && last === before ? -last / 2 : SAFETY * this.#deviation);
  }

  observe(size: number, margins: readonly number[]): void {
    if (margins.length > 0) this.#tried.push({ size, margins });
  }

  /** The size to try after one of `size`. */
  next(size: number): number {
    const samples = this.#tried.flatMap((tried, at, all) => {
      const weight = AGEING ** (all.length - 1 - at) / (1 + (Math.log(tried.size / size) / NEAR) ** 2);
      return tried.margins.map((margin) => ({ weight, reach: tried.size ** EXPONENT, drop: this.#start - margin }));
    });
    const total = (of: (sample: (typeof samples)[number]) => number): number =>
      samples.reduce((sum, sample) => sum + sample.weight * of(sample), 0);
    const slope = total(({ reach, drop }) => reach * drop) / total(({ reach }) => reach ** 2);
    const squares = total(({ reach, drop }) => (drop - slope * reach) ** 2);
    const count = total(() => 1) - total(({ weight }) => weight) / total(() => 1);
    this.#deviation = Math.sqrt((this.#prior.squares + squares) / (this.#prior.count + count));

    const wanted = this.wantedDrop;
    const ideal = wanted <= 0 ? 1 : slope > 0 ? (wanted / slope) ** (1 / EXPONENT) : Infinity;
    return Math.ceil(Math.min(Math.max(ideal, size / MOST_CHANGE), MOST_CHANGE * size));
  }
}
