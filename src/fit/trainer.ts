import { badOption, option } from "../base/options.js";
import { appoint } from "../judge/choose.js";
import { isSameProbe, measureNoise, probedCases, probeOf } from "../judge/noise.js";
import type { Trainer } from "../judge/trainer.js";
import { notRepeatable } from "../judge/trainer-judge.js";
import { Trainings } from "../judge/trainings.js";
import { withHashes } from "../model/manifest.js";
import { Model } from "../model/model.js";
import { metricsOfOutcomes, regressionMetrics } from "./metrics.js";
import type { FitOptions } from "./options.js";

export function checkTrainerThreshold(
  { threshold, regression }: FitOptions,
  classes: readonly string[],
  gives = "probabilities",
): void {
  if (
    threshold === undefined ||
    regression ||
    (threshold !== "f1" && classes.length === 2 && gives === "probabilities")
  )
    return;
  throw badOption(
    `With a trainer, ${option("threshold")} must be a number, and needs two classes and their probabilities. Leave it out, and have the trainer give its own "labels".`,
  );
}

/** Trains six times on the rows of a model that has no summary yet: the model, its repetition, and four to measure noise. */
export async function withTrainer(draft: Model, trainer: Trainer, options: FitOptions): Promise<Model> {
  const { manifest, classes, problem } = draft;
  const { signal, jobs = 1 } = options;
  const trainings = new Trainings(draft, trainer, 1);
  trainings.workers.size = jobs;
  const { outcomes } = await trainings.original({ cases: trainings.cases }, signal);
  const gives = problem.units ? "values" : outcomes[0].probabilities ? "probabilities" : "scores";
  checkTrainerThreshold(options, classes, gives);
  const cases = probedCases(trainings);
  const probe = probeOf((await trainings.original({ cases }, signal)).outcomes);
  const [again, { smooth, noise }] = await Promise.all([
    trainings.afresh({ edit: {}, cases }, signal),
    measureNoise(trainings, signal),
  ]);
  const repeatable = "outcomes" in again && isSameProbe(probe, probeOf(again.outcomes));

  const summary = {
    ...manifest.summary,
    metrics: (problem.units ? regressionMetrics : metricsOfOutcomes)(problem, outcomes),
    trainer: { gives, repeatable, smooth: smooth && repeatable, noise },
  } as const;
  const warnings = repeatable ? manifest.warnings : [...manifest.warnings, notRepeatable()];
  const arrays = { ...draft.arrays, probe };
  const model = Model.of(await withHashes({ ...manifest, summary, warnings }, arrays), arrays, draft.embedder);
  model.onDispose(() => draft.dispose());
  appoint(model, trainer, trainings);
  return model;
}
