// What a few trainings show of a trainer: whether it repeats itself, and whether its model is smooth or noisy.

import { seedFor } from "../base/random.js";
import { bestClass, figureOf, type Outcome } from "../task/outcome.js";
import { drawRows } from "./reruns.js";
import type { Case } from "./trainer.js";
import { hashedSeed, type Trainings } from "./trainings.js";

const PROBED_ROWS = 32;

/** Up to so many training rows, evenly spaced. */
export const spreadCases = ({ cases }: Trainings, count: number): Case[] =>
  cases.filter((_, row) => row % Math.ceil(cases.length / count) === 0);

export const probedCases = (trainings: Trainings): Case[] => spreadCases(trainings, PROBED_ROWS);

/** A few numbers that all but identify a trained model. */
export const probeOf = (outcomes: readonly Outcome[]): Float64Array =>
  Float64Array.from(outcomes, (outcome) => figureOf(outcome, 1) / (outcome.scale ?? 1));

/** Sums on several threads differ in their last bits, which is not what is meant by random. */
export const isSameProbe = (first: Float64Array, second: Float64Array): boolean =>
  first.every((value, at) => Math.abs(value - second[at]) <= 1e-6 * Math.max(1, Math.abs(value)));

export interface Noise {
  /** Like rows give like models, whatever the seed, so no set flips by luck. */
  readonly smooth: boolean;
  /** The standard deviation, from one training to the next, of the margin of a case near the decision boundary. */
  readonly noise: number;
}

/** The shares of the rows that are held out to measure on, and that are in each of the two samples that are removed. */
const SHARES = { heldOut: 0.1, sample: 0.02 };
const CASES = { least: 40, most: 200 };
/**
 * Noise counts only if it is this large beside both the samples' own effect and the spread of the cases' scores.
 * Curvature falls short of the first, and a solver's tolerance of the second.
 */
const LEAST_NOISE = { ofEffect: 0.4, ofSpread: 0.015 };

const rootMeanSquare = (values: readonly number[]): number =>
  Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0) / values.length);

/**
 * Trains four times, each with its own seed: without sample A, without B, without both and without neither. For a smooth
 * model the effects of A and B add up, so f(AB) − f(A) − f(B) + f() is nearly zero. What remains of it is noise.
 */
export async function measureNoise(trainings: Trainings, signal: AbortSignal | undefined): Promise<Noise> {
  const { problem } = trainings.model;
  const rows = problem.labels.length;
  const sample = Math.ceil(SHARES.sample * rows);
  // Trees show their noise only on rows that they have not seen, but not every trainer can predict those.
  for (const held of [Math.min(Math.floor(SHARES.heldOut * rows), CASES.most), 0]) {
    const drawn = drawRows(problem, rows, seedFor(held, "noise"));
    const [a, b] = [drawn.slice(0, sample), drawn.slice(sample, 2 * sample)];
    const measured = drawn.slice(2 * sample, 2 * sample + Math.max(held || CASES.most, CASES.least));
    const cases = measured.length > 0 ? measured.map((row) => trainings.cases[row]) : trainings.cases;
    const models = await Promise.all(
      [[], a, b, [...a, ...b]].map((remove, at) =>
        trainings.afresh(
          { edit: { remove: [...measured.slice(0, held), ...remove] }, seed: hashedSeed(at, "noise"), cases },
          signal,
        ),
      ),
    );
    const outcomes = models.flatMap((model) => ("unfit" in model ? [] : [model.outcomes]));
    if (outcomes.length === models.length) return noiseIn(outcomes);
  }
  return { smooth: false, noise: 0 };
}

function noiseIn(models: readonly Outcome[][]): Noise {
  const leads = models[0].map(({ scores }, at) => {
    const first = bestClass(scores);
    const [one, other] = [first, bestClass(scores, first)].sort((x, y) => x - y);
    return models.map((outcomes) => outcomes[at].scores[other] - outcomes[at].scores[one]);
  });
  const distance = (each: number[]): number => Math.abs(each.reduce((sum, lead) => sum + lead));
  leads.sort((x, y) => distance(x) - distance(y));
  // Halved, since the noise of four trainings adds up to twice one's.
  const residuals = leads.map(([none, a, b, both]) => (both - a - b + none) / 2);
  const effect = rootMeanSquare(leads.flatMap(([none, a, b, both]) => [both - none, a - b]));
  const mean = leads.reduce((sum, [none]) => sum + none, 0) / leads.length;
  const spread = rootMeanSquare(leads.map(([none]) => none - mean));
  const isNoisy =
    rootMeanSquare(residuals) > Math.max((LEAST_NOISE.ofEffect * effect) / 2, LEAST_NOISE.ofSpread * spread);
  // A model that mostly stands still, as nearest neighbours do, moves by steps when it does.
  const isStepped = 2 * leads.filter((each) => each.every((lead) => lead === each[0])).length > leads.length;
  return { smooth: !isNoisy && !isStepped, noise: rootMeanSquare(residuals.slice(0, Math.ceil(leads.length / 2))) };
}
