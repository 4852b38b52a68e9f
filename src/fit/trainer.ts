import { badOption, option } from "../base/options.js";
import { appoint } from "../judge/choose.js";
import { notRepeatable } from "../judge/outside.js";
import type { Trainer } from "../judge/trainer.js";
import { isSameProbe, probeOf, Trainings } from "../judge/trainings.js";
import { withHashes } from "../model/manifest.js";
import { Model } from "../model/model.js";
import { metricsOfOutcomes } from "./metrics.js";
import type { FitOptions } from "./options.js";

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

  const summary = {
    ...manifest.summary,
    metrics: metricsOfOutcomes(problem, outcomes),
    trainer: { gives, repeatable },
  } as const;
  const warnings = repeatable ? manifest.warnings : [...manifest.warnings, notRepeatable()];
  const arrays = { ...draft.arrays, probe };
  const model = Model.of(await withHashes({ ...manifest, summary, warnings }, arrays), arrays, draft.embedder);
  model.onDispose(() => draft.dispose());
  appoint(model, trainer, trainings);
  return model;
}
