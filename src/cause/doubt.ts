// How likely each training label is to be wrong, by models that never saw its row: see docs/method.md.

import { randomScores } from "../base/random.js";
import type { RunOptions } from "../engine/engine.js";
import { textsOf } from "../features/columns.js";
import { topRows } from "../influence/ranking.js";
import { judgeOf } from "../judge/choose.js";
import { forEachInRow } from "../linalg/matrix.js";
import { softmaxOf } from "../loss/softmax.js";
import type { Model } from "../model/model.js";
import { classSizes } from "../solver/problem.js";
import { bestClass } from "../task/outcome.js";
import { secondOpinionOn } from "./second-opinion.js";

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
  /** For a text: the scores of naive Bayes. */
  readonly second?: readonly number[];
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

/** Scores that sum to 0 in each row, and are 1 in size on average. */
function standardised(rows: readonly (readonly number[])[]): number[][] {
  const meanOf = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const centred = rows.map((scores) => {
    const mean = meanOf(scores);
    return scores.map((score) => score - mean);
  });
  const size = meanOf(centred.map((scores) => meanOf(scores.map(Math.abs)))) || 1;
  return centred.map((scores) => scores.map((score) => score / size));
}

/** Counted words add up to extreme scores in a long text by chance, so each is taken relative to its row's length. */
function lengthOf({ recipe, summary, problem }: Model, row: number): number {
  if (recipe.kind !== "counts" || summary.trainer) return 1;
  let squares = 0;
  forEachInRow(problem.features, row, (_, value) => {
    squares += value * value;
  });
  return Math.sqrt(squares) || 1;
}

function onOneScale(model: Model, rows: readonly HeldOut[]): HeldOut[] {
  const relative = rows.map(({ row, scores }) => {
    const length = lengthOf(model, row);
    return scores.map((score) => score / length);
  });
  return standardised(relative).map((scores, at) => ({ ...rows[at], scores }));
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
 * Turns scores into the probabilities of a row's true class. A sharpness, an offset for each class and the trust in the
 * second opinion are fitted to the labels, of which a share `noise` is drawn blindly.
 */
function calibrate(rows: readonly HeldOut[], shares: readonly number[], noise: number): (row: HeldOut) => number[] {
  const stride = Math.ceil(rows.length / CALIBRATED_ROWS);
  const sample = rows.filter((_, at) => at % stride === 0);
  let [sharpness, trust, offsets] = [1, 0.5, shares.map(() => 0)];
  const scoreOf = ({ scores, second = scores }: HeldOut, at: number, mix: number): number =>
    scores[at] + mix * (second[at] - scores[at]) + offsets[at];
  const truthOf = (row: HeldOut) => softmaxOf(shares.map((_, at) => sharpness * scoreOf(row, at, trust)));
  const fitOf = (sharp: number, mix: number): number =>
    sample.reduce((sum, row) => {
      const own = scoreOf(row, row.label, mix);
      let odds = 0;
      for (let at = 0; at < shares.length; at++) odds += Math.exp(sharp * (scoreOf(row, at, mix) - own));
      return sum + Math.log((1 - noise) / odds + noise * shares[row.label]);
    }, 0);
  for (let round = 0; round < 3; round++) {
    const totals = shares.map(() => 1);
    for (const row of sample) for (const [at, probability] of truthOf(row).entries()) totals[at] += probability;
    offsets = offsets.map((offset, at) => offset + Math.log((1 + shares[at] * sample.length) / totals[at]) / sharpness);
    sharpness = Math.exp(peakOf((logarithm) => fitOf(Math.exp(logarithm), trust), -3, 3));
    if (sample[0]?.second && round < 2) trust = peakOf((mix) => fitOf(sharpness, mix), 0, 1);
  }
  return truthOf;
}

/** For each row, the probability of each true class, given its scores and its own label. */
function trueClassesOf(rows: readonly HeldOut[], shares: readonly number[]): number[][] {
  // A label drawn blindly is sometimes right.
  const noise = (PRIOR * shares.length) / (shares.length - 1);
  const truthOf = calibrate(rows, shares, noise);
  return rows.map((row) => {
    const blind = noise * shares[row.label];
    const joint = truthOf(row).map((chance, at) => chance * (at === row.label ? blind + 1 - noise : blind));
    const total = joint.reduce((sum, each) => sum + each);
    return joint.map((each) => each / total);
  });
}

async function measureDoubts(model: Model, options: RunOptions): Promise<Doubts> {
  const { problem, roles, columns } = model;
  const sizes = classSizes(problem);
  const total = sizes.reduce((sum, size) => sum + size, 0);
  const shares = sizes.map((size) => size / total);
  const rows = onOneScale(model, await heldOutScores(model, options));
  const cells = roles.text === undefined ? undefined : columns.get(roles.text);
  const ask = cells && secondOpinionOn(textsOf(rows.map(({ row }) => cells[row])), sizes.length);
  // The second opinion learns from the labels as given, and then from those that its first answer left likely.
  let truths = ask ? rows.map(({ label }) => shares.map((_, at) => Number(at === label))) : trueClassesOf(rows, shares);
  for (let round = 0; ask && round < 2; round++) {
    const both = standardised(ask(truths)).map((second, at) => ({ ...rows[at], second }));
    truths = trueClassesOf(both, shares);
  }

  const doubts = new Float64Array(problem.labels.length).fill(PRIOR);
  const likeliest = Int32Array.from(problem.labels, (label) => bestClass(shares, label));
  for (const [at, { row, label }] of rows.entries()) {
    doubts[row] = Math.min(Math.max(1 - truths[at][label], LEAST_DOUBT), 1 - LEAST_DOUBT);
    likeliest[row] = bestClass(truths[at], label);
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
