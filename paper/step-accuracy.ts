import { InputError } from "#src/base/errors.js";
import { metricsOf } from "#src/fit/metrics.js";
import { probabilities } from "#src/solver/problem.js";
import { placeOf } from "#src/table/table.js";
import type { Setting, Step } from "./fitted.js";
import { save } from "./saved.js";

/** Table A2. Only BERT's features cost enough for a limit to apply. */
export function accuracyStep({ task, files, test, saved }: Setting, limit: number): Step {
  const rows = task.features === "bert" ? limit : test.length;
  return {
    name: "accuracy",
    isDone: () => (saved?.metrics?.rows ?? 0) >= rows,
    async run({ model, facts, first }) {
      const { features, records } = await first(rows);
      const unlabelled = records.findIndex(({ label }) => label === undefined);
      if (unlabelled >= 0) {
        const wayOut = `Give every test row the label ${model.classes.join(" or ")}`;
        throw new InputError("bad-labels", `${placeOf(test, unlabelled)} has no usable label. ${wayOut}.`);
      }
      const scored = {
        probabilities: probabilities(model.problem, features, model.coefficients),
        labels: Uint8Array.from(records, ({ label }) => Number(label === model.classes[1])),
        weights: new Float64Array(rows).fill(1),
      };
      // JSON turns the NaN of an undefined F1 or AUC into null.
      await save(files.facts, { ...facts, metrics: { rows, ...metricsOf(scored, model.threshold) } });
    },
  };
}
