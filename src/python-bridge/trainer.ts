import { remoteTrainer } from "../judge/remote.js";
import type { Case, GuideFeatures, Predictions, Trainer } from "../judge/trainer.js";

const byRow = (cases: readonly Case[] | undefined) => cases?.map((each) => each.row ?? each);

/** Python keeps the original model. Any other training is one request, which it may hand to a worker. */
export function pythonTrainer(ask: (request: object) => Promise<object>): Trainer {
  // Python has the rows already.
  const original = remoteTrainer(async (request) => (request.do === "load" ? {} : ask(request)));
  return async (training) => {
    const { rows, values, seed, asked } = training;
    if (!asked) return original(training);
    const [cases, featuresOf] = [byRow(asked.cases), byRow(asked.featuresOf)];
    const answer = await ask({
      do: "job",
      rows: byRow(rows),
      labels: values ?? training.labels,
      seed,
      cases,
      featuresOf,
    });
    const { predictions, ...features } = answer as { predictions: Predictions } & Partial<GuideFeatures>;
    return { predict: () => predictions, features: () => (features.shape ? (features as GuideFeatures) : undefined) };
  };
}
