// The bootstrap: how often other draws of the same training rows give another decision.

import type { Progress } from "../base/options.js";
import { randomScores, seedFor } from "../base/random.js";
import type { RunOptions } from "../engine/engine.js";
import { judgeOf } from "../judge/choose.js";
import { outcomeOf } from "../judge/judge.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Edit, Problem } from "../solver/problem.js";

export interface ResampleOptions extends RunOptions {
  resamples?: number;
  onResample?: (progress: Progress) => void;
}

/** Outcomes and counts held at once. */
const BATCH = { outcomes: 2 ** 18, counts: 2 ** 27 };

/** The Poisson count, of mean 1, at this share of its distribution. */
function poissonAt(share: number): number {
  let count = 0;
  for (let chance = Math.exp(-1), left = share - chance; left >= 0; left -= chance) chance /= ++count;
  return count;
}

/** How many times each row is drawn. A model needs every class, so one that was never drawn keeps its rows. */
export function resampleOf({ labels, weights }: Problem, index: number): Edit {
  const times = Uint8Array.from(randomScores(seedFor(index, "resample"), labels.length), poissonAt);
  const drawn = new Set<number>();
  for (let row = 0; row < labels.length; row++) if (times[row] * weights[row] > 0) drawn.add(labels[row]);
  return { times: times.map((count, row) => (drawn.has(labels[row]) ? count : 1)), rough: true };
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
      for (const [at, { label }] of (outcomes ?? []).entries()) resampled[at].differ += Number(label !== decided[at]);
    }
  }
  options.onResample?.({ done: models, total: models });
  return { ...queries, resampled };
}
