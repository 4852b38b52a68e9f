// The bootstrap: how often other draws of the same training rows give another decision.

import type { Progress } from "../base/options.js";
import { randomScores, seedFor } from "../base/random.js";
import type { RunOptions } from "../engine/engine.js";
import { judgeOf } from "../judge/choose.js";
import { outcomeOf } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { classSizes, type Edit, type Problem, taskOf } from "../solver/problem.js";

export interface ResampleOptions extends RunOptions {
  resamples?: number;
  onResample?: (progress: Progress) => void;
}

/** Outcomes and counts held at once. */
const BATCH = { outcomes: 2 ** 18, counts: 2 ** 27 };

/** The Poisson count, of mean 1, at this share of its distribution. */
function poissonAt(share: number): number {
  let count = 0;
  for (let chance = 1 / Math.E, left = share - chance; left >= 0; left -= chance) chance /= ++count;
  return count;
}

/** How many times each row is drawn. A model needs every class, so one that was never drawn keeps its rows. */
export function resampleOf(problem: Problem, index: number): Edit {
  const [{ labels, weights }, { classOf }] = [problem, taskOf(problem)];
  const shares = randomScores(seedFor(index, "resample"), labels.length);
  const [times, drawn] = [new Uint8Array(labels.length), classSizes(problem).fill(0)];
  for (let row = 0; row < labels.length; row++) {
    times[row] = poissonAt(shares[row]);
    drawn[classOf(labels[row])] += times[row] * weights[row];
  }
  return {
    times: drawn.includes(0) ? times.map((count, row) => (drawn[classOf(labels[row])] ? count : 1)) : times,
    rough: true,
  };
}

/** Adds `resampled` to prepared queries that lack it, if it is asked for. One lot of models serves them all. */
export async function withResamples(model: Model, queries: Queries, options: ResampleOptions): Promise<Queries> {
  const { resamples: models, jobs, signal, background } = options;
  if (!models || queries.resampled || queries.records.length === 0) return queries;
  const judge = judgeOf(model);
  const decided = queries.records.map((_, at) => outcomeOf(model, queries, at).label);
  const resampled = decided.map(() => ({ models, differ: 0 }));
  const room = Math.min(BATCH.outcomes / decided.length, BATCH.counts / model.problem.labels.length);
  const batch = judge.costly ? 1 : Math.ceil(room);
  for (let done = 0; done < models; done += batch) {
    options.onResample?.({ done, total: models });
    const trials = Array.from({ length: Math.min(batch, models - done) }, (_, at) => ({
      edit: resampleOf(model.problem, done + at),
      queries: [queries],
    }));
    for (const outcomes of await judge.retrain(trials, { jobs, signal, background })) {
      outcomes?.forEach(({ label }, at) => {
        resampled[at].differ += Number(label !== decided[at]);
      });
    }
  }
  options.onResample?.({ done: models, total: models });
  return { ...queries, resampled };
}
