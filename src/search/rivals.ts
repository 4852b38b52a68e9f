// With more than two classes a search must choose which class is to win, and which label each row is to take.

import type { SearchContext } from "../goal/context.js";
import { classGoal } from "../goal/goal.js";
import type { Vector } from "../linalg/vectors.js";

/** The same contest once for each class that may win, the likeliest first. */
export function rivalsOf(context: SearchContext): SearchContext[] {
  const { logits, scale, spec, goal } = context;
  if (logits.length === 1 || spec.target !== undefined) return [context];
  const first = logits.map((logit) => logit * scale);
  return [...logits.keys()]
    .filter((rival) => rival !== goal.decided)
    .sort((a, b) => logits[b] - logits[a])
    .map((rival) => ({ ...context, goal: classGoal(spec, first, scale, rival) }));
}

/** Each row's best new label, where a unit of slope taken from each of its logits moves the query by `shifts`. */
export function bestLabels({ optimum }: SearchContext, shifts: Vector): Int32Array {
  const { labels, rough, stored } = optimum;
  const { vectors, loss } = rough.operators;
  const [logits, parts] = [rough.logits, shifts].map((stacked) => vectors.partsOf(stacked, loss.width));
  const areAlike = stored.classWeights.every((weight) => weight === stored.classWeights[0]);
  return Int32Array.from(labels, (own, row) => {
    // The row's mean shift counts for nothing, unless its weight changes with its label.
    const probabilities = areAlike ? [] : loss.probabilities(logits.map(({ values }) => values[row]));
    const mean = probabilities.reduce((sum, probability, label) => sum + probability * parts[label].values[row], 0);
    let [best, most] = [Number(own === 0), Number.NEGATIVE_INFINITY];
    for (let label = 0; label < parts.length; label++) {
      const influence = stored.classWeights[label] * (parts[label].values[row] - mean);
      if (label !== own && influence > most) [best, most] = [label, influence];
    }
    return best;
  });
}
