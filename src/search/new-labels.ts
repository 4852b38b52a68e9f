// With more than two classes, a search that relabels must also choose the label that each row is to take.

import type { SearchContext } from "../goal/context.js";
import type { Vector } from "../linalg/vectors.js";
import { softmaxOf } from "../loss/softmax.js";

/** Each row's best new label, where a unit of slope taken from each of its logits lowers the margin by `shifts`. */
export function bestLabels({ optimum }: SearchContext, shifts: Vector): Int32Array {
  const { labels, rough, task } = optimum;
  const { vectors, loss } = rough.operators;
  const [logits, parts] = [rough.logits, shifts].map((stacked) => vectors.partsOf(stacked, loss.width));
  const areAlike = parts.every((_, label) => task.weightOf(label) === task.weightOf(0));
  return Int32Array.from(labels, (own, row) => {
    // The row's mean shift counts for nothing, unless its weight changes with its label.
    const probabilities = areAlike ? [] : softmaxOf(logits.map(({ values }) => values[row]));
    const mean = probabilities.reduce((sum, probability, label) => sum + probability * parts[label].values[row], 0);
    let [best, most] = [Number(own === 0), Number.NEGATIVE_INFINITY];
    for (let label = 0; label < parts.length; label++) {
      const influence = task.weightOf(label) * (parts[label].values[row] - mean);
      if (label !== own && influence > most) [best, most] = [label, influence];
    }
    return best;
  });
}
