import { badOption, option } from "../base/options.js";
import { bestClass, type Outcome } from "../goal/outcome.js";
import { appoint } from "../judge/choose.js";
import { notRepeatable } from "../judge/outside.js";
import type { Trainer } from "../judge/trainer.js";
import { isSameProbe, probeOf, Trainings } from "../judge/trainings.js";
import { withHashes } from "../model/manifest.js";
import { Model } from "../model/model.js";
import type { Metrics } from "../model/summary.js";
import { classSizes } from "../solver/problem.js";
import { metricsOf } from "./metrics.js";
import type { FitOptions } from "./options.js";

function metricsFrom({ problem: { labels, weights }, classes }: Model, outcomes: readonly Outcome[]): Metrics {
  const against = (positive: number): Metrics => {
    const rows = { labels: Uint8Array.from(labels, (label) => Number(label === positive)), weights };
    const by = (figure: (outcome: Outcome) => number) =>
      metricsOf({ ...rows, probabilities: Float64Array.from(outcomes, figure) }, 0.5);
    // Scores may each have a shift of their own, so only a lead over the other classes compares between rows.
    const rank = ({ scores, probabilities }: Outcome) =>
      probabilities?.[positive] ?? scores[positive] - scores[bestClass(scores, positive)];
    return { ...by(({ label }) => Number(label === positive)), auc: by(rank).auc };
  };
  if (classes.length <= 2) return against(1);
  const each = classes.map((_, positive) => against(positive));
  const mean = (name: keyof Metrics) => each.reduce((sum, metrics) => sum + metrics[name], 0) / each.length;
  const weightOf = (counts: (row: number) => boolean) =>
    weights.reduce((sum, weight, row) => sum + (counts(row) ? weight : 0), 0);
  return {
    accuracy: weightOf((row) => outcomes[row].label === labels[row]) / weightOf(() => true),
    f1: mean("f1"),
    auc: mean("auc"),
  };
}

export function checkTrainerThreshold(
  { threshold }: FitOptions,
  classes: readonly string[],
  gives = "probabilities",
): void {
  if (threshold === undefined || (threshold !== "f1" && classes.length === 2 && gives === "probabilities")) return;
  throw badOption(
    `With a trainer, ${option("threshold")} must be a number, and needs two classes and their probabilities. Leave it out, and have the trainer give its own "labels".`,
  );
}

/** Trains twice on the rows of a model that has no summary yet, to describe the trainer and to see whether it repeats itself. */
export async function withTrainer(draft: Model, trainer: Trainer, options: FitOptions): Promise<Model> {
  const { manifest, classes, problem } = draft;
  const trainings = new Trainings(draft, trainer, 1);
  const { outcomes, probe } = await trainings.with({}, options.signal, async (original) => ({
    outcomes: await original.decide(trainings.cases),
    probe: await probeOf(original, trainings.cases),
  }));
  const gives = outcomes[0].probabilities ? "probabilities" : "scores";
  checkTrainerThreshold(options, classes, gives);
  const repeatable = isSameProbe(probe, await probeOf(await trainings.again(options.signal), trainings.cases));

  const sizes = classSizes({ labels: problem.labels, weights: problem.weights.map(() => 1) });
  const summary = {
    ...manifest.summary,
    metrics: metricsFrom(draft, outcomes),
    trainer: { gives, repeatable, classes: classes.map((label, at) => ({ label, rows: sizes[at] })) },
  } as const;
  const warnings = repeatable ? manifest.warnings : [...manifest.warnings, notRepeatable()];
  const arrays = { ...draft.arrays, probe };
  const model = Model.of(await withHashes({ ...manifest, summary, warnings }, arrays), arrays, draft.embedder);
  model.onDispose(() => draft.dispose());
  appoint(model, trainer, trainings);
  return model;
}
