// How likely each training label is to be wrong, by models that never saw its row: see docs/method.md.

import { randomScores } from "../base/random.js";
import type { RunOptions } from "../engine/engine.js";
import { bestClass } from "../goal/goal.js";
import { topRows } from "../influence/ranking.js";
import { judgeOf } from "../judge/choose.js";
import { softmaxOf } from "../loss/softmax.js";
import type { Model } from "../model/model.js";
import { classSizes } from "../solver/problem.js";

/** More folds leave each model more to learn from, and a judge of its own can afford them. */
export const FOLDS = { own: 20, costly: 5 };
/** The share of labels taken to be wrong before any row is read. */
const PRIOR = 0.05;
const LEAST_DOUBT = 1e-9;
/** The calibration has few parameters, so this many rows settle them. */
const CALIBRATED_ROWS = 5000;
/** What any row costs a set, so that a sure mistake does not join one for next to no effect. */
const READING_COST = 0.05;

/** By training row. */
export interface Doubts {
  /** The probability that its label is wrong. */
  readonly doubts: Float64Array;
  /** The class that it then most likely has. */
  readonly likeliest: Int32Array;
}

interface HeldOut {
  readonly row: number;
  readonly label: number;
  readonly scores: readonly number[];
}

/** The set of least cost is, near enough, the one whose labels are most likely all wrong. */
export const costOfDoubt = (doubt: number): number => READING_COST - Math.log(doubt);

/** Each class is dealt round the folds. The only row of a class is in none, since a model needs it. */
function foldsOf({ problem }: Model, count: number): number[][] {
  const { labels, weights } = problem;
  const sizes = classSizes(problem);
  const shuffled = topRows(randomScores(0, labels.length), labels.length);
  const dealt = shuffled
    .filter((row) => weights[row] > 0 && sizes[labels[row]] > 1)
    .sort((a, b) => labels[a] - labels[b]);
  return Array.from({ length: Math.min(count, dealt.length) }, (_, fold) =>
    dealt.filter((_, at) => at % count === fold),
  );
}

async function heldOutScores(model: Model, options: RunOptions): Promise<HeldOut[]> {
  const judge = judgeOf(model);
  const folds = foldsOf(model, judge.costly ? FOLDS.costly : FOLDS.own);
  const trials = folds.map((rows) => ({ edit: { remove: rows, rough: true }, queries: [], rows }));
  return (await judge.retrain(trials, options)).flatMap((outcomes, fold) =>
    (outcomes ?? []).map(({ scores }, at) => {
      const row = folds[fold][at];
      return { row, label: model.problem.labels[row], scores };
    }),
  );
}

/** The peak of a function that has one, by golden sections. */
function peakOf(height: (at: number) => number, low: number, high: number): number {
  while (high - low > 0.01) {
    const [left, right] = [low + 0.382 * (high - low), high - 0.382 * (high - low)];
    if (height(left) < height(right)) low = left;
    else high = right;
  }
  return (low + high) / 2;
}

/**
 * Turns scores into the probabilities of a row's true class. Scores may be on any scale and lean toward any class, so
 * a sharpness and an offset for each class are fitted to the labels, of which a share `noise` is drawn blindly.
 */
function calibrate(rows: readonly HeldOut[], shares: readonly number[], noise: number): (row: HeldOut) => number[] {
  const stride = Math.ceil(rows.length / CALIBRATED_ROWS);
  const sample = rows.filter((_, at) => at % stride === 0);
  let [sharpness, offsets] = [1, shares.map(() => 0)];
  const truthOf = ({ scores }: HeldOut, sharp = sharpness) =>
    softmaxOf(scores.map((score, at) => sharp * (score + offsets[at])));
  const fitOf = (logSharpness: number): number =>
    sample.reduce((sum, row) => {
      const own = truthOf(row, Math.exp(logSharpness))[row.label];
      return sum + Math.log((1 - noise) * own + noise * shares[row.label]);
    }, 0);
  for (let round = 0; round < 3; round++) {
    const totals = shares.map(() => 1);
    for (const row of sample) for (const [at, probability] of truthOf(row).entries()) totals[at] += probability;
    offsets = offsets.map((offset, at) => offset + Math.log((1 + shares[at] * sample.length) / totals[at]) / sharpness);
    sharpness = Math.exp(peakOf(fitOf, -3, 2));
  }
  return (row) => truthOf(row);
}

async function measureDoubts(model: Model, options: RunOptions): Promise<Doubts> {
  const { labels } = model.problem;
  const sizes = classSizes(model.problem);
  const total = sizes.reduce((sum, size) => sum + size, 0);
  const shares = sizes.map((size) => size / total);
  // A label drawn blindly is sometimes right.
  const noise = (PRIOR * sizes.length) / (sizes.length - 1);
  const doubts = new Float64Array(labels.length).fill(PRIOR);
  const likeliest = Int32Array.from(labels, (label) => bestClass(shares, label));

  const heldOut = await heldOutScores(model, options);
  const truthOf = calibrate(heldOut, shares, noise);
  for (const each of heldOut) {
    const { row, label } = each;
    const truth = truthOf(each);
    const blind = noise * shares[label];
    const doubt = (blind * (1 - truth[label])) / (blind + (1 - noise) * truth[label]);
    doubts[row] = Math.min(Math.max(doubt, LEAST_DOUBT), 1 - LEAST_DOUBT);
    likeliest[row] = bestClass(truth, label);
  }
  return { doubts, likeliest };
}

/** Worked out once for a model and its judge. */
export async function doubtsOf(model: Model, { jobs, signal, background }: RunOptions): Promise<Doubts> {
  const judge = judgeOf(model);
  const known = model.memo.of(judge.costly ? judge : doubtsOf, (): { doubts?: Doubts } => ({}));
  known.doubts ??= await measureDoubts(model, { jobs, signal, background });
  return known.doubts;
}

/** A record's `doubts`, to no more digits than they have. */
export const doubtsOfRows = (doubts: Float64Array, rows: readonly number[]): number[] =>
  rows.map((row) => Number(doubts[row].toFixed(3)));
