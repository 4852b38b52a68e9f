import { logistic } from "../loss/logistic.js";
import { softmax, softmaxOf } from "../loss/softmax.js";
import { labelOf } from "./outcome.js";
import type { LearningTask, TaskSpec } from "./task.js";

/** A label is a class's position. Two classes share one logit, that of the second, and more have one each. */
export function classification({ classWeights }: TaskSpec): LearningTask {
  const isBinary = classWeights.length <= 2;
  return {
    spec: { classWeights },
    loss: isBinary ? logistic : softmax(classWeights.length),
    actions: ["remove", "relabel"],
    weightOf: (label) => classWeights[label],
    classOf: (label) => label,
    predict(logits, threshold) {
      const scores = isBinary ? [0, logits[0]] : [...logits];
      const probabilities = isBinary ? [-logits[0], logits[0]].map(logistic.probability) : softmaxOf(logits);
      return { scores, probabilities, label: labelOf({ scores, probabilities }, threshold) };
    },
  };
}
