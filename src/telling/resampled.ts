import { counted, integer } from "../base/wording.js";
import { isUnsettled, UNSETTLED } from "../record/controls.js";
import type { FlipRecord } from "../record/record.js";

/** From this share of resampled models on, a decision counts as close to chance. */
const CHANCE = 0.25;
/** Fewer models than this can all agree by luck. */
const ENOUGH_MODELS = 20;

/** What resampling says of a whole audit. */
export function unsettledInWords(total: number, { models, unsettled }: { models: number; unsettled: number }): string {
  return (
    `${integer(unsettled)} of ${counted(total, "prediction")} ${unsettled === 1 ? "is" : "are"} not settled: at least ` +
    `${100 * UNSETTLED}% of ${counted(models, "model")} trained on resampled rows decide otherwise.`
  );
}

/** What resampling says of a decision, and so of its k. Nothing, if it was not asked for. */
export function resampledInWords({ resampled, k }: Pick<FlipRecord, "resampled" | "k">): string | undefined {
  if (!resampled) return undefined;
  const { models, differ } = resampled;
  const count = `Of ${counted(models, "model")} trained on resampled rows, ${differ === 0 ? "none" : integer(differ)}`;
  const finding = `${count} ${differ > 1 ? "decide" : "decides"} otherwise.`;
  if (models < ENOUGH_MODELS) return `${finding} That is too few models to say how settled the decision is.`;
  const size = k && counted(k, "row");
  if (differ >= CHANCE * models) {
    const aside = size ? `, so it is no surprise that ${size} can undo it` : "";
    return `${finding} The decision is close to chance: other data of the same kind could well reverse it${aside}.`;
  }
  if (isUnsettled(resampled)) {
    return `${finding} The decision is likely but not settled: other data of the same kind would sometimes reverse it.`;
  }
  const aside = size ? ` It takes ${size} picked for the purpose.` : "";
  return `${finding} The decision is settled: the luck of which rows were collected would seldom reverse it.${aside}`;
}
